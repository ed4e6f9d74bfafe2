VALUES
  (1, 7, 12345678901L, 2.5D, 1.1F, 123.45, 'Hello World', '12', true, X'6162', DATE'2024-02-29',
   TIMESTAMP'2025-03-01 17:05:09.123456', array(3, 1, 3), map('k', 1, 'z', NULL), struct(7 AS x, 'a' AS y),
   '{"a": 1, "b": [{"c": "x"}, {"c": 2.0}], "x y": true, "z": null}'),
  (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (3, 0, 0L, 0D, 0F, 0.00, '', '0', false, X'', DATE'1970-01-01', TIMESTAMP'1970-01-01 00:00:00', array(),
   map(), struct(0 AS x, '' AS y), ''),
  (4, -3, -1L, -0.45D, -2.5F, -0.55, ' Åse straße ', '-5', true, X'C3B8', DATE'2021-01-03',
   TIMESTAMP'1969-12-31 23:59:59.5', array(NULL, 2), map('K2', -1), struct(NULL AS x, 'ø' AS y), '{"a": "x"')
  AS t(id, i, l, d, f, m, s, n, b, bin, dt, ts, a, mp, st, j)
