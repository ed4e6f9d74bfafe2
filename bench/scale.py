"""What a table's size and age cost: ten times the keys, ten times the versions, and a thousand batches."""

import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import mean

import deltalake

from bench.answers import Mode
from bench.engine import delta_rows
from bench.measure import Usage
from bench.product import Lakefold
from bench.report import MB, Comparison, average, median, verdict
from bench.suite import TYPES, Suite, WrongResult
from bench.workload import Workload

SMALL = Workload(batches=(1_000,) * 10)
LARGE = replace(SMALL, keys=40_000_000, load_events=50_000_000)
CACHED_BATCHES, COLD_BATCHES = slice(1, 6), slice(6, None)
SCANS = 5


class CachedThenCold(Lakefold):
    """Finds its whole table in the page cache in CACHED_BATCHES, and none of it in COLD_BATCHES."""

    def prepare(self, step: Path) -> None:
        super().prepare(step)
        is_cached = step in self.feed.steps[CACHED_BATCHES]
        for path in self.table.rglob("part-*.parquet"):
            with path.open("rb", buffering=0) as file:
                if is_cached:
                    while file.read(1 << 20):
                        pass
                else:
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def scale(suite: Suite) -> Iterator[Comparison]:
    command = [str(suite.binary), "--memory-limit", "1GB"]
    for mode in TYPES:
        product = CachedThenCold(command, suite.root / "lakefold", suite.feed(LARGE), mode)
        tenth = CachedThenCold(command[:1], suite.root / "second", suite.feed(SMALL), mode)
        large, small = suite.run(product, tenth)
        load = large[0]
        yield Comparison(f"Load of 50M events in 1 GB, {mode.value}", load, "5M events", small[0].seconds, 15)
        for where, steps in (("cached", CACHED_BATCHES), ("on disk", COLD_BATCHES)):
            case = f"1,000 events into 40M keys {where}, {mode.value}"
            yield Comparison(case, median(large[steps]), "4M keys", median(small[steps]).seconds, 1.3)
        size = sum(file.stat().st_size for file in product.table.rglob("*"))
        suite.notes.append(
            f"The {mode.value} load wrote {load.written_bytes / size:.2f} times the table's "
            f"{size / MB:,.0f} MB (at most 2.5: {verdict(load.written_bytes <= 2.5 * size)}), and stayed "
            f"under 1,300 MB of memory: {verdict(load.peak_bytes < 1300 * MB)}."
        )
    history = Workload(1, 1_000_000, (20,) * 3)
    short = suite.feed(replace(history, load_events=100_000))
    many, few = suite.run(
        suite.lakefold(history, Mode.SCD2), Lakefold(command[:1], suite.root / "second", short, Mode.SCD2)
    )
    yield Comparison(
        "20 events for a key with 1M versions", median(many[1:]), "100,000 versions", median(few[1:]).seconds
    )


def _deltalake_scan(table: Path) -> Usage:
    start = time.perf_counter()
    for _ in delta_rows(table):
        pass
    return Usage(time.perf_counter() - start, 0, 0)


def ageing(suite: Suite) -> Iterator[Comparison]:
    for mode in TYPES:
        product = suite.lakefold(Workload(batches=(1_000,) * 1000), mode)
        [usages] = suite.run(product)
        fresh = Lakefold(product.command, suite.root / "second", product.feed, mode)
        fresh.load_all()
        if fresh.wrong_rows():
            raise WrongResult(f"one load of all events gives wrong rows, {mode.value}")
        scans = [[_deltalake_scan(engine.table) for engine in (product, fresh)] for _ in range(SCANS)]
        aged, loaded = map(median, zip(*scans, strict=True))
        case = f"deltalake's scan after 1,000 batches, {mode.value}"
        yield Comparison(case, aged, "the same rows in one load", loaded.seconds, 1.5)
        early = average(usages[13:29]).seconds
        yield Comparison(f"Small batches 985-1,000, {mode.value}", average(usages[-16:]), "13-28", early, 1.5)
        vacuum = [*product.command, "sql", "VACUUM t RETAIN 0 HOURS"]
        subprocess.run(vacuum, cwd=product.folder, check=True, capture_output=True)
        state = [file.stat().st_size for file in (product.table / "_lakefold").iterdir()]
        files = len(deltalake.DeltaTable(product.table).file_uris())
        seconds = [usage.seconds for usage in usages[1:]]
        suite.notes.append(
            f"After 1,000 batches the {mode.value} table had {files} live data files, and "
            f"{len(state)} state files of {sum(state) / MB:.0f} MB; "
            f"the mean batch took {mean(seconds):.3f} s and the slowest {max(seconds):.3f} s."
        )
