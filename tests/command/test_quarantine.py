"""With `lakefold.onBadEvent = quarantine`, events that would fail their batch are set aside."""

import json

import pytest

SOURCE = "STREAM read_files('in', format => 'json', schemaHints => 'id INT, seq INT, n STRING')"
QUARANTINE = "TBLPROPERTIES ('lakefold.onBadEvent' = 'quarantine')"
TARGET = f"CREATE STREAMING TABLE t {QUARANTINE} FLOW AUTO CDC FROM {SOURCE} KEYS (id) SEQUENCE BY seq"
LISTED = "SELECT id, __code, __place FROM quarantine(TABLE(t)) ORDER BY ALL"
EVENTS = [{"id": 1, "seq": 1, "n": "1"}, {"id": 2, "n": "secret-2"}, {"id": 3, "seq": 1, "n": "3"}]


def places(lakefold):
    return [(key, code, place.rpartition("/")[2]) for key, code, place in lakefold.rows(LISTED)]


@pytest.fixture
def loaded(lakefold):
    lakefold.write("pipeline.sql", TARGET)
    lakefold.write("in/1.json", EVENTS)
    return lakefold.run()


def test_a_bad_event_is_set_aside_in_the_commit_of_the_others(lakefold, loaded):
    assert "1 quarantined" in loaded.stdout and "EVENTS_QUARANTINED" in loaded.stderr
    assert lakefold.commits("t") == 1
    assert lakefold.rows("SELECT id FROM t ORDER BY id") == [(1,), (3,)]
    assert places(lakefold) == [(2, "NULL_SEQUENCE", "1.json, row 2")]
    assert lakefold.status()["t"]["quarantined_events"] == 1
    assert "1 current" in lakefold.run().stdout
    lakefold("sql", "VACUUM t RETAIN 0 HOURS")
    lakefold("check")
    assert len(places(lakefold)) == 1


def test_the_default_is_to_stop_until_the_stored_table_says_otherwise(lakefold):
    lakefold.write("pipeline.sql", TARGET.replace(QUARANTINE, ""))
    lakefold.write("in/0.json", EVENTS[:1])
    lakefold.run()
    lakefold.write("in/1.json", EVENTS)
    assert "lakefold.onBadEvent" in lakefold.run(status=1).stderr
    assert places(lakefold) == []
    lakefold("sql", f"ALTER TABLE t SET {QUARANTINE}")
    lakefold.run()
    assert places(lakefold) == [(2, "NULL_SEQUENCE", "1.json, row 2")]


@pytest.mark.parametrize(
    ("definition", "bad", "code"),
    [
        (TARGET, {"seq": "soon"}, "VALUE_DOES_NOT_FIT"),
        (TARGET.replace("BY seq", "BY n::int"), {"n": "x"}, "CAST_INVALID_INPUT"),
        (
            f"CREATE STREAMING TABLE t {QUARANTINE} AS SELECT id, 6 / seq AS n FROM {SOURCE} WHERE id != 4",
            {"seq": 0},
            "DIVIDE_BY_ZERO",
        ),
        (
            f"CREATE STREAMING TABLE t {QUARANTINE} AS SELECT id, seq FROM {SOURCE}",
            {"seq": "x"},
            "VALUE_DOES_NOT_FIT",
        ),
        (
            f"CREATE STREAMING TABLE t (id INT, n INT NOT NULL) {QUARANTINE} AS SELECT id, n FROM {SOURCE}",
            {"n": None},
            "NOT_NULL_VIOLATION",
        ),
    ],
)
def test_each_kind_of_fault_is_traced_to_its_events(lakefold, definition, bad, code):
    lakefold.write("pipeline.sql", definition)
    events = [{"id": key, "seq": 1, "n": "7"} | (bad if key in (0, 17, 18) else {}) for key in range(40)]
    lakefold.write("in/1.json", events)
    lakefold.run()
    assert places(lakefold) == [(key, code, f"1.json, row {key + 1}") for key in (0, 17, 18)]
    kept = {key for (key,) in lakefold.rows("SELECT id FROM t")}
    assert kept | {4} == set(range(40)) - {0, 17, 18}


def test_a_line_that_is_no_json_is_an_event_only_in_the_permissive_mode(lakefold, loaded):
    lakefold.write("in/2.json", '{"id": 7, "seq": 1}\n{"id": 8, "seq" 1}\n{"id": 9, "seq": 1}\n')
    assert "MALFORMED_RECORD" in lakefold.run(status=1).stderr
    lakefold.write("pipeline.sql", TARGET.replace("format =>", "mode => 'PERMISSIVE', format =>"))
    lakefold.run()
    assert lakefold.rows("SELECT id FROM t WHERE id > 5 ORDER BY id") == [(7,), (9,)]
    lines = "SELECT _rescued_data:_corrupt_record FROM quarantine(TABLE(t)) WHERE id IS NULL"
    assert lakefold.rows(lines) == [('{"id": 8, "seq" 1}',)]


def test_many_events_without_a_sequence_value(lakefold):
    lakefold.write("pipeline.sql", TARGET)
    lakefold.write("in/1.json", [{"id": key, "seq": 1 if key % 2 else None} for key in range(50_000)])
    [table] = json.loads(lakefold.run("pipeline.sql", "--format=json").stdout)["tables"]
    assert (table["inserted_rows"], table["quarantined_events"]) == (25_000, 25_000)


def test_a_broken_fail_update_expectation_still_fails(lakefold):
    constraint = "(CONSTRAINT small EXPECT (id < 3) ON VIOLATION FAIL UPDATE)"
    lakefold.write("pipeline.sql", TARGET.replace(QUARANTINE, constraint + QUARANTINE))
    lakefold.write("in/1.json", EVENTS)
    assert "EXPECTATION_VIOLATION" in lakefold.run(status=1).stderr


def test_events_that_pass_by_now_leave_the_quarantine(lakefold, loaded):
    lakefold.write("in/2.json", [{"id": 9, "n": "x"}])
    lakefold.run()
    lakefold.write("pipeline.sql", TARGET.replace("BY seq", "BY coalesce(seq, if(id < 5, 0, NULL))"))
    lakefold.run("pipeline.sql", "--requeue", "t")
    assert lakefold.rows("SELECT id FROM t ORDER BY id") == [(1,), (2,), (3,)]
    assert places(lakefold) == [(9, "NULL_SEQUENCE", "2.json, row 1")]


def test_corrected_events_come_back_as_a_file(lakefold, loaded):
    lakefold("sql", "COPY (SELECT id, 5 AS seq, n FROM quarantine(TABLE(t))) TO 'in/mended.json'")
    lakefold("sql", "ALTER TABLE t DROP QUARANTINE")
    lakefold.run()
    assert lakefold.rows("SELECT id, seq FROM t ORDER BY id") == [(1, 1), (2, 5), (3, 1)]
    assert places(lakefold) == []


def test_erase_reaches_a_key_that_is_only_in_the_quarantine(lakefold, loaded):
    assert lakefold.files_with("secret-2")
    lakefold("erase", "t", "2")
    assert lakefold.files_with("secret-2") == []
    assert places(lakefold) == []


def test_many_batches_leave_few_files(lakefold, loaded):
    for key in range(10, 30):
        lakefold.write(f"in/{key}.json", [{"id": key}])
        lakefold.run()
    lakefold("sql", "VACUUM t RETAIN 0 HOURS")
    assert len(places(lakefold)) == 21
    assert len(list((lakefold.table_path("t") / "_stream_state").rglob("*.parquet"))) < 16


def test_a_value_that_is_not_understood_is_refused(lakefold):
    lakefold.write("pipeline.sql", TARGET.replace("= 'quarantine'", "= 'skip'"))
    assert "must be stop or quarantine" in lakefold.run(status=1).stderr
