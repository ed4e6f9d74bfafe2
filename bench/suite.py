"""The cases. Each measures lakefold beside its baseline and checks every table that it makes."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import deltalake

from bench.answers import Mode
from bench.engine import Engine
from bench.measure import Usage
from bench.peers import DeltalakeMerge, DuckdbSql, Ducklake
from bench.product import Lakefold, PlainAppend
from bench.report import REPEATS, Comparison, average, median
from bench.workload import CUSTOMER, Feed, Workload, generate

# Eight large batches, so that one of them compacts.
MAIN = Workload(batches=(50_000,) * 8 + (1_000,) * 5)
LARGE_BATCHES, SMALL_BATCHES = slice(1, 9), slice(9, None)
TYPES = (Mode.SCD1, Mode.SCD2)

SHAPE = Workload(1_000_000, 1_250_000, (12_000,) * 3)
SHAPES = {
    "UUID keys": replace(SHAPE, key_columns=(("id", "md5(k::VARCHAR)::UUID::VARCHAR"),)),
    "Composite keys": replace(SHAPE, key_columns=(("tenant", "'tenant-' || k % 50"), ("id", "k // 50"))),
    "Recent keys": replace(SHAPE, recent_keys=20_000),
    "200 columns": Workload(
        200_000,
        250_000,
        (2_400,) * 3,
        value_columns=tuple(
            (f"c{n}", f"a // {n + 1} % 100000" if n % 2 else f"'v' || b // {n + 1} % 500") for n in range(199)
        ),
    ),
    "One key, 1M versions": Workload(1, 1_000_000, (20,) * 3),
    "JSON": replace(SHAPE, as_json=True),
    "100,000 JSON files": replace(SHAPE, as_json=True, load_files=100_000),
}


class WrongResult(Exception):
    """An engine that should be right is not."""


@dataclass
class Suite:
    binary: Path
    root: Path
    freshness_seconds: int
    notes: list[str] = field(default_factory=list)
    _main: dict[Mode, list[Usage]] = field(default_factory=dict)

    def feed(self, workload: Workload) -> Feed:
        return generate(self.root / "feeds", workload)

    def lakefold(self, workload: Workload, mode: Mode, *flags: str) -> Lakefold:
        return Lakefold([str(self.binary), *flags], self.root / "lakefold", self.feed(workload), mode)

    def run(self, *engines: Engine) -> list[list[Usage]]:
        """Give each step to every engine in turn, so that they meet the same noise."""
        turns = zip(*(engine.feed.steps for engine in engines), strict=True)
        steps = [[engine.measure(step) for engine, step in zip(engines, turn, strict=True)] for turn in turns]
        for engine in engines:
            wrong = engine.wrong_rows()
            if engine.drops_late_events:
                self.notes.append(
                    f"{type(engine).__name__}'s {engine.mode.value} table had {wrong:,} wrong rows."
                )
            elif wrong:
                raise WrongResult(f"{type(engine).__name__}, {engine.mode.value}: {wrong} rows are wrong")
        return [list(usages) for usages in zip(*steps, strict=True)]

    def main_run(self, mode: Mode) -> list[Usage]:
        if mode not in self._main:
            [self._main[mode]] = self.run(self.lakefold(MAIN, mode))
        return self._main[mode]

    def _peers_engines(self, mode: Mode) -> tuple[Lakefold, PlainAppend, DuckdbSql, Ducklake, DeltalakeMerge]:
        product = self.lakefold(MAIN, mode)
        feed = product.feed
        # deltalake is slow and never compacts, so it takes only a few batches of each size.
        few_steps = replace(feed, steps=feed.steps[:3] + feed.steps[-1:])
        return (
            product,
            PlainAppend(product.command, self.root / "second", feed, mode),
            DuckdbSql(self.root / "duckdb", feed, mode),
            Ducklake(self.root / "ducklake", feed, mode),
            DeltalakeMerge(self.root / "deltalake", few_steps, mode),
        )

    def peers(self) -> Iterator[Comparison]:
        for mode in TYPES:
            # A load's time varies the most, so it is repeated. The last goes on to the batches and the check.
            earlier_loads = [
                [engine.measure(engine.feed.steps[0]) for engine in self._peers_engines(mode)]
                for _ in range(REPEATS - 1)
            ]
            product, *others, merging = self._peers_engines(mode)
            runs = self.run(product, *others) + self.run(merging)
            for usages, *loads in zip(runs, *earlier_loads, strict=True):
                usages[0] = median([usages[0], *loads])
            ours, appends, duckdb, ducklake, merge = runs
            self._main[mode] = ours
            for case, steps, merge_steps, target in (
                ("Load of 5M events", slice(1), slice(1), 0.8),
                ("50,000 events", LARGE_BATCHES, slice(1, 3), 0.5),
                ("1,000 events", SMALL_BATCHES, slice(3, None), 0.35),
            ):
                peers = {
                    "DuckDB": duckdb[steps],
                    "DuckLake": ducklake[steps],
                    "deltalake": merge[merge_steps],
                }
                seconds = {name: average(usages).seconds for name, usages in peers.items()}
                for name in peers:
                    most_ratio = target if seconds[name] == min(seconds.values()) else None
                    yield Comparison(
                        f"{case}, {mode.value}", average(ours[steps]), name, seconds[name], most_ratio, True
                    )
                floor = average(appends[steps]).seconds
                yield Comparison(f"{case}, {mode.value}", average(ours[steps]), "a plain append", floor)
            yield self._nothing_new(product)

    def _nothing_new(self, product: Lakefold) -> Comparison:
        version = deltalake.DeltaTable(product.table).version()
        for file in product.table.rglob("part-*.parquet"):
            file.unlink()  # Reading one would now fail.
        usage = average([product.run() for _ in range(10)])
        if deltalake.DeltaTable(product.table).version() != version:
            raise WrongResult("a run with nothing new made a commit")
        return Comparison(f"Nothing new, {product.mode.value}", usage, "the limit", 0.1, 1)

    def modes(self) -> Iterator[Comparison]:
        # An update sends `updated`, and each other column by chance.
        partial = tuple(
            (name, f"if(op = 'UPDATE' AND b >> {bit} & 1 = 1, NULL, {sql})")
            for bit, (name, sql) in enumerate(CUSTOMER[:-1])
        )
        scd2 = self.main_run(Mode.SCD2)
        for mode, workload in (
            (Mode.BITEMPORAL, replace(MAIN, other_columns=(("arrived", "n"),))),
            (Mode.PARTIAL, replace(MAIN, value_columns=partial + CUSTOMER[-1:])),
        ):
            [ours] = self.run(self.lakefold(workload, mode))
            for case, steps in (("Load of 5M events", slice(1)), ("50,000 events", LARGE_BATCHES)):
                yield Comparison(
                    f"{case}, {mode.value}", average(ours[steps]), "type 2", average(scd2[steps]).seconds, 2
                )

    def shapes(self) -> Iterator[Comparison]:
        for name, workload in SHAPES.items():
            quarter = replace(
                workload,
                keys=max(1, workload.keys // 4),
                load_events=workload.load_events // 4,
                load_files=max(1, workload.load_files // 4),
                batches=(),
            )
            [[small]] = self.run(self.lakefold(quarter, Mode.SCD2))
            product = self.lakefold(workload, Mode.SCD2)
            if workload.as_json:
                [ours] = self.run(product)
                [parquet] = self.run(self.lakefold(SHAPE, Mode.SCD2))
                baseline, theirs = "Parquet input", parquet
            else:
                ours, duckdb = self.run(product, DuckdbSql(self.root / "duckdb", product.feed, Mode.SCD2))
                baseline, theirs = "DuckDB", duckdb
            for case, steps in (("load", slice(1)), ("batch", slice(1, None))):
                seconds = average(theirs[steps]).seconds
                yield Comparison(
                    f"{name}: {case}", average(ours[steps]), baseline, seconds, None, not workload.as_json
                )
            yield Comparison(f"{name}: growth", ours[0], "a quarter of the load", small.seconds, 5)

    def remove_tables(self) -> None:
        for name in ("lakefold", "duckdb", "second", "mirror", "ducklake", "deltalake", "spark"):
            shutil.rmtree(self.root / name, ignore_errors=True)
