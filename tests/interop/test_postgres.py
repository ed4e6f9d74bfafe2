"""read_postgres against a real server."""

import json
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from kafka_broker import wait_until
from mirrors import ON_BOTH, SLOTS, USERS, assert_same, mirror

OUTGROW_THE_SLOT = f"""
    ALTER SYSTEM SET max_slot_wal_keep_size = 0; SELECT pg_reload_conf(), pg_sleep(0.2);
    {"CREATE TABLE filler (); SELECT pg_switch_wal(); DROP TABLE filler; CHECKPOINT;" * 3}
    ALTER SYSTEM RESET max_slot_wal_keep_size; SELECT pg_reload_conf()"""


@pytest.fixture(autouse=True)
def _connect(postgres_by_environment):
    """As an autouse fixture, this comes before any other that runs lakefold."""


@pytest.fixture
def users(lakefold, postgres):
    """A table that has been copied. Gives a function that runs statements, and then the pipeline."""
    postgres.sql(USERS)
    lakefold.write("pipeline.sql", mirror("users"))
    lakefold.run()

    def after(statements, columns="*"):
        postgres.sql(statements)
        lakefold.run()
        return lakefold.rows(f"SELECT {columns} FROM users ORDER BY 1")

    return after


def test_a_busy_database_is_mirrored_through_kills(lakefold, postgres):
    postgres.create_workload_tables()
    small = ", maxRowsPerTrigger => 40"
    lakefold.write(
        "pipeline.sql",
        mirror("pgbench_accounts", keys="aid")
        + mirror("documents", options=small)
        + mirror("history", "documents", options=small, stored_as=2),
    )
    chance = random.Random(7)
    with postgres.workload():
        for attempt in range(16):
            runs = [lakefold.start("run", "pipeline.sql") for _ in range(1 + attempt % 2)]
            time.sleep(chance.uniform(0.05, 0.9))
            for run in runs:
                run.kill()
                assert run.wait() in (0, -signal.SIGKILL), run.stderr.read()
            if attempt == 8:
                lakefold.run()
    lakefold.run()
    assert_same(lakefold, postgres, "aid, abalance", "pgbench_accounts")
    for target in ("documents", "history WHERE __END_AT IS NULL"):
        assert_same(lakefold, postgres, "id, revision, price, md5(body)", "documents", target)
    assert lakefold.rows("""
        SELECT count(*) > 200, count_if(NOT __START_AT < __END_AT OR following < __END_AT OR revision < 0
                                        OR following IS NOT NULL AND __END_AT IS NULL), max(id) > 200
        FROM (SELECT *, lead(__START_AT) OVER (PARTITION BY id ORDER BY __START_AT) AS following FROM history)
    """) == [(True, 0, True)]
    assert len(postgres.sql(SLOTS + " WHERE NOT temporary")) == 1


def test_a_value_that_does_not_fit_stops_the_flow(lakefold, postgres, users):
    users("ALTER TABLE users ADD grid int[]")
    postgres.sql("UPDATE users SET grid = '{{1},{2}}' WHERE id = 2")
    for _ in range(2):
        message = lakefold.run(status=1).stderr
        assert all(words in message for words in ("`grid`", "{{1},{2}}", "at LSN", "id = 2", "asText"))
    lakefold.write("pipeline.sql", mirror("users", options=", asText => 'grid'"))
    lakefold.run("pipeline.sql", "--full-refresh-all")
    assert lakefold.rows("SELECT grid FROM users WHERE id = 2") == [("{{1},{2}}",)]


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
def test_large_values_survive_updates_and_changes_of_key(postgres, users, identity):
    large = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 500) n)"
    users(f"ALTER TABLE users REPLICA IDENTITY {identity}, ADD n int; UPDATE users SET name = {large}")
    changes = """UPDATE users SET n = 1;
        BEGIN; UPDATE users SET id = 3 WHERE id = 1; UPDATE users SET id = 1 WHERE id = 2;
        UPDATE users SET id = 4, name = NULL WHERE id = 1; UPDATE users SET id = 5 WHERE id = 3; COMMIT"""
    assert users(changes, "id, length(name), n") == [(4, None, 1), (5, 16000, 1)]


@ON_BOTH
def test_truncates_and_changes_of_columns(users):
    assert users("BEGIN; TRUNCATE users; INSERT INTO users VALUES (2, 'c'), (3, 'd'); COMMIT") == [
        (2, "c"),
        (3, "d"),
    ]
    assert users("ALTER TABLE users ADD age int; UPDATE users SET age = 9 WHERE id = 2") == [
        (2, "c", 9),
        (3, "d", None),
    ]
    assert users("ALTER TABLE users ADD tier text DEFAULT 'basic'", "id, tier") == [
        (2, "basic"),
        (3, "basic"),
    ]
    assert users("ALTER TABLE users ADD number serial", "id, number > 0") == [(2, True), (3, True)]
    assert users("DELETE FROM users WHERE id = 3; ALTER TABLE users RENAME name TO nick", "id, nick") == [
        (2, "c")
    ]
    assert users("ALTER TABLE users ALTER age TYPE bigint USING age * 1e10", "age") == [(9 * 10**10,)]
    assert users("ALTER TABLE users DROP tier; INSERT INTO users VALUES (4, 'e')", "id, nick") == [
        (2, "c"),
        (4, "e"),
    ]


@pytest.mark.parametrize(
    ("statements", "value"),
    [
        ("ADD n int; UPDATE users SET n = 5; ALTER TABLE users DROP n, ADD n int", None),
        ("ADD n text; UPDATE users SET n = 'yes'; ALTER TABLE users ALTER n TYPE int USING length(n)", 3),
    ],
)
def test_a_new_column_that_changes_again_before_the_next_run(users, statements, value):
    assert users(f"ALTER TABLE users {statements}", "id, n") == [(1, value), (2, value)]


def test_a_new_column_that_widens_keeps_its_history(lakefold, postgres):
    postgres.sql(USERS)
    lakefold.write("pipeline.sql", mirror("users", stored_as=2))
    lakefold.run()
    postgres.sql("""ALTER TABLE users ADD n int; UPDATE users SET n = 1;
        ALTER TABLE users ALTER n TYPE bigint; UPDATE users SET n = 2""")
    lakefold.run()
    assert lakefold.rows("SELECT n FROM users WHERE id = 1 ORDER BY __START_AT") == [(None,), (1,), (2,)]


@ON_BOTH
def test_a_column_that_is_no_longer_generated(users):
    users("ALTER TABLE users ADD twice int GENERATED ALWAYS AS (id * 2) STORED")
    assert users("ALTER TABLE users ALTER twice DROP EXPRESSION", "twice") == [(2,), (4,)]


def test_a_table_that_is_being_loaded_anew_is_never_read_as_empty(lakefold, postgres):
    postgres.sql(USERS + "CREATE VIEW everyone AS SELECT * FROM users")
    is_awaited = "EXISTS (SELECT FROM pg_locks WHERE NOT granted)"
    reload = f"""BEGIN; TRUNCATE users; INSERT INTO users VALUES (3, 'c');
        DO $$ BEGIN FOR i IN 1..6000 LOOP EXIT WHEN {is_awaited}; PERFORM pg_sleep(0.01); END LOOP; END $$;
        COMMIT"""
    with ThreadPoolExecutor() as pool:
        reloading = pool.submit(postgres.sql, reload)
        wait_until(lambda: postgres.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
        assert lakefold.rows("SELECT * FROM read_postgres('everyone')") == [(3, "c")]
        reloading.result()


def test_rows_that_share_a_key_for_a_while_are_updated(postgres, users):
    users("""ALTER TABLE users REPLICA IDENTITY FULL;
        ALTER TABLE users DROP CONSTRAINT users_pkey, ADD PRIMARY KEY (id) DEFERRABLE INITIALLY DEFERRED""")
    assert users("""BEGIN; UPDATE users SET id = 2 WHERE name = 'a'; UPDATE users SET name = name || '!';
        UPDATE users SET id = 1 WHERE name = 'b!'; COMMIT""") == [(1, "b!"), (2, "a!")]


def test_keys_that_shift_or_change_with_their_type(postgres, users):
    users("""ALTER TABLE users REPLICA IDENTITY FULL;
        ALTER TABLE users DROP CONSTRAINT users_pkey, ADD PRIMARY KEY (id) DEFERRABLE""")
    assert users("UPDATE users SET id = id + 1") == [(2, "a"), (3, "b")]
    assert users("UPDATE users SET id = 5 - id") == [(2, "b"), (3, "a")]
    assert users(
        "BEGIN; UPDATE users SET id = 7 WHERE id = 2; UPDATE users SET name = 'c' WHERE id = 7;"
        "UPDATE users SET id = 8 WHERE id = 7; UPDATE users SET id = 9 WHERE id = 8; COMMIT"
    ) == [(3, "a"), (9, "c")]
    assert users("ALTER TABLE users ALTER id TYPE bigint USING id + 6") == [(9, "a"), (15, "c")]


def test_rows_of_inheriting_tables_are_read_or_refused(lakefold, postgres):
    postgres.sql(USERS + "CREATE TABLE admins () INHERITS (users); INSERT INTO admins VALUES (3, 'c')")
    assert lakefold.rows("SELECT max(id) FROM read_postgres('users')") == [(3,)]
    lakefold.write("pipeline.sql", mirror("users"))
    assert "only => true" in lakefold.run(status=1).stderr
    lakefold.write("pipeline.sql", mirror("users", options=", only => true"))
    lakefold.run()
    assert_same(lakefold, postgres, "id, name", "ONLY users", "users")
    postgres.sql("UPDATE users SET name = 'd'")


def test_a_batch_holds_whole_transactions(lakefold, postgres):
    postgres.sql("""CREATE TABLE parts (id int PRIMARY KEY, pad text) PARTITION BY HASH (id);
        CREATE TABLE even PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE odd PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO parts VALUES (0)""")
    lakefold.write(
        "pipeline.py",
        "import dlt\n@dlt.table(table_properties={'delta.enableChangeDataFeed': True})\ndef log():\n"
        "  return spark.readStream.format('postgres').load(table='parts', maxRowsPerTrigger=2)",
    )
    lakefold.run("pipeline.py")
    postgres.sql("""INSERT INTO parts SELECT n, repeat('x', 200) FROM generate_series(1, 50000) n;
        DELETE FROM parts WHERE id IN (1, 2, 3); TRUNCATE parts""")
    lakefold.run("pipeline.py", "--memory-limit", "64MB")
    assert lakefold.rows("""SELECT _op, count(DISTINCT _position), count(DISTINCT _position.lsn), min(_table)
        FROM table_changes('log', 0) GROUP BY _commit_version, _op ORDER BY _commit_version""") == [
        (op, count, 1, "public.parts")
        for op, count in (("upsert", 1), ("upsert", 50000), ("delete", 3), ("truncate", 1))
    ]


def test_the_slot_follows_commits_and_nothing_else(lakefold, postgres, users):
    def has_passed(lsn):
        return postgres.sql(f"SELECT confirmed_flush_lsn >= '{lsn}' FROM pg_replication_slots") == [("t",)]

    [(elsewhere,)] = postgres.sql("CREATE TABLE other AS SELECT 1; SELECT pg_current_wal_lsn()")
    lakefold("dry-run", "pipeline.sql")
    assert not has_passed(elsewhere)
    lakefold.run()
    assert has_passed(elsewhere)
    commits = lakefold.commits("users")
    lakefold.run()
    assert lakefold.commits("users") == commits

    [(inserted,)] = postgres.sql("INSERT INTO users VALUES (3, NULL); SELECT pg_current_wal_lsn()")
    strict = "TABLE users (CONSTRAINT named EXPECT (name IS NOT NULL) ON VIOLATION FAIL UPDATE);"
    lakefold.write("strict.sql", mirror("users").replace("TABLE users;", strict))
    assert "EXPECTATION_VIOLATION" in lakefold.run("strict.sql", status=1).stderr
    assert not has_passed(inserted)
    assert users("", "id") == [(1,), (2,), (3,)]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots", "has been dropped"),
        (OUTGROW_THE_SLOT, "max_slot_wal_keep_size"),
        (
            "SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) FROM pg_replication_slots",
            "moved on",
        ),
        ("SELECT 'DROP PUBLICATION ' || pubname FROM pg_publication \\gexec", "all along"),
        (f"DROP TABLE users; {USERS} DELETE FROM users WHERE id = 1", "SOURCE_REPLACED"),
    ],
)
@pytest.mark.parametrize("repair", ["--full-refresh-all", "--adopt=users"])
def test_lost_changes_are_an_error_until_a_new_copy(lakefold, postgres, users, damage, words, repair):
    postgres.sql(f"DELETE FROM users WHERE id = 1; {damage}")
    assert words in lakefold.run(status=1).stderr
    lakefold.run("pipeline.sql", repair)
    assert users("INSERT INTO users VALUES (3, 'c')") == [(2, "b"), (3, "c")]
    assert len(postgres.sql(SLOTS + " WHERE NOT temporary")) == 1


def test_a_restored_history_goes_on_from_a_new_copy(lakefold, postgres):
    postgres.sql(USERS)
    lakefold.write("pipeline.sql", mirror("users", stored_as=2))
    lakefold.run()
    postgres.sql("DELETE FROM users WHERE id = 1")
    lakefold.run()
    lakefold("sql", "RESTORE TABLE users TO VERSION AS OF 0")
    assert "--adopt users" in lakefold.run(status=1).stderr
    assert "source read anew" in lakefold.run("pipeline.sql", "--adopt=users").stdout
    postgres.sql("INSERT INTO users VALUES (3, 'c')")
    lakefold.run()
    assert lakefold.rows("SELECT id, __END_AT IS NULL FROM users ORDER BY id") == [
        (1, False),
        (2, True),
        (3, True),
    ]
    assert len(postgres.sql(SLOTS + " WHERE NOT temporary")) == 1


def test_a_history_is_rebuilt_only_on_request(lakefold, postgres, users):
    lakefold.write("history.sql", mirror("history", "users", stored_as=2))
    lakefold.run("history.sql")
    postgres.sql("DELETE FROM users WHERE id = 1")
    lakefold.run("history.sql")
    assert "only its present rows" in lakefold.run("history.sql", "--full-refresh-all", status=1).stderr
    assert lakefold.rows("SELECT count(*) FROM history") == [(2,)]
    lakefold.run("history.sql", "--full-refresh-all", "--discard-history")
    assert lakefold.rows("SELECT id FROM history") == [(2,)]


def test_a_full_refresh_that_fails_leaves_the_stream_intact(lakefold, postgres, users):
    postgres.sql("DELETE FROM users WHERE id = 1")
    failing = "TABLE users (CONSTRAINT never EXPECT (false) ON VIOLATION FAIL UPDATE);"
    lakefold.write("failing.sql", mirror("users").replace("TABLE users;", failing))
    lakefold.run("failing.sql", "--full-refresh-all", status=1)
    assert users("") == [(2, "b")]


def test_a_restart_of_the_server_is_waited_for(lakefold, postgres, users):
    run = lakefold.start(
        "run", "pipeline.sql", "--continuous", "--conf", "pipelines.trigger.interval=50 milliseconds"
    )
    run.stdout.readline()
    postgres.stop()
    assert any("PostgreSQL" in line for line in run.stderr)
    postgres.start()
    postgres.sql("DELETE FROM users WHERE id = 1")
    assert any("1 row deleted" in line or "1 removed" in line for line in run.stdout)
    run.terminate()
    assert (run.wait(), lakefold.rows("SELECT * FROM users")) == (0, [(2, "b")])


def test_a_reader_that_is_cut_off_reconnects(lakefold, postgres, users):
    postgres.sql("INSERT INTO users SELECT n, 'x' FROM generate_series(3, 50000) n")
    run = lakefold.start("run", "pipeline.sql")
    postgres.sql("""SET statement_timeout = '60s'; DO 'BEGIN
        WHILE NOT EXISTS (SELECT FROM pg_replication_slots WHERE pg_terminate_backend(active_pid)) LOOP
            PERFORM pg_sleep(0.001);
        END LOOP; END'""")
    assert run.wait() == 0, run.stderr.read()
    assert lakefold.rows("SELECT count(*) FROM users") == [(50000,)]


def test_what_is_missing_is_named_and_a_dry_run_makes_nothing(lakefold, postgres):
    postgres.sql(USERS + "CREATE TABLE bare (id int); CREATE ROLE reader LOGIN PASSWORD 'not-shown'")

    def refusal(*arguments, **options):
        lakefold.write("pipeline.sql", mirror(*arguments, **options).replace("\n", " "))
        message = lakefold.run(status=1).stderr
        assert "not-shown" not in message
        return message

    assert "no table absent" in refusal("absent")
    assert "ALTER TABLE public.bare REPLICA IDENTITY FULL" in refusal("bare")
    assert "the key `name`" in refusal("users", keys="name")
    assert "ACCESS_DENIED" in refusal("users", options=", connection => 'password=not-shown'")
    assert "not a connection string" in refusal("users", options=", connection => 'not-shown'")
    lakefold.write("pipeline.sql", mirror("users"))
    assert "1 pending" in lakefold("dry-run", "pipeline.sql").stdout
    assert postgres.sql(SLOTS + " UNION SELECT pubname FROM pg_publication") == []

    reader = ", user => 'reader', password => 'not-shown', publication => 'Shared', slot => 'mine'"
    postgres.sql(refusal("users", options=reader).split("owner run: ")[1])
    postgres.sql(refusal("users", options=reader).split("superuser run: ")[1])
    assert "permission denied for table users" in refusal("users", options=reader)
    postgres.sql("GRANT SELECT ON users TO reader")
    lakefold.run()
    assert (lakefold.rows("SELECT count(*) FROM users"), postgres.sql(SLOTS + " WHERE NOT temporary")) == (
        [(2,)],
        [("mine",)],
    )
    assert not any(
        b"not-shown" in (lakefold.folder / name).read_bytes() for name in lakefold.files("warehouse")
    )
    postgres.sql("""ALTER PUBLICATION "Shared" SET (publish = 'insert')""")
    assert "leaves out some changes" in refusal("users", options=reader)


def test_without_stream_it_is_the_table_as_it_stands(lakefold, postgres):
    postgres.sql(USERS + "CREATE VIEW names AS SELECT upper(name) FROM users")
    assert lakefold.rows("SELECT * FROM read_postgres('names') ORDER BY 1") == [("A",), ("B",)]
    pairs = "read_postgres('users') a JOIN read_postgres('users') b"
    lakefold.write("pipeline.sql", f"CREATE MATERIALIZED VIEW n AS SELECT count(*) AS n FROM {pairs}")
    for statements, status, count in (
        ("", "updated", 4),
        ("", "current", 4),
        ("DELETE FROM users", "updated", 0),
    ):
        postgres.sql(statements)
        (table,) = json.loads(lakefold.run("pipeline.sql", "--format=json").stdout)["tables"]
        assert (table["status"], lakefold.rows("SELECT * FROM n")) == (status, [(count,)])
    assert postgres.sql(SLOTS) == []
