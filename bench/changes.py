"""Debezium's events from files into a target, with and without their schemas."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from bench.database import connect, quote
from bench.engine import open_delta
from bench.product import measure_first_run
from bench.report import REPEATS, Comparison, median
from bench.suite import Suite, WrongResult

EVENTS, KEYS, FILES = 1_000_000, 800_000, 10
LEAST_EVENTS_PER_SECOND = 200_000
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
    folder = suite.root / "lakefold"
    for with_schema in (False, True):
        shutil.rmtree(folder, ignore_errors=True)
        write_events(folder, with_schema)
        hints = "" if with_schema else ", schemaHints => 'amount DECIMAL(12, 2), updated TIMESTAMP_NTZ'"
        for scd_type in (1, 2):
            (folder / "pipeline.sql").write_text(f"""
                CREATE STREAMING TABLE t;
                CREATE FLOW f AS AUTO CDC INTO t FROM STREAM read_files('in', format => 'debezium'{hints})
                KEYS (id) STORED AS SCD TYPE {scd_type};""")
            usage = median(measure_first_run([str(suite.binary)], folder) for _ in range(REPEATS))
            check_table(folder, scd_type)
            case = f"1M Debezium events {'with' if with_schema else 'without'} schemas, type {scd_type}"
            case += f": {EVENTS / usage.seconds:,.0f} a second"
            yield Comparison(case, usage, "200,000 a second", EVENTS / LEAST_EVENTS_PER_SECOND, 1)
