"""read_postgres on a standby, through a failover, and on servers with uncommon settings."""

import pytest
from kafka_broker import wait_until
from mirrors import ON_18, USERS, assert_same, mirror
from postgres import VERSION_18, running_postgres

FEEDBACK = "ALTER SYSTEM SET hot_standby_feedback = on; SELECT pg_reload_conf()"


@pytest.fixture
def pair(request):
    """A primary with the table `users`, and its standby."""
    programs = getattr(request, "param", VERSION_18)
    with running_postgres(programs) as primary:
        primary.sql(USERS)
        with running_postgres(programs, primary) as standby:
            yield primary, standby


def catch_up(primary, standby):
    ((end,),) = primary.sql("SELECT pg_current_wal_flush_lsn()")
    wait_until(lambda: standby.sql(f"SELECT pg_last_wal_replay_lsn() >= '{end}'") == [("t",)])


def run_on(lakefold, server, status=0):
    return lakefold.run(env=server.environment, status=status).stderr


def test_a_standby_is_read_and_then_promoted(lakefold, pair):
    primary, standby = pair
    lakefold.write("pipeline.sql", mirror("users"))
    assert "hot_standby_feedback" in run_on(lakefold, standby, status=1)
    standby.sql(FEEDBACK)
    primary.sql(run_on(lakefold, standby, status=1).partition("run on the primary: ")[2].splitlines()[0])
    catch_up(primary, standby)
    with lakefold.start("run", "pipeline.sql", env=standby.environment) as first:
        wait_until(lambda: primary.sql("SELECT pg_log_standby_snapshot()") and first.poll() is not None)
        assert first.returncode == 0, first.stderr.read()
    primary.sql("UPDATE users SET id = 3 WHERE id = 1; INSERT INTO users VALUES (4, 'd')")
    catch_up(primary, standby)
    run_on(lakefold, standby)
    assert_same(lakefold, primary, "id, name", "users")
    standby.sql("SELECT pg_promote(); DELETE FROM users WHERE id = 2")
    run_on(lakefold, standby)
    assert lakefold.rows("FROM users ORDER BY id") == [(3, "a"), (4, "d")]


@pytest.mark.parametrize("pair", [None], indirect=True)
def test_a_standby_that_is_too_old_to_decode_says_so(lakefold, pair):
    _, standby = pair
    is_old = standby.sql("SELECT current_setting('server_version_num')::int < 160000") == [("t",)]
    lakefold.write("pipeline.sql", mirror("users"))
    assert ("only a primary" if is_old else "hot_standby_feedback") in run_on(lakefold, standby, status=1)


@pytest.mark.parametrize("loses_changes", [False, True])
def test_the_slot_follows_a_failover(lakefold, pair, loses_changes):
    primary, standby = pair
    standby.sql(FEEDBACK)
    lakefold.write("pipeline.sql", mirror("users", stored_as=2))
    run_on(lakefold, primary)

    def has_copied_slot():
        primary.sql("UPDATE users SET name = 'z' WHERE id = 1; SELECT pg_log_standby_snapshot()")
        run_on(lakefold, primary)
        catch_up(primary, standby)
        copied = "SELECT count(*) FROM pg_replication_slots WHERE synced AND NOT temporary"
        return standby.sql(f"SELECT pg_sync_replication_slots(); {copied}")[-1] == ("1",)

    wait_until(has_copied_slot)
    primary.sql("INSERT INTO users VALUES (3, 'unread')")
    catch_up(primary, standby)
    standby.sql("SELECT pg_promote()")
    if loses_changes:
        primary.sql("INSERT INTO users VALUES (4, 'lost')")
        run_on(lakefold, primary)
    standby.sql("DELETE FROM users WHERE id = 2; SELECT pg_switch_wal(); INSERT INTO users VALUES (5, 'new')")
    if loses_changes:
        assert "may have changes that the database has lost" in run_on(lakefold, standby, status=1)
        return
    run_on(lakefold, standby)
    current = "SELECT id, name FROM users WHERE __END_AT IS NULL ORDER BY id"
    assert lakefold.rows(current) == [(1, "z"), (3, "unread"), (5, "new")]


def test_a_log_beyond_the_highest_bit_is_followed(lakefold):
    with running_postgres() as postgres:
        postgres.restart_log_at("00000001F000000000000001")
        postgres.sql(USERS)
        lakefold.write("pipeline.sql", mirror("users"))
        for change in ("SELECT", "UPDATE users SET name = 'c'", "DELETE FROM users WHERE id = 1"):
            postgres.sql(change)
            run_on(lakefold, postgres)
            assert_same(lakefold, postgres, "id, name", "users")


def test_a_log_that_crosses_the_highest_bit_stops_the_flow(lakefold):
    with running_postgres() as postgres:
        postgres.restart_log_at("000000017FFFFFFF000000FF")
        postgres.sql(USERS)
        lakefold.write("pipeline.sql", mirror("users"))
        run_on(lakefold, postgres)
        postgres.sql("SELECT pg_switch_wal(); UPDATE users SET name = 'c'")
        assert "80000000/0" in run_on(lakefold, postgres, status=1)
        lakefold.run("pipeline.sql", "--full-refresh-all", env=postgres.environment)
        assert_same(lakefold, postgres, "id, name", "users")


@ON_18
def test_the_servers_timeouts_do_not_end_a_copy(lakefold, postgres):
    postgres.sql(
        "CREATE TABLE many AS SELECT generate_series(1, 300000) AS id; ALTER TABLE many ADD PRIMARY KEY (id)"
    )
    timeouts = ("transaction_timeout", "statement_timeout", "idle_in_transaction_session_timeout")
    lakefold.write("pipeline.sql", mirror("many"))
    options = " ".join(f"-c {name}=30ms" for name in timeouts)
    lakefold.run(env=postgres.environment | {"PGOPTIONS": options})
    assert lakefold.rows("SELECT count(*) FROM many") == [(300000,)]
