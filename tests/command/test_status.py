"""`lakefold status`, and a continuous run's log, metrics and health check."""

import json
import os
import re
import socket
import time
import urllib.error
import urllib.request

import pytest

PIPELINE = """\
CREATE STREAMING TABLE users FLOW AUTO CDC FROM STREAM read_files('in', format => 'json')
KEYS (id) SEQUENCE BY seq;
CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM users;
CREATE STREAMING TABLE other AS SELECT * FROM STREAM read_files('more', format => 'json');
"""
TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"


@pytest.fixture(autouse=True)
def project(lakefold):
    lakefold.write("pipeline.sql", PIPELINE)
    lakefold.write("in/1.json", [{"id": 1, "seq": 1}])
    lakefold.write("more/1.json", [{"id": 1}])


def states(tables):
    return {name: table["state"] for name, table in tables.items()}


def test_tells_what_waits_and_changes_nothing(lakefold):
    assert set(states(lakefold.status()).values()) == {"new"}
    assert not (lakefold.folder / "warehouse").exists()
    lakefold.run()
    assert set(states(lakefold.status("--max-lag=0")).values()) == {"current"}

    size = lakefold.write("in/2.json", [{"id": 2, "seq": 1}]).stat().st_size
    before = lakefold.files()
    tables = lakefold.status("--max-lag=1h")
    assert states(tables) == {"users": "waiting", "total": "waiting", "other": "current"}
    assert (tables["users"]["waiting"]["files"], tables["users"]["waiting"]["file_bytes"]) == (1, size)
    assert tables["total"]["lag_seconds"] == tables["users"]["lag_seconds"] > 0
    assert states(lakefold.status("--max-lag=0s", status=1))["total"] == "behind"
    assert re.search(
        rf"waiting +users +\d+s ago +1 file \({size} bytes\)", lakefold("status", "pipeline.sql").stdout
    )
    assert lakefold.files() == before

    lakefold.run("pipeline.sql", "--refresh=users")
    assert lakefold.status()["total"]["waiting"]["commits"] == 1


def test_names_the_last_error_also_once_it_is_over(lakefold):
    lakefold.run()
    bad = lakefold.write("in/2.json", [{"id": 2}])
    lakefold.run(status=1)
    tables = lakefold.status(status=1)
    assert states(tables) == {"users": "failing", "total": "blocked", "other": "current"}
    assert tables["users"]["last_error"]["code"] == "NULL_SEQUENCE"
    page = lakefold("report", "pipeline.sql", "--output=-").stdout
    assert re.search(r"failing</span><td>users<td>.*?1 file.*?error\[NULL_SEQUENCE\]", page)
    bad.unlink()
    lakefold.run()
    assert lakefold.status()["users"]["last_error"] == tables["users"]["last_error"] | {"is_over": True}


def test_a_source_that_is_gone_fails_before_any_run_has_met_it(lakefold):
    lakefold.run()
    os.rename(lakefold.folder / "more", lakefold.folder / "away")
    assert lakefold.status(status=1)["other"]["last_error"]["code"] == "PATH_NOT_FOUND"


def test_files_that_are_read_whole_wait_from_their_arrival_until_a_run_has_seen_them(lakefold):
    flow = "FLOW AUTO CDC FROM SNAPSHOT read_files('in', format => 'json') KEYS (id)"
    lakefold.write("pipeline.sql", f"CREATE STREAMING TABLE t {flow}")
    lakefold.run()
    time.sleep(0.05)
    os.utime(lakefold.write("in/1.json", [{"id": 1, "seq": 1}]), (1e9, 1e9))
    assert states(lakefold.status("--max-lag=5 minutes")) == {"t": "waiting"}
    lakefold.run()
    assert states(lakefold.status("--max-lag=0")) == {"t": "current"}


def get(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def test_serves_metrics_and_health_on_loopback(lakefold):
    run = lakefold.start("run", "pipeline.sql", "--continuous", "--listen=0")
    url = re.search(r"http://127\.0\.0\.1:\d+", run.stderr.readline())[0]
    lines = [run.stdout.readline() for _ in range(4)]
    assert all(re.match(TIME + " ", line) for line in lines) and "3 updated" in lines[-1]
    assert get(url + "/health") == (200, "ok\n")
    assert get(url + "/")[0] == 404

    lakefold.write("in/2.json", [{"id": 2}])
    assert re.match(TIME + r" error\[NULL_SEQUENCE\]", run.stderr.readline())
    assert get(url + "/health") == (503, "main.default.users is failing with NULL_SEQUENCE\n")
    while 'lakefold_failing{table="main.default.users"} 1' not in (metrics := get(url + "/metrics")[1]):
        time.sleep(0.1)
    assert 'lakefold_rows_total{table="main.default.users",change="inserted"} 1\n' in metrics
    assert 'lakefold_waiting_files{table="main.default.users"} 1\n' in metrics
    assert "# TYPE lakefold_lag_seconds gauge\n" in metrics
    run.terminate()
    assert run.wait() == 0


def test_a_port_that_is_taken_is_refused_before_any_work(lakefold):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = lakefold.run("pipeline.sql", f"--listen={taken.getsockname()[1]}", status=1)
    assert "Address already in use" in done.stderr
    assert not (lakefold.folder / "warehouse").exists()


def test_a_log_of_json_has_an_object_with_a_time_on_each_line(lakefold):
    lakefold.write("in/2.json", [{"id": 2}])
    done = lakefold.run("pipeline.sql", "--log=json", status=1)
    summary, error = map(json.loads, (done.stdout + done.stderr).splitlines())
    assert re.fullmatch(TIME, summary["time"]) and re.fullmatch(TIME, error["time"])
    assert (summary["status"], error["code"]) == ("failed", "NULL_SEQUENCE")


def test_events_leave_the_log_after_their_retention(lakefold):
    runs = """SELECT count(DISTINCT origin.update_id) FROM event_log(TABLE(users))
    WHERE event_type = 'update_progress'"""

    def run(number, retention):
        lakefold.write(f"in/{number}.json", [{"id": number, "seq": 1}])
        lakefold.run("pipeline.sql", f"--conf=lakefold.eventLog.retention={retention}")
        return lakefold.rows(runs)

    assert [run(2, "1 hour"), run(3, "1 hour"), run(4, "1 second")] == [[(1,)], [(2,)], [(3,)]]
    time.sleep(1.1)
    assert run(5, "1 second") <= [(1,)]
