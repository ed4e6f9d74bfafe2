"""The `lakefold` fixture: the command under test, run in a new, empty folder."""

import base64
import fcntl
import json
import os
import re
import socket
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import pyarrow.parquet
import pytest

ROOT = Path(__file__).parent.parent
BINARY = Path(os.environ.get("LAKEFOLD", ROOT / "build" / "lakefold")).absolute()
TIMEOUT_S = 120


def unpacked(path):
    """A file's name and bytes, the values in it if it is Parquet, and whatever it has in base64."""
    data = path.read_bytes()
    if data[:4] == b"PAR1":
        data += str(pyarrow.parquet.ParquetFile(path).read().to_pylist()).encode()
    texts = re.findall(rb"[A-Za-z0-9+/]{8,}", data)
    decoded = [base64.b64decode(text + b"A" * (-len(text) % 4)) for text in texts]
    return b"\n".join([bytes(path), data, *decoded])


class Lakefold:
    def __init__(self, folder):
        self.folder = folder
        self.binary = BINARY
        self.started = []

    def write(self, name, content):
        """Write text, bytes, or a list of records as JSON lines. The file appears whole."""
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        staged = path.with_name(f".{path.name}")
        staged.write_bytes(content.encode() if isinstance(content, str) else content)
        return staged.replace(path)

    def __call__(self, *arguments, status=0, input="", **options):
        """Run the command to its end, and check its exit status."""
        options = {"cwd": self.folder, "timeout": TIMEOUT_S, **options}
        done = subprocess.run(
            [self.binary, *arguments], input=input, capture_output=True, text=True, **options
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def start(self, *arguments, timeout=TIMEOUT_S, **options):
        """Start the command. It is killed if it outlasts the test or the timeout."""
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            **options,
        }
        process = subprocess.Popen([self.binary, *arguments], cwd=self.folder, text=True, **options)
        watchdog = threading.Timer(timeout, process.kill)
        watchdog.start()
        self.started.append((process, watchdog))
        return process

    def run(self, *arguments, **options):
        """`lakefold run`, by default of pipeline.sql."""
        return self("run", *(arguments or ["pipeline.sql"]), **options)

    def records(self, statement, *arguments):
        output = self("sql", "--format", "json", *arguments, statement).stdout
        return [json.loads(line) for line in output.split("\n") if line]

    def rows(self, statement, *arguments):
        return [tuple(record.values()) for record in self.records(statement, *arguments)]

    def status(self, *arguments, status=0):
        """What `lakefold status` says of pipeline.sql, by each table's own name."""
        done = self("status", "pipeline.sql", "--format=json", *arguments, status=status)
        return {table["name"].rpartition(".")[2]: table for table in json.loads(done.stdout)["tables"]}

    def table_path(self, name, schema="default", catalog="main"):
        return self.folder / "warehouse" / catalog / schema / name

    def files(self, folder="."):
        """The size and time of each file, to tell that nothing was written."""
        paths = [path for path in (self.folder / folder).rglob("*") if path.is_file()]
        return {
            str(path.relative_to(self.folder)): (path.stat().st_size, path.stat().st_mtime_ns)
            for path in paths
        }

    def files_with(self, value, folder="warehouse"):
        """The files that have the text or the number in their name, bytes or unpacked values."""
        forms = [str(value).encode()]
        if isinstance(value, int):
            forms += [value.to_bytes(8, "little"), value.to_bytes(8, "big")[1:]]
        paths = [path for path in (self.folder / folder).rglob("*") if path.is_file()]
        return [path for path in paths if any(form in unpacked(path) for form in forms)]

    @contextmanager
    def holding(self, name):
        """Keep the table's writers waiting for their turn."""
        descriptor = os.open(self.table_path(name), os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def commits(self, name):
        return len(list((self.table_path(name) / "_delta_log").glob("[0-9]*.json")))


@pytest.fixture(scope="session", autouse=True)
def no_cloud():
    """Whatever URL a test names and its user has set, no SDK reaches a cloud or looks for keys."""
    with socket.socket() as refusing, pytest.MonkeyPatch.context() as patch:
        refusing.bind(("127.0.0.1", 0))
        for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_"))]:
            patch.delenv(name)
        for name in ("AWS_ENDPOINT_URL", "AZURE_STORAGE_ENDPOINT", "STORAGE_EMULATOR_HOST"):
            patch.setenv(name, f"http://127.0.0.1:{refusing.getsockname()[1]}")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AZURE_STORAGE_ACCOUNT_KEY"):
            patch.setenv(name, "none")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture
def lakefold(tmp_path):
    command = Lakefold(tmp_path)
    yield command
    for process, watchdog in command.started:
        watchdog.cancel()
        with process:
            process.kill()
