"""Real databases, mirrored through Debezium's embedded engine."""

import random
import time

import pytest
from debezium_relay import WITHOUT_SCHEMAS, flow, from_mysql, from_postgres, relaying, run_after
from kafka_broker import wait_until
from mysql_server import MariaDb, MySql, running_mysql


def as_text(rows):
    return sorted(tuple("" if value is None else str(value) for value in row) for row in rows)


# A column's type, a value, and that as lakefold's type and text.
POSTGRES_TYPES = [
    ("numeric(12, 2)", "-1234.5", "decimal(12,2) -1234.50"),
    ("numeric", "-1e40 - 0.25", f"string -{10**40}.25"),
    ("real", "'NaN'", "float NaN"),
    ("date", "'1969-12-31'", "date 1969-12-31"),
    ("date", "'infinity'", "date 9999-12-31"),
    ("date", "'-infinity'", "date 0001-01-01"),
    ("time", "'01:02:03.5'", "string 01:02:03.5"),
    ("timestamp(3)", "'2024-02-29 01:02:03.456'", "timestamp_ntz 2024-02-29 01:02:03.456"),
    ("timestamp", "'1900-01-01 00:00:00.000001'", "timestamp_ntz 1900-01-01 00:00:00.000001"),
    ("timestamp", "'infinity'", "timestamp_ntz 9999-12-31 23:59:59.999999"),
    ("timestamptz", "'2024-02-29 01:00+02'", "timestamp 2024-02-28 23:00:00"),
    ("timestamptz", "'-infinity'", "timestamp 0001-01-01 00:00:00"),
    ("interval", "'1 second'", "bigint 1000000"),
    ("bytea", "'bytes'", "binary bytes"),
    ("jsonb", """'{"a": "é"}'""", 'string {"a": "é"}'),
    ("numeric(3, 1)[]", "'{1.5,NULL}'", "array<decimal(3,1)> [1.5, null]"),
]
MYSQL_TYPES = [
    ("decimal(40, 3)", "-1234.5", "decimal(38,3) -1234.500"),
    ("int unsigned", "4294967295", "bigint 4294967295"),
    ("datetime", "'2024-02-29 01:02:03'", "timestamp_ntz 2024-02-29 01:02:03"),
    ("datetime(6)", "'1969-12-31 23:59:59.5'", "timestamp_ntz 1969-12-31 23:59:59.5"),
    ("timestamp", "'2024-02-29 01:02:03'", "timestamp 2024-02-29 01:02:03"),
    ("time", "'100:00:01'", "string 100:00:01"),
    ("year", "2024", "int 2024"),
    ("enum('a', 'é')", "'é'", "string é"),
    ("bit(8)", "65", "binary A"),
    ("blob", "'bytes'", "binary bytes"),
]


def create_typed(types):
    columns = ", ".join(f"c{n} {kind}" for n, (kind, _, _) in enumerate(types))
    return f"CREATE TABLE typed (id int PRIMARY KEY, {columns}); {insert_typed(types, 1)}"


def insert_typed(types, id):
    return f"INSERT INTO typed VALUES ({id}, {', '.join(value for _, value, _ in types)});"


def assert_typed(lakefold, table, types):
    """One row comes from the snapshot, and one from the log."""
    columns = ", ".join(f"typeof(c{n}) || ' ' || string(c{n}) AS c{n}" for n in range(len(types)))
    assert lakefold.rows(f"SELECT {columns} FROM {table}") == [tuple(text for *_, text in types)] * 2


ITEMS = """CREATE TABLE items (id int PRIMARY KEY, price decimal(9, 2), day date);
    INSERT INTO items VALUES (1, 1.5, '2024-01-01'), (2, 2.5, NULL);"""
ITEM_CHANGES = """TRUNCATE items;
    INSERT INTO items VALUES (2, 0.5, '2024-01-02'), (3, -3.5, NULL), (4, 4.5, NULL), (5, 5.5, NULL);
    BEGIN; UPDATE items SET price = price * 2; UPDATE items SET price = price + 1 WHERE id < 4; COMMIT;
    UPDATE items SET id = 9 WHERE id = 3;
    DELETE FROM items WHERE id = 4;
    ALTER TABLE items ADD note varchar(20);
    UPDATE items SET note = 'the last change' WHERE id = 5;"""
LAST_ITEMS = [(2, 2, "2024-01-02", None), (5, 11, None, "the last change"), (9, -6, None, None)]


END_OF_SNAPSHOT = '"snapshot":"last"'


def test_three_databases_through_files_and_a_second_snapshot(lakefold, postgres, mysql, mariadb):
    postgres.sql(create_typed(POSTGRES_TYPES) + ITEMS + "CREATE PUBLICATION everything FOR ALL TABLES;")
    for server in (mysql, mariadb):
        server.sql("CREATE DATABASE shop; USE shop;" + create_typed(MYSQL_TYPES) + ITEMS)
    connectors = {
        "pg": from_postgres(postgres, "public.typed,public.items"),
        "bare": from_postgres(postgres, "public.items") | WITHOUT_SCHEMAS,
        "my": from_mysql(mysql, "shop"),
        "maria": from_mysql(mariadb, "shop"),
    }
    tables = {
        f"{name}_{table}": f"'{name}', table => '{table}'"
        for name in ("pg", "my", "maria")
        for table in ("typed", "items")
    }
    tables["bare_items"] = "'bare', schemaHints => 'price DECIMAL(9, 2), day DATE'"
    flows = (flow(table, f"read_files({source}, format => 'debezium')") for table, source in tables.items())
    lakefold.write("pipeline.sql", "".join(flows))

    def change_all(statements):
        postgres.sql(statements)
        for server in (mysql, mariadb):
            server.sql("USE shop;" + statements.replace("DELETE", "FLUSH LOGS; DELETE"))

    def assert_items(rows):
        for name in connectors:
            assert lakefold.rows(f"SELECT * FROM {name}_items ORDER BY id") == rows, name

    with relaying(lakefold.folder, **connectors) as wait:
        run_after(lakefold, wait, connectors, END_OF_SNAPSHOT)
        postgres.sql(insert_typed(POSTGRES_TYPES, 2))
        for server in (mysql, mariadb):
            server.sql("USE shop;" + insert_typed(MYSQL_TYPES, 2))
        change_all(ITEM_CHANGES)
        run_after(lakefold, wait, connectors, "the last change")
    assert_items(LAST_ITEMS)

    # The connectors have lost their offsets, so only a new snapshot tells of these changes.
    change_all("DELETE FROM items WHERE id = 2; UPDATE items SET note = 'missed' WHERE id = 5;")
    postgres.sql("SELECT pg_drop_replication_slot('pg')")
    with relaying(lakefold.folder, **connectors) as wait:
        run_after(lakefold, wait, connectors, END_OF_SNAPSHOT)
        assert_items([(5, 11, None, "missed"), (9, -6, None, None)])
        change_all("UPDATE items SET note = 'afterwards' WHERE id = 9;")
        run_after(lakefold, wait, connectors, "afterwards")
    assert_items([(5, 11, None, "missed"), (9, -6, None, "afterwards")])
    for name, types in {"pg": POSTGRES_TYPES, "my": MYSQL_TYPES, "maria": MYSQL_TYPES}.items():
        assert_typed(lakefold, f"{name}_typed", types)


@pytest.mark.parametrize("kind", [MySql, MariaDb])
def test_changes_go_on_after_a_failover_to_a_replica_with_a_shorter_log(lakefold, tmp_path_factory, kind):
    folder = tmp_path_factory.mktemp("pair")
    remembering = {
        "offset.storage": "org.apache.kafka.connect.storage.FileOffsetBackingStore",
        "offset.storage.file.filename": "offsets",
        "offset.flush.interval.ms": 0,
        "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
        "schema.history.internal.file.filename": "history",
    }
    lakefold.write("pipeline.sql", flow("items", "read_files('db', format => 'debezium')", scd_type=2))
    prices = "SELECT price FROM shop.items ORDER BY id"
    with running_mysql(folder / "replica", kind, server_id=2) as replica:
        with running_mysql(folder / "primary", kind) as primary:
            replica.follow(primary)
            primary.sql("CREATE DATABASE shop; USE shop;" + ITEMS + "FLUSH LOCAL BINARY LOGS;" * 5)
            with relaying(lakefold.folder, db=from_mysql(primary, "shop") | remembering) as wait:
                run_after(lakefold, wait, ["db"], END_OF_SNAPSHOT)
                primary.sql("UPDATE shop.items SET price = price + 1; INSERT INTO shop.items SET id = 771177")
                run_after(lakefold, wait, ["db"], "771177")
            wait_until(lambda: replica.attempt(prices).stdout.count("\n") == 3)
        replica.sql("STOP REPLICA; USE shop; UPDATE items SET price = 7 WHERE id = 1")
        replica.sql("USE shop; DELETE FROM items WHERE id > 1; INSERT INTO items SET id = 882288")
        with relaying(lakefold.folder, db=from_mysql(replica, "shop") | remembering) as wait:
            run_after(lakefold, wait, ["db"], "882288")
    assert lakefold.rows("SELECT id, price, __END_AT IS NULL FROM items ORDER BY id, __START_AT") == [
        (1, 1.5, False),
        (1, 2.5, False),
        (1, 7, True),
        (2, 2.5, False),
        (2, 3.5, False),
        (771177, None, False),
        (882288, None, True),
    ]
    assert lakefold.rows("SELECT max(__START_AT.major) > 1e25 FROM items") == [(True,)]


def test_postgres_through_kafka_while_lakefold_is_killed(lakefold, postgres, kafka):
    postgres.create_workload_tables()
    postgres.sql("CREATE PUBLICATION everything FOR ALL TABLES")
    documents = kafka.create_topic(3, "shop.public.documents")
    tellers = kafka.create_topic(3, "shop.public.pgbench_tellers")

    def source(topic):
        return f"""read_kafka(bootstrapServers => '{kafka.address}', subscribe => '{topic}',
            format => 'debezium', startingOffsets => 'earliest')"""

    flows = [
        flow("one", source(documents)),
        flow("two", source(documents), scd_type=2),
        flow("tellers", source(tellers), "tid"),
    ]
    lakefold.write("pipeline.sql", "SET pipelines.trigger.interval = '100 milliseconds';" + "".join(flows))
    connector = from_postgres(postgres, "public.documents,public.pgbench_tellers") | {
        "relay.kafka": kafka.address
    }

    def has_run(*arguments):
        with lakefold.start(*arguments) as process:
            process.communicate()
            return process.returncode == 0

    def is_level():
        last = "SELECT (SELECT count(*) FROM one WHERE id < 0) + (SELECT count(*) FROM two WHERE id < 0)"
        return has_run("run", "pipeline.sql") and lakefold.rows(last) == [(2,)]

    chance = random.Random(7)
    with relaying(lakefold.folder, shop=connector) as wait:
        with postgres.workload(100):
            wait(lambda: has_run("run", "pipeline.sql"))
            commits = lakefold.commits("one")
            while lakefold.commits("one") < commits + 12:
                process = lakefold.start("run", "pipeline.sql", "--continuous")
                time.sleep(chance.uniform(0.05, 0.6))
                process.kill()
                assert process.wait() == -9, process.stderr.read()
        postgres.sql("INSERT INTO documents VALUES (-1, 0, 0, 'the last change')")
        wait(is_level)
        lakefold.run()

    columns = "id, revision, price, md5(body)"
    right = as_text(postgres.sql(f"SELECT {columns} FROM documents"))
    ours = f"SELECT {columns.replace('price', 'string(price)')} FROM"
    assert as_text(lakefold.rows(f"{ours} one")) == right
    assert as_text(lakefold.rows(f"{ours} two WHERE __END_AT IS NULL")) == right
    balances = "SELECT tid, tbalance FROM "
    assert as_text(lakefold.rows(balances + "tellers")) == as_text(postgres.sql(balances + "pgbench_tellers"))
    following = "SELECT *, lead(__START_AT) OVER (PARTITION BY id ORDER BY __START_AT) AS next FROM two"
    overlaps = "count_if(next IS NOT NULL AND (__END_AT IS NULL OR __END_AT > next)), count(next) > 0"
    assert lakefold.rows(f"SELECT {overlaps} FROM ({following})") == [(0, True)]
    lakefold("check")
