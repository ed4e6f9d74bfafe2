"""Writes what a fuzzer starts from: texts of one kind, each ended by a zero byte.

Usage: corpus.py sql|csv|json|debezium|dms|avro|binlog|pgoutput|pages. Most come from the cases, and the logs
from real servers. No case has pages, which their fuzzer writes for itself.
"""

import sys
import tempfile
from decimal import Decimal
from pathlib import Path

import tomllib

TESTS = Path(__file__).parents[1]
sys.path += [str(TESTS / "support"), str(TESTS / "interop")]


def from_cases(kind):
    for case in (TESTS / "cases").rglob("*.toml"):
        for step in tomllib.loads(case.read_text())["step"]:
            yield from (text for name, text in step.get("files", {}).items() if name.endswith(f".{kind}"))
            yield step.get(kind, "")


def debezium():
    return (text for text in from_cases("json") if '"source"' in text or '"op_type"' in text)


def dms():
    rows = 'I,1,a\nU,1,"b,c"\nD,2,\nI,3,NULL\n'
    timed = f"Op,ts,id,name,AR_H_CHANGE_SEQ\nI,2026-01-02 03:04:05.678000,1,a,2026010203040567{1:019}\n"
    return [rows, f"Op,id,name\n{rows}", "id,name\n1,a\n2,b\n", timed]


def avro():
    from avro_events import change, container, envelope, optional, record

    price = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    columns = {
        "id": ("long", 7),
        "name": (["string", "double"], "é"),
        "price": (price, Decimal("-1.25")),
        "day": ({"type": "int", "logicalType": "date"}, 1),
        "at": ({"type": "long", "logicalType": "timestamp-millis"}, 1),
        "time": ({"type": "long", "connect.name": "io.debezium.time.NanoTime"}, 1),
        "tags": ({"type": "array", "items": {"type": "map", "values": "float"}}, [{"a": 1.5}, {}]),
        "kind": ({"type": "enum", "name": "Kind", "symbols": ["A", "B"]}, "B"),
        "hash": ({"type": "fixed", "name": "Hash", "size": 2}, b"ab"),
        "inner": (record("Inner", [optional("flag", "boolean")]), {"flag": True}),
    }
    for name, (kind, value) in columns.items():
        schema = envelope({"name": "key", "type": "int"}, {"name": name, "type": kind})
        row = {"key": 1, name: value}
        events = [change("c", 1, after=row), change("u", 2, row, row), change("d", 3, before=row)] * 20
        for codec in ("null", "deflate"):
            yield container(schema, events, codec=codec, sync_marker=b"0123456789abcdef").hex()


def binlog():
    from mysql_server import MariaDb, MySql, running_mysql
    from test_mysql_types import BYTES, COMMON

    types = {type: values for type, values in (COMMON | BYTES).items() if type != "longtext"}
    columns = ", ".join(f"c{number} {type}" for number, type in enumerate(types))
    row = ", ".join(values[0][0] for values in types.values())
    changes = f"""USE shop; SET sql_mode = ''; INSERT INTO t VALUES (1, {row}), (2, {row});
        UPDATE t SET id = id + 2;
        XA START 'x'; DELETE FROM t WHERE id = 3; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';
        ALTER TABLE t RENAME COLUMN c0 TO x, ADD y int DEFAULT 1; ALTER TABLE t DROP y,
            CHANGE x c0 year; TRUNCATE t"""
    for kind, compress in ((MySql, "binlog_transaction_compression"), (MariaDb, "log_bin_compress")):
        with tempfile.TemporaryDirectory() as folder, running_mysql(Path(folder), kind) as server:
            server.sql(f"CREATE DATABASE shop; CREATE TABLE shop.t (id int PRIMARY KEY, {columns})")
            for is_compressed in (False, True):
                server.sql(
                    f"SET GLOBAL {compress} = {is_compressed}, GLOBAL binlog_checksum = NONE; "
                    "FLUSH BINARY LOGS"
                )
                server.sql(changes)
                log = Path(folder, "data", server.sql("SHOW BINARY LOGS")[-1][0]).read_bytes()[4:]
                events = []
                while log:
                    size = int.from_bytes(log[9:13], "little")
                    events.append(log[:size].hex())
                    log = log[size:]
                yield "\n".join(events)


def pgoutput():
    from postgres import running_postgres

    columns = "id int PRIMARY KEY, body text, price numeric(9, 2), at timestamptz, tags text[], bytes bytea"
    with running_postgres() as server:
        server.sql(f"CREATE TABLE t ({columns}); CREATE PUBLICATION p FOR TABLE t")
        server.sql("SELECT pg_create_logical_replication_slot('s', 'pgoutput')")
        for identity in ("DEFAULT", "FULL"):
            server.sql(f"""ALTER TABLE t REPLICA IDENTITY {identity};
                INSERT INTO t SELECT n, 'é', -1.25, now(), ARRAY['a,b', NULL],
                    'ab' FROM generate_series(1, 2) n;
                UPDATE t SET id = id + 2; UPDATE t SET body = NULL; DELETE FROM t WHERE id = 3; TRUNCATE t""")
            changes = (
                "pg_logical_slot_get_binary_changes('s', NULL, NULL, 'proto_version', '1', "
                "'publication_names', 'p')"
            )
            yield "\n".join(row[0] for row in server.sql(f"SELECT encode(data, 'hex') FROM {changes}"))


(kind,) = sys.argv[1:]
makers = {"debezium": debezium, "dms": dms, "avro": avro, "binlog": binlog, "pgoutput": pgoutput}
texts = makers[kind]() if kind in makers else from_cases(kind)
sys.stdout.write("".join(text + "\0" for text in sorted(set(texts)) if text))
