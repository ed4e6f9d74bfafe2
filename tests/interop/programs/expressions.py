"""Columns and functions in programs that are more than one `select`."""

import functools
import operator

from outcomes import sample
from pyspark.sql import Window
from pyspark.sql import functions as F


def long_chains(spark):
    t = sample(spark)
    total = functools.reduce(operator.add, [t.i] * 150)
    either = functools.reduce(operator.or_, [t.i == value for value in range(150)])
    return t.select(total.alias("total"), either.alias("either"))


def grouping_of_a_rollup(spark):
    return sample(spark).rollup("b").agg(F.grouping("b"), F.grouping_id(), F.count("*"))


def time_of_a_window(spark):
    counts = sample(spark).groupBy(F.window("ts", "1 hour", "30 minutes")).count()
    return counts.select(F.window_time("window"), "window.start", "count")


def rows_numbered_as_they_come(spark):
    number = F.row_number().over(Window.orderBy(F.monotonically_increasing_id()))
    return F.broadcast(spark.range(5000)).select((number - F.col("id")).alias("step")).distinct()
