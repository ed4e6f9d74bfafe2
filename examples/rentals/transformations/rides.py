from pyspark import pipelines as dp
from utilities.fares import with_fare


@dp.table(comment="Every ride, with its fare")
@dp.expect_or_fail("takes_time", "minutes > 0")
def rides():
    return (
        spark.readStream.format("cloudFiles")
        .option("cloudFiles.format", "csv")
        .option("header", True)
        .schema("ride_id INT, station_id INT, minutes INT, rate DECIMAL(4, 2)")
        .load(f"{spark.conf.get('landing')}/rides")
        .transform(with_fare)
    )
