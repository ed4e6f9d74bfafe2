-- A change feed from the shop's database. Events arrive late, twice and out of order; `lsn` tells their order.
CREATE OR REFRESH STREAMING TABLE customer_changes (
  CONSTRAINT has_id EXPECT (customer_id IS NOT NULL) ON VIOLATION DROP ROW
)
COMMENT 'Every change, as it arrived'
AS SELECT * FROM STREAM read_files('${landing}/customers', format => 'json',
  schema => 'lsn BIGINT, op STRING, customer_id BIGINT, name STRING, city STRING, tier STRING');

CREATE OR REFRESH STREAMING TABLE customers COMMENT 'Each customer as of now';

CREATE FLOW keep_current AS AUTO CDC INTO customers
FROM STREAM customer_changes
KEYS (customer_id)
APPLY AS DELETE WHEN op = 'DELETE'
SEQUENCE BY lsn
COLUMNS * EXCEPT (op, lsn)
STORED AS SCD TYPE 1;

CREATE OR REFRESH STREAMING TABLE customer_history COMMENT 'A version for each move and each change of tier';

CREATE FLOW keep_history AS AUTO CDC INTO customer_history
FROM STREAM customer_changes
KEYS (customer_id)
APPLY AS DELETE WHEN op = 'DELETE'
SEQUENCE BY lsn
COLUMNS * EXCEPT (op, lsn)
STORED AS SCD TYPE 2
TRACK HISTORY ON (city, tier);
