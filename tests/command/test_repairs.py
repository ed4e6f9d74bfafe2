"""RESTORE, ALTER TABLE, edited definitions and adoption, beyond what the cases show."""

import signal
import time

import deltalake
import pytest

SOURCE = "STREAM read_files('in', format => 'json', schema => 'id INT, v STRING, note STRING, seq BIGINT')"
HISTORY = "SELECT * FROM t ORDER BY id, __START_AT"


def define(lakefold, clauses="STORED AS SCD TYPE 2", table="", more=""):
    lakefold.write(
        "pipeline.sql",
        f"""CREATE STREAMING TABLE t {table};
        CREATE FLOW f AS AUTO CDC INTO t FROM {SOURCE}
        KEYS (id) SEQUENCE BY seq COLUMNS * EXCEPT (seq) {clauses};
        {more}""",
    )


def deliver(lakefold, *events):
    name = f"in/{len(lakefold.files('in'))}.json"
    lakefold.write(name, [dict(zip(("id", "v", "note", "seq"), event, strict=True)) for event in events])


@pytest.fixture
def history(lakefold):
    define(lakefold)
    deliver(lakefold, (1, "a", "secret", 1), (1, "a", "other", 2))
    lakefold.run()
    return lakefold


def test_a_dry_run_says_what_an_edit_will_do_and_does_not_do_it(history):
    define(history, "STORED AS SCD TYPE 2 TRACK HISTORY ON (v)")
    before = history.files()
    assert "history retracked without note" in history("dry-run", "pipeline.sql").stdout
    define(history, "")
    assert "--discard-history" in history("dry-run", "pipeline.sql", status=1).stderr
    assert "history discarded" in history("dry-run", "pipeline.sql", "--discard-history").stdout
    assert {**history.files(), "pipeline.sql": 0} == {**before, "pipeline.sql": 0}


def test_an_edit_that_is_edited_back_without_input_is_undone(history):
    rows = history.rows(HISTORY)
    define(history, "STORED AS SCD TYPE 2 TRACK HISTORY ON (v)")
    history.run()
    assert history.rows(HISTORY) == [(1, "a", "other", 1, None)]
    define(history)
    history.run()
    assert history.rows(HISTORY) == rows


def test_flows_that_disagree_about_tracking_change_nothing(history):
    more = f"""CREATE FLOW g AS AUTO CDC INTO t FROM {SOURCE} KEYS (id) SEQUENCE BY seq COLUMNS * EXCEPT (seq)
    STORED AS SCD TYPE 2 TRACK HISTORY ON (v)"""
    define(history, more=more)
    assert "TRACK HISTORY ON" in history.run(status=1).stderr
    assert len(history.rows(HISTORY)) == 2


def test_a_protected_history_does_not_become_type_1(history):
    history("sql", "ALTER TABLE t SET TBLPROPERTIES ('pipelines.reset.allowed' = 'false')")
    define(history, "")
    assert "RESET_NOT_ALLOWED" in history.run("pipeline.sql", "--discard-history", status=1).stderr


@pytest.mark.parametrize("table", ["", "(id INT, v STRING, note STRING, __START_AT BIGINT, __END_AT BIGINT)"])
def test_a_pipeline_runs_on_through_altered_columns_without_an_edit(lakefold, table):
    define(lakefold, table=table)
    deliver(lakefold, (1, "a", "x", 1))
    lakefold.run()
    running = lakefold.start(
        "run", "pipeline.sql", "--continuous", "--conf", "pipelines.trigger.interval=20 milliseconds"
    )
    lakefold("sql", "ALTER TABLE t RENAME COLUMN v TO w; ALTER TABLE t RENAME COLUMN id TO k")
    lakefold("sql", "ALTER TABLE t DROP COLUMN note")
    deliver(lakefold, (1, "a", "y", 2), (1, "b", "z", 3))
    while lakefold.rows("SELECT count(*) FROM t") == [(1,)]:
        assert running.poll() is None, running.stderr.read()
        time.sleep(0.05)
    running.send_signal(signal.SIGTERM)
    assert "`note` is left out" in running.communicate()[1]
    assert lakefold.records("SELECT * FROM t ORDER BY w") == [
        {"k": 1, "w": "a", "__START_AT": 1, "__END_AT": 3},
        {"k": 1, "w": "b", "__START_AT": 3, "__END_AT": None},
    ]


def test_altered_columns_need_no_newer_reader_and_dropped_values_leave_the_disk(history):
    protocol = deltalake.DeltaTable(history.table_path("t")).protocol()
    history("sql", "ALTER TABLE t RENAME COLUMN v TO w; ALTER TABLE t DROP COLUMN note")
    assert (
        deltalake.DeltaTable(history.table_path("t")).protocol().reader_features == protocol.reader_features
    )
    assert history.rows("SELECT DISTINCT w FROM table_changes('t', 0)") == [("a",)]
    history("sql", "OPTIMIZE t; VACUUM t RETAIN 0 HOURS")
    assert history.files_with("secret") == []


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("DROP COLUMN id", "it is a key"),
        ("DROP COLUMN __END_AT", "an interval"),
        ("DROP COLUMN nte", "note"),
        ("RENAME COLUMN v TO NOTE", "already has"),
        ("ADD COLUMN n INT NOT NULL", "NULL in all rows"),
        ("SET TBLPROPERTIES ('delta.parquet.compression.codec' = 'zip')", "zip"),
        ("UNSET TBLPROPERTIES ('quality')", "no property"),
        ("RENAME TO u", "RENAME TO"),
    ],
)
def test_a_change_that_cannot_be_made_is_refused(history, change, reason):
    assert reason in history("sql", f"ALTER TABLE t {change}", status=1).stderr
    assert history.commits("t") == 1


def test_comments_and_new_columns(history):
    history(
        "sql",
        """COMMENT ON TABLE t IS 'People'; ALTER TABLE t ALTER COLUMN v COMMENT 'A value';
        ALTER TABLE t DROP COLUMN note; ALTER TABLE t ADD COLUMNS (note STRING COMMENT 'Again')""",
    )
    assert history.rows("DESCRIBE t")[1:3] == [("v", "string", "A value"), ("note", "string", "Again")]
    assert history.records("DESCRIBE DETAIL t")[0]["description"] == "People"
    deliver(history, (1, "a", "back", 3))
    assert history.run().stderr == ""
    assert history.rows("SELECT note FROM t ORDER BY __START_AT") == [(None,), ("back",)]


def test_a_version_whose_files_are_gone_is_not_restored(history):
    history("sql", "DELETE FROM t WHERE true; OPTIMIZE t; VACUUM t RETAIN 0 HOURS")
    assert "CANNOT_RESTORE" in history("sql", "RESTORE t TO VERSION AS OF 0", status=1).stderr
    assert "no version 9" in history("sql", "RESTORE t TO VERSION AS OF 9", status=1).stderr


def test_adoption_makes_damaged_state_anew_from_the_rows(history):
    rows = history.rows(HISTORY)
    for path in history.table_path("t").glob("_lakefold/manifest-*"):
        path.write_text("{")
    assert "--adopt t" in history.run(status=1).stderr
    history.run("pipeline.sql", "--adopt", "t")
    assert history.rows(HISTORY) == rows
    history("check")


def test_type_1_is_adopted_by_its_kept_sequence_and_without_its_partitions(lakefold):
    lakefold(
        "sql",
        "CREATE TABLE t (id INT, v STRING, seq BIGINT) PARTITIONED BY (v);"
        "INSERT INTO t VALUES (1, 'a', 5), (2, 'b', 1)",
    )
    lakefold.write(
        "pipeline.sql", f"CREATE STREAMING TABLE t FLOW AUTO CDC FROM {SOURCE} KEYS (id) SEQUENCE BY seq"
    )
    deliver(lakefold, (1, "old", None, 4), (2, "new", None, 2))
    assert "adopted" in lakefold("dry-run", "pipeline.sql", "--adopt", "t").stdout
    lakefold.run("pipeline.sql", "--adopt", "t")
    assert lakefold.rows("SELECT id, v FROM t ORDER BY id") == [(1, "a"), (2, "new")]
    assert [row["operation"] for row in lakefold.records("DESCRIBE HISTORY t")][:2] == ["MERGE", "ADOPT"]


def test_a_struct_is_given_as_the_sequence_value_of_an_adoption(lakefold):
    lakefold("sql", "CREATE TABLE t AS SELECT 1 AS id, 'a' AS v")
    lakefold.write(
        "pipeline.sql",
        f"CREATE STREAMING TABLE t FLOW AUTO CDC FROM {SOURCE} "
        "KEYS (id) SEQUENCE BY seq, note COLUMNS (id, v)",
    )
    deliver(lakefold, (1, "old", "a", 7), (2, "gone since", "z", 6), (3, "new", "c", 7))
    assert "--adopt" in lakefold.run("pipeline.sql", "--adopt", "t@soon", status=1).stderr
    lakefold.run("pipeline.sql", "--adopt", "t@struct(7, 'b')")
    assert lakefold.rows("SELECT * FROM t ORDER BY id") == [(1, "a"), (3, "new")]


def test_a_history_refuses_a_group_that_leaves_its_query(lakefold):
    lakefold.write(
        "pipeline.sql",
        f"""CREATE TEMPORARY VIEW rare AS SELECT id, count(*) AS n FROM {SOURCE} GROUP BY id HAVING n < 2;
        CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM rare
        KEYS (id) SEQUENCE BY n STORED AS SCD TYPE 2""",
    )
    deliver(lakefold, (1, "a", None, 1))
    lakefold.run()
    deliver(lakefold, (1, "a", None, 2))
    assert "ROW_LEFT_QUERY" in lakefold.run(status=1).stderr


def test_a_full_refresh_of_several_batches_and_flows_is_one_commit(history):
    deliver(history, (2, "b", None, 1))
    one_by_one = SOURCE.replace("format", "maxFilesPerTrigger => 1, format")
    define(
        history,
        more=f"""CREATE FLOW g AS AUTO CDC INTO t FROM {one_by_one} KEYS (id) SEQUENCE BY seq
        COLUMNS * EXCEPT (seq) STORED AS SCD TYPE 2""",
    )
    history.run("pipeline.sql", "--full-refresh", "t")
    assert history.commits("t") == 2
    assert history.rows("SELECT _change_type, count(*) FROM table_changes('t', 1) GROUP BY 1 ORDER BY 1") == [
        ("delete", 2),
        ("insert", 3),
    ]
    assert "current" in history.run().stdout


def test_beliefs_that_differed_only_in_a_dropped_column_become_one(lakefold):
    lakefold.write(
        "pipeline.sql",
        f"""CREATE STREAMING TABLE t FLOW AUTO CDC FROM {SOURCE}
        KEYS (id) SEQUENCE BY id SYSTEM SEQUENCE BY seq COLUMNS (id, v, note) STORED AS BITEMPORAL""",
    )
    deliver(lakefold, (1, "a", "x", 1), (1, "a", "y", 2))
    lakefold.run()
    lakefold("sql", "ALTER TABLE t DROP COLUMN note")
    lakefold("check")
    deliver(lakefold, (1, "b", "z", 3))
    lakefold.run()
    beliefs = "SELECT v, __SYSTEM_START_AT, __SYSTEM_END_AT FROM t ORDER BY v"
    assert lakefold.rows(beliefs) == [("a", 1, 3), ("b", 3, None)]


def test_a_chain_of_tables_is_restored_twice_and_reads_nothing_that_was_undone(lakefold):
    lakefold.write(
        "pipeline.sql",
        f"""CREATE STREAMING TABLE raw AS SELECT * FROM {SOURCE};
        CREATE STREAMING TABLE copy AS SELECT * FROM STREAM raw;
        CREATE STREAMING TABLE latest FLOW AUTO CDC FROM STREAM raw KEYS (id) SEQUENCE BY seq;
        CREATE STREAMING TABLE log AS SELECT v FROM STREAM latest WITH (readChangeFeed = true)""",
    )
    deliver(lakefold, (1, "good", None, 1))
    lakefold.run()
    for _ in range(2):
        lakefold.write("in/bad.json", [{"id": 1, "v": "bad", "seq": 2}])
        lakefold.run()
        (lakefold.folder / "in/bad.json").unlink()
        lakefold("sql", "RESTORE raw TO VERSION AS OF 0")
        assert "RESTORE the flow's target too" in lakefold.run(status=1).stderr
        for table in ("copy", "latest", "log"):
            lakefold("sql", f"RESTORE {table} TO VERSION AS OF 0")
        lakefold.run()
        for table in ("copy", "latest", "log"):
            assert lakefold.rows(f"SELECT v FROM {table}") == [("good",)]


def test_a_source_that_renames_a_column_fills_the_renamed_one(lakefold):
    lakefold.write(
        "pipeline.sql",
        """CREATE STREAMING TABLE raw AS SELECT * FROM STREAM read_files('in', format => 'json');
        CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM raw
        KEYS (id) SEQUENCE BY seq COLUMNS * EXCEPT (seq, _rescued_data) STORED AS SCD TYPE 2""",
    )
    lakefold.write("in/1.json", [{"id": 1, "town": "Oslo", "seq": 1}])
    lakefold.run()
    lakefold("sql", "ALTER TABLE raw RENAME COLUMN town TO city")
    lakefold.write("in/2.json", [{"id": 1, "town": "Oslo", "seq": 2}, {"id": 1, "city": "Lima", "seq": 3}])
    assert "ALTER TABLE t RENAME COLUMN town TO city" in lakefold.run(status=1).stderr
    lakefold("sql", "ALTER TABLE t RENAME COLUMN town TO city")
    lakefold.run()
    assert lakefold.rows(HISTORY) == [(1, "Oslo", 1, 3), (1, "Lima", 3, None)]


def test_a_full_refresh_does_not_bring_a_dropped_column_back_unasked(history):
    history("sql", "ALTER TABLE t DROP COLUMN note")
    assert (
        "bring back the column `note`" in history.run("pipeline.sql", "--full-refresh-all", status=1).stderr
    )
    assert history.rows(HISTORY) == [(1, "a", 1, None)]


def test_dbt_s_ways_of_ending_a_version_are_converted(lakefold):
    lakefold(
        "sql",
        """CREATE TABLE t (id INT, v STRING, dbt_scd_id STRING NOT NULL, dbt_is_deleted STRING,
          dbt_valid_from DATE, dbt_valid_to DATE);
        INSERT INTO t VALUES (1, 'a', 'x', 'False', DATE '2024-01-01', DATE '9999-12-31'),
          (2, 'b', 'y', 'False', DATE '2024-01-01', DATE '2024-02-01'),
          (2, 'b', 'z', 'True', DATE '2024-02-01', DATE '9999-12-31')""",
    )
    source = "STREAM read_files('in', format => 'json', schema => 'id INT, v STRING, day DATE')"
    lakefold.write(
        "pipeline.sql",
        f"""CREATE STREAMING TABLE t FLOW AUTO CDC FROM {source}
        KEYS (id) SEQUENCE BY day COLUMNS (id, v) STORED AS SCD TYPE 2""",
    )
    lakefold.write("in/1.json", [{"id": 1, "v": "c", "day": "2024-03-01"}])
    lakefold.run("pipeline.sql", "--adopt", "t")
    assert lakefold.rows("SELECT id, v, dbt_scd_id, __END_AT FROM t ORDER BY v") == [
        (1, "a", "x", "2024-03-01"),
        (2, "b", "y", "2024-02-01"),
        (1, "c", None, None),
    ]


def test_an_aggregate_stops_at_a_column_that_its_source_has_renamed(lakefold):
    pipeline = "CREATE STREAMING TABLE t AS SELECT sum({}) AS total FROM STREAM raw"
    lakefold("sql", "CREATE TABLE raw AS SELECT 100 AS amt")
    lakefold.write("pipeline.sql", pipeline.format("amt"))
    lakefold.run()
    lakefold("sql", "ALTER TABLE raw RENAME COLUMN amt TO amount; INSERT INTO raw VALUES (1)")
    lakefold.write("pipeline.sql", pipeline.format("amount"))
    assert "lost the column `amt` and gained `amount`" in lakefold.run(status=1).stderr
    lakefold.run("pipeline.sql", "--full-refresh-all")
    assert lakefold.rows("SELECT total FROM t") == [(101,)]
