"""Sinks against a real broker and a real PostgreSQL, and while the run is killed."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from confluent_kafka import Consumer, TopicPartition
from kafka_broker import PASSWORD, USER, free_addresses

EXAMPLE = Path(__file__).parents[2] / "examples/to_postgres"
NUMBERS = """
from pyspark import pipelines as dp

dp.create_sink("out", {format!r}, {options!r})

@dp.append_flow(target="out")
def numbers():
    files = spark.readStream.schema("id INT").option("maxFilesPerTrigger", 1).json("in")
    return files.selectExpr(*{columns!r})
"""


def define_numbers(lakefold, format, options, *columns):
    lakefold.write("pipeline.py", NUMBERS.format(format=format, options=options, columns=columns))


def messages(kafka, topic):
    consumer = Consumer({"bootstrap.servers": kafka.address, "group.id": "test", "log_level": 0})
    partitions = [TopicPartition(topic, number, 0) for number in range(kafka.partitions(topic))]
    count = sum(consumer.get_watermark_offsets(partition)[1] for partition in partitions)
    consumer.assign(partitions)
    found = consumer.consume(count, 60) if count else []
    consumer.close()
    return found


def run_and_kill(lakefold, seconds, **options):
    """Kills the run and its Python together, unless it ends first. Returns whether it was killed."""
    process = lakefold.start("run", "pipeline.py", start_new_session=True, **options)
    try:
        output = process.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        return True
    assert process.returncode == 0, output
    return False


def run_under_kills(lakefold, **options):
    """Runs until one run ends by itself. Each lasts a little longer, so that kills fall on every step."""
    kills = 0
    while run_and_kill(lakefold, 0.05 * 1.15**kills, **options):
        kills += 1
    assert kills > 0


def test_a_kafka_sink_sends_keys_headers_and_tombstones(lakefold, kafka):
    topic = kafka.create_topic(2)
    options = {
        "kafka.bootstrap.servers": kafka.addresses["SASL_SSL"],
        "kafka.security.protocol": "SASL_SSL",
        "kafka.sasl.mechanism": "PLAIN",
        "kafka.sasl.jaas.config": f'PlainLoginModule required username="{USER}" password="{PASSWORD}";',
        "kafka.ssl.ca.location": str(kafka.certificate),
    }
    define_numbers(
        lakefold,
        "kafka",
        options,
        f"'{topic}' AS topic",
        "string(id) AS key",
        "if(id = 1, X'00FF', NULL) AS value",
        "id % 2 AS partition",
        "array(struct('h' AS key, binary('v') AS value)) AS headers",
    )
    lakefold.write("in/1.json", [{"id": 1}, {"id": 2}])
    lakefold.run("pipeline.py")
    lakefold.run("pipeline.py")
    assert sorted((m.key(), m.value(), m.partition(), m.headers()) for m in messages(kafka, topic)) == [
        (b"1", b"\x00\xff", 1, [("h", b"v")]),
        (b"2", None, 0, [("h", b"v")]),
    ]
    assert lakefold.files_with(PASSWORD) == []


def test_a_batch_waits_for_a_broker_that_is_down(lakefold, kafka):
    topic = kafka.create_topic()
    options = {"topic": topic, "kafka.delivery.timeout.ms": "500"}
    (nobody,) = free_addresses(1)
    define_numbers(lakefold, "kafka", options | {"kafka.bootstrap.servers": nobody}, "string(id) AS value")
    lakefold.write("in/1.json", [{"id": 1}])
    assert nobody in lakefold.run("pipeline.py", status=1).stderr
    (lakefold.folder / "in/1.json").unlink()
    options = {"topic": topic, "kafka.bootstrap.servers": kafka.address}
    define_numbers(lakefold, "kafka", options, "string(id) AS value")
    lakefold.run("pipeline.py")
    assert [message.value() for message in messages(kafka, topic)] == [b"1"]


def write_numbers(lakefold, files):
    for file in range(files):
        lakefold.write(f"in/{file:03}.json", [{"id": 10 * file + row} for row in range(10)])
    return list(range(10 * files))


def test_a_kafka_sink_loses_nothing_to_kills(lakefold, kafka):
    topic = kafka.create_topic(3)
    options = {"kafka.bootstrap.servers": kafka.address, "topic": topic}
    define_numbers(lakefold, "kafka", options, "to_json(struct(id)) AS value")
    numbers = write_numbers(lakefold, 60)
    run_under_kills(lakefold)
    assert sorted({json.loads(message.value())["id"] for message in messages(kafka, topic)}) == numbers


def test_a_delta_sink_gets_each_row_once_under_kills(lakefold, spark):
    path = lakefold.folder / "shared"
    spark.sql(f"CREATE TABLE delta.`{path}` (id BIGINT) USING delta TBLPROPERTIES (team = 'sales')")
    spark.sql(f"INSERT INTO delta.`{path}` VALUES (-1)")
    before = spark.sql(f"DESCRIBE DETAIL delta.`{path}`").select("properties", "tableFeatures").collect()
    define_numbers(lakefold, "delta", {"path": str(path)}, "id")
    numbers = write_numbers(lakefold, 60)
    run_under_kills(lakefold)
    spark.sql(f"INSERT INTO delta.`{path}` VALUES (-2)")
    assert sorted(row.id for row in spark.read.format("delta").load(str(path)).collect()) == [
        -2,
        -1,
        *numbers,
    ]
    assert (
        spark.sql(f"DESCRIBE DETAIL delta.`{path}`").select("properties", "tableFeatures").collect() == before
    )


def test_the_example_keeps_postgres_equal_to_its_view_under_kills(lakefold, postgres):
    shutil.copytree(EXAMPLE, lakefold.folder, dirs_exist_ok=True)
    environment = postgres.environment | {"LAKEFOLD_PYTHON": sys.executable}
    dice = random.Random(1)

    def check():
        view = lakefold.rows("SELECT city, string(orders), string(revenue) FROM revenue_by_city")
        assert sorted(postgres.sql("SELECT * FROM revenue_by_city")) == sorted(view)
        return view

    def land(step):
        events = [
            {
                "order_id": dice.randrange(30),
                "city": dice.choice([None, "O'Fallon", *(f"city {number}" for number in range(20))]),
                "amount": dice.randrange(10_000) / 100,
                "op": dice.choice(["UPDATE", "UPDATE", "DELETE"]),
                "lsn": 100 * step + number,
            }
            for number in range(15)
        ]
        lakefold.write(f"landing/{step}.json", events)

    lakefold.run("pipeline.py", env=environment)
    assert sorted(check()) == [("Lima", "1", "30.00"), ("Oslo", "2", "19.75")]
    for step in range(2, 14):
        land(step)
        run_and_kill(lakefold, dice.uniform(0.2, 1.2), env=environment)
    land(14)
    run_under_kills(lakefold, env=environment)
    check()

    land(15)
    postgres.stop("fast")
    lakefold.run("pipeline.py", env=environment, status=1)
    postgres.start()
    land(16)
    lakefold.run("pipeline.py", env=environment)
    check()

    postgres.sql("INSERT INTO revenue_by_city VALUES ('stray', 1, 1)")
    lakefold.run("pipeline.py", "--full-refresh-all", env=environment)
    assert check()
