"""Each type of PostgreSQL has the same values from a copy and from the log, its extremes too."""

import pytest
from mirrors import ON_BOTH, mirror
from postgres import VERSION_18

VALUES = {
    "boolean": ("false", "boolean", False),
    "smallint": ("-32768", "smallint", -32768),
    "bigint": ("9223372036854775807", "bigint", 2**63 - 1),
    "real": ("0.1", "float", 0.1),
    "float8": ("0.1::float8 + 0.2", "double", 0.1 + 0.2),
    "double precision": ("'-Infinity'", "double", "-Infinity"),
    "numeric(38, 2)": ("-12.5", "decimal(38,2)", -12.5),
    "numeric(3, -2)": ("12345", "decimal(5,0)", 12300),
    "numeric": ("1e40 + 0.5", "string", "1" + "0" * 40 + ".5"),
    "positive": ("1.5", "decimal(4,1)", 1.5),
    "text": (r"E' é\t\\N\n\r\b'", "string", " é\t\\N\n\r\b"),
    "varchar(3)": ("''", "string", ""),
    "bytea": (r"'\x00ff'", "binary", "AP8="),
    "date": ("'infinity'", "date", "9999-12-31"),
    "timestamp": ("'1969-12-31 23:59:59.999999'", "timestamp_ntz", "1969-12-31T23:59:59.999999"),
    "timestamptz": ("'2026-01-01 00:30:00+01'", "timestamp", "2025-12-31T23:30:00Z"),
    "interval": ("'1 month 90 seconds'", "string", "P1MT1M30S"),
    "jsonb": ("""'{"a": [1]}'""", "string", '{"a": [1]}'),
    "text[]": (
        r"""ARRAY['a,b', NULL, 'NULL', '', '"\']""",
        "array<string>",
        ["a,b", None, "NULL", "", '"\\'],
    ),
    "positive[]": ("'{}'", "array<decimal(4,1)>", []),
    "bytea[]": (r"ARRAY['\x01'::bytea]", "array<binary>", ["AQ=="]),
}


@ON_BOTH
@pytest.mark.usefixtures("postgres_by_environment")
def test_types_are_exact_in_the_copy_and_the_log(lakefold, postgres):
    columns = ", ".join(f"c{number} {kind}" for number, kind in enumerate(VALUES))
    row = ", ".join(literal for literal, _, _ in VALUES.values())
    unlogged = "VIRTUAL" if postgres.programs == VERSION_18 else "STORED"
    postgres.sql(f"""
        ALTER DATABASE shop SET DateStyle = German; ALTER DATABASE shop SET TimeZone = 'Asia/Kolkata';
        ALTER DATABASE shop SET bytea_output = escape; ALTER DATABASE shop SET extra_float_digits = -3;
        CREATE DOMAIN positive AS numeric(4, 1) CHECK (VALUE > 0); CREATE SCHEMA "my shop";
        CREATE TABLE "my shop"."T""1" (id int PRIMARY KEY, {columns},
                                       twice int GENERATED ALWAYS AS (id * 2) {unlogged});
        INSERT INTO "my shop"."T""1" VALUES (1, {row})""")
    lakefold.write("pipeline.sql", mirror("t", '"my shop"."T""1"'))
    assert "generated column `twice`" in lakefold.run().stderr
    postgres.sql(f'INSERT INTO "my shop"."T""1" VALUES (2, {row}); INSERT INTO "my shop"."T""1" VALUES (3)')
    lakefold.run()
    expected = tuple(value for _, _, value in VALUES.values())
    assert lakefold.rows("SELECT * EXCEPT (id) FROM t ORDER BY id") == [
        expected,
        expected,
        (None,) * len(VALUES),
    ]
    assert [row[1] for row in lakefold.rows("DESCRIBE t")[1:]] == [kind for _, kind, _ in VALUES.values()]


# These have a type of their own here. Each value is as the server reads it and as `string(value)` shows it.
EXTREMES = {
    "bool": ["true", "false"],
    "int2": ["-32768", "32767"],
    "int4": ["-2147483648", "2147483647"],
    "int8": ["-9223372036854775808", "9223372036854775807"],
    "oid": ["0", "4294967295"],
    "float4": ["-3.4028235E38", "1.1754944E-38", "NaN", "Infinity"],
    "float8": ["1.7976931348623157E308", "5.0E-324", "NaN", "-0.0"],
    "numeric(38, 0)": ["9" * 38, "-" + "9" * 38],
    "numeric(38, 38)": ["-0." + "9" * 38],
    "date": ["0001-01-01", "9999-12-31"],
    "timestamp": ["0001-01-01 00:00:00", "9999-12-31 23:59:59.999999"],
    "timestamptz": ["0001-01-01 00:00:00", "9999-12-31 23:59:59.999999"],
}
# These are kept as the server's own text: the first four by the option asText, and the others by themselves.
AS_TEXT = {
    "date": ["4713-01-01 BC", "5874897-12-31"],
    "timestamp": ["4713-01-01 00:00:00 BC", "294276-12-31 23:59:59.999999"],
    "numeric(5, 2)": ["NaN"],
    "int[]": ["{{1},{2}}", "[0:1]={1,2}"],
    "numeric": ["1e131071", "1e-16383", "-Infinity"],
    "money": ["-92233720368547758.08", "92233720368547758.07"],
    "text": ["", "😀\t" * 5000],
    "varchar": [" "],
    "bpchar": ["a"],
    '"char"': ["a"],
    "name": ["n" * 63],
    "time": ["24:00:00", "00:00:00.000001"],
    "timetz": ["00:00:00+15:59", "24:00:00-15:59"],
    "interval": ["-178000000 years", "178000000 years 1 microsecond"],
    "uuid": ["ffffffff-ffff-ffff-ffff-ffffffffffff"],
    "json": ['{"a":  1e999, "a": "\\u0000"}'],
    "jsonb": ["null"],
    "jsonpath": ["$.a[*] ? (@ > 1)"],
    "xml": ["<a>&amp;</a>"],
    "bit(3)": ["101"],
    "varbit": [""],
    "inet": ["::ffff:1.2.3.4/120"],
    "cidr": ["0.0.0.0/0"],
    "macaddr": ["ff:ff:ff:ff:ff:ff"],
    "macaddr8": ["ff:ff:ff:ff:ff:ff:ff:ff"],
    "point": ["(1e308,NaN)"],
    "line": ["{1,2,3}"],
    "lseg": ["[(0,0),(1,1)]"],
    "box": ["(1,1),(0,0)"],
    "path": ["[(0,0),(1,1)]"],
    "polygon": ["((0,0),(1,1),(1,0))"],
    "circle": ["<(0,0),1>"],
    "tsvector": ["a:1A b"],
    "tsquery": ["a & !b"],
    "pg_lsn": ["FFFFFFFF/FFFFFFFF"],
    "pg_snapshot": ["10:20:10,14"],
    "xid8": ["18446744073709551615"],
    "tid": ["(4294967295,65535)"],
    "regclass": ["pg_class"],
    "int4range": ["empty", "(,)"],
    "tstzrange": ["[2026-01-01,infinity)"],
    "int8multirange": ["{[1,2),[5,)}"],
    "mood": ["ünsure"],
    "pair": ['(1,"a ""b")'],
}


@pytest.mark.parametrize("shop", ["postgres", "postgres_18"], indirect=True)
def test_extreme_values_make_the_round_trip_through_a_mirror(shop):
    columns = {f"c{number}": item for number, item in enumerate([*EXTREMES.items(), *AS_TEXT.items()])}
    as_text = list(columns)[len(EXTREMES) :]
    declared = ", ".join(f"{name} {kind}" for name, (kind, _) in columns.items())
    shop.sql(f"""
        ALTER DATABASE shop SET TimeZone = UTC; ALTER DATABASE shop SET IntervalStyle = iso_8601;
        CREATE TYPE mood AS ENUM ('ünsure'); CREATE TYPE pair AS (n int, s text);
        CREATE TABLE t (id int PRIMARY KEY, {declared})""")

    def insert(first_id):
        for row in range(4):
            cells = ", ".join(f"$${values[row % len(values)]}$$" for _, values in columns.values())
            shop.sql(f"INSERT INTO t VALUES ({first_id + row}, {cells})")
        shop.run()

    shop.define(f", asText => '{','.join(as_text[:4])}'")
    insert(0)
    insert(4)
    for name in list(columns)[: len(EXTREMES)]:
        values = columns[name][1]
        shown = shop.lakefold.rows(f"SELECT string({name}) FROM shop.t ORDER BY id")
        assert shown == [(values[row % 4 % len(values)],) for row in range(8)]
    ours = shop.lakefold.rows(
        f"SELECT {', '.join(f'md5({name})' for name in as_text)} FROM shop.t ORDER BY id"
    )
    assert ours == shop.sql(
        f"SELECT {', '.join(f'md5(concat({name}))' for name in as_text)} FROM t ORDER BY id"
    )
    assert "1 ok" in shop.verify()
