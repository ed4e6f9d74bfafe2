"""lakefold beside Spark with Delta's MERGE, and lakefold's own tasks on Spark. Sessions are local."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Any

from bench.answers import Mode
from bench.database import Connection
from bench.engine import Engine, open_delta
from bench.measure import Usage
from bench.report import MB, Comparison, average
from bench.suite import MAIN, TYPES, Suite
from bench.workload import Feed

STEPS = 5  # The load, a batch that warms Spark up, and those that are measured.
WARM_BATCHES = slice(2, STEPS)
LOOPBACK = {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"}


def _timed(action: Callable[[], object]) -> Usage:
    start = time.perf_counter()
    action()
    return Usage(time.perf_counter() - start, 0, 0)


class SparkMerge(Engine):
    """The usual MERGE statements, with deletion vectors and the change feed. They get late events wrong."""

    drops_late_events = True

    def __init__(self, session: Any, folder: Path, feed: Feed, mode: Mode) -> None:
        super().__init__(folder, feed, mode)
        self.session = session
        self.table = f"delta.`{folder}`"
        self.columns = ", ".join(["id", *feed.workload.value_names])

    def apply(self, step: Path) -> Usage:
        events = f"parquet.`{step}`"
        if not (self.folder / "_delta_log").exists():
            return _timed(lambda: self.session.sql(self._load(events)))
        merge = self._merge_scd1 if self.mode is Mode.SCD1 else self._merge_scd2
        return _timed(lambda: self.session.sql(merge(events)))

    def _latest(self, events: str) -> str:
        return f"""(SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY id ORDER BY seq DESC) AS n
            FROM {events}) WHERE n = 1)"""

    def _versions(self, events: str) -> str:
        return f"""(SELECT {self.columns}, seq AS __start_at, __end_at
            FROM (SELECT *, lead(seq) OVER (PARTITION BY id ORDER BY seq) AS __end_at FROM {events})
            WHERE op <> 'DELETE')"""

    def _load(self, events: str) -> str:
        rows = f"SELECT {self.columns}, seq FROM {self._latest(events)} WHERE op <> 'DELETE'"
        return f"""CREATE TABLE {self.table} USING delta
            TBLPROPERTIES (delta.enableChangeDataFeed = true, delta.enableDeletionVectors = true)
            AS {rows if self.mode is Mode.SCD1 else self._versions(events)}"""

    def _merge_scd1(self, events: str) -> str:
        return f"""MERGE INTO {self.table} AS t USING {self._latest(events)} AS s ON t.id = s.id
            WHEN MATCHED AND s.seq > t.seq AND s.op = 'DELETE' THEN DELETE
            WHEN MATCHED AND s.seq > t.seq THEN UPDATE SET *
            WHEN NOT MATCHED AND s.op <> 'DELETE' THEN INSERT *"""

    def _merge_scd2(self, events: str) -> str:
        """Close and insert. It drops events behind their key's newest one."""
        fresh = f"""(SELECT * FROM {events} AS e ANTI JOIN {self.table} AS t
            ON t.id = e.id AND coalesce(t.__end_at, t.__start_at) >= e.seq)"""
        nulls = ", ".join(["NULL"] * (len(self.feed.workload.value_names) + 2))
        return f"""MERGE INTO {self.table} AS t USING (
                SELECT NULL AS closes, * FROM {self._versions(fresh)}
                UNION ALL SELECT id, {nulls}, min(seq) FROM {fresh} GROUP BY id
            ) AS s ON t.id = s.closes AND t.__end_at IS NULL
            WHEN MATCHED THEN UPDATE SET __end_at = s.__end_at
            WHEN NOT MATCHED AND s.closes IS NULL THEN INSERT *"""

    def open(self, connection: Connection) -> str:
        return open_delta(connection, self.folder)


class LakefoldInSpark(Engine):
    """Each step is a DataFrame that the session's own tasks apply."""

    def __init__(self, session: Any, folder: Path, feed: Feed, mode: Mode) -> None:
        super().__init__(folder, feed, mode)
        self.session = session

    def apply(self, step: Path) -> Usage:
        import lakefold

        return _timed(
            lambda: lakefold.apply_changes(
                self.folder,
                self.session.read.parquet(str(step)),
                keys=["id"],
                sequence_by="seq",
                apply_as_deletes="op = 'DELETE'",
                except_column_list=["op"] if self.mode is Mode.SCD1 else ["op", "seq"],
                stored_as_scd_type=1 if self.mode is Mode.SCD1 else 2,
            )
        )

    def open(self, connection: Connection) -> str:
        return open_delta(connection, self.folder)


@contextmanager
def _session(root: Path, cores: int) -> Iterator[Any]:
    from pyspark.sql import SparkSession

    settings = LOOPBACK | {
        "spark.master": f"local[{cores}]",
        "spark.log.level": "ERROR",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.memory": "6g",
        "spark.driver.extraClassPath": os.path.join(os.environ["DELTA_JARS"], "*"),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.warehouse.dir": str(root / "spark"),
        "spark.sql.shuffle.partitions": str(2 * cores),
        "spark.databricks.delta.snapshotPartitions": "1",
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as session:
        yield session


def _prepare(suite: Suite) -> tuple[Feed, int]:
    """Gives the feed and the number of cores."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", LAKEFOLD=str(suite.binary))
    os.environ.update(LAKEFOLD_PYTHON=sys.executable, PYSPARK_PYTHON=sys.executable)
    feed = suite.feed(MAIN)
    return replace(feed, steps=feed.steps[:STEPS]), len(os.sched_getaffinity(0))


def spark(suite: Suite) -> Iterator[Comparison]:
    feed, cores = _prepare(suite)
    with _session(suite.root, cores) as session:
        for mode in TYPES:
            product = suite.lakefold(MAIN, mode)
            product.feed = feed
            inside = LakefoldInSpark(session, suite.root / "spark/lakefold", feed, mode)
            merge = SparkMerge(session, suite.root / f"spark/{mode.name}", feed, mode)
            alone, on_spark, theirs = suite.run(product, inside, merge)
            for case, steps, target in (
                ("Load of 5M events", slice(1), 1 / 1.5),
                ("50,000 events", WARM_BATCHES, 1 / 3),
            ):
                seconds = average(theirs[steps]).seconds
                for place, ours in (("", alone), (", as Spark tasks", on_spark)):
                    name = f"{case}, {mode.value}{place}"
                    yield Comparison(name, average(ours[steps]), "Spark's MERGE", seconds, target, not place)
        load = session.read.parquet(str(feed.steps[0]))
        floor = _timed(load.mapInArrow(lambda batches: (b.slice(0, 0) for b in batches), load.schema).collect)
        suite.notes.append(f"Spark takes {floor.seconds:.1f} s merely to hand the load's rows to Python.")


def _part_tasks(event_log: Path) -> list[tuple[float, int]]:
    """The seconds and the bytes of events of each task that read the shuffle."""
    events = map(json.loads, event_log.read_text().splitlines())
    metrics = [event["Task Metrics"] for event in events if event["Event"] == "SparkListenerTaskEnd"]
    tasks = [
        (task["Executor Run Time"] / 1000, task["Shuffle Read Metrics"]["Local Bytes Read"])
        for task in metrics
    ]
    return [task for task in tasks if task[1] > 0]


def slices(suite: Suite) -> Iterator[Comparison]:
    """The same load and batch as ever more tasks. Each run starts a Spark application."""
    feed, cores = _prepare(suite)
    feed = replace(feed, steps=feed.steps[:2])
    for count in (2, 8, 32):
        logs = suite.root / f"spark/events-{count}-{time.time_ns()}"
        logs.mkdir(parents=True)
        settings = LOOPBACK | {
            "spark.default.parallelism": str(count),
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": str(logs),
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
        }
        product = suite.lakefold(MAIN, Mode.SCD2)
        product.feed = feed
        product.run_flags = [
            f"--spark-master=local[{cores}]",
            *(f"--conf={k}={v}" for k, v in settings.items()),
        ]
        [usages] = suite.run(product)
        alone = suite.main_run(Mode.SCD2)
        for step, (case, log) in enumerate(
            zip(("Load", "50,000 events"), sorted(logs.glob("local-*")), strict=True)
        ):
            seconds, sizes = zip(*_part_tasks(log), strict=True)
            suite.notes.append(
                f"{case}, parallelism {count}: {len(seconds)} part tasks, {mean(sizes) / MB:.2f} MB of "
                f"events and {mean(seconds):.2f} s on average, and {max(seconds):.2f} s at most."
            )
            yield Comparison(f"{case}, parallelism {count}", usages[step], "no Spark", alone[step].seconds)
