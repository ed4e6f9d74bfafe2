"""A continuous run with a mirror, a file feed and views, under kills, a full disk and a lost server.

SOAK_SECONDS sets its length. Kills come in the first half, so that one process lives through the second.
"""

import itertools
import json
import os
import random
import shutil
import subprocess
import threading
import time
from pathlib import Path

import pytest
from postgres import running_postgres

SECONDS = int(os.environ.get("SOAK_SECONDS", "0"))
PATIENCE_S = 90
RETENTION = "'delta.deletedFileRetentionDuration' = '1 minute', 'delta.logRetentionDuration' = '1 minute'"
PIPELINE = f"""
CREATE STREAMING SCHEMA bank TBLPROPERTIES ({RETENTION})
FLOW AUTO CDC FROM STREAM read_postgres('public.*');
CREATE STREAMING TABLE stock TBLPROPERTIES ({RETENTION}, 'lakefold.onBadEvent' = 'quarantine')
FLOW AUTO CDC FROM STREAM read_files('in', format => 'json', schema => 'id INT, n INT, seq INT')
KEYS (id) SEQUENCE BY seq;
CREATE MATERIALIZED VIEW money TBLPROPERTIES ({RETENTION})
AS SELECT sum(balance) AS total FROM (FROM bank.current UNION ALL FROM bank.savings);
CREATE MATERIALIZED VIEW shelves TBLPROPERTIES ({RETENTION})
AS SELECT id % 10 AS shelf, sum(n) AS n FROM stock GROUP BY ALL;
"""
ACCOUNTS = "".join(
    f"CREATE TABLE {name} (id int PRIMARY KEY, balance int);"
    f"INSERT INTO {name} SELECT n, 100 FROM generate_series(0, 499) n;"
    for name in ("current", "savings")
)
TRANSFER = """BEGIN; UPDATE current SET balance = balance - {0} WHERE id = {1};
UPDATE savings SET balance = balance + {0} WHERE id = {2}; COMMIT;"""


@pytest.fixture
def small_disk(lakefold):
    """The warehouse gets a file system of its own, which can be filled."""
    folder = lakefold.folder / "warehouse"
    folder.mkdir()
    as_root = ["sudo"] if os.geteuid() else []
    subprocess.run([*as_root, "mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", folder], check=True)
    yield folder
    subprocess.run([*as_root, "umount", "--lazy", folder], check=True)


class Traffic(threading.Thread):
    """Writes transfers and files until it is stopped, and keeps the rows that the files should give."""

    def __init__(self, lakefold, server):
        super().__init__(daemon=True)
        self.lakefold, self.server = lakefold, server
        self.has_server, self.is_stopped = threading.Lock(), threading.Event()
        self.stock, self.bad_events, self.chance = {}, 0, random.Random(1)

    def run(self):
        for number in itertools.count():
            if self.has_server.acquire(blocking=False):
                self.server.sql(
                    "".join(TRANSFER.format(*self.chance.sample(range(500), 3)) for _ in range(20))
                )
                self.has_server.release()
            changes = {self.chance.randrange(2000): self.chance.randrange(99) for _ in range(20)}
            events = [{"id": key, "n": n, "seq": number} for key, n in changes.items()]
            bad = [{"id": 0, "n": 1}] * (number % 50 == 0)
            self.lakefold.write(f"in/{number:07}.json", events + bad)
            self.stock |= changes
            self.bad_events += len(bad)
            if self.is_stopped.wait(0.5):
                return


class Site:
    def __init__(self, lakefold, server, disk):
        self.lakefold, self.server, self.disk = lakefold, server, disk
        self.traffic = Traffic(lakefold, server)
        self.traffic.start()
        self.log = (lakefold.folder / "log").open("w")
        self.start()

    def start(self):
        arguments = ["run", "pipeline.sql", "--continuous", "--conf=lakefold.eventLog.retention=1 minute"]
        options = {"stdout": self.log, "stderr": self.log, "env": self.server.environment}
        self.run = self.lakefold.start(*arguments, timeout=SECONDS + 10 * PATIENCE_S, **options)

    def await_status(self, is_expected, max_lag="20s"):
        """Returns the tables' status once it is as expected, and checks that the exit status goes with it."""
        command = [self.lakefold.binary, "status", "pipeline.sql", "--format=json", f"--max-lag={max_lag}"]
        deadline = time.monotonic() + PATIENCE_S
        while True:
            done = subprocess.run(
                command, cwd=self.lakefold.folder, env=self.server.environment, capture_output=True
            )
            self.status = json.loads(done.stdout)
            tables = {table["name"].rpartition(".")[2]: table for table in self.status["tables"]}
            if tables and is_expected({name: table["state"] for name, table in tables.items()}):
                assert done.returncode == (0 if self.status["healthy"] else 1)
                return tables
            assert time.monotonic() < deadline, self.status
            time.sleep(0.5)

    def await_health(self):
        tables = self.await_status(lambda states: set(states.values()) <= {"current", "waiting"})
        assert self.run.poll() is None
        assert self.lakefold.rows("SELECT total FROM money") == [(100_000,)]
        return tables

    def kill(self):
        self.run.kill()
        self.run.wait()
        tables = self.await_status(lambda states: set(states.values()) <= {"behind", "failing"}, "2s")
        assert tables["stock"]["waiting"]["files"] > 0 and tables["current"]["waiting"]["log_bytes"] > 0
        assert [slot["held_bytes"] > 0 for slot in self.status["slots"]] == [True]
        self.start()

    def fill_disk(self):
        ballast = self.disk / "ballast"
        deadline = time.monotonic() + 3
        with ballast.open("ab", buffering=0) as file:
            while time.monotonic() < deadline or shutil.disk_usage(self.disk).free > 0:
                try:
                    file.write(bytes(1 << 20))
                except OSError:
                    time.sleep(0.05)
        tables = self.await_status(lambda states: states["stock"] == states["current"] == "failing")
        assert tables["stock"]["last_error"]["code"] == "IO_ERROR"
        ballast.unlink()

    def lose_server(self):
        with self.traffic.has_server:
            self.server.stop()
            tables = self.await_status(
                lambda states: (states["current"], states["money"]) == ("failing", "blocked")
            )
            assert tables["current"]["last_error"]["code"] == "IO_ERROR"
            version = tables["stock"]["version"]
            while (
                self.await_status(lambda states: states["stock"] != "failing")["stock"]["version"]
                < version + 2
            ):
                time.sleep(0.5)
            self.server.start()

    def use(self):
        """The run's resident megabytes, its open descriptors, and the files of the warehouse."""
        process = Path(f"/proc/{self.run.pid}")
        pages = int((process / "statm").read_text().split()[1])
        files = sum(len(names) for _, _, names in os.walk(self.disk))
        # A round has files open for a moment, which are no leak.
        descriptors = min(time.sleep(0.05) or len(os.listdir(process / "fd")) for _ in range(10))
        return pages * os.sysconf("SC_PAGE_SIZE") >> 20, descriptors, files


def test_a_run_comes_through_every_fault_with_the_right_rows_and_flat_use(lakefold, small_disk):
    lakefold.write("pipeline.sql", PIPELINE)
    with running_postgres() as server:
        server.sql(ACCOUNTS)
        site = Site(lakefold, server, small_disk)
        site.await_health()
        start, uses, faults = time.monotonic(), [], 0
        while faults == 0 or time.monotonic() - start < SECONDS:
            is_first_half = time.monotonic() - start <= SECONDS / 2 or faults == 0
            for fault in [site.kill] * is_first_half + [site.fill_disk, site.lose_server]:
                time.sleep(random.uniform(0, 1) + SECONDS / 60)
                uses += [] if is_first_half and SECONDS else [site.use()]
                fault()
                site.await_health()
                faults += 1

        site.traffic.is_stopped.set()
        site.traffic.join()
        tables = site.await_status(lambda states: set(states.values()) == {"current"})
        site.run.terminate()
        assert site.run.wait() == 0
        lakefold("verify", "pipeline.sql", env=server.environment)
    stock = site.traffic.stock
    assert dict(lakefold.rows("SELECT id, n FROM stock")) == stock
    shelves = {
        shelf: sum(n for key, n in stock.items() if key % 10 == shelf)
        for shelf in {key % 10 for key in stock}
    }
    assert dict(lakefold.rows("SELECT * FROM shelves")) == shelves
    assert tables["stock"]["quarantined_events"] == site.traffic.bad_events
    lakefold("check")

    print(f"{faults} faults; megabytes, descriptors and files: {uses}")
    earlier, later = (
        map(max, zip(*half, strict=True)) for half in (uses[: len(uses) // 2], uses[len(uses) // 2 :])
    )
    for before, after, allowance in zip(earlier, later, (50, 10, 500), strict=True):
        assert after <= 1.1 * before + allowance
