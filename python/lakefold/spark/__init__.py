"""Builds Spark SQL text from calls of PySpark's API. Pipelines import it as `pyspark.sql`."""
