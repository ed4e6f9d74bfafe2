"""DuckDB, as the generator, the checker and one peer use it."""

import os
from collections.abc import Iterable
from pathlib import Path

import duckdb

Connection = duckdb.DuckDBPyConnection


def connect(database: Path | None = None) -> Connection:
    """Open DuckDB on the cores this process may use; it never fetches an extension."""
    connection = duckdb.connect(
        str(database or ":memory:"),
        config={
            "threads": len(os.sched_getaffinity(0)),
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        },
    )
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def quote(text: Path | str) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def scan(paths: Iterable[Path | str]) -> str:
    return f"read_parquet([{', '.join(map(quote, paths))}])"
