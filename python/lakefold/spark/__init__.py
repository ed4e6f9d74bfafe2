"""Builds Spark SQL text from calls of PySpark's API. Pipelines import it as `pyspark.sql`."""

from lakefold.spark.catalog import Catalog
from lakefold.spark.column import Column
from lakefold.spark.dataframe import DataFrame
from lakefold.spark.grouped import GroupedData
from lakefold.spark.missing import DataFrameNaFunctions
from lakefold.spark.readers import DataFrameReader
from lakefold.spark.row import Row
from lakefold.spark.session import SparkSession
from lakefold.spark.window import Window, WindowSpec
from lakefold.spark.writer import DataFrameWriter

__all__ = [
    "Catalog", "Column", "DataFrame", "DataFrameNaFunctions", "DataFrameReader", "DataFrameWriter",
    "GroupedData", "Row", "SparkSession", "Window", "WindowSpec",
]  # fmt: skip
