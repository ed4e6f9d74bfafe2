"""Jobs of an extreme shape, each beside one a tenth of its size, to show how their cost grows."""

import base64
import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow
import pyarrow.parquet

from bench.measure import Usage
from bench.product import measure_run
from bench.report import MB, REPEATS, Comparison, median, verdict
from bench.suite import Suite, WrongResult

FILES = "STREAM read_files('in', format => '{}')"
TARGET = """CREATE STREAMING TABLE t;
CREATE FLOW f AS AUTO CDC INTO t FROM {} KEYS (id) SEQUENCE BY seq STORED AS SCD TYPE {}"""
WIDE_ROWS = 100
DISTINCT_BATCH_ROWS = 1_000
CELL_BYTES = 50_000_000
MOST_MEMORY_PER_CELL_BYTE = 10


@dataclass(frozen=True)
class Shape:
    pipeline: str
    # Writes the input of one run, given the job's size, the number of the run and a path without its ending.
    deliver: Callable[[int, int, Path], None]
    # How many rows the table has after that many runs, given the job's size.
    rows: Callable[[int, int], int]
    size: int
    tenth: str
    most_ratio: float = 10
    # Whether every run is a first load. Otherwise the runs after the first are measured.
    loads: bool = False


def _write(columns: dict[str, list[int] | list[str]], stem: Path) -> None:
    pyarrow.parquet.write_table(pyarrow.table(columns), stem.with_suffix(".parquet"))


def _wide(columns: int, run: int, stem: Path) -> None:
    numbers = list(range(run, run + WIDE_ROWS))
    texts = [f"v{number}" for number in numbers]
    cells: dict[str, list[int] | list[str]] = {f"c{n}": texts if n % 2 else numbers for n in range(columns)}
    _write({"id": list(range(WIDE_ROWS)), "seq": [run] * WIDE_ROWS, **cells}, stem)


def _json_keys(keys: int, run: int, stem: Path) -> None:
    lines = (json.dumps({"id": n, "seq": run, f"k{n}": n}) + "\n" for n in range(keys))
    stem.with_suffix(".json").write_text("".join(lines))


def _cell(size: int, run: int, stem: Path) -> None:
    text = base64.b64encode(os.urandom(size * 3 // 4)).decode()
    _write({"id": [1, 2], "seq": [run, run], "text": [text, "small"]}, stem)


def _distinct(rows: int, run: int, stem: Path) -> None:
    """Half of a batch's rows are new, and the others repeat rows from all over the first load."""
    half = DISTINCT_BATCH_ROWS // 2
    repeated = range(run, rows, rows // half)
    ids = [*repeated, *range(rows + (run - 1) * half, rows + run * half)] if run else list(range(rows))
    _write({"id": ids, "name": [f"Customer {n}" for n in ids]}, stem)


SHAPES = {
    "An update of 2,000 columns": Shape(
        TARGET.format(FILES.format("parquet"), 2),
        _wide,
        lambda _, runs: WIDE_ROWS * runs,
        2_000,
        "200 columns",
    ),
    "A JSON file with 9,000 distinct keys": Shape(
        "CREATE STREAMING TABLE t AS SELECT * FROM " + FILES.format("json"),
        _json_keys,
        lambda keys, _: keys,
        9_000,
        "900 keys",
        most_ratio=100,  # Each record has a key of its own, so the table has a hundred times the cells.
        loads=True,
    ),
    "An update of a 50 MB cell": Shape(
        TARGET.format(FILES.format("parquet"), 1), _cell, lambda _, __: 2, CELL_BYTES, "5 MB"
    ),
    "1,000 rows into a DISTINCT of 3M": Shape(
        "CREATE STREAMING TABLE t AS SELECT DISTINCT * FROM " + FILES.format("parquet"),
        _distinct,
        lambda rows, runs: rows + (runs - 1) * DISTINCT_BATCH_ROWS // 2,
        3_000_000,
        "300,000 rows",
        most_ratio=2,
    ),
}


def _runs(suite: Suite, shape: Shape, size: int) -> list[Usage]:
    folder = suite.root / "growth"
    command = [str(suite.binary)]
    usages = []
    for run in range(1 + REPEATS):
        if run == 0 or shape.loads:
            shutil.rmtree(folder, ignore_errors=True)
            (folder / "in").mkdir(parents=True)
            (folder / "pipeline.sql").write_text(shape.pipeline)
        shape.deliver(size, run, folder / "in" / str(run))
        usages.append(measure_run(command, folder))
    count = [*command, "sql", "--format", "csv", "SELECT count(*) FROM t"]
    rows = int(subprocess.run(count, cwd=folder, check=True, stdout=subprocess.PIPE).stdout.split()[-1])
    if rows != shape.rows(size, len(usages)):
        raise WrongResult(f"{shape.pipeline}: {rows} rows is the wrong number")
    shutil.rmtree(folder)
    return usages


def growth(suite: Suite) -> Iterator[Comparison]:
    for case, shape in SHAPES.items():
        small, large = (_runs(suite, shape, size) for size in (shape.size // 10, shape.size))
        yield Comparison(case, median(large[1:]), shape.tenth, median(small[1:]).seconds, shape.most_ratio)
        if shape.deliver is _cell:
            peak, most = max(usage.peak_bytes for usage in large), MOST_MEMORY_PER_CELL_BYTE * CELL_BYTES
            suite.notes.append(
                f"The cell's highest peak of memory, {peak / MB:.0f} MB, under {most / MB:.0f} MB: "
                f"{verdict(peak <= most)}."
            )
