"""How soon a continuous run commits what has arrived: a file, and a PostgreSQL transaction."""

import json
import subprocess
import threading
import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import quantiles

import deltalake

from bench.answers import Mode
from bench.measure import Usage, counter
from bench.mirrors import COLUMNS, Mirror
from bench.product import Lakefold, continuous_run
from bench.report import MB, Comparison, average
from bench.suite import TYPES, Suite, WrongResult
from bench.workload import Workload
from tests.interop.postgres import running_postgres

ARRIVALS = Workload(batches=(1_000,) * 5)
IDLE_SECONDS = 1.2  # A table rests for a second after a commit.
TABLES = 20
ROWS = 50_000  # In each table.
TRANSACTIONS_PER_SECOND = 1_000
TRANSACTION = f"""\\set table random(0, {TABLES - 1})
\\set id random(1, {ROWS})
UPDATE t:table SET amount = amount + 1, updated = clock_timestamp() AT TIME ZONE 'UTC' WHERE id = :id;
"""


class Watching(Lakefold):
    """Takes the load in a process of its own, and each batch in one continuous run."""

    stack: ExitStack
    process: subprocess.Popen[bytes] | None = None

    def apply(self, step: Path) -> Usage:
        if self.process is None:
            usage = super().apply(step)
            self.process = self.stack.enter_context(continuous_run(self.command, self.folder))
            return usage
        assert self.process.stdout is not None
        time.sleep(IDLE_SECONDS)
        start = time.perf_counter()
        self.deliver()
        self.process.stdout.readline()
        return Usage(time.perf_counter() - start, 0, 0)


def arrivals(suite: Suite) -> Iterator[Comparison]:
    for mode in TYPES:
        watching = Watching([str(suite.binary)], suite.root / "second", suite.feed(ARRIVALS), mode)
        with ExitStack() as watching.stack:
            ours, fresh = suite.run(watching, suite.lakefold(ARRIVALS, mode))
        case = f"From a file's arrival to its commit, {mode.value}"
        yield Comparison(case, average(ours[1:]), "a new process", average(fresh[1:]).seconds, 1)


def _delays(mirror: Mirror, first_version: int, round_ends: list[float]) -> list[float]:
    """For each transaction on the first table, the seconds until queries could see it."""
    statement = f"""SELECT _commit_version AS version, unix_micros(updated::timestamp) AS committed_us
        FROM table_changes('s.t0', {first_version}) WHERE _change_type = 'insert'"""
    log = mirror.table("t0") / "_delta_log"
    delays = []
    for row in map(json.loads, mirror.sql(statement).splitlines()):
        written = (log / f"{row['version']:020}.json").stat().st_mtime
        delays.append(round_ends[bisect_left(round_ends, written)] - row["committed_us"] / 1e6)
    return delays


def transactions(suite: Suite) -> Iterator[Comparison]:
    names = [f"t{number}" for number in range(TABLES)]
    with running_postgres() as server:
        for name in names:
            rows = f"SELECT n, md5(n::text), 'city', 0, now() FROM generate_series(1, {ROWS}) n"
            server.sql(f"CREATE TABLE {name} ({COLUMNS}); INSERT INTO {name} {rows}")
        mirror = Mirror.of_postgres(suite, server, Mode.SCD2)
        mirror.command = [str(suite.binary)]  # With the default memory limit, tables commit side by side.
        script = mirror.folder / "transaction.pgbench"
        script.write_text(TRANSACTION)
        round_ends: list[float] = []
        memory: list[int] = []
        with continuous_run(mirror.command, mirror.folder) as run:

            def note_rounds() -> None:
                for _ in run.stdout or ():
                    round_ends.append(time.time())
                    memory.append(counter(run.pid, "status", "VmRSS") * 1024)

            first_version = deltalake.DeltaTable(mirror.table("t0")).version() + 1
            threading.Thread(target=note_rounds, daemon=True).start()
            pace = f"--rate={TRANSACTIONS_PER_SECOND} --time={suite.freshness_seconds} --client=2"
            server.run("pgbench", "--no-vacuum", f"--file={script}", *pace.split())
            time.sleep(5)
        delays = _delays(mirror, first_version, round_ends)
        mirror.check(server, names)
        if [(str(len(delays)),)] != server.sql("SELECT sum(amount)::bigint FROM t0"):
            raise WrongResult("the history of t0 lacks a version")
    percentiles = quantiles(delays, n=100)
    for case, seconds, target in (("median", percentiles[49], None), ("99th percentile", percentiles[98], 1)):
        usage = Usage(seconds, max(memory), 0)
        yield Comparison(f"From PostgreSQL's commit to ours, {case}", usage, "the limit", 1.5, target)
    quarter = len(memory) // 4
    files = max(len(deltalake.DeltaTable(mirror.table(name)).file_uris()) for name in names)
    suite.notes.append(
        f"In {suite.freshness_seconds:,} s the run made {len(round_ends):,} cuts, and the longest delay was "
        f"{max(delays):.2f} s. Its memory reached {max(memory[quarter : 2 * quarter]) / MB:.0f} MB in the "
        f"second quarter of that time and {max(memory[-quarter:]) / MB:.0f} MB in the last. "
        f"No table ended with more than {files} live data files."
    )
