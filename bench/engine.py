"""What the benchmark needs of lakefold and of each peer."""

import os
import shutil
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import deltalake
import pyarrow as pa

from bench.answers import Mode, count_wrong_rows
from bench.database import Connection, connect
from bench.measure import Usage
from bench.workload import Feed

WARMED_PER_INPUT_BYTE = 300
MOST_WARMED_BYTES = 1_500_000_000


class Engine(ABC):
    """Keeps one table in a folder of its own, which starts empty."""

    drops_late_events = False

    def __init__(self, folder: Path, feed: Feed, mode: Mode) -> None:
        self.folder, self.feed, self.mode = folder, feed, mode
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)

    @abstractmethod
    def apply(self, step: Path) -> Usage:
        """Apply one step of the feed in a new process."""

    @abstractmethod
    def open(self, connection: Connection) -> str:
        """Return a SQL table expression for the table's rows."""

    def prepare(self, step: Path) -> None:  # noqa: B027 (most engines need nothing)
        """Do what must come before a step, and is not part of its time."""

    def measure(self, step: Path) -> Usage:
        self.prepare(step)
        os.sync()  # So that no step pays for the writes of the one before.
        # A virtual machine hands free memory back to its host, and whichever engine came first would pay
        # for fetching it again. So about as much as the step may need is touched first.
        _ = b"1" * min(MOST_WARMED_BYTES, step.stat().st_size * WARMED_PER_INPUT_BYTE)
        del _
        return self.apply(step)

    def wrong_rows(self) -> int:
        with connect() as connection:
            return count_wrong_rows(connection, self.open(connection), self.feed, self.mode)


def delta_rows(path: Path) -> Any:
    """Read with deltalake's query engine, which applies deletion vectors."""
    return deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path)).execute("SELECT * FROM t")


def open_delta(connection: Connection, path: Path) -> str:
    connection.register("delta_rows", pa.RecordBatchReader.from_stream(delta_rows(path)))
    return "delta_rows"
