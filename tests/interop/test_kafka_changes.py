"""read_kafka with a format, on events that are written here as Debezium would."""

import itertools
import json
import time

import pytest
from kafka_broker import wait_until
from test_kafka import read_kafka

UNSENT = "__debezium_unavailable_value"


def event(op, lsn, before=None, after=None):
    source = {
        "connector": "postgresql",
        "table": "notes",
        "lsn": lsn,
        "sequence": f'[null,"{lsn}"]',
        "ts_ms": 1_000,
    }
    return json.dumps({"before": before, "after": after, "source": source, "op": op})


def define_copy(lakefold, kafka, format="debezium", **options):
    source = read_kafka(kafka.address, format=format, **options)
    lakefold.write(
        "pipeline.sql",
        f"CREATE OR REFRESH STREAMING TABLE notes FLOW AUTO CDC FROM STREAM {source} KEYS (id);",
    )


def send_half(kafka, topic, half, is_marked=True, **fields):
    if half == "delete":
        headers = {"__debezium.newkey": '{"id":2}'} if is_marked else {}
        kafka.send(topic, event("d", 20, before={"id": 1}), None, key='{"id":1}', headers=headers, **fields)
    else:
        headers = {"__debezium.oldkey": '{"id":1}'} if is_marked else {}
        value = event("c", 20, after={"id": 2, "body": UNSENT})
        kafka.send(topic, value, partition=1, key='{"id":2}', headers=headers, **fields)


@pytest.mark.parametrize(
    ("first", "second", "is_marked"),
    [("delete", "insert", True), ("insert", "delete", True), ("insert", "delete", False)],
)
def test_half_of_a_change_of_key_waits_for_the_other(lakefold, kafka, first, second, is_marked):
    topic = kafka.create_topic(2)
    kafka.send(topic, event("c", 10, after={"id": 1, "body": "long"}))
    send_half(kafka, topic, first, is_marked)
    define_copy(lakefold, kafka, subscribe=topic, maxOffsetsPerTrigger=1)
    for _ in range(2):
        assert "wait for the other half" in lakefold.run().stderr
    assert lakefold.rows("FROM notes") == [(1, "long")]
    kafka.send(topic, event("c", 15, after={"id": 3, "body": "short"}), partition=int(second == "insert"))
    send_half(kafka, topic, second, is_marked)
    lakefold.run()
    assert lakefold.rows("FROM notes ORDER BY id") == [(2, "long"), (3, "short")]


def test_a_delete_without_headers_goes_alone_and_a_restore_mends_a_late_insert(lakefold, kafka):
    topic = kafka.create_topic(2)
    kafka.send(topic, event("c", 10, after={"id": 1, "body": "long"}), timestamp=1_000)
    define_copy(lakefold, kafka, subscribe=topic)
    lakefold.run()
    send_half(kafka, topic, "delete", is_marked=False, timestamp=2_000)
    lakefold.run()
    assert lakefold.rows("FROM notes") == []
    send_half(kafka, topic, "insert", is_marked=False, timestamp=9_000)
    kafka.send(topic, event("c", 30, after={"id": 3, "body": "short"}), timestamp=100_000)
    assert "RESTORE the table to the version before" in lakefold.run(status=1).stderr
    lakefold("sql", "RESTORE TABLE notes TO VERSION AS OF 0")
    lakefold.run()
    assert lakefold.rows("FROM notes ORDER BY id") == [(2, "long"), (3, "short")]


@pytest.mark.parametrize(("half_age_s", "next_age_s"), [(90, 0), (700, 699)])
def test_a_half_that_has_been_left_behind_goes_alone(lakefold, kafka, half_age_s, next_age_s):
    half_ms, next_ms = (int((time.time() - age) * 1000) for age in (half_age_s, next_age_s))
    topic = kafka.create_topic(2)
    kafka.send(topic, event("c", 10, after={"id": 1, "body": "long"}), timestamp=half_ms)
    send_half(kafka, topic, "delete", timestamp=half_ms)
    kafka.send(topic, event("c", 30, after={"id": 3, "body": "short"}), timestamp=next_ms)
    define_copy(lakefold, kafka, subscribe=topic)
    lakefold.run()
    assert lakefold.rows("FROM notes") == [(3, "short")]


def test_goldengates_change_of_key_is_not_cut_off_from_the_old_keys_events(lakefold, kafka):
    def operation(op_type, pos, before, after):
        return json.dumps(
            {"table": "S.T", "op_type": op_type, "pos": str(pos), "before": before, "after": after}
        )

    topic = kafka.create_topic(2)
    updates = [operation("U", pos, {"id": 1}, {"id": 1, "v": pos}) for pos in range(1, 7)]
    kafka.send(topic, *updates)
    kafka.send(topic, operation("U", 7, {"id": 1}, {"id": 2}), partition=1)
    define_copy(lakefold, kafka, "goldengate", subscribe=topic, maxOffsetsPerTrigger=2)
    lakefold.run()
    assert lakefold.rows("FROM notes") == [(2, 6)]


def test_starting_at_the_end_takes_the_columns_from_earlier_events(lakefold, kafka):
    topic = kafka.create_topic()
    kafka.send(topic, event("c", 10, after={"id": 1, "body": "before"}))
    define_copy(lakefold, kafka, subscribe=topic, startingOffsets="latest")
    lakefold.run()
    kafka.send(topic, event("c", 20, after={"id": 2, "body": "between", "added": 7}))
    lakefold.run()
    assert lakefold.rows("FROM notes") == [(2, "between", 7)]


def test_a_message_that_cannot_be_decoded_is_named(lakefold, kafka):
    topic = kafka.create_topic(2)
    kafka.send(topic, event("c", 10, after={"id": 1}), "{not JSON", partition=1)
    define_copy(lakefold, kafka, subscribe=topic)
    assert f"partition 1 of the topic `{topic}`, offset 1" in lakefold.run(status=1).stderr


def test_tables_of_one_topic_share_its_reading_and_keep_halves_together(lakefold, kafka):
    topic = kafka.create_topic(2)
    pipeline = ""
    for name, table in {"notes": "notes", "notes_too": "notes", "tags": "tags"}.items():
        source = read_kafka(
            kafka.address, format="debezium", subscribe=topic, table=table, maxOffsetsPerTrigger=2
        )
        pipeline += f"CREATE STREAMING TABLE {name} FLOW AUTO CDC FROM STREAM {source} KEYS (id);"
    lakefold.write("pipeline.sql", pipeline)
    kafka.send(topic, event("c", 10, after={"id": 1, "body": "long"}))
    send_half(kafka, topic, "delete")
    kafka.send(topic, *(event("c", 30 + n, after={"id": n}).replace("notes", "tags") for n in range(5)))
    assert "wait for the other half" in lakefold.run().stderr
    assert (lakefold.rows("FROM notes"), lakefold.rows("SELECT count(*) FROM tags")) == (
        [(1, "long")],
        [(5,)],
    )

    send_half(kafka, topic, "insert")
    kafka.send(topic, event("d", 40, before={"id": 0}).replace("notes", "tags"), None)
    lakefold.run()
    assert lakefold.rows("FROM notes") == lakefold.rows("FROM notes_too") == [(2, "long")]
    assert lakefold.rows("SELECT count(*) FROM tags") == [(4,)]

    kafka.send(topic, event("c", 50, after={"id": "x"}).replace("notes", "tags"), partition=1)
    assert "partition 1 of the topic" in lakefold.run(status=1).stderr


def send_change(kafka, topic, op, lsn, id, body=None, **fields):
    """A delete is followed by its tombstone."""
    values = (
        [event(op, lsn, before={"id": id}), None]
        if op == "d"
        else [event(op, lsn, after={"id": id, "body": body})]
    )
    kafka.send(topic, *values, key=json.dumps({"id": id}), **fields)


def test_a_delete_that_compaction_has_left_only_a_tombstone_of_is_applied(lakefold, kafka):
    topic = kafka.create_topic(cleanup_policy="compact", segment_ms=1, min_cleanable_dirty_ratio=0)
    define_copy(lakefold, kafka, subscribe=topic)
    for id in (1, 2, 3):
        send_change(kafka, topic, "c", id, id, "first")
    lakefold.run()
    send_change(kafka, topic, "d", 10, 1)
    send_change(kafka, topic, "u", 11, 2, "second")
    send_change(kafka, topic, "d", 12, 2)
    lsns = itertools.count(13)

    def has_lost_the_deletes():
        send_change(kafka, topic, "u", next(lsns), 3, "last")
        deletes = """count_if(string(value) LIKE '%"op": "d"%')"""
        return lakefold.rows(f"SELECT {deletes} FROM {read_kafka(kafka.address, subscribe=topic)}") == [(0,)]

    wait_until(has_lost_the_deletes)
    lakefold.run()
    assert lakefold.rows("FROM notes") == [(3, "last")]
    send_change(kafka, topic, "c", next(lsns), 1, "again")
    for arguments in ([], ["--full-refresh-all"]):
        lakefold.run("pipeline.sql", *arguments)
        assert lakefold.rows("FROM notes ORDER BY id") == [(1, "again"), (3, "last")]


def test_a_second_snapshot_over_several_partitions_deletes_only_what_it_lacks(lakefold, kafka):
    def send_row(id, marker):
        row = json.loads(event("r", 500, after={"id": id, "body": "old"}))
        row["source"] |= {"snapshot": marker, "ts_ms": 900_000}
        kafka.send(topic, json.dumps(row), key=json.dumps({"id": id}), partition=id % 2)

    topic = kafka.create_topic(2)
    source = read_kafka(kafka.address, format="debezium", subscribe=topic, maxOffsetsPerTrigger=1)
    lakefold.write(
        "pipeline.sql",
        f"CREATE STREAMING TABLE notes FLOW AUTO CDC FROM STREAM {source} KEYS (id) STORED AS SCD TYPE 2",
    )
    for id in range(1, 7):
        send_change(kafka, topic, "c", id, id, "old", partition=id % 2)
    lakefold.run()
    for id, marker in {1: "first", 3: "true", 5: "true", 2: "last"}.items():
        send_row(id, marker)
    lakefold.run()
    versions = lakefold.rows("SELECT id, __END_AT IS NULL FROM notes ORDER BY id")
    assert versions == [(id, id not in (4, 6)) for id in range(1, 7)]


def test_a_mirror_takes_keys_from_the_messages_and_a_table_without_one_fails_alone(lakefold, kafka):
    topic = kafka.create_topic()
    kafka.send(topic, event("c", 10, after={"id": 1, "body": "a"}), key='{"id":1}')
    source = read_kafka(kafka.address, format="debezium", subscribe=topic)
    lakefold.write("pipeline.sql", f"CREATE STREAMING SCHEMA shop FLOW AUTO CDC FROM STREAM {source}")
    lakefold.run()
    kafka.send(topic, event("c", 11, after={"code": "x"}).replace("notes", "tags"), key='{"code":"x"}')
    kafka.send(topic, event("c", 12, after={"page": 1}).replace("notes", "visits"))
    kafka.send(topic, event("u", 13, after={"id": 1, "body": "b"}), key='{"id":1}')
    assert "names no key for visits" in lakefold.run(status=1).stderr
    assert lakefold.rows("FROM shop.notes, shop.tags") == [(1, "b", "x")]
