"""read_postgres on a real server: the first copy, and then the log, each beside the server's own tool."""

import os
import shutil
import time
from collections.abc import Iterator
from unittest.mock import patch

from bench.database import connect
from bench.engine import open_delta
from bench.product import measure_run
from bench.report import Comparison
from bench.suite import Suite, WrongResult
from tests.interop.postgres import Postgres, running_postgres

ROWS = 2_000_000
CHANGES = 1_000_000
TABLE = f"""
    CREATE TABLE customers (
        id bigint PRIMARY KEY, name text, city text, amount numeric(12, 2), updated timestamptz);
    INSERT INTO customers
        SELECT n, md5(n::text), 'city ' || n % 500, n / 100.0, now() FROM generate_series(1, {ROWS}) n;
    VACUUM (FREEZE) customers;"""
UPDATES = "".join(
    f"UPDATE customers SET amount = amount + 1, updated = now() WHERE id BETWEEN {first} AND {first + 99};"
    for first in range(1, CHANGES, 100)
)


def _seconds(server: Postgres, program: str, *arguments: str) -> float:
    start = time.perf_counter()
    server.run(program, *arguments)
    return time.perf_counter() - start


def _receive_log(server: Postgres) -> float:
    [(publication, end)] = server.sql("SELECT pubname, pg_current_wal_lsn() FROM pg_publication")
    options = ("--option=proto_version=1", f"--option=publication_names={publication}", f"--endpos={end}")
    return _seconds(
        server,
        "pg_recvlogical",
        "--dbname=postgres",
        "--slot=peer",
        "--start",
        "--file=/dev/null",
        "--fsync-interval=0",
        *options,
    )


def postgres(suite: Suite) -> Iterator[Comparison]:
    folder = suite.root / "lakefold"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "pipeline.sql").write_text(
        "CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM read_postgres('customers') KEYS (id)"
    )
    command = [str(suite.binary), "--memory-limit", "1GB"]
    with running_postgres() as server, patch.dict(os.environ, server.environment):
        server.sql(TABLE)
        copy = measure_run(command, folder)
        dump = _seconds(server, "psql", "--output=/dev/null", "--command=COPY customers TO STDOUT")
        yield Comparison("PostgreSQL: copy of 2M rows", copy, "psql's COPY to nowhere", dump)
        server.sql("SELECT pg_create_logical_replication_slot('peer', 'pgoutput');" + UPDATES)
        log = measure_run(command, folder)
        yield Comparison(
            "PostgreSQL: 1M updates, 100 a transaction",
            log,
            "pg_recvlogical to nowhere",
            _receive_log(server),
        )
        totals = "SELECT count(*)::text, sum(amount)::text FROM "
        with connect() as connection:
            ours = connection.execute(
                totals + open_delta(connection, folder / "warehouse/main/default/t")
            ).fetchall()
        if ours != server.sql(totals + "customers"):
            raise WrongResult("the table differs from PostgreSQL's")
    suite.notes.append(
        f"PostgreSQL, rows a second: copy {ROWS / copy.seconds:,.0f}, log {CHANGES / log.seconds:,.0f}."
    )
