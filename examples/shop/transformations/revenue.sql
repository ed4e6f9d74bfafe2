CREATE OR REFRESH STREAMING TABLE orders (
  CONSTRAINT has_items EXPECT (quantity > 0) ON VIOLATION FAIL UPDATE
)
AS SELECT * FROM STREAM read_files('${landing}/orders', format => 'csv', header => true,
  schema => 'order_id BIGINT, customer_id BIGINT, product STRING, quantity INT, ordered_on DATE');

CREATE OR REFRESH MATERIALIZED VIEW revenue_by_city
COMMENT 'Orders at the price that we now believe applied on their day'
AS SELECT coalesce(c.city, 'former customers') AS city, count(*) AS orders, sum(o.quantity * p.price) AS revenue
FROM orders o
JOIN prices p
  ON p.product = o.product AND p.__SYSTEM_END_AT IS NULL
  AND o.ordered_on >= p.__START_AT AND (p.__END_AT IS NULL OR o.ordered_on < p.__END_AT)
LEFT JOIN customers c ON c.customer_id = o.customer_id
GROUP BY ALL;
