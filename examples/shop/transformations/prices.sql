-- A price has two times: when it applies, and when we were told. Suppliers backdate their corrections.
CREATE OR REFRESH STREAMING TABLE prices COMMENT 'What each product cost when, and what we believed when';

CREATE FLOW keep_prices AS AUTO CDC INTO prices
FROM STREAM read_files('${landing}/prices', format => 'csv', header => true,
  schema => 'product STRING, price DECIMAL(8, 2), applies_from DATE, told_on DATE')
KEYS (product)
SEQUENCE BY applies_from
SYSTEM SEQUENCE BY told_on
COLUMNS (product, price)
STORED AS BITEMPORAL;
