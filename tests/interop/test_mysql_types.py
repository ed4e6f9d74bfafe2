"""Each type of MySQL and MariaDB has the same values from a copy and from the log, its extremes too."""

import pytest
from shops import ON_MYSQL

# Each type has its values as the server reads them, and then as `string(value)` shows them here.
COMMON = {
    "year": [("1901", "1901"), ("2155", "2155"), ("0", "0")],
    "tinyint": [("-128", "-128"), ("127", "127")],
    "tinyint unsigned": [("255", "255")],
    "smallint": [("-32768", "-32768")],
    "smallint unsigned": [("65535", "65535")],
    "mediumint": [("-8388608", "-8388608"), ("8388607", "8388607")],
    "mediumint unsigned": [("16777215", "16777215")],
    "int": [("-2147483648", "-2147483648")],
    "int unsigned zerofill": [("4294967295", "4294967295"), ("7", "7")],
    "bigint": [("-9223372036854775808", "-9223372036854775808")],
    "bigint unsigned": [("18446744073709551615", "18446744073709551615")],
    "decimal(20, 6)": [("-99999999999999.999999", "-99999999999999.999999"), ("0.000001", "0.000001")],
    "decimal(65, 30)": [("-1.5", "-1.5" + "0" * 29), ("9" * 35, "9" * 35 + "." + "0" * 30)],
    "float": [("3.402823e38", "3.402823E38"), ("1.2345678", "1.2345678")],
    "double": [("-1.7976931348623157e308", "-1.7976931348623157E308"), ("0.1", "0.1")],
    "bit(1)": [("1", "true"), ("0", "false")],
    "date": [("'1000-01-01'", "1000-01-01"), ("'9999-12-31'", "9999-12-31"), ("'0000-00-00'", None)],
    "datetime(6)": [("'9999-12-31 23:59:59.999999'", "9999-12-31 23:59:59.999999")],
    "datetime": [("'1000-01-01 00:00:00'", "1000-01-01 00:00:00"), ("'0000-00-00 00:00:00'", None)],
    "timestamp(3) NULL": [("'2038-01-19 03:14:07.999'", "2038-01-19 03:14:07.999"), ("0", None)],
    "time": [("'-838:59:59'", "-838:59:59"), ("'838:59:59'", "838:59:59")],
    "time(2)": [("'-00:00:00.01'", "-00:00:00.01")],
    "time(6)": [("'-12:00:00.000001'", "-12:00:00.000001")],
    "char(255)": [("'é😀 '", "é😀"), ("''", "")],
    "varchar(300) CHARACTER SET latin1": [("'€ÿ '", "€ÿ ")],
    "varchar(9) CHARACTER SET utf16": [("'😀'", "😀")],
    "varchar(9) CHARACTER SET sjis": [("'日本'", "日本")],
    "longtext": [("repeat('x', 70000)", "x" * 70000)],
    "enum('a', 'é,b')": [("'é,b'", "é,b"), ("''", "")],
    "set('a', 'b', 'c')": [("'c,a'", "a,c"), ("''", "")],
    "json": [("""'{"a": [1, -2.5, null, true], "bb": "é"}'""", '{"a": [1, -2.5, null, true], "bb": "é"}')],
}
# These are shown as `hex(value)`.
BYTES = {
    "binary(3)": [("x'01'", "010000")],
    "varbinary(9)": [("x'00FF00'", "00FF00")],
    "blob": [("x''", "")],
    "bit(64)": [("x'FF00000000000001'", "FF00000000000001")],
    "point": [("point(0, 0)", "000000000101000000" + "00" * 16)],
}
UUIDS = ["123e4567-e89b-12d3-a456-426655440000", "123e4567-e89b-42d3-a456-426655440000"]
OF_MARIADB = {
    "uuid": [(f"'{uuid}'", uuid) for uuid in UUIDS],
    "inet6": [("'2001:db8::'", "2001:db8::"), ("'::ffff:1.2.3.4'", "::ffff:1.2.3.4")],
    "inet4": [("'192.0.2.0'", "192.0.2.0")],
}
OF_MYSQL = {"vector(2)": [("string_to_vector('[1, 0]')", "0000803F00000000")]}


@ON_MYSQL
@pytest.mark.parametrize("compressed", [False, True])
def test_values_make_the_round_trip(shop, compressed):
    is_mariadb = "MariaDB" in shop.sql("SELECT version()")[0][0]
    types = (OF_MARIADB if is_mariadb else OF_MYSQL) | COMMON | BYTES
    shop.sql(
        f"CREATE TABLE t (id int PRIMARY KEY, {', '.join(f'c{n} {type}' for n, type in enumerate(types))})"
    )
    rows = [[(values + [("NULL", None)] * 4)[row] for values in types.values()] for row in range(4)]
    compression = (
        "SET GLOBAL log_bin_compress = {};" if is_mariadb else "SET binlog_transaction_compression = {};"
    )

    def insert(first_id):
        values = ", ".join(
            f"({id}, {', '.join(sql for sql, _ in row)})" for id, row in enumerate(rows, first_id)
        )
        shop.sql(
            f"SET sql_mode = ''; {compression.format(compressed)} INSERT INTO t VALUES {values}; "
            f"{compression.format(False)}"
        )

    shop.define(stored_as=1)
    for first_id in (0, 4):
        insert(first_id)
        shop.run()
    shown = [f"{'hex' if type in BYTES | OF_MYSQL else 'string'}(c{n})" for n, type in enumerate(types)]
    expected = [dict(zip(types, (text for _, text in row), strict=True)) for row in rows]
    stored = shop.lakefold.rows(f"SELECT {', '.join(shown)} FROM shop.t ORDER BY id")
    assert [dict(zip(types, row, strict=True)) for row in stored] == expected * 2
    assert "1 ok" in shop.verify()


@ON_MYSQL
def test_only_committed_changes_count(shop):
    shop.sql("CREATE TABLE t (id int PRIMARY KEY)")
    shop.define(stored_as=1)
    shop.run()
    shop.sql("BEGIN; INSERT INTO t VALUES (1); SAVEPOINT s; INSERT INTO t VALUES (2); ROLLBACK TO s; COMMIT")
    for id in (3, 4):
        shop.sql(f"XA START 'x{id}'; INSERT INTO t VALUES ({id}); XA END 'x{id}'; XA PREPARE 'x{id}'")
    try:
        shop.run()
        assert shop.lakefold.rows("SELECT * FROM shop.t") == [(1,)]
    finally:
        shop.sql("XA COMMIT 'x3'; XA ROLLBACK 'x4'")
    shop.run()
    assert shop.lakefold.rows("SELECT * FROM shop.t ORDER BY id") == [(1,), (3,)]
    shop.sql("SET binlog_format = STATEMENT; INSERT INTO t VALUES (5)")
    shop.run()
    assert shop.lakefold.rows("SELECT * FROM shop.t ORDER BY id") == [(1,), (3,), (5,)]
    shop.sql("TRUNCATE t; INSERT INTO t VALUES (6)")
    shop.run()
    assert shop.lakefold.rows("SELECT * FROM shop.t") == [(6,)]
