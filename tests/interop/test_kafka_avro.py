"""Debezium's events in Avro on a real broker, with their schemas in a stand-in for a registry."""

import base64
from decimal import Decimal

import pytest
from avro_events import change, datum, envelope, optional, record, running_registry
from test_kafka import read_kafka
from test_kafka_changes import define_copy

ID = {"name": "id", "type": "int"}
PRICE = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
FIRST = envelope(ID, optional("body", "string"))
SECOND = envelope({"name": "id", "type": "long"}, optional("price", PRICE), optional("body", "string"))


@pytest.fixture
def registry():
    with running_registry() as running:
        yield running


def test_schemas_evolve_within_a_topic(lakefold, kafka, registry):
    topic = kafka.create_topic(2)
    first, second = (registry.register(f"{topic}-value", schema) for schema in (FIRST, SECOND))
    key = registry.register(f"{topic}-key", record("Key", [ID]))
    define_copy(lakefold, kafka, subscribe=topic, schemaRegistryAddress=registry.address)
    kafka.send(
        topic, *(registry.framed(first, change("c", id, after={"id": id, "body": "a"})) for id in (1, 2, 3))
    )
    lakefold.run()
    assert registry.requests == [f"/schemas/ids/{first}"]
    kafka.send(
        topic,
        registry.framed(first, change("d", 5, before={"id": 2})),
        None,
        key=registry.framed(key, {"id": 2}),
    )
    kafka.send(topic, None, key=registry.framed(key, {"id": 3}))
    later = change("c", 6, after={"id": 2**40, "price": Decimal("1.25")})
    header = {"__value_schema_id": b"\1" + second.to_bytes(16, "big")}
    kafka.send(topic, datum(SECOND, later), headers=header, partition=1)
    registry.faults = 1
    lakefold.run()
    assert lakefold.rows("SELECT id, body, price FROM notes ORDER BY id") == [
        (1, "a", None),
        (2**40, None, 1.25),
    ]


@pytest.mark.parametrize(
    ("damage", "says"),
    [
        (lambda message: message[:-2], "ends"),
        (lambda message: message[:4] + b"\x09" + message[5:], "9"),
    ],
)
def test_a_bad_message_is_named_and_nothing_is_written(lakefold, kafka, registry, damage, says):
    topic = kafka.create_topic()
    message = registry.framed(registry.register("value", FIRST), change("c", 1, after={"id": 1}))
    kafka.send(topic, message, damage(message))
    define_copy(lakefold, kafka, subscribe=topic, schemaRegistryAddress=registry.address)
    error = lakefold.run(status=1).stderr
    assert f"`{topic}`, offset 1" in error and says in error
    assert not lakefold.table_path("notes").exists()


def test_the_registry_is_asked_for_and_its_password_is_kept_nowhere(lakefold, kafka, registry):
    topic = kafka.create_topic()
    kafka.send(topic, registry.framed(registry.register("value", FIRST), change("c", 1, after={"id": 1})))
    define_copy(lakefold, kafka, subscribe=topic)
    assert "schemaRegistryAddress" in lakefold.run(status=1).stderr
    registry.authorization = "Basic " + base64.b64encode(b"etl:s3cr3t").decode()
    for password, status in {"s3cr3t-wrong": 1, "s3cr3t": 0}.items():
        login = {"confluent.schema.registry.basic.auth.user.info": f"etl:{password}"}
        define_copy(lakefold, kafka, subscribe=topic, schemaRegistryAddress=registry.address, **login)
        assert "s3cr3t" not in lakefold.run(status=status).stderr
    assert lakefold.rows("FROM notes") == [(1, None)]
    assert lakefold.files_with("s3cr3t") == []


def test_from_avro_reads_a_topic_by_its_subject(lakefold, kafka, registry):
    topic = kafka.create_topic()
    old, new = (
        record("User", [ID]),
        record("User", [ID, {"name": "tier", "type": "string", "default": "free"}]),
    )
    ids = [registry.register("users-value", schema) for schema in (old, new)]
    kafka.send(topic, registry.framed(ids[0], {"id": 1}), registry.framed(ids[1], {"id": 2, "tier": "gold"}))
    options = f"map('schemaRegistryAddress', '{registry.address}', 'schemaRegistrySubject', 'users-value')"
    users = f"SELECT from_avro(value, NULL, {options}) AS u FROM {read_kafka(kafka.address, subscribe=topic)}"
    assert lakefold.rows(f"SELECT u.* FROM ({users}) ORDER BY id") == [(1, "free"), (2, "gold")]
