"""Keeps the PostgreSQL table `revenue_by_city` equal to the materialized view of that name.

It needs the package psycopg, and connects to the database that PGHOST and the like name.
Run it with `lakefold run pipeline.py`.
"""

import psycopg
from pyspark import pipelines as dp
from pyspark.sql import DataFrame, Window
from pyspark.sql.functions import col, row_number

dp.create_streaming_table("orders")
dp.create_auto_cdc_flow(
    target="orders",
    source="order_changes",
    keys=["order_id"],
    sequence_by="lsn",
    apply_as_deletes="op = 'DELETE'",
    except_column_list=["op", "lsn"],
)


@dp.temporary_view
def order_changes() -> DataFrame:
    columns = "order_id BIGINT, city STRING, amount DECIMAL(10, 2), op STRING, lsn BIGINT"
    return spark.readStream.schema(columns).json("landing")


@dp.materialized_view
def revenue_by_city() -> DataFrame:
    return spark.sql("""SELECT coalesce(city, 'unknown') AS city, count(*) AS orders, sum(amount) AS revenue
                        FROM orders GROUP BY ALL""")


@dp.append_flow(target="postgres")
def revenue_changes() -> DataFrame:
    return spark.readStream.option("readChangeFeed", True).table("revenue_by_city")


@dp.foreach_batch_sink
def postgres(changes: DataFrame, batch_id: int) -> None:
    """A batch may come twice. That is harmless, because each city is set to its last state in the batch."""
    is_gone = col("_change_type").isin("delete", "update_preimage")
    last_first = Window.partitionBy("city").orderBy(col("_commit_version").desc(), is_gone)
    ranked = changes.withColumn("place", row_number().over(last_first))
    rows = ranked.where("place = 1").select("city", "orders", "revenue", is_gone.alias("is_gone")).collect()

    with psycopg.connect() as database, database.cursor() as cursor:  # This is one transaction.
        columns = "city text PRIMARY KEY, orders bigint, revenue numeric"
        cursor.execute(f"CREATE TABLE IF NOT EXISTS revenue_by_city ({columns})")
        if batch_id == 0:  # The feed starts with all rows of the view, as it does after a full refresh.
            cursor.execute("DELETE FROM revenue_by_city")
        cursor.execute("DELETE FROM revenue_by_city WHERE city = ANY (%s)", [[row.city for row in rows]])
        cursor.executemany(
            "INSERT INTO revenue_by_city VALUES (%s, %s, %s)",
            [(row.city, row.orders, row.revenue) for row in rows if not row.is_gone],
        )
