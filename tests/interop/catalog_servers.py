"""Real servers on the loopback address: an Iceberg REST catalog, Unity Catalog and Hive's metastore."""

import json
import os
import socket
import subprocess
import time
import uuid
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
from kafka_broker import TIMEOUT_S, free_addresses, wait_until

DEPS = Path(os.environ.get("LAKEFOLD_DEPS", Path(__file__).parents[2] / "build" / "deps"))
JAVA = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true"]
TOKEN = "c0rrect-t0ken"
S3_BUCKET = "s3://lake"
S3_KEYS = {"accessKey": "lent-key", "secretKey": "lent-secret", "sessionToken": "lent-token"}
ID_SCHEMA = {"type": "struct", "fields": [{"name": "id", "type": "long", "nullable": True, "metadata": {}}]}


class Server:
    """The state lives in `folder`, so `start` after `stop` brings the same catalog back at the same `url`."""

    scheme = "http"

    def __init__(self, kind, folder, *arguments):
        self.folder = folder
        [self.address] = free_addresses(1)
        self.port = int(self.address.split(":")[1])
        self.url = f"{self.scheme}://{self.address}"
        launcher = Path(__file__).parent / "catalogs" / kind / "Launcher.java"
        jars = DEPS / f"{kind}-catalog-jars" / "*"
        self.command = [*JAVA, "-cp", jars, launcher, str(self.port), *arguments]
        self.process = None

    def start(self):
        environment = {**os.environ, "AWS_EC2_METADATA_DISABLED": "true"}
        with open(self.folder / "server.log", "a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, env=environment, stdout=log, stderr=log
            )
        wait_until(lambda: self.process.poll() is not None or self.is_up())
        assert self.process.poll() is None, (self.folder / "server.log").read_text()

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class HttpServer(Server):
    base_path = ""

    def request(self, method, path, body=None):
        """Returns the status and the JSON reply, which is None if the server sent no JSON."""
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        with closing(HTTPConnection(self.address, timeout=TIMEOUT_S)) as connection:
            connection.request(method, self.base_path + path, body and json.dumps(body), headers)
            reply = connection.getresponse()
            text = reply.read()
        return reply.status, json.loads(text) if text.startswith(b"{") else None

    def call(self, method, path, body=None):
        """Returns the reply to a request that must succeed."""
        status, reply = self.request(method, path, body)
        assert status < 300, (status, reply)
        return reply


class IcebergCatalog(HttpServer):
    """It demands TOKEN as a bearer token, and reads only local files."""

    base_path = "/v1"

    def __init__(self, folder):
        super().__init__("iceberg", folder, TOKEN)


class UnityCatalog(HttpServer):
    """It checks no token. For tables in S3_BUCKET it hands out S3_KEYS, without asking any cloud."""

    base_path = "/api/2.1/unity-catalog"

    def __init__(self, folder):
        super().__init__("unity", folder)
        server = {
            "server.env": "dev",
            "server.authorization": "disable",
            "s3.bucketPath.0": S3_BUCKET,
            "s3.region.0": "us-east-1",
            **{f"s3.{name}.0": value for name, value in S3_KEYS.items()},
        }
        database = {
            "hibernate.connection.driver_class": "org.h2.Driver",
            # With H2's usual delay, a killed server would lose its last changes.
            "hibernate.connection.url": "jdbc:h2:file:./etc/db/h2db;DB_CLOSE_DELAY=-1;WRITE_DELAY=0",
        }
        (folder / "etc" / "conf").mkdir(parents=True)
        for name, settings in {"server": server, "hibernate": database}.items():
            text = "".join(f"{key}={value}\n" for key, value in settings.items())
            (folder / "etc" / "conf" / f"{name}.properties").write_text(text)

    def create_schema(self, catalog, schema):
        """Makes the catalog and the schema, unless they exist."""
        if self.request("GET", f"/catalogs/{catalog}")[0] == 404:
            self.call(
                "POST", "/catalogs", {"name": catalog, "storage_root": (self.folder / catalog).as_uri()}
            )
        if self.request("GET", f"/schemas/{catalog}.{schema}")[0] == 404:
            self.call("POST", "/schemas", {"name": schema, "catalog_name": catalog})

    def create_managed_table(self, name, *batches):
        """Makes the catalog-managed table `name`, which has three parts, and returns its folder. Its one
        column is `id`. Each batch is a list of ids, and becomes a commit that is not published to the log."""
        catalog, schema, table = name.split(".")
        self.create_schema(catalog, schema)
        path = f"/delta/v1/catalogs/{catalog}/schemas/{schema}"
        staged = self.call("POST", f"{path}/staging-tables", {"name": table})
        folder = Path(unquote(urlsplit(staged["location"]).path))
        protocol, properties = staged["required-protocol"], staged["required-properties"]
        properties = {key: value for key, value in properties.items() if value is not None}
        created_ms = time.time_ns() // 10**6
        actions = first_actions(staged["table-id"], protocol, properties, created_ms)
        write_commit(folder / "_delta_log" / f"{0:020}.json", created_ms, *actions)
        definition = {
            "name": table,
            "location": staged["location"],
            "table-type": "MANAGED",
            "columns": ID_SCHEMA,
            "protocol": protocol,
            "properties": properties,
            "last-commit-timestamp-ms": created_ms,
        }
        self.call("POST", f"{path}/tables", definition)
        for version, ids in enumerate(batches, 1):
            change = {
                "requirements": [{"type": "assert-table-uuid", "uuid": staged["table-id"]}],
                "updates": [
                    {
                        "action": "add-commit",
                        "commit": stage_append(folder, version, created_ms + version, ids),
                    }
                ],
            }
            self.call("POST", f"{path}/tables/{table}", change)
        return folder


class HiveMetastore(Server):
    """It speaks Thrift's binary protocol, without frames or a login."""

    scheme = "thrift"

    def __init__(self, folder):
        super().__init__("hive", folder)


def first_actions(table_id, protocol, properties, time_ms):
    """Returns the actions of a table's first commit. `protocol` is spelled as Unity Catalog spells it."""
    versions = {
        "minReaderVersion": protocol["min-reader-version"],
        "minWriterVersion": protocol["min-writer-version"],
        "readerFeatures": protocol["reader-features"],
        "writerFeatures": protocol["writer-features"],
    }
    metadata = {
        "id": table_id,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps(ID_SCHEMA),
        "partitionColumns": [],
        "configuration": properties,
        "createdTime": time_ms,
    }
    return [{"protocol": versions}, {"metaData": metadata}]


def stage_append(folder, version, time_ms, ids):
    """Writes a data file and a staged commit that adds it. Returns the commit as Unity Catalog takes it."""
    data = folder / f"{uuid.uuid4()}.parquet"
    pq.write_table(pa.table({"id": pa.array(ids, pa.int64())}), data)
    add = {
        "path": data.name,
        "partitionValues": {},
        "size": data.stat().st_size,
        "modificationTime": time_ms,
        "dataChange": True,
        "stats": json.dumps({"numRecords": len(ids)}),
    }
    commit = folder / "_delta_log" / "_staged_commits" / f"{version:020}.{uuid.uuid4()}.json"
    write_commit(commit, time_ms, {"add": add})
    return {
        "version": version,
        "timestamp": time_ms,
        "file-name": commit.name,
        "file-size": commit.stat().st_size,
        "file-modification-timestamp": time_ms,
    }


def write_commit(path, time_ms, *actions):
    info = {"inCommitTimestamp": time_ms, "timestamp": time_ms, "txnId": str(uuid.uuid4())}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(action) + "\n" for action in [{"commitInfo": info}, *actions]))


@contextmanager
def running(server):
    try:
        server.start()
        yield server
    finally:
        server.stop()


def running_iceberg_catalog(folder):
    return running(IcebergCatalog(folder))


def running_unity_catalog(folder):
    return running(UnityCatalog(folder))


def running_hive_metastore(folder):
    return running(HiveMetastore(folder))
