"""Mirrors of real servers: the first copy and the log, each beside the server's own tool; and idle tables."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.answers import Mode
from bench.database import connect
from bench.engine import open_delta
from bench.measure import Usage
from bench.product import continuous_run, measure_run, query
from bench.report import Comparison
from bench.suite import Suite, WrongResult
from tests.interop.mysql_server import PROGRAMS, running_mysql
from tests.interop.postgres import running_postgres

TABLES = [f"t{number}" for number in range(4)]
ROWS = 500_000  # In each table. Half of them are updated.
IDLE_TABLES = 1_000
IDLE_SECONDS = 15
COLUMNS = "id bigint PRIMARY KEY, name text, city text, amount numeric(12, 2), updated timestamp(6)"
CELLS = "n, sha, concat('city ', n % 500), n / 100.0, now()"
UPDATES = "".join(
    f"UPDATE {table} SET amount = amount + 1, updated = now() WHERE id BETWEEN {first} AND {first + 99};\n"
    for first in range(1, ROWS // 2, 100)
    for table in TABLES
)


def _seconds(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def _postgres_url(server: Any) -> str:
    return f"postgresql://{server.user}:{server.password}@{server.host}:{server.port}/postgres"


class Mirror:
    """A project that mirrors the tables of `call` into the schema `s`."""

    def __init__(self, suite: Suite, call: str, mode: Mode = Mode.SCD1) -> None:
        self.folder, self.mode = suite.root / "mirror", mode
        self.command = [str(suite.binary), "--memory-limit", "1GB"]
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        (self.folder / "pipeline.sql").write_text(
            f"CREATE STREAMING SCHEMA s FLOW AUTO CDC FROM STREAM {call} STORED AS SCD {mode.value}"
        )

    @classmethod
    def of_postgres(cls, suite: Suite, server: Any, mode: Mode = Mode.SCD1) -> "Mirror":
        return cls(suite, f"read_postgres('public.*', connection => '{_postgres_url(server)}')", mode)

    def table(self, name: str) -> Path:
        return self.folder / "warehouse/main/s" / name

    def sql(self, statement: str) -> str:
        return query(self.command, self.folder, statement)

    def run(self) -> Usage:
        return measure_run(self.command, self.folder)

    def check(self, server: Any, tables: list[str], prefix: str = "") -> None:
        current = "WHERE __END_AT IS NULL" if self.mode is Mode.SCD2 else ""
        for table in tables:
            with connect() as connection:
                scan = open_delta(connection, self.table(table))
                totals = f"SELECT count(*)::text, sum(amount)::text FROM {scan} {current}"
                ours = connection.execute(totals).fetchall()
            if ours != server.sql(f"SELECT count(*), sum(amount) FROM {prefix}{table}"):
                raise WrongResult(f"{table} differs from the server's")

    def idle_cpu_seconds(self) -> float:
        """Waits until a continuous run has settled, and measures it for IDLE_SECONDS."""
        with continuous_run(self.command, self.folder) as run:

            def used() -> float:
                threads = Path(f"/proc/{run.pid}/task").glob("*/schedstat")
                return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

            time.sleep(IDLE_SECONDS)
            before = used()
            time.sleep(IDLE_SECONDS)
            return used() - before


def postgres(suite: Suite) -> Iterator[Comparison]:
    with running_postgres() as server:
        url = _postgres_url(server)
        numbers = f"(SELECT n, md5(n::text) AS sha FROM generate_series(1, {ROWS}) n) numbers"
        for table in TABLES:
            server.sql(f"CREATE TABLE {table} ({COLUMNS}); INSERT INTO {table} SELECT {CELLS} FROM {numbers}")
        server.sql("VACUUM (FREEZE)")
        mirror = Mirror.of_postgres(suite, server)
        dump = _seconds(server.programs / "pg_dump", url)
        yield Comparison("PostgreSQL: copy of 2M rows", mirror.run(), "pg_dump to nowhere", dump, 1.5)

        server.sql("SELECT pg_create_logical_replication_slot('peer', 'pgoutput');" + UPDATES)
        [(names, end)] = server.sql(
            "SELECT string_agg(pubname, ','), pg_current_wal_lsn() FROM pg_publication"
        )
        options = f"--option=proto_version=1 --option=publication_names={names} --endpos={end} --slot=peer"
        flags = f"--dbname={url} --start --file=/dev/null --fsync-interval=0 {options}"
        log = _seconds(server.programs / "pg_recvlogical", *flags.split())
        yield Comparison("PostgreSQL: 1M updates", mirror.run(), "pg_recvlogical to nowhere", log, 2)
        mirror.check(server, TABLES)


def mysql(suite: Suite) -> Iterator[Comparison]:
    shutil.rmtree(suite.root / "mysql", ignore_errors=True)
    suite.root.mkdir(parents=True, exist_ok=True)
    with running_mysql(suite.root / "mysql") as server:
        login = f"--no-defaults --host={server.host} --port={server.port} --user=root".split()
        counting = f"WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < {ROWS})"
        numbers = f"({counting} SELECT n, left(sha2(n, 256), 32) AS sha FROM c) numbers"
        server.sql(
            "CREATE DATABASE shop; SET GLOBAL innodb_flush_log_at_trx_commit = 0, "
            "GLOBAL innodb_buffer_pool_size = 1073741824"
        )
        for table in TABLES:
            filling = (
                f"SET cte_max_recursion_depth = {ROWS}; INSERT INTO {table} SELECT {CELLS} FROM {numbers}"
            )
            server.sql(f"USE shop; SET sql_log_bin = 0; CREATE TABLE {table} ({COLUMNS}); {filling}")
        mirror = Mirror(
            suite, f"read_mysql('shop.*', connection => 'mysql://root@{server.host}:{server.port}')"
        )
        dump = _seconds(PROGRAMS / "mysqldump", *login, "--single-transaction", "shop")
        yield Comparison("MySQL: copy of 2M rows", mirror.run(), "mysqldump to nowhere", dump, 1.5)

        file, place = server.sql("SHOW BINARY LOG STATUS")[0][:2]
        server.sql("USE shop;" + UPDATES)
        reading = [*login, "--read-from-remote-server", f"--start-position={place}", file]
        log = _seconds(PROGRAMS / "mysqlbinlog", *reading)
        decoded = _seconds(PROGRAMS / "mysqlbinlog", *reading, "--verbose", "--base64-output=decode-rows")
        usage = mirror.run()
        yield Comparison("MySQL: 1M updates", usage, "mysqlbinlog to nowhere", log, 2)
        yield Comparison("MySQL: 1M updates", usage, "mysqlbinlog, decoding the rows", decoded, None)
        mirror.check(server, TABLES, "shop.")


def idle(suite: Suite) -> Iterator[Comparison]:
    with running_postgres() as server:
        server.sql("".join(f"CREATE TABLE t{number} ({COLUMNS});" for number in range(IDLE_TABLES)))
        seconds = Mirror.of_postgres(suite, server).idle_cpu_seconds()
    yield Comparison(
        "CPU of 1,000 idle tables", Usage(seconds, 0, 0), "the time that passed", IDLE_SECONDS, 0.01
    )
