"""A 5M-row snapshot, and then the next one with 1% of its rows changed."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from bench.database import connect, quote, scan
from bench.engine import open_delta
from bench.product import measure_run
from bench.report import Comparison
from bench.suite import Suite, WrongResult
from bench.workload import Workload

ROWS = 5_000_000
WORKLOAD = Workload(ROWS, ROWS)
# Of every 1,000 keys, 8 are updated, 1 is deleted and 1 is new.
CHANGED = f"""
    SELECT * REPLACE (if(id % 1000 < 8, 'moved', city) AS city, if(id % 1000 = 8, id + {ROWS}, id) AS id)"""


def _export(folder: Path, number: int, query: str) -> Path:
    path = folder / f"exports/{number}.parquet"
    with connect() as connection:
        connection.execute(f"COPY ({query}) TO {quote(path)} (FORMAT parquet, COMPRESSION snappy)")
    return path


def _check(folder: Path, export: Path, scd_type: int) -> None:
    with connect() as connection:
        table = open_delta(connection, folder / "warehouse/main/default/t")
        current = f"{table} WHERE __END_AT IS NULL" if scd_type == 2 else table
        columns = ", ".join(WORKLOAD.key_names + WORKLOAD.value_names)
        ours, theirs = (
            connection.execute(f"SELECT count(*), sum(hash({columns})) FROM {rows}").fetchall()
            for rows in (current, scan([export]))
        )
    if ours != theirs:
        raise WrongResult(f"the type {scd_type} table differs from its last snapshot")


def snapshots(suite: Suite) -> Iterator[Comparison]:
    rows = f"SELECT * EXCLUDE (op, seq) FROM {scan(suite.feed(WORKLOAD).steps)}"
    folder = suite.root / "lakefold"
    for scd_type, limit in ((1, "4GB"), (2, "4GB"), (2, "400MB")):
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "exports").mkdir(parents=True)
        (folder / "pipeline.sql").write_text(f"""
            CREATE STREAMING TABLE t;
            CREATE FLOW f AS AUTO CDC INTO t
            FROM SNAPSHOT read_files('exports', format => 'parquet', snapshots => true)
            KEYS (id) STORED AS SCD TYPE {scd_type};""")
        command = [str(suite.binary), "--memory-limit", limit]
        _export(folder, 1, rows)
        load = measure_run(command, folder)
        export = _export(folder, 2, f"{CHANGED} FROM ({rows})")
        second = measure_run(command, folder)
        _check(folder, export, scd_type)
        share = second.written_bytes / load.written_bytes
        suite.notes.append(f"Type {scd_type} in {limit}: it wrote {share:.1%} of the first snapshot's bytes.")
        case = f"Snapshot of 5M rows, 1% changed, type {scd_type}, in {limit}"
        yield Comparison(case, second, "the first snapshot", load.seconds, 1)
