"""A real MySQL or MariaDB on a free loopback port, with its binary log on."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

PROGRAMS = (
    Path(os.environ.get("LAKEFOLD_DEPS", Path(__file__).parents[2] / "build" / "deps")) / "mysql" / "bin"
)
AS_OWN_USER = ["--user=root"] * (os.geteuid() == 0)


class MySql:
    """`root` has no password."""

    CLIENT, SERVER = PROGRAMS / "mysql", PROGRAMS / "mysqld"
    OPTIONS = "--mysqlx=OFF --gtid-mode=ON --enforce-gtid-consistency"
    FOLLOW = """CHANGE REPLICATION SOURCE TO SOURCE_HOST = '{}', SOURCE_PORT = {}, SOURCE_USER = 'root',
        SOURCE_AUTO_POSITION = 1; START REPLICA"""

    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.host, self.port = map(str, probe.getsockname())

    def initialize(self, options):
        subprocess.run([self.SERVER, *options, "--initialize-insecure"], check=True)

    def start(self):
        self.process = subprocess.Popen(self.command)
        deadline = time.monotonic() + 120
        while self.attempt("SELECT 1").returncode != 0:
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.1)

    def restart(self):
        self.process.terminate()
        self.process.wait()
        self.start()

    def follow(self, primary):
        self.sql(self.FOLLOW.format(primary.host, primary.port))

    def attempt(self, statements):
        options = (
            f"--no-defaults --host={self.host} --port={self.port} --user=root --batch --skip-column-names"
        )
        command = [self.CLIENT, *options.split(), "--default-character-set=utf8mb4"]
        return subprocess.run(command, input=statements, capture_output=True, text=True)

    def sql(self, statements):
        """The rows, as tuples of text."""
        done = self.attempt(statements)
        assert done.returncode == 0, done.stderr
        return [tuple(line.split("\t")) for line in done.stdout.splitlines()]


class MariaDb(MySql):
    CLIENT, SERVER = "mariadb", "/usr/sbin/mariadbd"
    OPTIONS = "--log-bin=binlog --binlog-format=ROW --log-slave-updates --character-set-server=utf8mb4"
    FOLLOW = """CHANGE MASTER TO MASTER_HOST = '{}', MASTER_PORT = {}, MASTER_USER = 'root',
        MASTER_USE_GTID = slave_pos; START REPLICA"""

    def initialize(self, options):
        accounts = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(["mariadb-install-db", *options, *accounts], check=True, stdout=subprocess.DEVNULL)


@contextmanager
def running_mysql(folder, kind=MySql, server_id=1):
    server = kind()
    folder.mkdir(exist_ok=True)
    files = ["--no-defaults", f"--datadir={folder}/data", f"--log-error={folder}/error.log", *AS_OWN_USER]
    server.initialize(files)
    options = f"""{kind.OPTIONS} --performance-schema=OFF --sync-binlog=0 --binlog-row-metadata=FULL
        --default-time-zone=+00:00
        --server-id={server_id} --bind-address={server.host} --port={server.port} --socket=socket"""
    server.command, server.log = [kind.SERVER, *files, *options.split()], folder / "error.log"
    try:
        server.start()
        yield server
    finally:
        server.process.kill()
        server.process.wait()
