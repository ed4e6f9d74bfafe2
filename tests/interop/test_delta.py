"""Spark and Polars read lakefold's tables, Spark writes to them, and lakefold reads Spark's."""

import json
from pathlib import Path

import polars
import pyarrow.parquet
import pytest

TARGETS = """
CREATE STREAMING TABLE feed AS
SELECT * FROM STREAM read_files('in', schema => 'id INT, town STRING, seq INT');
CREATE STREAMING TABLE latest;
CREATE FLOW a AS AUTO CDC INTO latest FROM STREAM feed KEYS (id)
APPLY AS DELETE WHEN town IS NULL SEQUENCE BY seq COLUMNS id, town;
CREATE STREAMING TABLE history;
CREATE FLOW b AS AUTO CDC INTO history FROM STREAM feed KEYS (id)
APPLY AS DELETE WHEN town IS NULL SEQUENCE BY seq COLUMNS id, town STORED AS SCD TYPE 2;
CREATE MATERIALIZED VIEW towns PARTITIONED BY (town) AS
SELECT town, count(*) AS members FROM latest GROUP BY town;
"""


class Engines:
    def __init__(self, lakefold, spark):
        self.lakefold = lakefold
        self.spark = spark
        self.files = 0

    def table(self, name):
        return f"delta.`{self.lakefold.table_path(name)}`"

    def feed(self, *events):
        """Run the pipeline on a new file of (id, town, seq)."""
        self.files += 1
        records = [dict(zip(("id", "town", "seq"), event, strict=True)) for event in events]
        self.lakefold.write(f"in/{self.files}.json", records)
        self.lakefold.run()

    def agreed(self, query):
        """The rows of a query, which both engines must give."""
        ours = sorted(self.lakefold.rows(query), key=repr)
        assert ours == sorted(map(tuple, self.spark.sql(query).collect()), key=repr), query
        return ours

    def agreed_changes(self, name, columns="*", start=0):
        changes = f"table_changes('{self.table(name)}', {start})"
        if columns == "*":
            return self.agreed(f"SELECT * EXCEPT (_commit_timestamp) FROM {changes}")
        return self.agreed(f"SELECT {columns}, _change_type, _commit_version FROM {changes}")


@pytest.fixture
def engines(lakefold, spark):
    lakefold.write("pipeline.sql", TARGETS)
    return Engines(lakefold, spark)


def test_spark_and_polars_read_tables_and_change_feeds(engines):
    engines.feed(*[(id, f"town {id % 3}", 10) for id in range(100)])
    for batch in range(1, 12):
        engines.feed((batch, "a/b: 50%", 20), (batch + 20, None, 20), (batch + 40, "late", 5))
    for name in ("latest", "history", "towns"):
        assert len(engines.agreed_changes(name)) > 20
        rows = engines.agreed(f"SELECT * FROM {engines.table(name)}")
        assert rows == sorted(polars.read_delta(engines.lakefold.table_path(name)).rows(), key=repr)
    assert len(engines.agreed(f"SELECT * FROM {engines.table('latest')} VERSION AS OF 3")) == 97


def test_spark_reads_a_checkpoint_alone_and_vacuums_nothing_in_use(engines):
    engines.feed(*[(id, "first", 1) for id in range(100)])
    for batch in range(11):
        engines.feed((batch, "second", 2))
    for version in range(10):
        (engines.lakefold.table_path("latest") / "_delta_log" / f"{version:020}.json").unlink()
    engines.spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", "false")
    engines.spark.conf.set("spark.sql.sources.parallelPartitionDiscovery.parallelism", "1")
    engines.spark.sql(f"VACUUM {engines.table('latest')} RETAIN 0 HOURS")
    engines.feed((0, "stale", 1), (99, "second", 2))
    counts = engines.agreed(f"SELECT town, count(*) FROM {engines.table('latest')} GROUP BY town")
    assert counts == [("first", 88), ("second", 12)]


def test_spark_commits_to_a_target_between_runs(engines):
    latest = engines.table("latest")
    engines.feed((1, "one", 10), (2, "two", 10), (3, "three", 10), (4, "four", 10))
    engines.feed((4, None, 20))
    engines.spark.sql(f"INSERT INTO {latest} VALUES (5, 'inserted'), (6, 'inserted')")
    engines.spark.sql(f"UPDATE {latest} SET town = 'updated' WHERE id <= 2")
    engines.spark.sql(f"OPTIMIZE {latest}")
    engines.spark.sql(f"OPTIMIZE {engines.table('history')}")
    engines.feed((1, "stale", 9), (2, "newer", 11), (3, "stale", 9), (4, "stale", 19), (5, "any event", 1))
    assert engines.agreed(f"SELECT * FROM {latest}") == [
        (1, "updated"),
        (2, "newer"),
        (3, "three"),
        (5, "any event"),
        (6, "inserted"),
    ]
    assert engines.agreed(f"SELECT * FROM {engines.table('history')} WHERE id = 3") == [
        (3, "stale", 9, 10),
        (3, "three", 10, None),
    ]
    assert (2, "updated", "update_preimage") in [change[:3] for change in engines.agreed_changes("latest")]


def test_spark_skips_no_file_wrongly_by_our_statistics(engines):
    values = {
        "amount": "CAST('12345678901234567890123456.78' AS DECIMAL(38, 2))",
        "small": "CAST('-1.5' AS DECIMAL(3, 1))",
        "at": "TIMESTAMP '1969-12-31 23:59:59.999999'",
        "local": "TIMESTAMP_NTZ '2026-01-31 08:00:00.000001'",
        "day": "DATE '0001-01-01'",
        "words": f"'{'é' * 40}'",
        "ratio": "CAST('0.1' AS FLOAT)",
        "huge": "CAST('1e300' AS DOUBLE)",
        "nan": "CAST('NaN' AS DOUBLE)",
        "bytes": "X'FF00'",
    }
    columns = ", ".join(f"{value} AS {name}" for name, value in values.items())
    engines.lakefold("sql", f"CREATE TABLE t AS SELECT {columns}, named_struct('n', 7) AS nested")
    equal = " AND ".join(f"{name} = {value}" for name, value in values.items())
    assert engines.agreed(f"SELECT nested.n FROM {engines.table('t')} WHERE {equal} AND nested.n = 7") == [
        (7,)
    ]


def test_spark_reads_widened_and_mapped_columns(engines):
    def run(schema, record):
        source = f"STREAM read_files('in', schema => '{schema}')"
        engines.lakefold.write("pipeline.sql", f"CREATE STREAMING TABLE t AS SELECT * FROM {source}")
        engines.lakefold.write(f"in/{len(record)}.json", [record])
        engines.lakefold.run()

    run("n INT, list ARRAY<INT>", {"n": 1, "list": [1]})
    run("n BIGINT, list ARRAY<DOUBLE>, `new name` STRING", {"n": 2**40, "list": [0.5], "new name": "x"})
    assert engines.agreed(f"SELECT * FROM {engines.table('t')}") == [(1, [1], None), (2**40, [0.5], "x")]


@pytest.mark.parametrize(
    "properties",
    [
        "delta.columnMapping.mode = 'id', delta.checkpointPolicy = 'v2', "
        "delta.enableInCommitTimestamps = true",
        "delta.columnMapping.mode = 'name', delta.checkpoint.writeStatsAsJson = false, "
        "delta.checkpoint.writeStatsAsStruct = true",
    ],
)
def test_lakefold_reads_and_changes_sparks_table(engines, properties):
    table = engines.table("t")
    for statement in [
        f"""CREATE TABLE {table} (id INT, home STRUCT<town: STRING>, day DATE) USING DELTA
        PARTITIONED BY (day)
        TBLPROPERTIES (delta.enableChangeDataFeed = true, delta.enableDeletionVectors = true,
                       delta.enableTypeWidening = true, delta.checkpointInterval = 3, {properties})""",
        f"INSERT INTO {table} "
        "SELECT id, struct('t' || id), date_add('2026-01-31', int(id % 2)) FROM range(9)",
        f"DELETE FROM {table} WHERE id = 1",
        f"UPDATE {table} SET id = 20 WHERE id = 2",
    ]:
        engines.spark.sql(statement)
    columns = "id, home.town, string(day)"
    assert len(engines.agreed_changes("t", f"{columns}, string(_commit_timestamp)")) == 12

    engines.spark.sql(f"ALTER TABLE {table} ALTER COLUMN id TYPE BIGINT")
    engines.spark.sql(f"ALTER TABLE {table} RENAME COLUMN home TO place")
    engines.lakefold("sql", f"UPDATE {table} SET id = 5000000000 WHERE id = 3")
    columns = "id, place.town, string(day)"
    assert (5_000_000_000, "t3", "2026-02-01") in engines.agreed(f"SELECT {columns} FROM {table}")
    assert len(engines.agreed_changes("t", columns, start=6)) == 2


@pytest.mark.parametrize("zone", ["UTC", "America/Los_Angeles", "Asia/Kolkata", "+05:00"])
@pytest.mark.parametrize("stored_as", ["INT96", "TIMESTAMP_MICROS"])
def test_old_times_in_sparks_legacy_calendar_read_as_in_spark(engines, zone, stored_as):
    settings = {
        "spark.sql.session.timeZone": zone,
        "spark.sql.parquet.outputTimestampType": stored_as,
        "spark.sql.parquet.datetimeRebaseModeInWrite": "LEGACY",
        "spark.sql.parquet.int96RebaseModeInWrite": "LEGACY",
    }
    times = (
        "'0001-01-01 00:00', '1000-03-01 23:30', '1582-10-04 12:00', '1850-06-01 00:00', '1950-01-01 00:00'"
    )
    before = {name: engines.spark.conf.get(name) for name in settings}
    try:
        for name, value in settings.items():
            engines.spark.conf.set(name, value)
        rows = (
            f"SELECT date(text) AS day, array(timestamp(text)) AS times FROM explode(array({times})) t(text)"
        )
        engines.spark.sql(rows).coalesce(1).write.parquet(str(engines.lakefold.folder / "old"))
    finally:
        for name, value in before.items():
            engines.spark.conf.set(name, value)
    query = f"SELECT string(day), unix_micros(times[0]) FROM parquet.`{engines.lakefold.folder}/old`"
    assert len(engines.agreed(query)) == 5


WIDE_OBJECT = json.dumps({"k" * size: size for size in range(1, 300)})
NESTED_OBJECT = r'{"b": [1, 300, 70000, 5000000000, true], "a": {"å": "\\n", "": {}}}'
VARIANTS = f"""
SELECT id, parse_json(text) AS v, struct(parse_json(text) AS v) AS s, array(parse_json(text)) AS a
FROM VALUES (1, '"text"'), (2, NULL), (3, 'null'), (4, '-12345678901234567890.50'), (5, '1e300'),
  (6, '{NESTED_OBJECT}'), (7, '{WIDE_OBJECT}') AS t(id, text)
"""
VARIANTS_READ = "SELECT id, to_json(v), s.v::string, to_json(a), schema_of_variant(v), v:b[3]::bigint FROM {}"


def test_each_engine_reads_the_others_variants(engines):
    engines.lakefold("sql", f"CREATE TABLE ours AS {VARIANTS}")
    engines.spark.sql(f"CREATE TABLE {engines.table('theirs')} USING delta AS {VARIANTS}")
    engines.lakefold("sql", "INSERT INTO theirs SELECT * FROM ours")
    engines.spark.sql(f"INSERT INTO {engines.table('ours')} {VARIANTS}")
    ours, theirs = (engines.agreed(VARIANTS_READ.format(engines.table(name))) for name in ("ours", "theirs"))
    assert ours == theirs
    assert len(ours) == 14 and ours[0][:3] == (1, '"text"', "text")


def test_sparks_orc_files_read_as_in_spark(engines):
    path = engines.lakefold.folder / "orc"
    engines.spark.sql(f"SELECT * FROM {Path(__file__).with_name('sample.sql').read_text()}").write.orc(
        str(path)
    )
    query = f"SELECT CAST(struct(*) AS STRING), typeof(struct(*)) FROM orc.`{path}`"
    assert len(engines.agreed(query)) == 4


SHREDDED = """
SELECT id, parse_json(text) AS v, array(parse_json(text)) AS a FROM VALUES
  (1, '{"n": 1, "s": "x", "list": [1.5, null, "y"], "o": {"b": true, "rest": [1]}, "other": 2}'),
  (2, '{"n": "not a number", "list": [], "o": 7}'),
  (3, '"text"'), (4, NULL), (5, 'null'), (6, '{}') AS t(id, text)
"""
SHREDDING = "n bigint, s string, list array<decimal(5, 2)>, o struct<b: boolean>"


@pytest.mark.parametrize("mapping", ["none", "id"])
def test_lakefold_reads_and_changes_sparks_shredded_variants(engines, mapping):
    table = engines.table("t")
    properties = f"'delta.enableVariantShredding' = true, 'delta.columnMapping.mode' = '{mapping}'"
    engines.spark.conf.set("spark.sql.variant.forceShreddingSchemaForTest", SHREDDING)
    engines.spark.sql(f"CREATE TABLE {table} USING delta TBLPROPERTIES ({properties}) AS {SHREDDED}")
    engines.spark.conf.unset("spark.sql.variant.forceShreddingSchemaForTest")
    (file,) = engines.lakefold.table_path("t").rglob("part-*.parquet")
    assert "typed_value" in str(pyarrow.parquet.read_schema(file))
    query = f"SELECT id, to_json(v), to_json(a), v:o.b::boolean FROM {table}"
    rows = engines.agreed(query)
    engines.lakefold("sql", "DELETE FROM t WHERE id = 6")
    assert engines.agreed(query) == rows[:5]


def test_a_table_with_row_tracking_is_adopted_and_its_row_ids_stay_unique(engines):
    table = engines.table("latest")
    engines.spark.sql(f"""CREATE TABLE {table} USING delta TBLPROPERTIES ('delta.enableRowTracking' = true)
                          AS SELECT int(id) AS id, 'Oslo' AS town FROM range(20)""")
    engines.spark.sql(f"UPDATE {table} SET town = 'Lima' WHERE id = 19")
    engines.lakefold.write("in/0.json", [{"id": 1, "town": "Bern", "seq": 2}])
    engines.lakefold.run("pipeline.sql", "--adopt", "latest@1")

    def row_ids():
        return dict(engines.spark.sql(f"SELECT id, _metadata.row_id FROM {table}").collect())

    before = row_ids()
    for batch in range(4):  # More would be compacted, which gives rows new ids.
        engines.feed((2, f"town {batch}", 3 + batch), (20 + batch, "new", 3))
    engines.lakefold("sql", "; ".join(f"DELETE FROM latest WHERE id = {id}" for id in (3, 4, 5)))
    engines.spark.sql(f"INSERT INTO {table} VALUES (99, 'Pune')")
    after = row_ids()
    assert len(set(after.values())) == len(engines.agreed(f"SELECT * FROM {table}")) == 22
    assert after[7] == before[7] and after[20] > max(before.values())


def test_spark_uses_a_table_whose_names_have_spaces_without_column_mapping(engines):
    engines.lakefold("sql", "CREATE TABLE t AS SELECT 1 AS `order id`, struct('a' AS `x=y, z`) AS `(s)`")
    engines.spark.sql(f"INSERT INTO {engines.table('t')} VALUES (2, struct('b'))")
    engines.spark.sql(f"UPDATE {engines.table('t')} SET `order id` = 3 WHERE `order id` = 1")
    assert engines.agreed(f"SELECT `order id`, `(s)`.`x=y, z` FROM {engines.table('t')}") == [
        (2, "b"),
        (3, "a"),
    ]
