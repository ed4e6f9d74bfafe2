"""Writes what a fuzzer starts from: texts of one kind, each ended by a zero byte.

Usage: corpus.py sql|csv|json|debezium|dms|avro|pages. Most come from the cases. No case has pages, which
their fuzzer writes for itself.
"""

import sys
from decimal import Decimal
from pathlib import Path

import tomllib

TESTS = Path(__file__).parents[1]
sys.path.append(str(TESTS / "support"))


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


(kind,) = sys.argv[1:]
makers = {"debezium": debezium, "dms": dms, "avro": avro}
texts = makers[kind]() if kind in makers else from_cases(kind)
sys.stdout.write("".join(text + "\0" for text in sorted(set(texts)) if text))
