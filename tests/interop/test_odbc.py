"""read_odbc, with Debian's drivers on real PostgreSQL and MySQL."""

import hashlib
import os
import subprocess
import sys

import pytest

PASSWORD = "p;{w}= d"


def odbc(connection, *options):
    return f"read_odbc({', '.join([repr(connection), *options])})"


def typed_row(lakefold, source):
    """The type and the text of each column of the row with id 1. That with id 2 must have only NULLs."""
    first, second = lakefold.records(f"SELECT * FROM {source} ORDER BY id")
    assert set(second.values()) == {2, None}
    items = ", ".join(f"array(typeof({name}), string({name})) AS {name}" for name in first if name != "id")
    return {
        name: tuple(pair)
        for name, pair in lakefold.records(f"SELECT {items} FROM {source} WHERE id = 1")[0].items()
    }


def create_row(server, cases):
    columns = ", ".join(f"{name} {case[0]}" for name, case in cases.items())
    values = ", ".join(case[1] for case in cases.values())
    server.sql(f"CREATE TABLE t (id int, {columns})")
    server.sql(f"INSERT INTO t VALUES (1, {values}); INSERT INTO t (id) VALUES (2)")


@pytest.fixture
def pg(postgres):
    postgres.sql("ALTER DATABASE shop SET timezone = 'Asia/Tokyo'")
    where = f"Server={postgres.host};Port={postgres.port};Database=shop"
    return f"Driver=PostgreSQL Unicode;{where};UID={postgres.user};PWD={postgres.password};"


@pytest.fixture
def my(mysql):
    mysql.sql(f"""DROP DATABASE IF EXISTS odbc; CREATE DATABASE odbc;
        CREATE USER IF NOT EXISTS reader IDENTIFIED BY '{PASSWORD}'; GRANT ALL ON odbc.* TO reader""")
    where = f"Server={mysql.host};Port={mysql.port};Database=odbc"
    return f"Driver=MariaDB Unicode;{where};UID=reader;PWD={{p;{{w}}}}= d}}"


class InOdbcDatabase:
    def __init__(self, mysql):
        self.sql = lambda statements: mysql.sql("USE odbc; " + statements)


def test_postgres_types(lakefold, postgres, pg):
    cases = {
        "b": ("bool", "true", "boolean", "true"),
        "s": ("smallint", "-32768", "smallint", "-32768"),
        "l": ("bigint", "-9223372036854775808", "bigint", "-9223372036854775808"),
        "f": ("real", "1.1", "float", "1.1"),
        "d": ("float8", "0.30000000000000004", "double", "0.30000000000000004"),
        "nan": ("float8", "'NaN'", "double", "NaN"),
        "m": ("numeric(38, 9)", "-12345678901234567890123456789.123456789", "decimal(38,9)", None),
        "wide": ("numeric(50, 0)", "1" + "0" * 45, "string", None),
        "free": ("numeric", "0.1234567890123", "string", None),
        "c": ("char(3)", "'å'", "string", "å  "),
        "v": ("varchar(4)", "E'😀😀\\n😀'", "string", "😀😀\n😀"),
        "e": ("text", "''", "string", ""),
        "bin": ("bytea", "'\\x610062'", "binary", "a\0b"),
        "day": ("date", "'0001-01-01'", "date", "0001-01-01"),
        "local": ("timestamp", "'1969-12-31 23:59:59.000001'", "timestamp_ntz", "1969-12-31 23:59:59.000001"),
        "instant": ("timestamptz", "'2026-01-31 08:00:00.5+02'", "timestamp", "2026-01-31 06:00:00.5"),
        "clock": ("time", "'10:00:00.123456'", "string", "10:00:00.123456"),
        "u": (
            "uuid",
            "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'",
            "string",
            "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        ),
        "j": ("jsonb", "'{\"a\": [1]}'", "string", '{"a": [1]}'),
        "a": ("int[]", "'{1,NULL}'", "string", "{1,NULL}"),
        "span": ("interval", "'1 month 2 hours'", "string", "1 mon 02:00:00"),
    }
    create_row(postgres, cases)
    expected = {
        name: (kind, value if text is None else text) for name, (_, value, kind, text) in cases.items()
    }
    assert typed_row(lakefold, odbc(pg, "table => 'public.t'")) == expected


def test_mysql_types(lakefold, mysql, my):
    cases = {
        "tiny": ("tinyint", "-128", "tinyint", None),
        "ut": ("tinyint unsigned", "255", "smallint", None),
        "ui": ("int unsigned", "4294967295", "bigint", None),
        "ul": ("bigint unsigned", "18446744073709551615", "decimal(20,0)", None),
        "f": ("float", "1.2345678", "float", None),
        "d": ("double", "0.30000000000000004", "double", None),
        "m": ("decimal(38, 9)", "-12345678901234567890123456789.123456789", "decimal(38,9)", None),
        "wide": ("decimal(50, 0)", "1" + "0" * 45, "string", None),
        "flag": ("bit(1)", "1", "boolean", "true"),
        "v": ("varchar(4)", "'😀😀å😀'", "string", "😀😀å😀"),
        "bin": ("varbinary(3)", "X'610062'", "binary", "a\0b"),
        "day": ("date", "'1000-01-01'", "date", "1000-01-01"),
        "wall": (
            "datetime(6)",
            "'1969-12-31 23:59:59.000001'",
            "timestamp_ntz",
            "1969-12-31 23:59:59.000001",
        ),
        "instant": (
            "timestamp(1) NULL",
            "'2026-01-31 08:00:00.5+02:00'",
            "timestamp",
            "2026-01-31 06:00:00.5",
        ),
        "clock": ("time(6)", "'-100:00:00.123456'", "string", "-100:00:00.123456"),
        "size": ("enum('s', 'm')", "'m'", "string", "m"),
        "j": ("json", "'{\"å\": [1]}'", "string", '{"å": [1]}'),
        "e": ("text", "''", "string", ""),
    }
    create_row(InOdbcDatabase(mysql), cases)
    expected = {
        name: (kind, value if text is None else text) for name, (_, value, kind, text) in cases.items()
    }
    assert typed_row(lakefold, odbc(my, "table => 't'")) == expected


@pytest.mark.parametrize("product", ["postgres", "mysql"])
def test_long_values_come_whole(lakefold, request, product):
    lengths = [0, 1, 165, 166, 167, 168, 333, 334, 5000, 400_000, 2] + [3] * 2500 + [700]
    rows = ", ".join(f"({i}, repeat('a😀', {n}), repeat('xy', {n}){{}}, {n})" for i, n in enumerate(lengths))
    server, connection = (
        request.getfixturevalue(product),
        request.getfixturevalue("pg" if product == "postgres" else "my"),
    )
    if product == "postgres":
        server.sql(
            f"CREATE TABLE t (id int, s varchar, b bytea, n int);"
            f"INSERT INTO t VALUES {rows.replace('{}', '::bytea')}"
        )
    else:
        InOdbcDatabase(server).sql(
            f"CREATE TABLE t (id int, s longtext, b longblob, n int);"
            f"INSERT INTO t VALUES {rows.replace('{}', '')}"
        )
    source = odbc(connection, "table => 't'")
    digests = [
        (hashlib.md5(("a😀" * n).encode()).hexdigest(), hashlib.md5(b"xy" * n).hexdigest(), n)
        for n in lengths
    ]
    assert lakefold.rows(f"SELECT md5(s), md5(b), n FROM {source} ORDER BY id") == digests


def test_a_table_is_followed_by_snapshots(lakefold, postgres, pg):
    postgres.sql(
        "CREATE TABLE t (id int, v text); INSERT INTO t SELECT n, 'a' FROM generate_series(1, 30000) n"
    )
    source = odbc(
        pg.replace("PWD", "Unused").replace(postgres.password, "1"), "table => 't'", "passwordEnv => 'SECRET'"
    )
    lakefold.write(
        "pipeline.sql",
        f"CREATE STREAMING TABLE h; CREATE FLOW f AS AUTO CDC INTO h "
        f"FROM SNAPSHOT {source} KEYS (id) STORED AS SCD TYPE 2",
    )
    environment = os.environ | {"SECRET": postgres.password}
    lakefold.run(env=environment)
    postgres.sql("UPDATE t SET v = 'b' WHERE id = 1; DELETE FROM t WHERE id = 2; ALTER TABLE t ADD w int")
    lakefold.run(env=environment)
    assert lakefold.rows("SELECT count(*), count(__END_AT), max(v), count(w) FROM h") == [(30001, 2, "b", 0)]
    assert "SECRET" in lakefold.run(status=1).stderr


def test_a_failure_in_the_middle_is_not_the_end_of_the_rows(lakefold, pg):
    source = odbc(pg, "query => 'SELECT n AS id, 1 / (25000 - n) AS v FROM generate_series(1, 30000) n'")
    assert "division by zero" in lakefold("sql", f"SELECT count(id) FROM {source}", status=1).stderr


def test_memory_does_not_grow_with_the_table(lakefold, pg):
    source = odbc(pg, "query => 'SELECT repeat(md5(n::text), 100) AS s FROM generate_series(1, 50000) n'")
    # A child's peak starts at its parent's, so a small process starts it.
    measure = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
    command = [lakefold.binary, "sql", "--format=csv", f"SELECT sum(length(s)) FROM {source}"]
    _, total, peak_kb = subprocess.check_output(
        [sys.executable, "-c", measure, *command], cwd=lakefold.folder
    ).split()
    assert int(total) == 160_000_000
    assert int(peak_kb) < 200_000


def test_a_value_that_does_not_fit_is_named(lakefold, postgres, pg):
    postgres.sql("CREATE TABLE t (a numeric(5, 2), b numeric); INSERT INTO t VALUES ('NaN', 1.125)")
    hinted = "SELECT * FROM " + odbc(pg, "table => 't'", "schemaHints => '{}'")
    assert (
        "`a` is decimal(5,2), which cannot hold the value NaN"
        in lakefold("sql", hinted.format(""), status=1).stderr
    )
    assert (
        "cannot hold the value 1.125"
        in lakefold("sql", hinted.format("a STRING, b DECIMAL(9, 2)"), status=1).stderr
    )
    assert lakefold.rows(hinted.format("a STRING, B DECIMAL(9, 3)")) == [("NaN", 1.125)]


def test_refusals_name_their_cause_and_no_password(lakefold, postgres, pg):
    postgres.sql("CREATE TABLE t AS SELECT 1 AS id")
    for source, cause in {
        odbc(pg, "table => 'absent'"): '"absent" does not exist',
        odbc(pg, "table => 't; DROP TABLE t'"): "a name",
        odbc(pg, "query => 'SELECT 1 AS a, 2 AS a'"): "two columns",
        odbc(pg): "either table",
        odbc(pg.replace("UID=postgres", "UID=nobody"), "table => 't'"): "authentication failed",
        odbc(pg.replace("PostgreSQL Unicode", "Absent"), "table => 't'"): "odbcinst.ini",
    }.items():
        errors = lakefold("sql", f"SELECT * FROM {source}", status=1).stderr
        assert cause in errors and postgres.password not in errors
    lakefold.write("pipeline.sql", "CREATE STREAMING TABLE s AS FROM STREAM " + odbc(pg, "table => 't'"))
    assert "FROM SNAPSHOT" in lakefold.run(status=1).stderr


def test_a_python_pipeline_reads_by_jdbc(lakefold, postgres):
    postgres.sql("CREATE TABLE t AS SELECT 1 AS id, timestamp '2026-01-31 08:00' AS at")
    url = f"jdbc:postgresql://{postgres.host}:{postgres.port}/shop?sslmode=disable"
    properties = {"user": postgres.user, "password": postgres.password, "driver": "org.postgresql.Driver"}
    frame = f"spark.read.jdbc({url!r}, '(SELECT * FROM t) x', properties={properties})"
    lakefold.write("p.py", f"import dlt\n@dlt.table\ndef c():\n    return {frame}")
    lakefold.run("p.py")
    assert lakefold.rows("SELECT * FROM c") == [(1, "2026-01-31T08:00:00Z")]
    stored = [path.read_bytes() for path in (lakefold.folder / "warehouse").rglob("*") if path.is_file()]
    assert not any(postgres.password.encode() in content for content in stored)
