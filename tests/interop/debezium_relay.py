"""Runs Debezium's embedded engine, which writes its events to files or to Kafka."""

import os
import subprocess
import zlib
from contextlib import contextmanager
from pathlib import Path

from kafka_broker import wait_until
from mysql_server import MariaDb

JARS = Path(os.environ.get("LAKEFOLD_DEPS", Path(__file__).parents[2] / "build" / "deps")) / "debezium-jars"
JAVA = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", str(JARS / "*")]
SETTINGS = {
    "offset.storage": "org.apache.kafka.connect.storage.MemoryOffsetBackingStore",
    "schema.history.internal": "io.debezium.relational.history.MemorySchemaHistory",
    "skipped.operations": "none",
    "poll.interval.ms": 20,
    "provide.transaction.metadata": "true",
    "heartbeat.interval.ms": 500,
}
WITHOUT_SCHEMAS = {"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false"}


@contextmanager
def relaying(folder, **connectors):
    """Gives a function that waits for a condition, and fails if Debezium does."""
    for name, settings in connectors.items():
        (folder / f"{name}.log").unlink(missing_ok=True)
        settings = {
            **SETTINGS,
            "name": name,
            "topic.prefix": name,
            "slot.name": name,
            "relay.file": f"{name}.log",
            **settings,
        }
        (folder / f"{name}.properties").write_text(
            "".join(f"{key}={value}\n" for key, value in settings.items())
        )
    command = [
        *JAVA,
        Path(__file__).with_name("debezium") / "Relay.java",
        *(f"{name}.properties" for name in connectors),
    ]

    def wait(condition):
        wait_until(lambda: relay.poll() is not None or condition())
        assert relay.poll() is None

    with subprocess.Popen(command, cwd=folder) as relay:
        try:
            yield wait
        finally:
            relay.kill()


def from_postgres(postgres, tables):
    return {
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "plugin.name": "pgoutput",
        "publication.name": "everything",
        "table.include.list": tables,
        **{f"database.{name}": getattr(postgres, name) for name in ("port", "user", "password")},
        "database.hostname": postgres.host,
        "database.dbname": postgres.database,
    }


def from_mysql(server, database):
    name = "mariadb.MariaDb" if isinstance(server, MariaDb) else "mysql.MySql"
    return {
        "connector.class": f"io.debezium.connector.{name}Connector",
        "database.hostname": server.host,
        "database.port": server.port,
        "database.user": "root",
        "database.server.id": 99,
        "database.include.list": database,
    }


def has_logged(lakefold, name, text):
    path = lakefold.folder / f"{name}.log"
    return path.exists() and text in path.read_text(errors="ignore").rpartition("\n")[0]


def deliver(lakefold, name):
    """The whole lines so far, as a new file. So those of earlier deliveries come again."""
    lines = (lakefold.folder / f"{name}.log").read_bytes().rpartition(b"\n")[0]
    lakefold.write(f"{name}/{zlib.crc32(lines)}.json", lines)


def run_after(lakefold, wait, names, text):
    """Runs the pipeline once each of the connectors has sent `text`."""
    for name in names:
        wait(lambda name=name: has_logged(lakefold, name, text))
        deliver(lakefold, name)
    lakefold.run()


def flow(table, source, keys="id", scd_type=1):
    return f"""CREATE STREAMING TABLE {table};
        CREATE FLOW into_{table} AS AUTO CDC INTO {table} FROM STREAM {source}
        KEYS ({keys}) STORED AS SCD TYPE {scd_type};"""
