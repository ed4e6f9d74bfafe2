from pyspark import pipelines as dp
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = SparkSession.active()


@dp.temporary_view
@dp.expect_or_drop("has_id", "id IS NOT NULL")
def customer_changes():
    changes = spark.readStream.table(f"{spark.conf.get('source_schema')}.customers")
    return changes.withColumn("city", F.initcap("city"))


dp.create_streaming_table("customer_history")
dp.create_auto_cdc_flow(
    target="customer_history",
    source="customer_changes",
    keys=["id"],
    sequence_by="seq",
    except_column_list=["seq"],
    stored_as_scd_type=2,
)
