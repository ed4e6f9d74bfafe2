"""read_kafka with a format, on events that are written here as Debezium would."""

import json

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


def define_copy(lakefold, kafka, **options):
    source = read_kafka(kafka.address, format="debezium", **options)
    lakefold.write(
        "pipeline.sql",
        f"CREATE OR REFRESH STREAMING TABLE notes FLOW AUTO CDC FROM STREAM {source} KEYS (id);",
    )


def send_half(kafka, topic, half, **fields):
    if half == "delete":
        headers = {"__debezium.newkey": '{"id":2}'}
        kafka.send(topic, event("d", 20, before={"id": 1}), None, key='{"id":1}', headers=headers, **fields)
    else:
        value = event("c", 20, after={"id": 2, "body": UNSENT})
        kafka.send(
            topic, value, partition=1, key='{"id":2}', headers={"__debezium.oldkey": '{"id":1}'}, **fields
        )


def test_half_of_a_change_of_key_waits_for_the_other(lakefold, kafka):
    for first, second in [("delete", "insert"), ("insert", "delete")]:
        topic = kafka.create_topic(2)
        kafka.send(topic, event("c", 10, after={"id": 1, "body": "long"}))
        send_half(kafka, topic, first)
        define_copy(lakefold, kafka, subscribe=topic, maxOffsetsPerTrigger=1)
        assert "wait for the other half" in lakefold.run("pipeline.sql", "--full-refresh-all").stderr
        assert lakefold.rows("FROM notes") == [(1, "long")]
        kafka.send(topic, event("c", 15, after={"id": 3, "body": "short"}), partition=int(second == "insert"))
        send_half(kafka, topic, second)
        lakefold.run()
        assert lakefold.rows("FROM notes ORDER BY id") == [(2, "long"), (3, "short")]


def test_a_half_that_its_topic_has_left_behind_goes_alone(lakefold, kafka):
    topic = kafka.create_topic(2)
    kafka.send(topic, event("c", 10, after={"id": 1, "body": "long"}), timestamp=1_000)
    send_half(kafka, topic, "delete", timestamp=2_000)
    kafka.send(topic, event("c", 30, after={"id": 3, "body": "short"}), timestamp=100_000)
    define_copy(lakefold, kafka, subscribe=topic)
    lakefold.run()
    assert lakefold.rows("FROM notes") == [(3, "short")]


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
