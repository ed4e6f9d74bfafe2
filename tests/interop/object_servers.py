"""Object stores on loopback, each behind a proxy that records requests and can spoil them.

Endpoints and keys are always explicit, so that no SDK goes looking for a cloud or its metadata service.
"""

import base64
import http.client
import http.server
import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pyarrow import fs

DEPS = Path(os.environ.get("LAKEFOLD_DEPS", Path(__file__).parents[2] / "build" / "deps"))
ACCOUNT, SECRET = "lakefold", base64.b64encode(b"a secret for the tests").decode()
START_TIMEOUT_S = 120


class Proxy(http.server.ThreadingHTTPServer):
    """`interfere(request)` may return a status to answer with, or "lose the reply"."""

    request_queue_size = 64

    def __init__(self, port, tls=None):
        super().__init__(("127.0.0.1", 0), Relay)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.target_port = port
        self.requests = []
        self.interfere = lambda request: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_bind(self):
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def server_close(self):
        self.shutdown()
        super().server_close()


class Relay(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.read_body()
        self.server.requests.append((self.command, self.path))
        verdict = self.server.interfere(self)
        if isinstance(verdict, int):
            return self.answer(verdict, [("Content-Length", "0")], b"")
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.target_port)
        headers = {name: value for name, value in self.headers.items() if name.lower() != "transfer-encoding"}
        upstream.request(self.command, self.path, body or None, headers)
        reply = upstream.getresponse()
        content = reply.read()
        upstream.close()
        if verdict == "lose the reply":
            self.close_connection = True
            return None
        headers = {name.lower(): value for name, value in reply.getheaders()}
        if headers.pop("transfer-encoding", None) or "content-length" not in headers:
            headers["content-length"] = str(len(content))
        return self.answer(reply.status, headers.items(), content)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = relay

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2])
        return b"".join(chunks)

    def answer(self, status, headers, content):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class Server:
    """Has a bucket `lake`, whose URL is `root`, and which `files` reaches without a proxy."""

    def write(self, key, content):
        with self.files.open_output_stream(f"lake/{key}") as output:
            output.write(content)

    def objects(self, prefix):
        entries = self.files.get_file_info(fs.FileSelector(f"lake/{prefix}", True, recursive=True))
        return sorted(entry.path.removeprefix("lake/") for entry in entries if entry.is_file)

    @contextmanager
    def running(self, folder):
        with open(folder / "log", "w") as log, ExitStack() as stack:
            command, variables = self.command(folder)
            process = subprocess.Popen(
                command, env=os.environ | variables, cwd=folder, stdout=log, stderr=log
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            deadline = time.monotonic() + START_TIMEOUT_S
            while not self.is_ready():
                assert process.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
                time.sleep(0.1)
            yield self

    def is_ready(self):
        with suppress(OSError):
            socket.create_connection(("127.0.0.1", self.port)).close()
            self.files = self.connect(f"127.0.0.1:{self.port}")
            self.files.create_dir("lake")
            self.write("ready", b"x" * 2000)
            return True
        return False


class S3(Server):
    root = "s3://lake"
    more_identities = ()

    def command(self, folder):
        self.port, *others = free_ports(8)
        identity = {"name": ACCOUNT, "credentials": [{"accessKey": ACCOUNT, "secretKey": SECRET}]}
        identities = [identity | {"actions": ["Admin"]}, *self.more_identities]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        names = [
            f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
        ]
        ports = [f"-{name}={port}" for name, port in zip(names, [self.port, *others], strict=True)]
        options = """-dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -volume.max=100
            -master.volumeSizeLimitMB=256 -s3 -s3.config=s3.json -s3.port.iceberg=0 -s3.localSocket=s3.sock
            -filer.localSocket=filer.sock -master.peers=none"""
        return [DEPS / "seaweedfs/bin/weed", "server", *options.split(), *ports], {}

    def connect(self, address):
        keys = {"access_key": ACCOUNT, "secret_key": SECRET, "region": "us-east-1"}
        return fs.S3FileSystem(**keys, endpoint_override=address, scheme="http", allow_bucket_creation=True)

    def environment(self, url, secret=SECRET):
        return {"AWS_ENDPOINT_URL": url, "AWS_ACCESS_KEY_ID": ACCOUNT, "AWS_SECRET_ACCESS_KEY": secret}


class Azure(Server):
    root = f"abfss://lake@{ACCOUNT}.dfs.core.windows.net"

    def command(self, folder):
        (self.port,) = free_ports(1)
        options = (
            "--blobHost 127.0.0.1 --inMemoryPersistence --disableTelemetry --skipApiVersionCheck --silent"
        )
        command = [DEPS / "azurite/node_modules/.bin/azurite-blob", "--blobPort", str(self.port)]
        return command + options.split(), {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{SECRET}"}

    def connect(self, address):
        hosts = {"blob_storage_authority": address, "dfs_storage_authority": address}
        schemes = {"blob_storage_scheme": "http", "dfs_storage_scheme": "http"}
        return fs.AzureFileSystem(ACCOUNT, account_key=SECRET, **hosts, **schemes)

    def environment(self, url, secret=SECRET):
        return {"AZURE_STORAGE_ENDPOINT": f"{url}/{ACCOUNT}", "AZURE_STORAGE_ACCOUNT_KEY": secret}


class Gcs(Server):
    root = "gs://lake"

    def command(self, folder):
        (self.port,) = free_ports(1)
        options = f"start --host=127.0.0.1 --port={self.port} --in-memory --default-bucket=lake"
        return [sys.executable, "-m", "gcp_storage_emulator", *options.split()], {}

    def is_ready(self):
        with suppress(OSError):
            self.write("ready", b"x")
            return True
        return False

    def write(self, key, content):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        path = f"/upload/storage/v1/b/lake/o?uploadType=media&name={key}"
        connection.request("POST", path, content, {"Content-Type": "application/octet-stream"})
        assert connection.getresponse().status == 200

    def environment(self, url):
        return {"STORAGE_EMULATOR_HOST": url}


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [held.getsockname()[1] for held in sockets]
