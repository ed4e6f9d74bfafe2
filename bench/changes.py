"""Debezium's events from files into a target, as JSON with and without their schemas, and as Avro."""

import base64
import json
import shutil
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import fastavro

from bench.database import connect, quote
from bench.engine import open_delta
from bench.measure import Usage
from bench.product import measure_first_run
from bench.report import REPEATS, Comparison, median
from bench.suite import Suite, WrongResult

EVENTS, KEYS, FILES = 1_000_000, 800_000, 10
LEAST_EVENTS_PER_SECOND = 200_000
HINTS = ", schemaHints => 'amount DECIMAL(12, 2), updated TIMESTAMP_NTZ'"
COLUMNS = [
    {"field": "id", "type": "int64"},
    *({"field": name, "type": "string", "optional": True} for name in ("name", "email", "city")),
    {
        "field": "amount",
        "type": "bytes",
        "name": "org.apache.kafka.connect.data.Decimal",
        "parameters": {"scale": "2"},
    },
    {"field": "updated", "type": "int64", "name": "io.debezium.time.MicroTimestamp"},
]
SOURCE = [
    {"field": name, "type": "string", "optional": True}
    for name in (
        "version",
        "connector",
        "name",
        "ts_ms",
        "snapshot",
        "db",
        "sequence",
        "schema",
        "table",
        "txId",
        "lsn",
    )
]
SCHEMA = {
    "type": "struct",
    "fields": [
        {"field": name, "type": "struct", "fields": fields}
        for name, fields in (("before", COLUMNS), ("after", COLUMNS), ("source", SOURCE))
    ],
}
# Event n is for the key n * 7919 % KEYS. Of those that come to a key again, every tenth is a delete.
ROWS = f"""
    SELECT n, n * 7919 % {KEYS} AS id, 'name ' || n AS name, n || '@example.com' AS email,
           'city ' || n % 500 AS city, n % 30000 AS cents, 1700000000000000 + n AS updated,
           n >= {KEYS} AND n % 10 = 0 AS deletes
    FROM range({EVENTS}) AS events(n)"""
EVENT = f"""to_json({{
    before: if(deletes, {{id: id}}, NULL),
    after: if(deletes, NULL, {{id: id, name: name, email: email, city: city,
                              amount: base64(unhex(printf('%04x', cents))), updated: updated}}),
    source: {{version: '3.6.1.Final', connector: 'postgresql', name: 'shop', ts_ms: updated // 1000,
             snapshot: 'false', db: 'shop', sequence: printf('["%d","%d"]', n * 200, n * 200 + 90),
             schema: 'public', "table": 'customers', txId: n, lsn: n * 200 + 90}},
    op: if(deletes, 'd', if(n < {KEYS}, 'c', 'u')), ts_ms: updated // 1000, transaction: NULL}})"""


def write_events(folder: Path, with_schema: bool) -> None:
    start = '{"schema":' + json.dumps(SCHEMA, separators=(",", ":")) + ',"payload":'
    line = f"'{start}' || {EVENT} || '}}'" if with_schema else EVENT
    (folder / "in").mkdir(parents=True)
    with connect() as connection:
        for file in range(FILES):
            connection.execute(
                f"COPY (SELECT {line} FROM ({ROWS}) WHERE n // {EVENTS // FILES} = {file}) "
                f"TO {quote(folder / f'in/{file}.json')} (FORMAT csv, HEADER false, QUOTE '', DELIMITER '|')"
            )


def avro_record(name: str, /, **fields: object) -> dict[str, Any]:
    optional = [{"name": field, "type": ["null", kind], "default": None} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": optional}


AVRO_ROW = avro_record(
    "Value",
    id="long",
    name="string",
    email="string",
    city="string",
    amount={"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2},
    updated={"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"},
)
AVRO_SOURCE = avro_record(
    "Source",
    **{
        str(field["field"]): "long" if field["field"] in ("ts_ms", "txId", "lsn") else "string"
        for field in SOURCE
    },
)
AVRO_SCHEMA = avro_record(
    "Envelope", before=AVRO_ROW, after="Value", source=AVRO_SOURCE, op="string", ts_ms="long"
)


def avro_events(file: Path) -> Iterator[dict[str, Any]]:
    """The events of a JSON file without schemas, as AVRO_SCHEMA takes them."""
    for line in file.read_bytes().splitlines():
        event = json.loads(line)
        if event["after"]:
            event["after"]["amount"] = base64.b64decode(event["after"]["amount"])
        yield event


def write_avro_events(folder: Path) -> None:
    write_events(folder, with_schema=False)
    for file in list((folder / "in").iterdir()):
        with file.with_suffix(".avro").open("wb") as container:
            fastavro.writer(container, AVRO_SCHEMA, avro_events(file))
        file.unlink()


def check_table(folder: Path, scd_type: int) -> None:
    digest = "SELECT count(*), sum(hash(id, name, email, city, {}::BIGINT, {}))"
    latest = f"FROM ({ROWS}) QUALIFY n = max(n) OVER (PARTITION BY id)"
    with connect() as connection:
        table = open_delta(connection, folder / "warehouse/main/default/t")
        current = f"FROM {table}" + " WHERE __END_AT IS NULL" * (scd_type == 2)
        ours = connection.execute(
            f"{digest.format('(amount * 100)', 'epoch_us(updated)')} {current}"
        ).fetchall()
        right = connection.execute(
            f"{digest.format('cents', 'updated')} FROM ({latest}) WHERE NOT deletes"
        ).fetchall()
    if ours != right:
        raise WrongResult(f"the type {scd_type} table differs from the source's last rows")


def changes(suite: Suite) -> Iterator[Comparison]:
    root = suite.root / "lakefold"
    shutil.rmtree(root, ignore_errors=True)
    folders = {form: root / form.replace(" ", "-") for form in ("without schemas", "with schemas", "in Avro")}
    write_events(folders["without schemas"], with_schema=False)
    write_events(folders["with schemas"], with_schema=True)
    write_avro_events(folders["in Avro"])
    for scd_type in (1, 2):
        runs: dict[str, list[Usage]] = {form: [] for form in folders}
        for _, (form, folder) in product(range(REPEATS), folders.items()):
            (folder / "pipeline.sql").write_text(f"""
                CREATE STREAMING TABLE t FLOW AUTO CDC
                FROM STREAM read_files('in', format => 'debezium'{HINTS * (form == "without schemas")})
                KEYS (id) STORED AS SCD TYPE {scd_type}""")
            runs[form].append(measure_first_run([str(suite.binary)], folder))
        usages = {form: median(own) for form, own in runs.items()}
        faster_json = min(usage.seconds for form, usage in usages.items() if form != "in Avro")
        for form, usage in usages.items():
            check_table(folders[form], scd_type)
            case = f"1M Debezium events {form}, type {scd_type}: {EVENTS / usage.seconds:,.0f} a second"
            if form == "in Avro":
                yield Comparison(case, usage, "the faster JSON", faster_json, 1)
            else:
                yield Comparison(case, usage, "200,000 a second", EVENTS / LEAST_EVENTS_PER_SECOND, 1)
