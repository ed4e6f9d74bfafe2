"""Runs pipelines and statements on a warehouse, with the options that every command takes."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import datetime
from typing import Any

from lakefold.api.command import LakefoldError, PathLike, call, flag
from lakefold.api.frames import Data, Rows, fitted, refuse_changed_values, staged
from lakefold.api.results import Erasure, RunResult, read_summary
from lakefold.spark.literals import literal, quote_name, split_name
from lakefold.spark.statement import with_arguments

# The folder of staged rows is mounted at this path, so that statements need not quote its real name.
STAGED = "/lakefold-staged"
STAGED_ROWS = f"SELECT * FROM parquet.`{STAGED}/rows.parquet`"


@dataclass(frozen=True)
class Warehouse:
    """Stands for the folder or URL that holds tables. The fields are the command's options of those names."""

    path: PathLike = "warehouse"
    _: KW_ONLY
    catalog: str | None = None
    schema: str | None = None
    conf: Mapping[str, object] = field(default_factory=dict)
    mounts: Mapping[str, PathLike] = field(default_factory=dict)
    memory_limit: str | int | None = None
    threads: int | None = None

    def run(
        self,
        *paths: PathLike,
        spec: PathLike | None = None,
        conf: Mapping[str, object] | None = None,
        refresh: str | Sequence[str] = (),
        full_refresh: str | Sequence[str] | bool = (),
        discard_history: bool = False,
        adopt: str | Sequence[str] = (),
        requeue: str | Sequence[str] = (),
        dry_run: bool = False,
    ) -> RunResult:
        """Updates a pipeline's tables once. `full_refresh=True` rebuilds all. Raises RunError."""
        arguments = ["dry-run"] if dry_run else ["run", "--triggered"]
        arguments += [*self.options(), "--format=json", *flag("spec", spec), *flag("conf", conf)]
        arguments += [*_tables("refresh", refresh), *_tables("adopt", adopt), *_tables("requeue", requeue)]
        arguments += (
            ["--full-refresh-all"] if full_refresh is True else _tables("full-refresh", full_refresh or ())
        )
        arguments += ["--discard-history"] if discard_history else []
        return read_summary(call([*arguments, "--", *(os.fspath(path) for path in paths)]))

    def sql(self, statements: str, args: Mapping[str, object] | Sequence[object] = ()) -> Rows:
        """Runs statements now, and gives the rows of the last that has any. Raises LakefoldError.

        `args` has the values of `:name` or of `?`, which never become syntax.
        """
        if isinstance(args, str | bytes):
            raise TypeError("args must be a list or a dict of values")
        text = with_arguments(statements, args) if args else statements
        reply = call(["sql", *self.options(), "--format=arrow"], text)
        if reply.error:
            raise reply.error
        return Rows(reply.output)

    def table(self, name: str) -> Rows:
        return self.sql(f"SELECT * FROM {_table_name(name)}")

    def restore(self, name: str, version: int | datetime) -> None:
        """Takes a table back to a version or a time, with its hidden events and the progress of its flows."""
        kind = "TIMESTAMP" if isinstance(version, datetime) else "VERSION"
        self.sql(f"RESTORE TABLE {_table_name(name)} TO {kind} AS OF {literal(version)}")

    def erase(self, name: str, /, *key: object, **columns: object) -> Erasure:
        """Erases a key from a table and all that are linked to it. Raises LakefoldError if any is left."""
        texts = [*map(_key_text, key), *(f"{column}={_key_text(value)}" for column, value in columns.items())]
        reply = call(["erase", *self.options(), "--format=json", "--", _table_name(name), *texts])
        if reply.error:
            raise reply.error
        result = json.loads(reply.output)
        return Erasure(result["rows"], result["files"], result["sources"])

    def append(self, name: str, data: Data) -> None:
        """Adds rows to a table, and creates it if need be. A test gives a pipeline its input in this way."""
        table = _table_name(name)
        stored = stored_schema(self, table)
        rows = fitted(data, stored)
        if stored:
            refuse_changed_values(rows, stored)
        with staged(rows) as folder:
            replace(self, mounts={**self.mounts, STAGED: folder}).sql(
                f"CREATE TABLE IF NOT EXISTS {table} AS {STAGED_ROWS} LIMIT 0;"
                f"INSERT INTO {table} BY NAME {STAGED_ROWS}"
            )

    def options(self) -> list[str]:
        """Returns the fields as arguments of the command."""
        return [
            *flag("warehouse", self.path),
            *flag("catalog", self.catalog),
            *flag("schema", self.schema),
            *flag("conf", self.conf),
            *flag("mount", self.mounts),
            *flag("memory-limit", self.memory_limit),
            *flag("threads", self.threads),
        ]


def stored_schema(warehouse: Warehouse, table: str) -> Any:
    """Returns a table's Arrow schema, or None if there is no such table. `table` is written as in SQL."""
    try:
        return warehouse.sql(f"SELECT * FROM {table} LIMIT 0").to_arrow().schema
    except LakefoldError as error:
        if error.code != "TABLE_OR_VIEW_NOT_FOUND":
            raise
        return None


def _tables(option: str, names: str | Sequence[str]) -> list[str]:
    return flag(option, (names if isinstance(names, str) else ",".join(names)) or None)


def _key_text(value: object) -> str:
    return "NULL" if value is None else str(value)


def _table_name(name: str) -> str:
    return ".".join(map(quote_name, split_name(name)))
