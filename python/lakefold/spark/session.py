"""Implements `pyspark.sql.SparkSession`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from lakefold.spark import udf
from lakefold.spark.actions import whole_number
from lakefold.spark.catalog import Catalog, RuntimeConfig
from lakefold.spark.context import SparkContext
from lakefold.spark.dataframe import DataFrame
from lakefold.spark.decode import decode_rows
from lakefold.spark.engine import Engine
from lakefold.spark.errors import PySparkException, RefusesTheRest
from lakefold.spark.literals import quote_name
from lakefold.spark.local_rows import Schema, rows_query
from lakefold.spark.plan import Piece, Plan, user_sql
from lakefold.spark.readers import DataFrameReader, DataStreamReader
from lakefold.spark.statement import FrameFormatter, Statement, with_arguments, with_settings
from lakefold.spark.types import as_schema


class Builder(RefusesTheRest):
    """Implements `SparkSession.builder`, which always leads to the session that is there already."""

    def config(
        self, key: str | None = None, value: Any = None, *, map: Mapping[str, Any] | None = None
    ) -> Builder:
        for name, setting in ({key: value} if key else map or {}).items():
            self.getOrCreate().conf.set(name, setting)
        return self

    def appName(self, *args: Any) -> Builder:
        return self

    master = enableHiveSupport = appName

    def getOrCreate(self) -> SparkSession:
        return SparkSession.active()


class SparkSession(RefusesTheRest):
    builder = Builder()
    sparkContext = SparkContext()
    version = "4.1.0"
    _active: ClassVar[SparkSession | None] = None

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.conf = RuntimeConfig(engine)
        self.catalog = Catalog(self)
        self.udf = udf.UDFRegistration(engine)
        udf.bind(engine)
        SparkSession._active = self

    @classmethod
    def getActiveSession(cls) -> SparkSession | None:
        return cls._active

    @classmethod
    def active(cls) -> SparkSession:
        if cls._active is None:
            raise PySparkException("there is a session only inside a pipeline")
        return cls._active

    @property
    def read(self) -> DataFrameReader:
        return DataFrameReader(self)

    @property
    def readStream(self) -> DataStreamReader:
        return DataStreamReader(self)

    def table(self, tableName: str) -> DataFrame:
        return self.read.table(tableName)

    def range(
        self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None
    ) -> DataFrame:
        bounds = map(whole_number, (0, start, step) if end is None else (start, end, step))
        return DataFrame(Plan(f"FROM range({', '.join(map(str, bounds))})"), self)

    def createDataFrame(
        self, data: Any, schema: Schema = None, samplingRatio: float | None = None, verifySchema: bool = True
    ) -> DataFrame:
        return DataFrame(Plan(rows_query(data, schema)), self)

    def sql(
        self, sqlQuery: str, args: Mapping[str, Any] | Sequence[Any] | None = None, **kwargs: Any
    ) -> DataFrame:
        formatter = FrameFormatter()
        text = with_settings(sqlQuery, self.conf.getAll)
        text = formatter.format(text, **kwargs) if kwargs else text
        return self._run(Statement(with_arguments(text, args) if args else text), formatter.tables)

    def stop(self) -> None:
        """Does nothing, as the session ends with the run."""

    def _run(self, statement: Statement, frames: dict[str, Plan]) -> DataFrame:
        views = {
            quote_name(name): plan for name, plan in self.catalog.views.items() if statement.mentions(name)
        }
        if statement.is_query:
            return DataFrame(_query_over(statement, frames | views), self)
        if view := statement.as_temporary_view():
            name, replace, query = view
            self.catalog.define_view(name, self._run(Statement(query), frames)._plan, replace)
            return self._nothing()
        tables = ", ".join(
            f"{name} AS ({DataFrame(plan, self).query_text()}\n)" for name, plan in (frames | views).items()
        )
        columns, lines = self.engine.execute(statement.with_tables(tables) if tables else statement.text)
        schema = as_schema(columns)
        return self.createDataFrame(decode_rows(lines, schema), schema) if schema else self._nothing()

    def _nothing(self) -> DataFrame:
        return self.createDataFrame([], "result STRING")


def _query_over(statement: Statement, tables: Mapping[str, Plan]) -> Plan:
    """Returns the query in brackets, after a WITH clause that defines `tables`."""
    query = f"({user_sql(statement.text)})"
    if not tables:
        return Plan(query, streams=statement.streams)
    pieces: list[Piece] = []
    for name, plan in tables.items():
        pieces += [", " if pieces else "(WITH ", name, " AS (", plan, ")"]
    return Plan(*pieces, f"\n{query})", streams=statement.streams)
