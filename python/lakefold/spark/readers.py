"""Implements `spark.read` and `spark.readStream`. A format, a schema and options become a FROM clause."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from functools import partialmethod
from typing import TYPE_CHECKING, Any

from lakefold.spark.dataframe import DataFrame
from lakefold.spark.errors import AnalysisException, IllegalArgumentException, RefusesTheRest, refuse
from lakefold.spark.jdbc import as_odbc
from lakefold.spark.literals import quote_name, quote_text, setting_text, table_sql
from lakefold.spark.plan import Plan
from lakefold.spark.types import StructType, sql_type

if TYPE_CHECKING:
    from lakefold.spark.session import SparkSession

Path = str | os.PathLike[str]
_FILE_FORMATS = ("avro", "binaryfile", "csv", "json", "orc", "parquet", "text", "xml")
_GLOB = re.compile(r"[*?[{]")
# Each format has its table function here, followed by the options that are the function's arguments.
_FUNCTIONS = {
    "cloudfiles": ("cloud_files", "path", "cloudFiles.format"),
    "deltasharing": ("read_delta_sharing", "path"),
    "kafka": ("read_kafka",),
    "mysql": ("read_mysql", "table"),
    "odbc": ("read_odbc", "connection"),
    "postgres": ("read_postgres", "table"),
    "rate": ("read_rate",),
}


class DataFrameReader(RefusesTheRest):
    _streams = False

    def __init__(self, session: SparkSession) -> None:
        self._session = session
        self._format = "delta"
        # This maps an option's name in lower case to its name as written and its value.
        self._options: dict[str, tuple[str, str]] = {}

    def format(self, source: str) -> DataFrameReader:
        self._format = source
        return self

    def schema(self, schema: StructType | str) -> DataFrameReader:
        return self.option("schema", sql_type(schema))

    def option(self, key: str, value: Any) -> DataFrameReader:
        if value is not None:
            self._options[key.lower()] = key, setting_text(value)
        return self

    def options(self, **options: Any) -> DataFrameReader:
        for key, value in options.items():
            self.option(key, value)
        return self

    def table(self, tableName: str) -> DataFrame:
        if view := self._session.catalog.find_view(tableName):
            if self._options or (self._streams and not view.streams):
                raise AnalysisException(f"`{tableName}` is a temporary view, to be read with spark.table()")
            return DataFrame(view, self._session)
        version = re.search(r"@v\d+$", tableName)
        name = tableName[: version.start()] if version else tableName
        return self._read(table_sql(name) + (version[0] if version else ""), self._options)

    def load(
        self,
        path: Path | Sequence[Path] | None = None,
        format: str | None = None,
        schema: StructType | str | None = None,
        **options: Any,
    ) -> DataFrame:
        self.format(format or self._format).options(**options)
        if schema is not None:
            self.schema(schema)
        paths = [path] if isinstance(path, str | os.PathLike) else list(path or ())
        self.option("path", paths[0] if paths else None)
        return self._load(dict(self._options), [os.fspath(other) for other in paths[1:]])

    def _load_as(
        self, format: str, path: Path | Sequence[Path], schema: StructType | str | None = None, **options: Any
    ) -> DataFrame:
        return self.load(path, format, schema, **options)

    csv = partialmethod(_load_as, "csv")
    json = partialmethod(_load_as, "json")
    orc = partialmethod(_load_as, "orc")

    def text(
        self, paths: Path | Sequence[Path] | None = None, wholetext: bool | None = None, **options: Any
    ) -> DataFrame:
        """PySpark calls the first argument `path` for a stream."""
        return self.load(paths or options.pop("path"), "text", wholetext=wholetext, **options)

    def xml(self, path: Path | Sequence[Path], rowTag: str | None = None, **options: Any) -> DataFrame:
        return self.load(path, "xml", rowTag=rowTag, **options)

    def parquet(self, *paths: Path, **options: Any) -> DataFrame:
        return self.load(paths, "parquet", **options)

    def jdbc(
        self, url: str, table: str, *, properties: Mapping[str, str] | None = None, **splits: Any
    ) -> DataFrame:
        return self.options(**splits, **properties or {}).load(format="jdbc", url=url, dbtable=table)

    def _load(self, options: dict[str, tuple[str, str]], more_paths: list[str]) -> DataFrame:
        def take(name: str) -> str:
            if name.lower() not in options:
                raise IllegalArgumentException(f"the format {self._format} needs a value for `{name}`")
            return options.pop(name.lower())[1]

        format = self._format.lower().removeprefix("com.databricks.spark.")
        if format in _FILE_FORMATS:
            return self._read_files(format, [take("path"), *more_paths], options)
        if more_paths:
            raise IllegalArgumentException(f"the format {self._format} takes one path")
        if format == "delta":
            return self._read(f"delta.{quote_name(take('path'))}", options)
        if format == "jdbc":
            connection, renamed = as_odbc(take("url"), {name: value for name, (_, value) in options.items()})
            return self._read(
                f"read_odbc({quote_text(connection)})", {item[0]: item for item in renamed.items()}
            )
        if format not in _FUNCTIONS or (format == "cloudfiles" and not self._streams):
            refuse(f"the format {self._format!r} of spark.{'readStream' if self._streams else 'read'}")
        function, *arguments = _FUNCTIONS[format]
        return self._read(f"{function}({', '.join(quote_text(take(name)) for name in arguments)})", options)

    def _read_files(self, format: str, paths: list[str], options: dict[str, tuple[str, str]]) -> DataFrame:
        for path in paths:
            # A missing path fails at once, because pipelines look for the next export by catching this error.
            if not self._streams and not _GLOB.search(path) and not self._session.engine.has_path(path):
                raise AnalysisException(f"[PATH_NOT_FOUND] Path does not exist: {path}", "PATH_NOT_FOUND")
        if "snapshots" not in options:
            options.setdefault("recursivefilelookup", ("recursiveFileLookup", "false"))
        if paths[1:]:
            options["morepaths"] = "morePaths", json.dumps(paths[1:])
        return self._read(f"{format}.{quote_name(paths[0])}", options)

    def _read(self, source: str, options: Mapping[str, tuple[str, str]]) -> DataFrame:
        pairs = ", ".join(f"{quote_text(key)} = {quote_text(value)}" for key, value in options.values())
        text = "FROM " + "STREAM " * self._streams + source + f" WITH ({pairs})" * bool(pairs)
        return DataFrame(Plan(text, streams=self._streams), self._session)


class DataStreamReader(DataFrameReader):
    _streams = True
