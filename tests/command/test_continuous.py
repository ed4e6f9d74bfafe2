"""`run --continuous`, and the event log across crashes."""

import random
import signal
import time

import pytest

PIPELINE = """\
SET pipelines.trigger.interval = 50 milliseconds;
CREATE STREAMING TABLE raw
AS SELECT * FROM STREAM read_files('in', format => 'json', maxFilesPerTrigger => 1);
CREATE STREAMING TABLE users;
CREATE FLOW load AS AUTO CDC INTO users FROM STREAM raw KEYS (id) SEQUENCE BY seq COLUMNS (id, seq);
"""
STATES = """SELECT details:update_progress.state FROM event_log(TABLE(raw))
WHERE event_type = 'update_progress' ORDER BY sequence"""


def read_until(stream, text):
    """The lines up to the first that has `text`."""
    lines = []
    for line in stream:
        lines.append(line)
        if text in line:
            return lines
    pytest.fail(f"the run ended without printing {text!r}: {lines}")


@pytest.fixture
def running(lakefold):
    lakefold.write("pipeline.sql", PIPELINE)
    lakefold.write("in/1.json", [{"id": 1, "seq": 1}])
    run = lakefold.start("run", "pipeline.sql", "--continuous")
    read_until(run.stdout, "2 updated")
    return run


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_takes_new_files_until_told_to_stop(lakefold, running, number):
    lakefold("sql", "INSERT INTO users VALUES (7, 0)")
    lakefold.write("in/2.json", [{"id": 1, "seq": 2}])
    read_until(running.stdout, "SCD 1: 1 row updated")
    running.send_signal(number)
    assert running.wait() == 0
    assert running.stderr.read() == ""
    assert lakefold.rows("SELECT * FROM users ORDER BY id") == [(1, 2), (7, 0)]
    assert lakefold.rows(STATES) == [("RUNNING",), ("CANCELED",)]


def test_a_dropped_table_is_built_again(lakefold, running):
    lakefold("sql", "DROP TABLE users")
    read_until(running.stdout, "SCD 1: 1 row added")
    assert lakefold.rows("SELECT * FROM users") == [(1, 1)]


def test_waits_for_its_first_files(lakefold):
    lakefold.write("pipeline.sql", PIPELINE)
    run = lakefold.start("run", "pipeline.sql", "--continuous")
    lines = read_until(run.stdout, "trying again in 0.5s")
    assert sum("needs raw" in line for line in lines) == 1
    lakefold.write("in/1.json", [{"id": 1, "seq": 1}])
    read_until(run.stdout, "SCD 1: 1 row added")
    run.terminate()
    assert run.wait() == 0


def test_a_run_ends_when_no_table_can_go_on(lakefold):
    lakefold.write(
        "pipeline.sql",
        "CREATE STREAMING TABLE raw FLOW AUTO CDC FROM STREAM json.`in` KEYS (id) SEQUENCE BY seq",
    )
    lakefold.write("in/1.json", [{"id": 1, "seq": 1}])
    running = lakefold.start("run", "pipeline.sql", "--continuous")
    read_until(running.stdout, "1 updated")
    lakefold.write("in/2.json", [{"id": 2}])
    assert running.wait() == 1
    assert "NULL_SEQUENCE" in running.stderr.read()
    assert lakefold.rows(STATES) == [("RUNNING",), ("FAILED",)]


def test_a_table_that_fails_for_good_does_not_end_the_others(lakefold):
    sound = "CREATE STREAMING TABLE other AS SELECT * FROM STREAM read_files('more', format => 'json')"
    lakefold.write("pipeline.sql", PIPELINE + sound)
    lakefold.write("in/1.json", [{"id": 1, "seq": None}, {"id": 2, "seq": 1}])
    lakefold.write("more/1.json", [{"id": 1}])
    run = lakefold.start("run", "pipeline.sql", "--continuous")
    read_until(run.stderr, "NULL_SEQUENCE")
    lakefold.write("more/2.json", [{"id": 2}, {"id": 3}])
    read_until(run.stdout, "2 rows added")
    assert run.poll() is None


def test_steady_input_is_committed_at_most_once_a_second(lakefold):
    lakefold.write("pipeline.sql", "CREATE STREAMING TABLE t AS SELECT * FROM STREAM json.`in`")
    lakefold.write("in/0.json", [{"id": 0}])
    started = time.monotonic()
    run = lakefold.start("run", "pipeline.sql", "--continuous")
    read_until(run.stdout, "1 updated")
    for number in range(1, 100):
        lakefold.write(f"in/{number}.json", [{"id": number}])
        time.sleep(0.02)
    while lakefold.rows("SELECT count(*) FROM t") != [(100,)]:
        assert run.poll() is None
    assert lakefold.commits("t") <= 1 + time.monotonic() - started


def test_runs_are_merged_while_batches_go_on(lakefold, running):
    chance = random.Random(2)
    newest = {1: 1}
    for seq in range(2, 60):
        events = {chance.randrange(40): seq for _ in range(8)}
        lakefold.write(f"in/{seq}.json", [{"id": key, "seq": seq} for key in events])
        newest |= events
        read_until(running.stdout, "SCD 1")
    running.terminate()
    assert running.wait() == 0
    assert lakefold.rows("SELECT * FROM users ORDER BY id") == sorted(newest.items())
    assert lakefold.records("DESCRIBE DETAIL users")[0]["numFiles"] < 20
    lakefold("check")


def test_a_table_has_its_own_interval(lakefold):
    slow = """CREATE MATERIALIZED VIEW n TBLPROPERTIES ('pipelines.trigger.interval' = '1 hour')
    AS SELECT count(*) AS n FROM raw"""
    lakefold.write("pipeline.sql", PIPELINE + slow)
    lakefold.write("in/1.json", [{"id": 1, "seq": 1}])
    run = lakefold.start("run", "pipeline.sql", "--continuous")
    read_until(run.stdout, "3 updated")
    lakefold.write("in/2.json", [{"id": 2, "seq": 1}])
    read_until(run.stdout, "2 updated")
    assert lakefold.rows("SELECT n FROM n") == [(1,)]


def test_counts_stay_right_across_crashes(lakefold):
    lakefold.write("pipeline.sql", PIPELINE)
    for number in range(60):
        lakefold.write(f"in/{number:02}.json", [{"id": number, "seq": 1}])
    chance = random.Random(5)
    for commits in range(1, 60, 8):
        run = lakefold.start("run", "pipeline.sql")
        while lakefold.commits("raw") < commits and run.poll() is None:
            time.sleep(chance.uniform(0, 0.01))
        run.kill()
        run.wait()
    lakefold.run()
    totals = """SELECT sum(details:flow_progress.metrics.num_output_rows::int),
      sum(details:flow_progress.metrics.num_upserted_rows::int) FROM event_log(TABLE(users))"""
    assert lakefold.rows(totals) == [(60, 60)]
    lakefold.run("pipeline.sql", "--full-refresh", "users")
    assert lakefold.rows(totals) == [(60, 120)]


def test_a_snapshot_is_read_again_when_it_changes(lakefold):
    lakefold.write(
        "pipeline.sql",
        """SET pipelines.trigger.interval = 50 milliseconds;
        CREATE STREAMING TABLE t FLOW AUTO CDC FROM SNAPSHOT json.`in` KEYS (id) STORED AS SCD TYPE 2""",
    )
    lakefold.write("in/all.json", [{"id": 1}, {"id": 2}])
    run = lakefold.start("run", "pipeline.sql", "--continuous")
    read_until(run.stdout, "2 versions opened")
    lakefold.write("in/all.json", [{"id": 2}])
    read_until(run.stdout, "1 version closed")
    run.terminate()
    assert run.wait() == 0
    assert lakefold.commits("t") == 2
