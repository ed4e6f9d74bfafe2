"""lakefold, as a user runs it: one process for each step, timed whole."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import measure
from bench.answers import Mode
from bench.database import Connection
from bench.engine import Engine, open_delta
from bench.measure import Usage
from bench.workload import Feed

CLAUSES = {
    Mode.SCD1: "COLUMNS * EXCEPT (op) STORED AS SCD TYPE 1",
    Mode.SCD2: "COLUMNS * EXCEPT (op, seq) STORED AS SCD TYPE 2",
    Mode.PARTIAL: "IGNORE NULL UPDATES COLUMNS * EXCEPT (op, seq) STORED AS SCD TYPE 2",
    Mode.BITEMPORAL: "SYSTEM SEQUENCE BY arrived COLUMNS * EXCEPT (op, seq, arrived) STORED AS BITEMPORAL",
}
JSON_SCHEMA = (
    "id BIGINT, name STRING, email STRING, city STRING, status STRING, amount DECIMAL(12, 2), "
    "updated TIMESTAMP, op STRING, seq BIGINT"
)


def measure_command(command: list[str], folder: Path) -> Usage:
    measured = [sys.executable, "-I", "-S", measure.__file__, *command]
    done = subprocess.run(measured, cwd=folder, check=True, stdout=subprocess.PIPE)
    return Usage(**json.loads(done.stdout))


def measure_run(command: list[str], folder: Path, *flags: str) -> Usage:
    """Run the pipeline.sql in `folder`."""
    return measure_command([*command, "run", "pipeline.sql", *flags], folder)


def measure_first_run(command: list[str], folder: Path) -> Usage:
    shutil.rmtree(folder / "warehouse", ignore_errors=True)
    return measure_run(command, folder)


@contextmanager
def continuous_run(command: list[str], folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    """The run prints a line at the end of each round that commits. Its first round is over."""
    arguments = [*command, "run", "pipeline.sql", "--continuous", "--format=json"]
    with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE) as run:
        assert run.stdout is not None
        run.stdout.readline()
        try:
            yield run
        finally:
            run.terminate()


def query(command: list[str], folder: Path, statement: str) -> str:
    """Returns the statement's rows as JSON lines."""
    arguments = [*command, "sql", "--format", "json", statement]
    return subprocess.run(arguments, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


class Lakefold(Engine):
    def __init__(
        self, command: list[str], folder: Path, feed: Feed, mode: Mode, properties: str = ""
    ) -> None:
        super().__init__(folder, feed, mode)
        self.command = command
        self.run_flags: list[str] = []
        self.table = folder / "warehouse/main/default/t"
        options = (
            f"format => 'json', schema => '{JSON_SCHEMA}'" if feed.workload.as_json else "format => 'parquet'"
        )
        (folder / "in").mkdir()
        (folder / "coming").mkdir()
        (folder / "pipeline.sql").write_text(f"""
            CREATE OR REFRESH STREAMING TABLE t {properties and f"TBLPROPERTIES ({properties})"};
            CREATE FLOW f AS AUTO CDC INTO t FROM STREAM read_files('in', {options})
            KEYS ({", ".join(feed.workload.key_names)})
            APPLY AS DELETE WHEN op = 'DELETE' SEQUENCE BY seq {CLAUSES[mode]};""")

    def prepare(self, step: Path) -> None:
        """A link would change a file's time, and make work for each run that has read it."""
        for file in self.feed.deliveries(step):
            shutil.copyfile(file, self.folder / "coming" / file.name)

    def deliver(self) -> None:
        for file in sorted((self.folder / "coming").iterdir()):
            file.rename(self.folder / "in" / file.name)

    def apply(self, step: Path) -> Usage:
        self.deliver()
        return self.run()

    def load_all(self) -> None:
        """Take every step of the feed in one run."""
        for step in self.feed.steps:
            self.prepare(step)
        self.deliver()
        self.run()

    def run(self) -> Usage:
        return measure_run(self.command, self.folder, *self.run_flags)

    def sql(self, statement: str) -> str:
        return query(self.command, self.folder, statement)

    def open(self, connection: Connection) -> str:
        return open_delta(connection, self.table)


class PlainAppend(Lakefold):
    """Only reads the events and appends them to a Delta table, which is the floor of applying them."""

    def __init__(self, command: list[str], folder: Path, feed: Feed, mode: Mode) -> None:
        super().__init__(command, folder, feed, mode)
        (folder / "pipeline.sql").write_text("CREATE STREAMING TABLE t AS SELECT * FROM STREAM parquet.`in`")

    def wrong_rows(self) -> int:
        events = self.feed.workload.load_events + sum(self.feed.workload.batches)
        return abs(events - int(json.loads(self.sql("SELECT count(*) AS n FROM t"))["n"]))
