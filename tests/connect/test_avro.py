"""Avro's container files, and from_avro. fastavro writes all input."""

import base64
import datetime
import decimal
import io
import json

import fastavro
import pytest
from avro_events import change, container, datum, envelope, optional, record, running_registry

UTC = datetime.UTC
# A field's type and value, and those as lakefold's type and text.
TYPES = [
    ("boolean", True, "boolean true"),
    ("int", -(2**31), "int -2147483648"),
    ("long", 2**63 - 1, "bigint 9223372036854775807"),
    ("float", 1.5, "float 1.5"),
    ("double", float("-inf"), "double -Infinity"),
    ("string", "é", "string é"),
    ("bytes", b"raw", "binary raw"),
    ({"type": "fixed", "name": "two", "size": 2}, b"ab", "binary ab"),
    ({"type": "enum", "name": "suit", "symbols": ["a", "b"]}, "b", "string b"),
    ({"type": "array", "items": ["null", "int"]}, [1, None], "array<int> [1, null]"),
    ({"type": "map", "values": "long"}, {"k": 1}, "map<string,bigint> {k -> 1}"),
    (record("inner", [{"name": "x", "type": "int"}]), {"x": 1}, "struct<x:int> {1}"),
    (["int", "long", "null"], 7, "bigint 7"),
    (["string", "int"], 7, "struct<member0:string,member1:int> {null, 7}"),
    ({"type": "int", "logicalType": "date"}, datetime.date(1, 1, 1), "date 0001-01-01"),
    (
        {"type": "long", "logicalType": "timestamp-millis"},
        datetime.datetime(1969, 1, 2, tzinfo=UTC),
        "timestamp 1969-01-02 00:00:00",
    ),
    (
        {"type": "long", "logicalType": "local-timestamp-micros"},
        1,
        "timestamp_ntz 1970-01-01 00:00:00.000001",
    ),
    (
        {"type": "bytes", "logicalType": "decimal", "precision": 64, "scale": 2},
        decimal.Decimal("-1.25"),
        "decimal(38,2) -1.25",
    ),
    (
        {"type": "fixed", "name": "wide", "size": 20, "logicalType": "decimal", "precision": 9, "scale": 1},
        decimal.Decimal("-0.5"),
        "decimal(9,1) -0.5",
    ),
]
TYPED = record("typed", [{"name": f"c{n}", "type": type} for n, (type, _, _) in enumerate(TYPES)])
TYPED_ROW = {f"c{n}": value for n, (_, value, _) in enumerate(TYPES)}
TYPED_TEXTS = ", ".join(f"typeof(c{n}) || ' ' || string(c{n}) AS c{n}" for n in range(len(TYPES)))
USER = record("user", [{"name": "id", "type": "int"}, optional("name", "string")])
APPEND = "CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files('in', format => 'avro')"


def decoded(data, schema, *options):
    given = "NULL" if schema is None else f"r'{json.dumps(schema)}'"
    return f"from_avro(X'{data.hex()}', {', '.join([given, *options])})"


def test_each_type_is_read_as_spark_reads_it(lakefold):
    lakefold.write("in/1.avro", container(TYPED, [TYPED_ROW]))
    expected = [tuple(text for *_, text in TYPES)]
    assert lakefold.rows(f"SELECT {TYPED_TEXTS} FROM read_files('in')") == expected
    assert (
        lakefold.rows(
            f"""SELECT {TYPED_TEXTS}
                FROM (SELECT v.* FROM (SELECT {decoded(datum(TYPED, TYPED_ROW), TYPED)} AS v))"""
        )
        == expected
    )


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2"])
def test_each_codec_is_read(lakefold, codec):
    lakefold.write(
        "in/1.avro", container(USER, [{"id": n, "name": "x" * 50} for n in range(20_000)], codec=codec)
    )
    assert lakefold.rows("SELECT count(*), sum(id) FROM avro.`in`") == [(20_000, 199_990_000)]


def test_a_stream_follows_new_schemas_and_appended_blocks(lakefold):
    lakefold.write("pipeline.sql", APPEND)
    first = container(USER, [{"id": 1, "name": "ada"}])
    lakefold.write("in/1.avro", first)
    lakefold.run()
    grown = io.BytesIO(first)
    grown.seek(0, io.SEEK_END)
    fastavro.writer(grown, None, [{"id": 2, "name": None}])
    lakefold.write("in/1.avro", grown.getvalue())
    lakefold.write(
        "in/2.avro",
        container(
            record("user", [optional("city", "string"), {"name": "id", "type": "long"}]),
            [{"id": 2**40, "city": "Oslo"}],
        ),
    )
    lakefold.run()
    assert lakefold.rows("SELECT id, name, city FROM t ORDER BY id") == [
        (1, "ada", None),
        (2, None, None),
        (2**40, None, "Oslo"),
    ]


GOOD = container(USER, [{"id": 1, "name": "ada"}, {"id": 2, "name": "bo"}], sync_marker=b"m" * 16)
LOOP = record("node", [optional("next", "node")])


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (GOOD[:-20], "in/1.avro: the Avro file is cut short"),
        (GOOD[:-1] + b"x", "has a damaged block"),
        (
            GOOD.replace(b"bo", b"\xff\xfe"),
            "in/1.avro, record 2: the Avro datum has a string that is not valid UTF-8",
        ),
        (b'{"id": 1}', "does not start as an Avro file does"),
        (GOOD.replace(b'"string"', b"12345678"), "has 12345678 in place of a type"),
        (container(LOOP, [{"next": None}]), "unknown or contains itself"),
        (container(USER, [{"id": 1, "name": None}], codec="xz"), "codec 'xz' is not supported"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_named_and_nothing_is_written(lakefold, content, says):
    lakefold.write("pipeline.sql", APPEND)
    lakefold.write("in/1.avro", content)
    assert says in lakefold.run(status=1).stderr
    assert not list(lakefold.folder.glob("warehouse/**/*.parquet"))


def test_a_schema_that_multiplies_itself_is_refused(lakefold):
    schema = record("r0", [{"name": "a", "type": "null"}])
    for level in range(1, 40):
        schema = record(f"r{level}", [{"name": "a", "type": schema}, {"name": "b", "type": f"r{level - 1}"}])
    assert "more than 100,000 fields" in lakefold("sql", f"SELECT {decoded(b'', schema)}", status=1).stderr
    endless = decoded(datum("long", 2**60), {"type": "array", "items": "null"})
    assert "more than 10,000,000 values" in lakefold("sql", f"SELECT {endless}", status=1).stderr


def test_from_avro_resolves_an_evolved_schema(lakefold):
    fields = [
        {"name": "key", "aliases": ["id"], "type": "double"},
        {"name": "tags", "type": {"type": "array", "items": "string"}, "default": ["new"]},
    ]
    evolved = f"map('avroSchema', r'{json.dumps(record('user', fields))}')"
    assert lakefold.rows(f"SELECT {decoded(datum(USER, {'id': 1, 'name': 'ada'}), USER, evolved)}") == [
        ({"key": 1, "tags": ["new"]},)
    ]


@pytest.mark.parametrize("data", [b"\x02", b"\x02\x04", b"\0\0\0\0\x01\x02\0"])
def test_from_avro_fails_on_a_bad_value_unless_it_is_permissive(lakefold, data):
    assert "MALFORMED_AVRO" in lakefold("sql", f"SELECT {decoded(data, USER)}", status=1).stderr
    permissive = decoded(data, USER, "map('mode', 'PERMISSIVE')")
    assert lakefold.rows(f"SELECT v IS NULL, v.id FROM (SELECT {permissive} AS v)") == [(False, None)]


def test_from_avro_reads_each_value_by_its_writers_schema_in_a_registry(lakefold):
    with running_registry() as registry:
        old = registry.register("users-value", USER)
        registry.register("place", record("place", [{"name": "city", "type": "string"}]))
        references = [{"name": "shop.public.t.place", "subject": "place", "version": 1}]
        registry.register(
            "users-value", record("user", [*USER["fields"], optional("home", "place")]), references=references
        )
        registry.authorization = "Basic " + base64.b64encode(b"reader:a-long-password").decode()
        lakefold.write(
            "in/1.avro",
            container(
                "bytes", [registry.framed(old, {"id": 1, "name": "ada"}), b"\0\0\0\0\x03\x04\0\x02\x08Oslo"]
            ),
        )
        lakefold.write(
            "pipeline.py",
            f"""from pyspark import pipelines as dp
from pyspark.sql.avro.functions import from_avro

@dp.table
def t():
    login = {{"confluent.schema.registry.basic.auth.user.info": "reader:a-long-password"}}
    user = from_avro("value", subject="users-value",
        schemaRegistryAddress="{registry.address}", options=login)
    return spark.read.format("avro").load("in").select(user)
""",
        )
        lakefold.run("pipeline.py")
    assert sorted(lakefold.rows("SELECT * FROM t"), key=str) == sorted(
        [({"id": 1, "name": "ada", "home": None},), ({"id": 2, "name": None, "home": {"city": "Oslo"}},)],
        key=str,
    )
    assert lakefold.files_with("a-long-password") == []


def connect(type, name, **more):
    return {"type": type, "connect.name": name, **more}


def test_debeziums_events_in_a_container_file_have_connects_types(feed):
    price = connect(
        "bytes", "org.apache.kafka.connect.data.Decimal", logicalType="decimal", precision=64, scale=2
    )
    price["connect.parameters"] = {"scale": "2", "connect.decimal.precision": "9"}
    any_scale = record(
        "VariableScaleDecimal", [{"name": "scale", "type": "int"}, {"name": "value", "type": "bytes"}]
    )
    columns = {
        "id": ({"type": "int", "connect.type": "int16"}, 1, "smallint 1"),
        "price": (price, decimal.Decimal("-1.25"), "decimal(9,2) -1.25"),
        "amount": (
            any_scale | {"connect.name": "io.debezium.data.VariableScaleDecimal"},
            {"scale": 1, "value": b"\x0f"},
            "string 1.5",
        ),
        "at": (
            connect("long", "io.debezium.time.MicroTimestamp"),
            1,
            "timestamp_ntz 1970-01-01 00:00:00.000001",
        ),
        "day": (connect("int", "io.debezium.time.Date"), -1, "date 1969-12-31"),
        "ratio": ("float", 1.1, "float 1.1"),
        "scan": ("bytes", b"large", "binary large"),
    }
    schema = envelope(*(optional(name, type) for name, (type, _, _) in columns.items()))
    row = {name: value for name, (_, value, _) in columns.items()}
    events = [
        change("c", 1, after=row),
        change("u", 2, after=row | {"scan": b"__debezium_unavailable_value"}),
    ]
    feed.lakefold.write("in/0.avro", container(schema, events))
    feed.apply([])
    texts = ", ".join(f"typeof({name}) || ' ' || string({name}) AS {name}" for name in columns)
    assert feed.lakefold.rows(f"SELECT {texts} FROM t") == [tuple(text for *_, text in columns.values())]
