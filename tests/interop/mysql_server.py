"""A real MySQL on a free loopback port, with its binary log on."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from kafka_broker import free_addresses, wait_until

PROGRAMS = (
    Path(os.environ.get("LAKEFOLD_DEPS", Path(__file__).parents[2] / "build" / "deps")) / "mysql" / "bin"
)


class MySql:
    """`root` has no password."""

    def __init__(self):
        self.host, self.port = free_addresses(1)[0].split(":")

    def attempt(self, statements):
        options = (
            f"--no-defaults --host={self.host} --port={self.port} --user=root --batch --skip-column-names"
        )
        command = [PROGRAMS / "mysql", *options.split(), "--default-character-set=utf8mb4"]
        return subprocess.run(command, input=statements, capture_output=True, text=True)

    def sql(self, statements):
        """The rows, as tuples of text."""
        done = self.attempt(statements)
        assert done.returncode == 0, done.stderr
        return [tuple(line.split("\t")) for line in done.stdout.splitlines()]


@contextmanager
def running_mysql(folder):
    mysql = MySql()
    options = "--mysqlx=OFF --performance-schema=OFF --sync-binlog=0 --default-time-zone=+00:00"
    server = [
        PROGRAMS / "mysqld",
        "--no-defaults",
        f"--datadir={folder}/data",
        f"--log-error={folder}/log",
        *options.split(),
    ]
    server += ["--user=root"] * (os.geteuid() == 0)
    subprocess.run([*server, "--initialize-insecure"], check=True)
    address = [f"--bind-address={mysql.host}", f"--port={mysql.port}", "--socket=socket"]
    with subprocess.Popen([*server, *address]) as process:
        try:
            wait_until(lambda: process.poll() is not None or mysql.attempt("SELECT 1").returncode == 0)
            assert process.poll() is None, (folder / "log").read_text()
            yield mysql
        finally:
            process.kill()
