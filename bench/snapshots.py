"""A 5M-row snapshot, and then the next one with 1% of its rows changed."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from bench.database import connect, quote, scan
from bench.engine import open_delta
from bench.product import measure_first_run, measure_run
from bench.report import MB, REPEATS, Comparison, median
from bench.suite import Suite, WrongResult
from bench.workload import Workload

ROWS = 5_000_000
WORKLOAD = Workload(ROWS, ROWS)
# Of every 1,000 keys, 8 are updated, 1 is deleted and 1 is new.
CHANGED = f"""
    SELECT * REPLACE (if(id % 1000 < 8, 'moved', city) AS city, if(id % 1000 = 8, id + {ROWS}, id) AS id)"""


def _export(path: Path, query: str) -> Path:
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
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "exports").mkdir(parents=True)
    _export(folder / "exports/1.parquet", rows)
    export = _export(folder / "2.parquet", f"{CHANGED} FROM ({rows})")
    delivered = folder / "exports" / export.name
    for scd_type, limit in ((1, "4GB"), (2, "4GB"), (2, "400MB")):
        (folder / "pipeline.sql").write_text(f"""
            CREATE STREAMING TABLE t;
            CREATE FLOW f AS AUTO CDC INTO t
            FROM SNAPSHOT read_files('exports', format => 'parquet', snapshots => true)
            KEYS (id) STORED AS SCD TYPE {scd_type};""")
        command = [str(suite.binary), "--memory-limit", limit]
        loads, seconds = [], []
        for _ in range(REPEATS):
            loads.append(measure_first_run(command, folder))
            delivered.hardlink_to(export)
            seconds.append(measure_run(command, folder))
            delivered.unlink()
        _check(folder, export, scd_type)
        load, second = median(loads), median(seconds)
        case = f"Snapshot of 5M rows, 1% changed, type {scd_type}, in {limit}"
        yield Comparison(case, second, f"the first, of {load.written_bytes / MB:,.0f} MB", load.seconds, 1)
