"""Every other engine gives lakefold's rows, as Delta and as Iceberg, whatever has happened to a table."""

import random
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import deltalake
import pyarrow as pa
import pytest
from readers import ReaderError, canonical, iceberg_table

ROOT = Path(__file__).parents[2]
ICEBERG = "TBLPROPERTIES ('delta.universalFormat.enabledFormats' = 'iceberg')"
# Of every three keys one has only NULLs, and one has extreme values.
ALL_TYPES = """
  CASE id % 3 WHEN 0 THEN n % 2 = 0 WHEN 1 THEN true END AS flag,
  CASE id % 3 WHEN 0 THEN tinyint(n % 100) WHEN 1 THEN -128Y END AS tiny,
  CASE id % 3 WHEN 0 THEN smallint(n) WHEN 1 THEN 32767S END AS small,
  CASE id % 3 WHEN 0 THEN n * 1000000000000L WHEN 1 THEN -9223372036854775807L END AS big,
  CASE id % 3 WHEN 0 THEN float(n / 4) WHEN 1 THEN float('NaN') END AS single,
  CASE id % 3 WHEN 0 THEN n / 7 WHEN 1 THEN double('-Infinity') END AS wide,
  CASE id % 3 WHEN 0 THEN CAST(n / 100 AS DECIMAL(9, 2)) END AS price,
  CASE id % 3 WHEN 0 THEN CAST(n AS DECIMAL(38, 10))
    WHEN 1 THEN -1234567890123456789012345678.0123456789 END AS huge,
  CASE id % 3 WHEN 0 THEN concat('å', n) WHEN 1 THEN repeat('ü', 50) END AS `some text`,
  CASE id % 3 WHEN 0 THEN unhex(hex(n)) WHEN 1 THEN X'00FF' END AS bytes,
  CASE id % 3 WHEN 0 THEN date_add(DATE'2026-01-01', n) WHEN 1 THEN DATE'1900-01-01' END AS day,
  CASE id % 3 WHEN 0 THEN timestamp_micros(n * 1000001L) WHEN 1 THEN TIMESTAMP'2262-01-01' END AS instant,
  CASE id % 3 WHEN 0 THEN TIMESTAMP_NTZ'1969-12-31 23:59:59.999999' END AS clock,
  CASE id % 3 WHEN 0 THEN array(n, NULL) WHEN 1 THEN array() END AS list,
  CASE id % 3 WHEN 0 THEN map('a', n, 'b', NULL) END AS pairs,
  CASE id % 3 WHEN 0 THEN struct(n AS x, array(struct('y' AS y)) AS ys) END AS nested"""
PIPELINE = """
SET delta.universalFormat.enabledFormats = iceberg;
CREATE TEMPORARY VIEW feed AS SELECT id, seq, gone, {amount} AS amount, {types} {more}
FROM STREAM read_files('in', schema => 'id INT, n INT, seq INT, gone BOOLEAN');
CREATE STREAMING TABLE latest FLOW AUTO CDC FROM STREAM feed KEYS (id)
APPLY AS DELETE WHEN gone SEQUENCE BY seq COLUMNS * EXCEPT (gone);
CREATE STREAMING TABLE history FLOW AUTO CDC FROM STREAM feed KEYS (id)
APPLY AS DELETE WHEN gone SEQUENCE BY seq COLUMNS * EXCEPT (gone, seq) STORED AS SCD TYPE 2;
CREATE MATERIALIZED VIEW odd AS SELECT * FROM latest WHERE id % 2 = 1;
"""
TABLES = ("latest", "history", "odd")
LOSE_NESTED_NULLS = {"clickhouse", "pyiceberg"}


def own_rows(lakefold, query, *options):
    command = [lakefold.binary, "sql", "--format", "arrow", *options, query]
    done = subprocess.run(command, cwd=lakefold.folder, capture_output=True)
    assert done.returncode == 0, done.stderr
    return pa.ipc.open_stream(done.stdout).read_all()


def disagreeing(lakefold, readers, name, formats=("delta", "iceberg"), leaving_out=()):
    """Maps each reader that does not give lakefold's rows to its error, or to `other rows`."""
    ours, faults = own_rows(lakefold, f"SELECT * FROM {name}"), {}
    for format in formats:
        for reader, read in getattr(readers, format).items():
            if reader in leaving_out:
                continue
            exact = reader not in LOSE_NESTED_NULLS
            try:
                if canonical(read(lakefold.table_path(name)), exact) != canonical(ours, exact):
                    faults[f"{reader} as {format}"] = "other rows"
            except Exception as error:
                faults[f"{reader} as {format}"] = str(error)[:300]
    return faults


def live_files(folder):
    adds = pa.table(deltalake.DeltaTable(folder).get_add_actions())
    return [folder / unquote(path) for path in adds["path"].to_pylist()]


def check_trino(lakefold, readers, name):
    """Trino's reader knows no deletions, so it is compared on the rows that the files hold."""
    files = live_files(lakefold.table_path(name))
    query = f"FROM parquet.`{files[0]}`"
    assert canonical(readers.trino(files[:1])) == canonical(own_rows(lakefold, query))
    stored = canonical(readers.trino(files))
    columns = stored[0].keys()
    for row in canonical(own_rows(lakefold, f"SELECT * FROM {name}")):
        assert {column: row[column] for column in columns} in stored


def shut_out(lakefold, name):
    return lakefold.records(f"DESCRIBE DETAIL {name}")[0]["unreadableBy"]


class Shop:
    def __init__(self, lakefold):
        self.lakefold = lakefold
        self.dice = random.Random(1)
        self.seq = 0
        self.define()

    def define(self, amount="n", more=""):
        self.lakefold.write("pipeline.sql", PIPELINE.format(amount=amount, types=ALL_TYPES, more=more))

    def land(self, count=8):
        self.seq += 1
        events = [
            {"id": id, "n": self.dice.randrange(1000), "seq": self.seq, "gone": self.dice.random() < 0.2}
            for id in self.dice.sample(range(40), count)
        ]
        self.lakefold.write(f"in/{self.seq:03}.json", events)

    def feed(self, count=8):
        self.land(count)
        self.lakefold.run()

    def each(self, statement):
        self.lakefold("sql", "; ".join(statement.format(name) for name in TABLES))

    def run_under_kills(self):
        for attempt in range(100):
            process = self.lakefold.start("run", "pipeline.sql")
            try:
                process.communicate(timeout=0.05 * 1.15**attempt)
                assert (process.returncode, attempt > 0) == (0, True)
                return
            except subprocess.TimeoutExpired:
                process.kill()
                process.communicate()
            for name in TABLES:
                self.check_snapshot_is_a_version(name)
            if attempt % 3 == 0:
                self.land(3)

    def check_snapshot_is_a_version(self, name):
        table = iceberg_table(self.lakefold.table_path(name))
        version = table.current_snapshot().summary["delta-version"]
        ours = own_rows(self.lakefold, f"SELECT * FROM {name} VERSION AS OF {version}")
        assert canonical(table.scan().to_arrow(), False) == canonical(ours, False)


def test_each_reader_gives_lakefolds_rows_after_every_kind_of_event(lakefold, readers):
    shop = Shop(lakefold)

    def check(event):
        for name in TABLES:
            faults = disagreeing(lakefold, readers, name)
            # This engine has no deletion vectors, which a small view does without.
            if name != "odd":
                assert "deletion" in faults.pop("deltalake_plain as delta").lower()
            assert faults == {}, (event, name)
            check_trino(lakefold, readers, name)

    shop.feed(40)
    shop.feed()
    shop.feed()
    check("changes")

    shop.define(amount="bigint(n)", more=", n + 1 AS extra")
    shop.feed()
    check("a new column and a wider one")
    shop.define(amount="CAST(n AS DECIMAL(24, 2))", more=", n + 1 AS extra")
    shop.feed()
    lakefold("sql", "; ".join(f"ALTER TABLE {name} RENAME COLUMN extra TO bonus" for name in TABLES[:2]))
    shop.define(amount="CAST(n AS DECIMAL(24, 2))", more=", n + 1 AS bonus")
    shop.feed()
    check("a widening that Iceberg lacks, and a new name")

    shop.each("OPTIMIZE {}")
    shop.feed()
    check("compaction")

    versions = {name: lakefold.rows(f"DESCRIBE HISTORY {name} LIMIT 1")[0][0] for name in TABLES}
    shop.feed(20)
    lakefold("sql", "; ".join(f"RESTORE TABLE {name} TO VERSION AS OF {versions[name]}" for name in TABLES))
    check("a restore")

    shop.run_under_kills()
    check("kills")

    shop.each("VACUUM {} RETAIN 0 HOURS")
    check("a vacuum")
    assert [len(iceberg_table(lakefold.table_path(name)).snapshots()) for name in TABLES] == [1, 1, 1]

    lakefold.write("in/person.json", [{"id": 987654321, "n": 1, "seq": 999}])
    lakefold.run()
    assert any("_iceberg" in str(path) for path in files_with_int(lakefold, 987654321))
    lakefold("erase", "latest", "987654321")
    lakefold("erase", "history", "987654321")
    assert [path for path in files_with_int(lakefold, 987654321) if "_iceberg" in str(path)] == []
    check("an erasure")


def files_with_int(lakefold, number):
    paths = [path for path in (lakefold.folder / "warehouse").rglob("*") if path.is_file()]
    return [path for path in paths if number.to_bytes(4, "little") in path.read_bytes()]


FEATURES = {
    "deletionVectors": "'delta.enableDeletionVectors' = true",
    "typeWidening": "'delta.enableTypeWidening' = true",
    "columnMapping": "'delta.columnMapping.mode' = 'name'",
}
MANUAL_NAMES = {
    "deltalake": "deltalake",
    "deltalake's pyarrow engine": "deltalake_plain",
    "Polars": "polars",
}


@pytest.mark.parametrize("feature", FEATURES)
def test_a_table_names_the_readers_that_it_shuts_out_until_the_feature_is_dropped(lakefold, readers, feature):
    def run(type, properties, *records):
        lakefold.write(f"in/{type}.json", list(records))
        lakefold.write(
            "pipeline.sql",
            f"""CREATE STREAMING TABLE t TBLPROPERTIES ({properties}) FLOW AUTO CDC
                FROM STREAM read_files('in', schema => 'id INT, n {type}, seq INT')
                KEYS (id) SEQUENCE BY seq""",
        )
        lakefold.run()

    without_vectors = "'delta.enableDeletionVectors' = false, " * (feature != "deletionVectors")
    run("INT", without_vectors + FEATURES[feature], *({"id": id, "n": id, "seq": 1} for id in range(9)))
    run("BIGINT", "team = 'a'", {"id": 1, "n": 2**40, "seq": 2})
    refusing = {name.removesuffix(" as delta") for name in disagreeing(lakefold, readers, "t", ["delta"])}
    assert refusing == {MANUAL_NAMES[name] for name in shut_out(lakefold, "t")} != set()
    row = next(
        line
        for line in (ROOT / "docs/reference/readers.md").read_text().splitlines()
        if f"| `{feature}`" in line
    )
    assert set(row.split("|")[-2].strip().split(", ")) == set(shut_out(lakefold, "t"))

    changes = lakefold.rows("SELECT id, n, _change_type FROM table_changes('t', 0) ORDER BY ALL")
    lakefold("sql", f"ALTER TABLE t DROP FEATURE {feature}")
    assert lakefold.rows("SELECT id, n, _change_type FROM table_changes('t', 0) ORDER BY ALL") == changes
    assert (shut_out(lakefold, "t"), disagreeing(lakefold, readers, "t", ["delta"])) == ({}, {})
    run("DECIMAL(30)", "team = 'a'", {"id": 2, "n": 2**70, "seq": 3})
    assert (shut_out(lakefold, "t"), disagreeing(lakefold, readers, "t", ["delta"])) == ({}, {})
    readers.spark.sql(f"DELETE FROM delta.`{lakefold.table_path('t')}` WHERE id = 3")
    assert lakefold.rows("SELECT count(*) FROM t") == [(8,)]


def test_optimize_replaces_lz4_for_trino(lakefold, readers):
    lakefold.write("in/1.json", [{"id": 1, "town": "Oslo"}])
    lakefold.write(
        "pipeline.sql",
        """CREATE STREAMING TABLE t TBLPROPERTIES ('delta.parquet.compression.codec' = 'lz4_raw')
           FLOW AUTO CDC FROM STREAM read_files('in') KEYS (id) SEQUENCE BY id""",
    )
    lakefold.run()
    lakefold("sql", "OPTIMIZE t")
    assert "LZ4" in shut_out(lakefold, "t")["Trino"]
    with pytest.raises(ReaderError):
        readers.trino(live_files(lakefold.table_path("t")))
    lakefold("sql", "ALTER TABLE t UNSET TBLPROPERTIES ('delta.parquet.compression.codec'); OPTIMIZE t")
    assert "Trino" not in shut_out(lakefold, "t")
    check_trino(lakefold, readers, "t")
    lakefold("check")


def test_iceberg_is_switched_on_later_for_a_table_with_column_mapping(lakefold, readers):
    rows = f"SELECT int(id) AS id, {ALL_TYPES} FROM (SELECT id, int(id) AS n FROM range(9))"
    lakefold(
        "sql",
        f"""CREATE TABLE t TBLPROPERTIES ({FEATURES["columnMapping"]}, {FEATURES["deletionVectors"]})
            AS {rows}; ALTER TABLE t SET {ICEBERG}; DELETE FROM t WHERE id = 3;
            ALTER TABLE t RENAME COLUMN list TO items""",
    )
    # With column mapping, ClickHouse's Delta reader empties every array of structs inside a struct.
    faults = disagreeing(lakefold, readers, "t", leaving_out=["deltalake_plain"])
    assert faults.keys() == {"polars as delta", "clickhouse as delta"}
    readers.spark.sql(f"ALTER TABLE delta.`{lakefold.table_path('t')}` SET TBLPROPERTIES (team = 'a')")
    lakefold("sql", "ALTER TABLE t UNSET TBLPROPERTIES ('delta.universalFormat.enabledFormats')")
    assert not {"metadata", "_iceberg"} & {path.name for path in lakefold.table_path("t").iterdir()}


@pytest.mark.parametrize("columns", ["`some text`, day, big", "flag, tiny, price, instant"])
def test_a_partitioned_table_is_read_as_iceberg(lakefold, readers, columns):
    rows = f"SELECT int(id) AS id, {ALL_TYPES} FROM (SELECT id, int(id % 2) AS n FROM range(24))"
    lakefold(
        "sql",
        f"""CREATE TABLE t PARTITIONED BY ({columns}) TBLPROPERTIES ({FEATURES["deletionVectors"]}) AS {rows};
            ALTER TABLE t SET {ICEBERG}; DELETE FROM t WHERE id < 6; DELETE FROM t WHERE id = 9""",
    )
    assert disagreeing(lakefold, readers, "t", ["iceberg"]) == {}


def test_bounds_skip_files_and_no_rows(lakefold):
    rows = f"SELECT int(id) AS id, {ALL_TYPES} FROM (SELECT id, int(id) AS n FROM range({{}}, {{}}))"
    inserts = "; ".join(f"INSERT INTO t {rows.format(first, first + 6)}" for first in (6, 12))
    lakefold("sql", f"CREATE TABLE t {ICEBERG} AS {rows.format(0, 6)}; {inserts}")
    table = iceberg_table(lakefold.table_path("t"))
    for condition, files in [
        ("id = 7", 1),
        ("big >= 15000000000000", 1),
        ("day > '2026-01-10'", 1),
        ("instant <= '1970-01-01T00:00:03.000003+00:00'", 1),
        (f"\"some text\" = '{'ü' * 50}'", 3),
    ]:
        scan = table.scan(condition)
        expected = lakefold.rows(f"SELECT id FROM t WHERE {condition.replace(chr(34), '`')} ORDER BY id")
        assert (len(scan.plan_files()), sorted(scan.to_arrow()["id"].to_pylist())) == (
            files,
            [id for (id,) in expected],
        )


def test_iceberg_catches_up_with_spark_and_with_a_move(lakefold, readers):
    shop = Shop(lakefold)
    shop.feed(40)
    path = f"delta.`{lakefold.table_path('latest')}`"
    readers.spark.sql(f"UPDATE {path} SET amount = -1 WHERE id < 9")
    readers.spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", "false")
    readers.spark.conf.set("spark.sql.sources.parallelPartitionDiscovery.parallelism", "1")
    readers.spark.sql(f"VACUUM {path} RETAIN 0 HOURS")
    lakefold.run()
    assert disagreeing(lakefold, readers, "latest", ["iceberg"]) == {}
    moved = lakefold.folder / "a b%20c"
    moved.mkdir()
    for name in ("warehouse", "in", "pipeline.sql"):
        (lakefold.folder / name).rename(moved / name)
    lakefold.folder = moved
    shop.feed()
    assert disagreeing(lakefold, readers, "latest", ["iceberg"]) == {}
    lakefold("sql", "DROP TABLE latest")
    assert not lakefold.table_path("latest").exists()


def test_deletes_and_manifests_stay_few_and_earlier_snapshots_can_be_read(lakefold):
    deletes = "; ".join(f"DELETE FROM t WHERE id = {id}; INSERT INTO t VALUES ({-id})" for id in range(1, 41))
    lakefold(
        "sql",
        f"""CREATE TABLE t TBLPROPERTIES ({FEATURES["deletionVectors"]}) AS SELECT id FROM range(100);
            ALTER TABLE t SET {ICEBERG}; {deletes}; VACUUM t""",
    )
    table = iceberg_table(lakefold.table_path("t"))
    assert len(table.current_snapshot().manifests(table.io)) <= 6
    assert max(len(task.delete_files) for task in table.scan().plan_files()) <= 5
    assert len(table.snapshots()) == 32
    for snapshot in table.snapshots()[::7]:
        ours = own_rows(lakefold, f"SELECT * FROM t VERSION AS OF {snapshot.summary['delta-version']}")
        assert canonical(table.scan(snapshot_id=snapshot.snapshot_id).to_arrow()) == canonical(ours)


def test_items_without_a_type_spoil_no_column_and_check_names_a_lost_manifest(lakefold, readers):
    lakefold(
        "sql", f"CREATE TABLE t {ICEBERG} AS SELECT array(NULL) AS a, map('k', NULL) AS m, 'kept' AS last"
    )
    assert disagreeing(lakefold, readers, "t") == {}
    folder = lakefold.table_path("t") / "_iceberg"
    next(folder.glob("*.avro")).unlink()
    assert "remove its folder" in lakefold("check", status=1).stdout
    shutil.rmtree(folder)
    lakefold("sql", "OPTIMIZE t")
    assert disagreeing(lakefold, readers, "t", ["iceberg"]) == {}
