"""Real systems as fixtures, on the loopback address only. Spark with Delta runs in this process."""

import os
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from kafka_broker import running_broker
from mysql_server import MariaDb, running_mysql
from postgres import VERSION_18, running_postgres
from pyspark.sql import SparkSession
from readers import ICEBERG_JARS, Readers
from shops import Shop

DELTA_JARS = Path(os.environ.get("DELTA_JARS", Path(__file__).parents[2] / "build" / "deps" / "delta-jars"))


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["TZ"] = "UTC"  # PySpark gives timestamps in the local zone.
    time.tzset()
    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraClassPath": f"{DELTA_JARS}/*:{ICEBERG_JARS}/*",
        "spark.sql.iceberg.executor-cache.enabled": "false",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.ansi.enabled": "true",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark-warehouse")),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        # The data is tiny, so the time goes into starting tasks and compiling.
        "spark.driver.extraJavaOptions": (
            "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m -XX:+UseSerialGC"
        ),
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.databricks.delta.snapshotPartitions": "1",
    }
    session = SparkSession.builder.config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


@pytest.fixture(scope="session")
def readers(spark, tmp_path_factory):
    with closing(Readers(spark, tmp_path_factory.getbasetemp())) as readers:
        yield readers


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_18_server():
    with running_postgres(VERSION_18) as server:
        yield server


@pytest.fixture
def postgres(request):
    """The system's server, or with the parameter 18 that version, with a new database."""
    is_18 = getattr(request, "param", None) == 18
    server = request.getfixturevalue("postgres_18_server" if is_18 else "postgres_server")
    with server.new_database("shop"):
        yield server


@pytest.fixture
def postgres_by_environment(postgres, monkeypatch):
    for name, value in postgres.environment.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with running_broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture(scope="session")
def mysql(tmp_path_factory):
    with running_mysql(tmp_path_factory.mktemp("mysql")) as server:
        yield server


@pytest.fixture(scope="session")
def mariadb(tmp_path_factory):
    with running_mysql(tmp_path_factory.mktemp("mariadb"), MariaDb) as server:
        yield server


@pytest.fixture
def shop(request, lakefold):
    """The parameter names the server."""
    if request.param.startswith("postgres"):
        server = request.getfixturevalue(f"{request.param}_server")
        with server.new_database("shop"):
            yield Shop(lakefold, server, is_postgres=True)
        return
    server = request.getfixturevalue(request.param)
    server.sql("SET GLOBAL binlog_row_metadata = FULL; DROP DATABASE IF EXISTS shop; CREATE DATABASE shop")
    yield Shop(lakefold, server, is_postgres=False)
    server.sql("DROP DATABASE shop")
