from pyspark.sql import functions as F


def with_fare(rides):
    """The first ten minutes are free."""
    return rides.withColumn("fare", F.greatest(F.col("minutes") - 10, F.lit(0)) * F.col("rate"))
