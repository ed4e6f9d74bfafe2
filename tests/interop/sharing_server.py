"""A Delta Sharing server for the tables in a folder, with the faults that real ones can have."""

import hashlib
import json
import re
import threading
import uuid
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote, urlsplit

TOKEN = "token-for-tests"
CLIENT = "Basic YXBwOnNlY3JldC1mb3ItdGVzdHM="  # app:secret-for-tests
Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"


class Refusal(Exception):
    pass


def vector_file(coded):
    groups = re.findall(".{5}", coded[-20:])
    words = [sum(Z85.index(digit) * 85**place for place, digit in enumerate(group[::-1])) for group in groups]
    name = uuid.UUID(bytes=b"".join(word.to_bytes(4, "big") for word in words))
    return f"{coded[:-20] or '.'}/deletion_vector_{name}.bin"


class Table:
    def __init__(self, folder):
        self.folder = folder
        paths = sorted(folder.glob("_delta_log/[0-9]*.json"))
        if not paths:
            raise Refusal(404, f"there is no table {folder.name}")
        self.times = [path.stat().st_mtime_ns // 10**6 for path in paths]
        lines = [map(json.loads, path.read_text().splitlines()) for path in paths]
        self.commits = [[entry for line in commit for entry in line.items()] for commit in lines]
        self.newest = len(paths) - 1

    def last(self, wanted, version):
        return [
            action for commit in self.commits[: version + 1] for kind, action in commit if kind == wanted
        ][-1]

    def versions_until(self, text):
        return sum(time <= datetime.fromisoformat(text).timestamp() * 1000 for time in self.times)

    def files(self, version):
        live = {}
        for commit in self.commits[: version + 1]:
            live = {path: add for path, add in live.items() if path not in self._paths(commit, "remove")}
            live |= self._paths(commit, "add")
        return [(version, "file", add) for add in live.values()]

    def changes(self, first, last, feed):
        for version in range(first, last + 1):
            commit = self.commits[version]
            kinds = ("cdc",) if feed and self._paths(commit, "cdc") else ("add", "remove")
            yield from ((version, k, a) for k, a in commit if k in kinds and (k == "cdc" or a["dataChange"]))

    @staticmethod
    def _paths(commit, wanted):
        return {action["path"]: action for kind, action in commit if kind == wanted}


class SharingServer(ThreadingHTTPServer):
    def __init__(self, tables):
        super().__init__(("127.0.0.1", 0), Handler)
        self.tables = tables
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.format = "parquet"  # Or "delta", or "legacy" for a server that knows no capabilities.
        self.shares_history = True
        self.page_size = 10**6
        self.signature = 0
        self.before_download = lambda: None
        self.spoil = lambda lines: lines  # Is given the lines of each page that has files.
        self.downloads = []

    def profile(self, **changes):
        return json.dumps(
            {"shareCredentialsVersion": 1, "endpoint": self.url + "/api/", "bearerToken": TOKEN} | changes
        )


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            if url.path.startswith("/files/"):
                return self.download(unquote(url.path.removeprefix("/files/")), url.query)
            if url.path == "/token" and self.headers["Authorization"] == CLIENT:
                return self.reply(200, json.dumps({"access_token": TOKEN, "expires_in": 60}).encode())
            if self.headers["Authorization"] != f"Bearer {TOKEN}":
                raise Refusal(401, "the token is not valid")
            name, call = re.fullmatch(r"/api/shares/sales/schemas/s/tables/(\w+)/(\w+)", url.path).groups()
            self.answer(
                Table(self.server.tables / name), call, dict(parse_qsl(url.query)) | json.loads(body or "{}")
            )
        except Refusal as refusal:
            self.reply(
                refusal.args[0], json.dumps({"errorCode": "REFUSED", "message": refusal.args[1]}).encode()
            )

    do_POST = do_HEAD = do_GET

    def download(self, path, query):
        self.server.before_download()
        if query != f"X-Amz-Signature={self.server.signature}" or "Authorization" in self.headers:
            raise Refusal(403, "the request has expired")
        content = (self.server.tables / path).read_bytes()
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if not asked:
            return self.reply(200, content, {"Accept-Ranges": "bytes"})
        start = int(asked[1])
        part = content[start : int(asked[2] or len(content)) + 1]
        self.server.downloads.append(len(part))
        self.reply(206, part, {"Content-Range": f"bytes {start}-{start + len(part) - 1}/{len(content)}"})

    def answer(self, table, call, asked):
        if asked.keys() & {"version", "timestamp", "startingVersion"} and not self.server.shares_history:
            raise Refusal(400, "history sharing is not enabled")
        if call == "version":
            version = table.versions_until(asked["startingTimestamp"]) if asked else table.newest
            return self.reply(200, b"", {"Delta-Table-Version": version})
        if "startingVersion" in asked:
            version, last = int(asked["startingVersion"]), int(asked.get("endingVersion", table.newest))
            # The end of a query is only a hint.
            files = table.changes(version, last if call == "changes" else table.newest, call == "changes")
            return self.page(table, version, last, list(files), asked)
        version = int(asked.get("version", asked.get("refreshToken", table.newest)))
        version = table.versions_until(asked["timestamp"]) - 1 if "timestamp" in asked else version
        self.page(table, version, version, table.files(version) if call == "query" else [], asked)

    def page(self, table, version, last, files, asked):
        capabilities = self.headers.get("delta-sharing-capabilities", "").lower()
        as_delta = self.server.format == "delta" and "delta" in capabilities
        protocol, metadata = table.last("protocol", last), table.last("metaData", last)
        lines = [{"protocol": {"minReaderVersion": 1}}, {"metaData": metadata}]
        if as_delta:
            lines = [
                {"protocol": {"deltaProtocol": protocol}},
                {"metaData": {"deltaMetadata": metadata, "version": version}},
            ]
        start = int(asked.get("pageToken", 0))
        end = start + self.server.page_size
        lines += [self.file_line(table, *file, as_delta) for file in files[start:end]]
        closing = {"nextPageToken": str(end)} if end < len(files) else {}
        closing |= {"refreshToken": str(version)} if asked.get("includeRefreshToken") else {}
        headers = {"Delta-Table-Version": version}
        if self.server.format != "legacy":
            ends = "includeendstreamaction=true" in capabilities
            echo = (
                f"responseformat={'delta' if as_delta else 'parquet'}" + ";includeEndStreamAction=true" * ends
            )
            headers["delta-sharing-capabilities"] = echo
            lines += [{"endStreamAction": closing}] * bool(ends or closing)
        texts = [json.dumps(line) for line in lines]
        self.reply(200, "\n".join(self.server.spoil(texts) if files else texts).encode(), headers)

    def file_line(self, table, version, kind, action, as_delta):
        def signed(path):
            query = f"X-Amz-Signature={self.server.signature}"
            return f"{self.server.url}/files/{table.folder.name}/{quote(path)}?{query}"

        url = signed(unquote(action["path"]))
        line = {
            "id": hashlib.md5(action["path"].encode()).hexdigest(),
            "version": version,
            "timestamp": table.times[version],
        }
        if not as_delta:
            members = {name: action[name] for name in ("partitionValues", "size", "stats") if name in action}
            return {kind.replace("cdc", "cdf"): line | members | {"url": url}}
        action = action | {"path": url}
        if vector := action.get("deletionVector"):
            line["deletionVectorFileId"] = vector["pathOrInlineDv"]
            where = {
                "storageType": "p",
                "pathOrInlineDv": signed(vector_file(vector["pathOrInlineDv"]).removeprefix("./")),
            }
            action["deletionVector"] = vector | where
        return {"file": line | {"deltaSingleAction": {kind.replace("file", "add"): action}}}

    def reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)


@contextmanager
def running_sharing_server(tables):
    with SharingServer(tables) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
