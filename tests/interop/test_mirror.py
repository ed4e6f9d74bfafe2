"""Streaming schemas against real PostgreSQL, MySQL and MariaDB."""

import json

import pytest
from kafka_broker import wait_until
from mirrors import SLOTS
from shops import ON_EACH_KIND, ON_MYSQL, ON_POSTGRES

TABLES = """
    CREATE TABLE users (id int PRIMARY KEY, name varchar(20), pin varchar(20));
    CREATE TABLE orders (id int, line int, total int, PRIMARY KEY (id, line));
    INSERT INTO users VALUES (1, 'a', 'pin-1'), (2, 'b', 'pin-2'); INSERT INTO orders VALUES (1, 1, 10);"""


def started(shop, options="", **more):
    shop.sql(TABLES)
    shop.define(options, **more)
    return shop.run()


@ON_EACH_KIND
def test_each_table_follows_and_an_idle_one_gets_no_commit(shop):
    view = "CREATE MATERIALIZED VIEW names AS SELECT name FROM shop.users WHERE __END_AT IS NULL"
    assert started(shop, more=view).keys() == {"users", "orders", "names"}
    commits = shop.commits("orders")
    for change in ("SET name = 'c' WHERE id = 1", "SET id = 3 WHERE id = 2"):
        shop.sql(f"UPDATE users {change}")
        assert shop.run()["orders"]["status"] == "current"
    assert shop.history("users", "id, name") == [
        (1, "a", False),
        (2, "b", False),
        (1, "c", True),
        (3, "b", True),
    ]
    assert sorted(shop.lakefold.rows("SELECT * FROM names")) == [("b",), ("c",)]
    assert shop.commits("orders") == commits
    shop.sql("DELETE FROM orders")
    assert shop.run()["orders"]["repairs"] == []
    assert shop.history("orders") == [(1, 1, 10, False)]
    newest = "SELECT table_name, version + 1 FROM cuts() QUALIFY cut = max(cut) OVER () ORDER BY 1"
    assert shop.lakefold.rows(newest) == [
        (f"main.shop.{name}", shop.commits(name)) for name in ("orders", "users")
    ]
    assert "2 ok" in shop.verify()


@ON_EACH_KIND
def test_columns_move_and_a_rename_opens_no_version(shop):
    started(shop)
    shop.sql("ALTER TABLE users RENAME COLUMN name TO title")
    shop.run()
    assert shop.history("users", "id, title") == [(1, "a", True), (2, "b", True)]
    widen = "ALTER COLUMN total TYPE bigint" if shop.is_postgres else "MODIFY total bigint"
    shop.sql(f"""
        UPDATE users SET title = 'c' WHERE id = 1; ALTER TABLE users DROP COLUMN pin;
        ALTER TABLE users ADD COLUMN name varchar(9); UPDATE users SET name = 'new' WHERE id = 1;
        ALTER TABLE orders {widen}, ADD COLUMN state int DEFAULT 7;
        INSERT INTO orders VALUES (2, 1, 5000000000, 8);""")
    shop.run()
    assert shop.current("users", "id, title, name, pin") == [(1, "c", "new", None), (2, "b", None, "pin-2")]
    assert shop.current("orders", "id, total, state") == [(1, 10, 7), (2, 5000000000, 8)]
    assert [title for title, _ in shop.history("users", "title")] == ["a", "b", "c", "c"]
    assert "2 ok" in shop.verify()


@ON_EACH_KIND
def test_tables_join_are_renamed_and_keep_their_history_when_dropped(shop):
    started(shop)
    shop.sql("""
        UPDATE users SET name = 'c' WHERE id = 1; ALTER TABLE users RENAME TO people;
        UPDATE people SET name = 'd' WHERE id = 1; DROP TABLE orders;
        CREATE TABLE items (id int PRIMARY KEY); INSERT INTO items VALUES (5);""")
    assert shop.run().keys() == {"people", "items"}
    assert shop.history("people", "name") == [("a", False), ("b", True), ("c", False), ("d", True)]
    assert shop.history("items") == [(5, True)]
    assert shop.history("orders") == [(1, 1, 10, True)]
    shop.sql(
        "CREATE TABLE orders (id int, line int, total int, PRIMARY KEY (id, line)); "
        "INSERT INTO orders VALUES (2, 2, 2)"
    )
    shop.run()
    assert shop.history("orders") == [(1, 1, 10, False), (2, 2, 2, True)]


@ON_EACH_KIND
def test_what_is_left_out_is_never_stored(shop):
    shop.sql(TABLES)
    shop.define(", excludeColumns => 'users.pinn'")
    assert "users.pinn" in shop.lakefold.run(status=1).stderr
    assert not shop.lakefold.files("warehouse/main")
    shop.define(", excludeColumns => 'users.pin', excludeTables => 'orders'")
    assert shop.run().keys() == {"users"}
    shop.sql(
        "UPDATE users SET pin = 'pin-3'; ALTER TABLE users RENAME COLUMN pin TO code; "
        "UPDATE users SET code = 'pin-4'"
    )
    shop.run()
    assert shop.history("users") == [(1, "a", True), (2, "b", True)]
    shop.sql("ALTER TABLE users RENAME TO people")
    shop.run()
    shop.run("--resync", "people")
    shop.lose_log()
    shop.run()
    assert not shop.lakefold.files_with("pin-")


@ON_EACH_KIND
@pytest.mark.parametrize("pattern", ["users.pin", "users.pi*"])
def test_a_column_stays_out_of_a_table_whose_name_has_gone_to_another(shop, pattern):
    started(shop, f", excludeColumns => '{pattern}'")
    shop.sql("ALTER TABLE users RENAME TO old; CREATE TABLE users (id int PRIMARY KEY, pin int)")
    shop.run()
    assert shop.history("old") == [(1, "a", True), (2, "b", True)]
    shop.sql("ALTER TABLE old RENAME COLUMN pin TO code")
    shop.lose_log()
    shop.run(status=0 if shop.is_postgres else 1)
    assert not shop.lakefold.files_with("pin-")


@ON_POSTGRES
@pytest.mark.parametrize("before_attaching", ["COMMIT; BEGIN;", ""])
def test_an_attached_partition_brings_the_large_values_of_updated_rows(shop, before_attaching):
    shop.sql("""
        CREATE TABLE p (id int PRIMARY KEY, large text, v int) PARTITION BY RANGE (id);
        ALTER TABLE p ALTER large SET STORAGE EXTERNAL;
        CREATE TABLE first PARTITION OF p FOR VALUES FROM (0) TO (10)""")
    shop.define()
    shop.run()
    shop.sql(f"""
        BEGIN; CREATE TABLE later (LIKE p INCLUDING STORAGE);
        INSERT INTO later VALUES (12, repeat('y', 9000), 1);
        {before_attaching} ALTER TABLE p ATTACH PARTITION later FOR VALUES FROM (10) TO (20); COMMIT;
        UPDATE p SET v = 2""")
    shop.run()
    assert shop.current("p", "length(large), v") == [(9000, 2)]
    # A partition that has never been outside needs no copy, which would merge these two versions.
    shop.sql("""
        CREATE TABLE last PARTITION OF p FOR VALUES FROM (20) TO (30);
        INSERT INTO p VALUES (22, repeat('z', 9000), 1); UPDATE p SET v = 3 WHERE id = 22""")
    shop.run()
    assert shop.lakefold.rows("SELECT count_if(__START_AT.ordinal > 0) FROM shop.p WHERE id = 22") == [(2,)]


@ON_EACH_KIND
def test_a_table_without_a_key_is_a_bag(shop):
    whole = "ALTER TABLE visits REPLICA IDENTITY FULL;" * shop.is_postgres
    shop.sql(
        f"CREATE TABLE visits (page int, note text); {whole} INSERT INTO visits VALUES (1, "
        "NULL), (1, NULL), (2, 'x')"
    )
    shop.define()
    shop.run()
    one = (
        "WHERE ctid = (SELECT min(ctid) FROM visits WHERE page = 1)"
        if shop.is_postgres
        else "WHERE page = 1 LIMIT 1"
    )
    shop.sql(
        f"DELETE FROM visits {one}; INSERT INTO visits VALUES (2, 'x'); "
        "UPDATE visits SET page = 3 WHERE page = 2"
    )
    assert shop.run()["visits"]["repairs"] == []
    assert shop.current("visits", "page, note") == [(1, None), (3, "x"), (3, "x")]
    assert "1 ok" in shop.verify()


@ON_POSTGRES
def test_a_table_that_cannot_be_published_is_compared(shop):
    shop.sql("CREATE TABLE visits (page int); INSERT INTO visits VALUES (1), (1), (2)")
    assert "replica identity" in started(shop)["visits"]["why_compared"]
    shop.sql("UPDATE visits SET page = 3 WHERE page = 2")
    assert "kept by comparing copies" in shop.lakefold.run().stdout
    assert shop.history("visits", "page") == [(1, True), (1, True), (2, False), (3, True)]
    commits = shop.commits("visits")
    shop.sql("DELETE FROM orders")
    shop.run()
    assert shop.commits("visits") == commits
    assert "3 ok" in shop.verify()


@ON_EACH_KIND
def test_a_lost_log_costs_only_the_gap(shop):
    started(shop)
    shop.sql(
        "UPDATE users SET name = 'lost' WHERE id = 1; UPDATE users SET name = 'c' WHERE id = 1; "
        "DELETE FROM orders"
    )
    shop.lose_log()
    assert "resynced after a gap" in shop.lakefold("dry-run", "pipeline.sql").stdout or not shop.is_postgres
    assert shop.run()["users"]["repairs"] == ["resynced after a gap in the log"]
    shop.sql("UPDATE users SET name = 'd' WHERE id = 1")
    assert shop.run()["users"]["repairs"] == []
    assert shop.history("users", "name") == [("a", False), ("b", True), ("c", False), ("d", True)]
    assert shop.history("orders") == [(1, 1, 10, False)]
    gaps = (
        "SELECT origin.dataset_name FROM event_log(TABLE(shop.users)) WHERE event_type = "
        "'source_gap' ORDER BY 1"
    )
    assert shop.lakefold.rows(gaps) == [("main.shop.orders",), ("main.shop.users",)]


@ON_EACH_KIND
def test_verify_names_what_differs_and_a_resync_mends_it(shop):
    started(shop, stored_as=1)
    shop.lakefold(
        "sql",
        "UPDATE shop.users SET name = 'wrong' WHERE id = 2; INSERT INTO shop.users VALUES (9, 'x', 'y')",
    )
    shop.sql("INSERT INTO users VALUES (3, 'not read yet', NULL)")
    before = shop.lakefold.files("warehouse/main")
    found = shop.verify(status=1)
    assert "id = 2 is missing or differs" in found and "id = 9 is not in the source" in found
    assert "id = 3" not in found and "1 different, 1 ok" in found
    assert shop.lakefold.files("warehouse/main") == before
    users = shop.run("--resync", "users")["users"]
    assert (users["inserted_rows"], users["updated_rows"], users["deleted_rows"]) == (1, 1, 1)
    assert "2 ok" in shop.verify()


@ON_MYSQL
def test_a_cascade_that_the_log_lacks_is_followed(shop):
    shop.sql("""
        CREATE TABLE parents (id int PRIMARY KEY); INSERT INTO parents VALUES (1), (2);
        CREATE TABLE children (id int PRIMARY KEY, parent int, FOREIGN KEY (parent)
            REFERENCES parents (id) ON DELETE CASCADE);
        INSERT INTO children VALUES (1, 1), (2, 2);""")
    shop.define()
    shop.run()
    shop.sql("DELETE FROM parents WHERE id = 1")
    shop.run()
    assert shop.history("children") == [(1, 1, False), (2, 2, True)]


@ON_EACH_KIND
def test_one_failing_table_does_not_stop_the_others(shop):
    started(shop)
    retype = "ALTER COLUMN total TYPE text" if shop.is_postgres else "MODIFY total text"
    shop.sql(f"ALTER TABLE orders {retype}; DELETE FROM users WHERE id = 1")
    assert shop.run(status=1)["orders"]["status"] == "failed"
    assert shop.current("users", "id") == [(2,)]


@ON_EACH_KIND
def test_all_missing_statements_are_printed_before_anything_is_made(shop):
    shop.sql(TABLES)
    if shop.is_postgres:
        shop.sql("DROP ROLE IF EXISTS copier; CREATE ROLE copier LOGIN PASSWORD 'only-for-tests'")
        shop.url = shop.url.replace("//postgres:", "//copier:")
    else:
        shop.sql(
            "DROP USER IF EXISTS copier@localhost; CREATE USER copier@localhost IDENTIFIED BY "
            "'only-for-tests'; SET GLOBAL binlog_row_metadata = MINIMAL"
        )
        shop.url = shop.url.replace("//root", "//copier:only-for-tests")
    shop.define()
    for verb in ("dry-run", "run"):
        errors = shop.lakefold(verb, "pipeline.sql", status=1).stderr
    assert not shop.lakefold.files("warehouse") and "only-for-tests" not in errors
    shop.sql("\n".join(line.partition("note: ")[2] for line in errors.splitlines()))
    shop.run()
    shop.sql("DELETE FROM users WHERE id = 1")
    shop.run()
    assert shop.current("users", "id") == [(2,)]


@ON_POSTGRES
def test_the_command_makes_a_project_without_the_password_and_a_drop_frees_the_slot(shop, monkeypatch):
    shop.sql(TABLES)
    shop.lakefold("mirror", shop.url, "--history")
    assert not shop.lakefold.files_with(shop.server.password, ".")
    monkeypatch.setenv("PGPASSWORD", shop.server.password)
    shop.sql("DELETE FROM users WHERE id = 1")
    (written,) = shop.sql("SELECT pg_current_wal_lsn()")[0]
    shop.lakefold("run")
    assert shop.history("users", "id") == [(1, False), (2, True)]
    assert shop.sql(
        f"SELECT confirmed_flush_lsn >= '{written}' FROM pg_replication_slots WHERE NOT temporary"
    ) == [("t",)]
    shop.sql("ALTER TABLE users RENAME TO people")
    shop.lakefold("run")
    shop.lakefold("sql", "DROP STREAMING SCHEMA shop")
    assert shop.sql(f"{SLOTS} WHERE NOT temporary UNION SELECT pubname FROM pg_publication") == []
    assert not shop.lakefold.files("warehouse/main")


@ON_EACH_KIND
def test_a_continuous_run_takes_new_tables(shop):
    shop.sql(TABLES)
    shop.define()
    run = shop.lakefold.start(
        "run",
        "pipeline.sql",
        "--continuous",
        "--format=json",
        "--conf=pipelines.trigger.interval=50 milliseconds",
    )
    assert json.loads(run.stdout.readline())["status"] == "completed"
    shop.sql("CREATE TABLE items (id int PRIMARY KEY); INSERT INTO items VALUES (5)")
    run.stdout.readline()
    shop.sql("INSERT INTO items VALUES (6)")
    wait_until(lambda: shop.current("items", "id") == [(5,), (6,)])
    run.terminate()
    assert run.wait() == 0


@ON_POSTGRES
def test_a_continuous_run_describes_a_table_anew_once_it_is_altered(shop):
    started(shop)
    pace = "--conf=pipelines.trigger.interval=50 milliseconds"
    run = shop.lakefold.start("run", "pipeline.sql", "--continuous", pace)

    def change(statements, newest):
        shop.sql(statements)
        wait_until(lambda: newest in shop.current("users", "* EXCEPT (__START_AT, __END_AT)"))

    change("UPDATE users SET name = 'c' WHERE id = 1", (1, "c", "pin-1"))
    change("ALTER TABLE users RENAME name TO title; UPDATE users SET title = 'd'", (1, "d", "pin-1"))
    change("ALTER TABLE users ADD COLUMN level int DEFAULT 7", (2, "d", "pin-2", 7))
    change("UPDATE users SET level = 8 WHERE id = 2", (2, "d", "pin-2", 8))
    run.terminate()
    assert run.wait() == 0
    assert shop.current("users", "id, title, level") == [(1, "d", 7), (2, "d", 8)]
    assert "2 ok" in shop.verify()


@ON_EACH_KIND
def test_python_mirrors_and_a_single_flow_needs_no_keys(shop):
    shop.sql(TABLES)
    reader = (
        f"spark.readStream.format('{shop.function.removeprefix('read_')}').option('connection', '{shop.url}')"
    )
    shop.lakefold.write(
        "pipeline.py",
        f"""from pyspark import pipelines as dp
dp.create_streaming_schema("shop", {reader}.option("table", "{shop.schema}.*").load(), stored_as_scd_type=2)
dp.view(lambda: {reader}.option("table", "{shop.schema}.orders").load(), name="changes")
dp.create_streaming_table("alone")
dp.create_auto_cdc_flow("alone", "changes")
""",
    )
    shop.lakefold.run("pipeline.py")
    shop.sql("UPDATE orders SET line = 2")
    shop.lakefold.run("pipeline.py")
    assert shop.history("orders") == [(1, 1, 10, False), (1, 2, 10, True)]
    assert shop.lakefold.rows("SELECT * FROM alone") == [(1, 2, 10)]
