"""A real PostgreSQL on a free loopback port, and a workload that keeps changing it."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_DEPS = Path(os.environ.get("LAKEFOLD_DEPS", Path(__file__).parents[2] / "build" / "deps"))
VERSION_18 = _DEPS / "postgres-18" / "bin"
PASSWORD = "only-for-tests"
SETTINGS = "wal_level=logical fsync=off max_replication_slots=40 max_wal_senders=20 autovacuum=off"

# `body` is stored out of line, so an update that leaves it alone does not log it.
DOCUMENTS = """
CREATE TABLE documents (id bigint PRIMARY KEY, revision int NOT NULL, price numeric(12, 2), body text);
CREATE SEQUENCE document_ids START 201;
CREATE FUNCTION large_text() RETURNS text LANGUAGE sql AS
    'SELECT string_agg(md5(random()::text), '''') FROM generate_series(1, 150)';
INSERT INTO documents SELECT id, 0, id / 4.0, large_text() FROM generate_series(1, 200) id;
"""
_PICK = "id = (SELECT id FROM documents ORDER BY random() LIMIT 1)"
DOCUMENT_CHANGES = (
    f"UPDATE documents SET revision = revision + 1, price = price + 0.01 WHERE {_PICK};",
    f"UPDATE documents SET body = CASE WHEN random() < 0.8 THEN large_text() END WHERE {_PICK};",
    f"UPDATE documents SET id = nextval('document_ids') WHERE {_PICK};",
    f"""BEGIN; DELETE FROM documents WHERE {_PICK};
        INSERT INTO documents VALUES (nextval('document_ids'), 0, 1, large_text()); COMMIT;""",
    f"BEGIN; UPDATE documents SET revision = -1 WHERE {_PICK}; ROLLBACK;",
)


class Postgres:
    """A server, and its current `database`. `environment` makes any libpq client connect there."""

    def __init__(self, programs: Path | None = None, primary: "Postgres | None" = None) -> None:
        """The programs are by default the system's, which Debian keeps out of PATH.

        With a `primary`, this server is its standby, and has the slot `standby` there.
        """
        self.programs = programs or max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path())
        self.folder = Path(tempfile.mkdtemp(prefix="lakefold-postgres-"))
        self.host, self.user, self.password, self.database = "127.0.0.1", "postgres", PASSWORD, "postgres"
        with socket.create_server((self.host, 0)) as probe:
            self.port = probe.getsockname()[1]
        (self.folder / "password").write_text(PASSWORD)
        self._owner: dict[str, Any] = {}
        if os.geteuid() == 0:  # The server refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self._owner = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        if primary:
            source = f"host={primary.host} port={primary.port} user={primary.user} password={PASSWORD}"
            copying = ("--write-recovery-conf", "--checkpoint=fast", "--create-slot", "--slot=standby")
            self._administer("pg_basebackup", f"--dbname={source} dbname=postgres", "--no-sync", *copying)
            return
        options = ("--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--no-locale", "--no-sync")
        self._administer("initdb", "--username", self.user, *options)

    @property
    def environment(self) -> dict[str, str]:
        values = (self.host, self.port, self.user, self.password, self.database)
        names = ("PGHOST", "PGPORT", "PGUSER", "PGPASSWORD", "PGDATABASE")
        return os.environ | dict(zip(names, map(str, values), strict=True))

    def start(self) -> None:
        address = (f"listen_addresses={self.host}", f"port={self.port}", "unix_socket_directories=")
        options = " ".join(f"-c {setting}" for setting in (*address, *SETTINGS.split()))
        self._administer("pg_ctl", "start", "--wait", "--log=log", "--options", options)

    def stop(self, mode: str = "immediate") -> None:
        self._administer("pg_ctl", "stop", "--wait", "--mode", mode)

    def restart(self) -> None:
        self.stop("fast")
        self.start()

    def restart_log_at(self, file: str) -> None:
        """Stops the server, and starts it with the log's file of that name."""
        self.stop("fast")
        self._administer("pg_resetwal", f"--next-wal-file={file}")
        self.start()

    def sql(self, statements: str) -> list[tuple[str, ...]]:
        """Run each statement in a transaction of its own. Returns the rows, as tuples of text."""
        options = ("--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1")
        output = self.run("psql", *options, "--field-separator=\x1f", input=statements)
        return [tuple(line.split("\x1f")) for line in output.splitlines()]

    def run(self, program: str, *arguments: str, input: str = "") -> str:
        command: list[str | Path] = [self.programs / program, *arguments]
        done = subprocess.run(command, env=self.environment, input=input, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @contextmanager
    def new_database(self, name: str) -> Iterator[None]:
        """Its slots go with it."""
        self.sql(f"CREATE DATABASE {name}")
        self.database = name
        try:
            yield
        finally:
            self.database = "postgres"
            self.sql(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'")
            self.sql(f"DROP DATABASE {name} WITH (FORCE)")

    def create_workload_tables(self) -> None:
        """pgbench's tables, with 100,000 accounts, and `documents`."""
        self.run("pgbench", "--initialize", "--quiet")
        self.sql(DOCUMENTS)

    @contextmanager
    def workload(self, transactions_per_second: int = 200) -> Iterator[None]:
        """pgbench's transactions, mixed with changes of documents and their keys, until the block ends."""
        scripts = ["--builtin=tpcb-like@3"]
        for number, change in enumerate(DOCUMENT_CHANGES):
            (self.folder / f"change{number}.sql").write_text(change)
            scripts.append(f"--file={self.folder}/change{number}.sql")
        options = ("--no-vacuum", "--client=3", "--time=600", f"--rate={transactions_per_second}")
        command: list[str | Path] = [self.programs / "pgbench", *options, *scripts]
        with subprocess.Popen(command, env=self.environment, stdout=subprocess.DEVNULL) as pgbench:
            try:
                yield
                assert pgbench.poll() is None
            finally:
                pgbench.kill()
        self.sql(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'pgbench'"
        )

    def _administer(self, program: str, *arguments: str) -> None:
        command: list[str | Path] = [self.programs / program, "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self._owner)


@contextmanager
def running_postgres(programs: Path | None = None, primary: Postgres | None = None) -> Iterator[Postgres]:
    server = Postgres(programs, primary)
    server.start()
    try:
        yield server
    finally:
        server.stop()
        shutil.rmtree(server.folder)
