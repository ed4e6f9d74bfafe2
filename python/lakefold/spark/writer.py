"""Implements `DataFrame.write`, for Delta tables. Each write is a SQL statement."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lakefold.spark.errors import AnalysisException, IllegalArgumentException, RefusesTheRest, refuse
from lakefold.spark.literals import quote_name, quote_text, setting_text, table_at, table_sql
from lakefold.spark.types import sql_type

if TYPE_CHECKING:
    from lakefold.spark.dataframe import DataFrame

_MODES = ("errorifexists", "error", "append", "overwrite", "ignore")
# Any other option might change which rows are kept, as replaceWhere does, and so is refused.
_OPTIONS = {
    "path",
    "mergeschema",
    "overwriteschema",
    "txnappid",
    "txnversion",
    "optimizewrite",
    "compression",
}


class DataFrameWriter(RefusesTheRest):
    def __init__(self, frame: DataFrame) -> None:
        if frame.isStreaming:
            raise AnalysisException("a stream has no `write`; send it to a sink with an append_flow")
        self._frame = frame
        self._session = frame.sparkSession
        self._mode = _MODES[0]
        self._options: dict[str, str] = {}
        self._properties: dict[str, str] = {}
        self._partitions: Sequence[str] = ()

    def format(self, source: str | None) -> DataFrameWriter:
        if source and source.lower() != "delta":
            refuse(f"writing the format {source!r}", "tables are Delta tables")
        return self

    def mode(self, saveMode: str | None) -> DataFrameWriter:
        self._mode = (saveMode or self._mode).lower()
        if self._mode not in _MODES:
            raise IllegalArgumentException(f"{saveMode!r} is not a mode; there are {', '.join(_MODES)}")
        return self

    def option(self, key: str, value: Any) -> DataFrameWriter:
        if key.startswith("delta."):
            self._properties[key] = setting_text(value)
        elif key.lower() in _OPTIONS:
            self._options[key.lower()] = setting_text(value)
        else:
            refuse(f"the option {key} of a write")
        return self

    def options(self, **options: Any) -> DataFrameWriter:
        for key, value in options.items():
            self.option(key, value)
        return self

    def partitionBy(self, *cols: str | Sequence[str] | None) -> DataFrameWriter:
        names = [name for col in cols for name in ([col] if isinstance(col, str) else col or ())]
        self._partitions = names or self._partitions
        return self

    def saveAsTable(
        self,
        name: str,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: Any = None,
        **options: Any,
    ) -> None:
        self.format(format).mode(mode).partitionBy(partitionBy).options(**options)
        self._write(
            table_sql(name), self._session.engine.has_table(table_sql(name)), self._options.get("path")
        )

    def save(
        self,
        path: str | os.PathLike[str] | None = None,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: Any = None,
        **options: Any,
    ) -> None:
        self.format(format).mode(mode).partitionBy(partitionBy).options(**options)
        folder = os.fspath(path) if path else self._options.get("path")
        if not folder:
            raise IllegalArgumentException("save() needs a path")
        self._write(table_at(folder), self._session.engine.has_path(f"{folder}/_delta_log"), None)

    def insertInto(self, tableName: str, overwrite: bool | None = None) -> None:
        """Columns are matched by their places, as in Spark."""
        verb = "OVERWRITE" if overwrite or (overwrite is None and self._mode == "overwrite") else "INTO"
        self._execute(f"INSERT {verb} {table_sql(tableName)}")

    def _write(self, table: str, exists: bool, location: str | None) -> None:
        replaces = exists and self._mode == "overwrite" and self._asks("overwriteschema")
        if exists and not replaces and self._mode in ("append", "overwrite"):
            if self._asks("mergeschema"):
                self._add_new_columns(table)
            self._execute(f"INSERT {'INTO' if self._mode == 'append' else 'OVERWRITE'} {table} BY NAME")
        elif not (exists and self._mode == "ignore"):
            self._execute(f"CREATE {'OR REPLACE ' * replaces}TABLE {table} {self._clauses(location)} AS")

    def _asks(self, flag: str) -> bool:
        return self._options.get(flag, "").lower() == "true"

    def _clauses(self, location: str | None) -> str:
        partitions = ", ".join(map(quote_name, self._partitions))
        pairs = ", ".join(
            f"{quote_text(key)} = {quote_text(value)}" for key, value in self._properties.items()
        )
        clauses = [
            partitions and f"PARTITIONED BY ({partitions})",
            pairs and f"TBLPROPERTIES ({pairs})",
            location and f"LOCATION {quote_text(location)}",
        ]
        return " ".join(filter(None, clauses))

    def _add_new_columns(self, table: str) -> None:
        known = {name.lower() for name in self._session.table(table).columns}
        added = [field for field in self._frame.schema if field.name.lower() not in known]
        if added:
            columns = ", ".join(f"{quote_name(field.name)} {sql_type(field.dataType)}" for field in added)
            self._session.engine.execute(f"ALTER TABLE {table} ADD COLUMNS ({columns})")

    def _execute(self, start: str) -> None:
        once = {
            f"spark.databricks.delta.write.{name}": self._options[name.lower()]
            for name in ("txnAppId", "txnVersion")
            if name.lower() in self._options
        }
        self._session.engine.execute(f"{start} SELECT * FROM ({self._frame.query_text()}\n)", once)
