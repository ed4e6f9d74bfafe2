"""read_kafka on a real broker, which shares the cores: Debezium's events, decoded and as they are."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path

import fastavro

from bench.changes import AVRO_SCHEMA, EVENTS, HINTS, avro_events, check_table, write_events
from bench.database import connect
from bench.engine import open_delta
from bench.measure import Usage
from bench.product import measure_first_run
from bench.report import REPEATS, Comparison, median
from bench.suite import Suite, WrongResult

PARTITIONS = 4
TARGET = "CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM {}, format => 'debezium') KEYS (id)"
COPY = "CREATE STREAMING TABLE t AS SELECT * FROM STREAM {}, startingOffsets => 'earliest')"


def kafka(suite: Suite) -> Iterator[Comparison]:
    folder = suite.root / "lakefold"
    shutil.rmtree(folder, ignore_errors=True)
    write_events(folder, with_schema=False)

    def run(pipeline: str) -> Usage:
        (folder / "pipeline.sql").write_text(pipeline)
        return measure_first_run([str(suite.binary)], folder)

    files = run(TARGET.format("read_files('in'" + HINTS))
    with import_module("tests.interop.kafka_broker").running_broker(folder) as broker:

        def send(values_of: Callable[[Path], Iterable[bytes]]) -> str:
            """Fills a new topic, and returns the start of a call that reads it."""
            topic = broker.create_topic(PARTITIONS)
            producer = broker.producer(linger_ms=50, queue_buffering_max_messages=EVENTS)
            for file in sorted((folder / "in").iterdir()):
                for number, value in enumerate(values_of(file)):
                    producer.produce(topic, value, partition=number % PARTITIONS)
                producer.flush()
            return f"read_kafka(bootstrapServers => '{broker.address}', subscribe => '{topic}'"

        source = send(lambda file: file.read_bytes().splitlines())
        copied = run(COPY.format(source))
        with connect() as connection:
            table = open_delta(connection, folder / "warehouse/main/default/t")
            if connection.execute(f"SELECT count(*) FROM {table}").fetchall() != [(EVENTS,)]:
                raise WrongResult("the copy of the topic does not have each message once")
        support = import_module("tests.support.avro_events")
        with support.running_registry() as registry:
            frame = b"\0" + registry.register("value", AVRO_SCHEMA).to_bytes(4, "big")
            schema = fastavro.parse_schema(AVRO_SCHEMA)
            framed = send(lambda file: (frame + support.datum(schema, event) for event in avro_events(file)))
            sources = [source + HINTS, f"{framed}, schemaRegistryAddress => '{registry.address}'"]
            runs = []
            for each in sources * REPEATS:
                runs.append(run(TARGET.format(each)))
                check_table(folder, 1)
    decoded, avro = median(runs[::2]), median(runs[1::2])
    for case, usage in (("1M Kafka messages, appended", copied), ("1M Debezium events from Kafka", decoded)):
        suite.notes.append(f"{case}: {EVENTS / usage.seconds:,.0f} a second.")
        yield Comparison(case, usage, "the events from files", files.seconds)
    case = f"1M Debezium events from Kafka in Avro: {EVENTS / avro.seconds:,.0f} a second"
    yield Comparison(case, avro, "those in JSON", decoded.seconds, 1)
