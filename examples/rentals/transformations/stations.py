from pyspark import pipelines as dp
from pyspark.sql import functions as F


@dp.temporary_view
@dp.expect_or_drop("has_id", "station_id IS NOT NULL")
def station_changes():
    """Events arrive late and out of order; `lsn` tells their order."""
    return (
        spark.readStream.format("cloudFiles")
        .option("cloudFiles.format", "json")
        .schema("lsn BIGINT, op STRING, station_id INT, district STRING")
        .load(f"{spark.conf.get('landing')}/stations")
        .withColumn("district", F.initcap(F.trim("district")))
    )


for table, scd_type in (("stations", 1), ("station_history", 2)):
    dp.create_streaming_table(table)
    dp.create_auto_cdc_flow(
        target=table,
        source="station_changes",
        keys=["station_id"],
        sequence_by="lsn",
        apply_as_deletes=F.col("op") == "DELETE",
        except_column_list=["op", "lsn"],
        stored_as_scd_type=scd_type,
    )
