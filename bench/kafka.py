"""read_kafka on a real broker, which shares the cores: Debezium's events, decoded and as they are."""

import shutil
from collections.abc import Iterator
from importlib import import_module

from bench.changes import EVENTS, check_table, write_events
from bench.database import connect
from bench.engine import open_delta
from bench.measure import Usage
from bench.product import measure_first_run
from bench.report import Comparison
from bench.suite import Suite, WrongResult

PARTITIONS = 4
TARGET = """CREATE STREAMING TABLE t FLOW AUTO CDC
    FROM STREAM {}, format => 'debezium', schemaHints => 'amount DECIMAL(12, 2), updated TIMESTAMP_NTZ')
    KEYS (id)"""
COPY = "CREATE STREAMING TABLE t AS SELECT * FROM STREAM {}, startingOffsets => 'earliest')"


def kafka(suite: Suite) -> Iterator[Comparison]:
    folder = suite.root / "lakefold"
    shutil.rmtree(folder, ignore_errors=True)
    write_events(folder, with_schema=False)

    def run(pipeline: str) -> Usage:
        (folder / "pipeline.sql").write_text(pipeline)
        return measure_first_run([str(suite.binary)], folder)

    files = run(TARGET.format("read_files('in'"))
    with import_module("tests.interop.kafka_broker").running_broker(folder) as broker:
        topic = broker.create_topic(PARTITIONS)
        producer = broker.producer(linger_ms=50, queue_buffering_max_messages=EVENTS)
        for file in sorted((folder / "in").iterdir()):
            for number, line in enumerate(file.read_bytes().splitlines()):
                producer.produce(topic, line, partition=number % PARTITIONS)
            producer.flush()
        source = f"read_kafka(bootstrapServers => '{broker.address}', subscribe => '{topic}'"
        copied = run(COPY.format(source))
        with connect() as connection:
            table = open_delta(connection, folder / "warehouse/main/default/t")
            if connection.execute(f"SELECT count(*) FROM {table}").fetchall() != [(EVENTS,)]:
                raise WrongResult("the copy of the topic does not have each message once")
        decoded = run(TARGET.format(source))
        check_table(folder, 1)
    for case, usage in (("1M Kafka messages, appended", copied), ("1M Debezium events from Kafka", decoded)):
        suite.notes.append(f"{case}: {EVENTS / usage.seconds:,.0f} a second.")
        yield Comparison(case, usage, "the events from files", files.seconds)
