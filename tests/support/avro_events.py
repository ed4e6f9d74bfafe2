"""Avro as Kafka Connect's converter writes it, and a stand-in for a schema registry."""

import io
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro


def optional(name, type):
    return {"name": name, "type": ["null", type], "default": None}


def record(name, fields):
    return {"type": "record", "name": name, "namespace": "shop.public.t", "fields": fields}


def envelope(*columns):
    source = [{"name": "connector", "type": "string"}, {"name": "table", "type": "string"}]
    source += [optional("snapshot", "string"), optional("lsn", "long"), optional("ts_ms", "long")]
    images = [optional("before", record("Value", list(columns))), optional("after", "Value")]
    return record(
        "Envelope",
        [*images, {"name": "source", "type": record("Source", source)}, {"name": "op", "type": "string"}],
    )


def change(op, lsn, before=None, after=None, **source):
    return {
        "op": op,
        "before": before,
        "after": after,
        "source": {"connector": "postgresql", "table": "t", "lsn": lsn, **source},
    }


def datum(schema, value):
    written = io.BytesIO()
    fastavro.schemaless_writer(written, schema, value)
    return written.getvalue()


def container(schema, values, **options):
    written = io.BytesIO()
    fastavro.writer(written, schema, values, **options)
    return written.getvalue()


class Registry:
    """Answers the calls, and gives the errors, that Confluent's reference of its API describes."""

    def __init__(self):
        self.address = ""
        self.replies = []  # A schema's id is its place here, counted from 1.
        self.subjects = {}
        self.authorization = None
        self.faults = 0  # So many of the next requests fail.
        self.requests = []

    def register(self, subject, schema, **more):
        self.replies.append({"schema": json.dumps(schema), **more})
        self.subjects.setdefault(subject, []).append(len(self.replies))
        return len(self.replies)

    def framed(self, id, value):
        return b"\0" + id.to_bytes(4, "big") + datum(json.loads(self.replies[id - 1]["schema"]), value)

    def answer(self, path, authorization):
        self.requests.append(path)
        if self.faults > 0:
            self.faults -= 1
            return 500, {"error_code": 50001, "message": "Error in the backend data store"}
        if authorization != self.authorization:
            return 401, {"error_code": 401, "message": "Unauthorized"}
        if found := re.fullmatch(r"/subjects/(.+)/versions/(\w+)", path):
            if found[1] not in self.subjects:
                return 404, {"error_code": 40401, "message": f"Subject '{found[1]}' not found."}
            id = self.subjects[found[1]][-1 if found[2] == "latest" else int(found[2]) - 1]
        else:  # The GUID of a schema is simply its id.
            kind, name = path.split("/")[-2:]
            id = int(name.replace("-", ""), 16 if kind == "guids" else 10)
        if not 0 < id <= len(self.replies):
            return 404, {"error_code": 40403, "message": f"Schema {id} not found"}
        return 200, self.replies[id - 1]


@contextmanager
def running_registry():
    registry = Registry()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, reply = registry.answer(self.path, self.headers["Authorization"])
            body = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        registry.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield registry
        finally:
            server.shutdown()
