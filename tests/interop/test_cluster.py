"""Flows on a cluster of two executor processes, and DataFrames of a running job, against one machine."""

import json
import os
import random
import signal
import sys
from pathlib import Path

import pytest

from lakefold import RunError, apply_changes, apply_snapshot

FEED = """FROM STREAM read_files('in', format => 'json',
    schema => 'id INT, a STRING, b INT, op STRING, seq INT, known INT')
    KEYS (id) APPLY AS DELETE WHEN op = 'D' SEQUENCE BY seq"""
FLOWS = {
    "latest": FEED,
    "history": f"{FEED} COLUMNS * EXCEPT (op, seq, known) STORED AS SCD TYPE 2",
    "partial": f"{FEED} IGNORE NULL UPDATES COLUMNS * EXCEPT (op, seq, known) STORED AS SCD TYPE 2",
    "beliefs": f"{FEED} SYSTEM SEQUENCE BY known COLUMNS * EXCEPT (op, seq, known) STORED AS BITEMPORAL",
    "exports": """FROM SNAPSHOT read_files('exports',
        format => 'json', schema => 'id INT, b INT', snapshots => true)
        KEYS (id) STORED AS SCD TYPE 2""",
}
PIPELINE = "".join(f"CREATE STREAMING TABLE {name} FLOW AUTO CDC {flow};\n" for name, flow in FLOWS.items())
PIPELINE += "CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM latest;"

# Stands in for the wheel's program on the executors. The first task to write a table's files then kills the
# process whose id is in `armed`; or else its executor, which takes the blocks that it kept with it.
ASSASSIN = """#!{python} -S
import os, signal, subprocess, sys

request = sys.stdin.buffer.read()
done = subprocess.run([{binary!r}, *sys.argv[1:]], input=request, stdout=subprocess.PIPE)
if b".parquet" in done.stdout[-65536:] and b'"first"' not in done.stdout[:64]:
    try:
        os.rename({armed!r}, {armed!r} + ".fired")
    except FileNotFoundError:
        pass
    else:
        with open({armed!r} + ".fired") as chosen:
            victim = chosen.read()
        if not victim:
            with open(f"/proc/{{os.getpgid(0)}}/stat") as daemon:
                victim = daemon.read().rpartition(")")[2].split()[1]
            with open(f"/proc/{{victim}}/cmdline") as command:
                assert "CoarseGrainedExecutorBackend" in command.read()
        os.kill(int(victim), signal.SIGKILL)
        sys.exit(1)
sys.stdout.buffer.write(done.stdout)
"""
SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.default.parallelism": "3",
    "spark.executor.memory": "512m",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}
SPARK_OPTIONS = [f"--conf={key}={value}" for key, value in SETTINGS.items()]


def hire_assassin(lakefold):
    """Gives the environment in which tasks run it."""
    armed = str(lakefold.folder / "armed")
    script = ASSASSIN.format(python=sys.executable, binary=str(lakefold.binary), armed=armed)
    lakefold.write("site/lakefold/_native/bin/lakefold", script).chmod(0o755)
    site = str(lakefold.folder / "site")
    return os.environ | {"LAKEFOLD_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1", "PYTHONPATH": site}


def land(lakefold, number):
    """Late events, deletes, NULLs, and ties within and between files."""
    draw = random.Random(number)
    for file in range(4):
        events = [
            {
                "id": draw.randrange(300),
                "a": draw.choice(["x", "y", None]),
                "b": draw.choice([1, 2, None]),
                "op": draw.choice("UUUUD"),
                "seq": draw.randrange(12),
                "known": draw.randrange(5),
            }
            for _ in range(250)
        ]
        lakefold.write(f"in/{number}-{file}.json", events)
        rows = [{"id": key, "b": draw.randrange(2)} for key in range(file, 300, 4) if draw.random() < 0.9]
        lakefold.write(f"exports/{number}/{file}.json", rows)


def contents(lakefold, warehouse):
    return {
        name: sorted(lakefold.rows(f"SELECT * FROM {name}", "--warehouse", warehouse), key=repr)
        for name in [*FLOWS, "total"]
    }


def test_two_executors_of_which_one_is_killed(lakefold):
    armed = lakefold.write("armed", "")
    environment = hire_assassin(lakefold)
    lakefold.write("pipeline.sql", PIPELINE)
    on_cluster = ["--spark-master=local-cluster[2,1,512]", *SPARK_OPTIONS]

    for number, options in enumerate([[], [*on_cluster, "--format=json"], []]):
        land(lakefold, number)
        lakefold.run("pipeline.sql", "--warehouse=alone")
        done = lakefold.run("pipeline.sql", *options, env=environment, timeout=600)
        assert contents(lakefold, "warehouse") == contents(lakefold, "alone")
        if options:
            tables = {table["name"].split(".")[-1]: table for table in json.loads(done.stdout)["tables"]}
    assert not armed.exists()
    assert all(tables[name]["tasks"] > 3 and not tables[name]["driver_flows"] for name in FLOWS), tables
    assert max(table["executors"] for table in tables.values()) >= 2
    check_vacuum_removes_leftovers(lakefold)


def test_a_lookups_expectations_count_once(lakefold):
    lakefold.write(
        "pipeline.sql",
        """CREATE TEMPORARY VIEW known (CONSTRAINT c EXPECT (id > 0)) AS SELECT id FROM range(4);
        CREATE STREAMING TABLE t FLOW AUTO CDC
        FROM (SELECT * FROM STREAM read_files('in', format => 'json') JOIN known USING (id))
        KEYS (id) SEQUENCE BY seq""",
    )
    land(lakefold, 0)
    environment = os.environ | {"LAKEFOLD_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    done = lakefold.run(
        "pipeline.sql", "--spark-master=local[1]", *SPARK_OPTIONS, "--format=json", env=environment
    )
    table = json.loads(done.stdout)["tables"][-1]
    assert table["tasks"] > 3
    assert [(count["passed_records"], count["failed_records"]) for count in table["expectations"]] == [(3, 1)]


def test_a_killed_driver_commits_nothing(lakefold):
    lakefold.write("pipeline.sql", PIPELINE)
    land(lakefold, 0)
    lakefold.run()
    before = contents(lakefold, "warehouse")
    land(lakefold, 1)
    options = ["--spark-master=local[1]", *SPARK_OPTIONS]
    driver = lakefold.start("run", "pipeline.sql", *options, env=hire_assassin(lakefold))
    lakefold.write("armed", str(driver.pid))
    driver.communicate()
    assert driver.returncode == -signal.SIGKILL
    assert contents(lakefold, "warehouse") == before

    lakefold.run()
    lakefold.run("pipeline.sql", "--warehouse=alone")
    check_vacuum_removes_leftovers(lakefold)


def check_vacuum_removes_leftovers(lakefold):
    vacuums = ";".join(f"VACUUM {name} RETAIN 0 HOURS" for name in FLOWS)
    orphans = unlogged_files(lakefold)
    lakefold("sql", vacuums)
    assert orphans and not unlogged_files(lakefold)
    assert contents(lakefold, "warehouse") == contents(lakefold, "alone")


def unlogged_files(lakefold):
    tables = lakefold.table_path("")
    log = "".join(commit.read_text() for commit in tables.glob("*/_delta_log/*.json"))
    return [file for file in tables.glob("*/part-*.parquet") if file.name not in log]


def test_without_pyspark(lakefold):
    lakefold.write("pipeline.sql", PIPELINE)
    lakefold.write("site/pyspark.py", "raise ModuleNotFoundError")
    land(lakefold, 0)
    environment = os.environ | {"PYTHONPATH": str(lakefold.folder / "site")}
    message = lakefold.run("pipeline.sql", "--spark-master=local", env=environment, status=1).stderr
    assert "needs PySpark" in message


@pytest.fixture
def target(lakefold, monkeypatch):
    monkeypatch.setenv("LAKEFOLD", str(lakefold.binary))
    return lakefold.table_path("t")


@pytest.mark.filterwarnings("ignore::lakefold.LakefoldWarning")  # Of the ties, which are meant.
def test_a_dataframe_of_changes_and_of_a_snapshot(spark, lakefold, target):
    changes = spark.range(0, 6, 1, 8).selectExpr(
        "id % 2 AS `the.key`", "named_struct('at', timestamp_seconds(id), 'tags', array(id)) AS s", "1 AS seq"
    )
    result = apply_changes(target, changes, keys=["`the.key`"], sequence_by="seq")
    assert (result.inserted_rows, result.executors) == (2, 1)
    assert lakefold.rows("SELECT unix_seconds(s.at), s.tags FROM t ORDER BY 1") == [(4, [4]), (5, [5])]
    assert apply_changes(target, changes.limit(0), keys=["`the.key`"], sequence_by="seq").updated_rows == 0

    exports = lakefold.table_path("exports")
    for version, rows in enumerate([spark.range(0, 3), spark.range(1, 4)]):
        apply_snapshot(exports, rows, keys=["id"], version=version, stored_as_scd_type=2)
    history = [(0, 0, 1), (1, 0, None), (2, 0, None), (3, 1, None)]
    assert lakefold.rows("SELECT * FROM exports ORDER BY id") == history


def test_a_dataframe_that_fails_writes_nothing(spark, target):
    rows = spark.range(0, 4, 1, 2)
    with pytest.raises(RunError, match="DIVIDE_BY_ZERO") as raised:
        apply_changes(target, rows.selectExpr("id", "1 / (3 - id) AS seq"), keys=["id"], sequence_by="seq")
    assert raised.value.code == "SPARK_FAILED"
    with pytest.raises(RunError) as raised:
        apply_changes(target, rows.selectExpr("id", "nullif(id, 3) AS seq"), keys=["id"], sequence_by="seq")
    assert raised.value.code == "NULL_SEQUENCE"
    assert not Path(target, "_delta_log").exists()


def test_foreach_batch_applies_a_repeated_batch_once(spark, lakefold, target):
    results = []

    def apply(batch, batch_id):
        timed = batch.selectExpr("*", f"{len(results)} AS seq")
        options = {"keys": ["id"], "sequence_by": "seq", "stored_as_scd_type": 2}
        results.append(apply_changes(target, timed, batch_id=batch_id, **options))
        if len(results) == 1:
            raise RuntimeError("a crash before Spark has noted the batch")

    def run():
        stream = spark.readStream.schema("id INT").json(str(lakefold.folder / "in")).writeStream
        stream = stream.option("checkpointLocation", str(lakefold.folder / "checkpoint"))
        stream.foreachBatch(apply).trigger(availableNow=True).start().awaitTermination()

    lakefold.write("in/1.json", [{"id": 1}])
    with pytest.raises(Exception, match="a crash before"):
        run()
    lakefold.write("in/2.json", [{"id": 2}])
    run()
    assert [result.status for result in results] == ["updated", "current", "updated"]
    assert lakefold.rows("SELECT id, __START_AT FROM t ORDER BY id") == [(1, 0), (2, 2)]
