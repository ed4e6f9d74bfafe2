"""Another client finds lakefold's tables by name in each real catalog, and lakefold reads Unity Catalog's."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys

import polars
import pytest
from catalog_servers import (
    S3_KEYS,
    TOKEN,
    running_hive_metastore,
    running_iceberg_catalog,
    running_unity_catalog,
    stage_append,
)
from kafka_broker import wait_until
from object_servers import S3, Proxy
from pyiceberg.catalog.hive import HiveCatalog
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import NoSuchTableError

PIPELINE = """
CREATE STREAMING TABLE people FLOW AUTO CDC
FROM STREAM read_files('in', schema => 'id INT, town STRING, seq INT{more}')
KEYS (id) SEQUENCE BY seq COLUMNS * EXCEPT (seq);
"""
NESTED = ", tags ARRAY<STRUCT<at: TIMESTAMP_NTZ, price: DECIMAL(9, 2)>>"
SPARK_BY_NAME = """
import json, sys
from pyspark.sql import SparkSession

session = SparkSession.builder.config(map=json.loads(sys.argv[1])).getOrCreate()
print(json.dumps(session.table(sys.argv[2]).select("id", "town").orderBy("id").collect()))
"""


@pytest.fixture(scope="module")
def unity(tmp_path_factory):
    with running_unity_catalog(tmp_path_factory.mktemp("unity")) as server:
        yield server


@pytest.fixture(scope="module")
def iceberg(tmp_path_factory):
    with running_iceberg_catalog(tmp_path_factory.mktemp("iceberg")) as server:
        yield server


@pytest.fixture(scope="module")
def hive(tmp_path_factory):
    with running_hive_metastore(tmp_path_factory.mktemp("hive")) as server:
        yield server


@pytest.fixture(autouse=True)
def tokens(monkeypatch):
    monkeypatch.setenv("LAKEFOLD_ICEBERG_TOKEN", TOKEN)
    monkeypatch.setenv("LAKEFOLD_UNITY_TOKEN", TOKEN)


class Project:
    """Has the table `people` in a schema of its own, and names one catalog in its spec file."""

    def __init__(self, lakefold, kind, server, schema):
        self.lakefold, self.kind, self.server, self.schema = lakefold, kind, server, schema
        self.files = 0
        spec = {
            "schema": schema,
            "external_catalogs": {kind: server.url},
            "libraries": [{"file": {"path": "pipeline.sql"}}],
            "configuration": {"delta.universalFormat.enabledFormats": "iceberg"} if kind == "hive" else {},
        }
        lakefold.write("spark-pipeline.yml", json.dumps(spec))
        self.define()

    def define(self, more=""):
        self.lakefold.write("pipeline.sql", PIPELINE.format(more=more))

    def land(self, *towns):
        self.files += 1
        self.lakefold.write(
            f"in/{self.files}.json", [{"id": i, "town": t, "seq": self.files} for i, t in towns]
        )

    def feed(self, *towns):
        self.land(*towns)
        assert self.lakefold("run").stderr == ""

    def sql(self, statement):
        assert self.lakefold("sql", "--schema", self.schema, statement).stderr == ""

    def iceberg_table(self):
        client = RestCatalog if self.kind == "iceberg" else HiveCatalog
        return client("test", uri=self.server.url, token=TOKEN).load_table(f"{self.schema}.people")

    def found(self):
        """Returns the columns that the catalog lists and the rows, as another client gets them by name."""
        if self.kind == "unity":
            if self.server.request("GET", f"/tables/main.{self.schema}.people")[0] == 404:
                return None
            client = polars.Catalog(self.server.url, bearer_token=TOKEN, require_https=False)
            columns = [column.name for column in client.get_table_info("main", self.schema, "people").columns]
            return columns, sorted(
                client.scan_table("main", self.schema, "people").select("id", polars.nth(1)).collect().rows()
            )
        try:
            table = self.iceberg_table()
        except NoSuchTableError:
            return None
        rows = table.scan().to_arrow().select([0, 1]).to_pylist()
        return [field.name for field in table.schema().fields], sorted(tuple(row.values()) for row in rows)


@pytest.fixture(params=["unity", "iceberg", "hive"])
def project(request, lakefold):
    schema = request.node.originalname.removeprefix("test_")[:40]
    return Project(lakefold, request.param, request.getfixturevalue(request.param), schema)


def test_a_table_appears_follows_and_goes(project):
    project.land((1, "Oslo"))
    project.lakefold("dry-run")
    assert project.found() is None
    project.feed((2, "Lima"))
    project.feed((1, "Bern"))
    assert project.found() == (["id", "town"], [(1, "Bern"), (2, "Lima")])

    project.define(NESTED)
    project.feed((3, "Pune"))
    assert project.found() == (["id", "town", "tags"], [(1, "Bern"), (2, "Lima"), (3, "Pune")])

    project.sql("ALTER TABLE people RENAME COLUMN town TO city; DELETE FROM people WHERE id = 2")
    project.sql("VACUUM people RETAIN 0 HOURS")
    assert project.found() == (["id", "city", "tags"], [(1, "Bern"), (3, "Pune")])
    assert project.lakefold("erase", "--schema", project.schema, "people", "3").stderr == ""
    assert project.found() == (["id", "city", "tags"], [(1, "Bern")])
    assert project.lakefold.files_with(TOKEN) == []

    project.sql("DROP TABLE people")
    assert project.found() is None
    project.define()
    project.feed((4, "Rome"))
    assert project.found()[1][-1] == (4, "Rome")


def test_a_copy_of_a_project_leaves_the_originals_entry_alone(project, tmp_path_factory):
    project.feed((1, "Oslo"))
    project.lakefold.folder = shutil.copytree(project.lakefold.folder, tmp_path_factory.mktemp("copy") / "p")
    project.land((1, "Bern"))
    assert "that name is taken by the table at" in project.lakefold("run").stderr
    project.sql("DROP TABLE people")
    assert project.found()[1] == [(1, "Oslo")]


def test_a_catalog_that_is_down_delays_only_the_publishing(project):
    project.server.stop()
    project.land((1, "Oslo"))
    assert "a run publishes them when it can" in project.lakefold("run").stderr
    run = project.lakefold.start("run", "--continuous", "--conf", "pipelines.trigger.interval=1 second")
    project.land((2, "Lima"))
    wait_until(lambda: project.lakefold.rows(f"SELECT count(*) FROM {project.schema}.people") == [(2,)])
    project.server.start()
    wait_until(lambda: project.found() == (["id", "town"], [(1, "Oslo"), (2, "Lima")]))
    run.send_signal(signal.SIGTERM)
    assert run.wait() == 0


def test_a_catalog_that_never_answers_holds_up_no_commit(lakefold):
    lakefold.write("pipeline.sql", PIPELINE.format(more=""))
    lakefold.write("in/0.json", [{"id": 0, "seq": 1}])
    with socket.create_server(("127.0.0.1", 0)) as silent:
        catalog = f"unity=http://127.0.0.1:{silent.getsockname()[1]}"
        options = ("--continuous", "--conf", "pipelines.trigger.interval=1 second")
        lakefold.start("run", "pipeline.sql", "--external-catalog", catalog, *options)
        with silent.accept()[0] as asking:
            assert asking.recv(4096).startswith(b"GET")
            lakefold.write("in/1.json", [{"id": 1, "seq": 1}])
            wait_until(lambda: lakefold.rows("SELECT count(*) FROM people") == [(2,)])
            asking.setblocking(False)
            with pytest.raises(BlockingIOError):  # The run is still waiting for its first answer.
                asking.recv(1)


def test_the_iceberg_catalog_is_advanced_in_place_and_names_a_wrong_token(lakefold, iceberg, monkeypatch):
    project = Project(lakefold, "iceberg", iceberg, "advanced")
    project.feed((1, "Oslo"), (2, "Lima"))
    with Proxy(iceberg.port) as proxy:
        for more in ("", NESTED):
            project.define(more)
            project.land((1, f"Bern{more}"))
            assert lakefold("run", "--external-catalog", f"iceberg={proxy.url}").stderr == ""
        statements = "ALTER TABLE people DROP COLUMN tags; VACUUM people RETAIN 0 HOURS"
        lakefold("sql", "--schema", "advanced", "--external-catalog", f"iceberg={proxy.url}", statements)
    assert "DELETE" not in [method for method, _ in proxy.requests]
    assert len(project.iceberg_table().snapshots()) == 1
    project.define()
    monkeypatch.setenv("LAKEFOLD_ICEBERG_TOKEN", "wr0ng-t0ken")
    stderr = lakefold("run").stderr
    assert "401" in stderr and "LAKEFOLD_ICEBERG_TOKEN" in stderr and "wr0ng-t0ken" not in stderr


def test_spark_reads_a_delta_table_from_the_hive_metastore(lakefold, hive, spark):
    project = Project(lakefold, "hive", hive, "for_spark")
    project.define(NESTED)
    project.feed((1, "Oslo"), (2, "Lima"))
    project.feed((1, "Bern"))
    wanted = ("spark.master", "spark.driver.", "spark.ui.", "spark.sql.", "spark.databricks.")
    settings = {key: value for key, value in spark.sparkContext.getConf().getAll() if key.startswith(wanted)}
    settings |= {"spark.sql.catalogImplementation": "hive", "spark.hadoop.hive.metastore.uris": hive.url}
    del settings["spark.driver.port"]
    command = [sys.executable, "-c", SPARK_BY_NAME, json.dumps(settings), "for_spark.people"]
    done = subprocess.run(command, cwd=lakefold.folder, capture_output=True, text=True)
    assert json.loads(done.stdout or "null") == [[1, "Bern"], [2, "Lima"]], done.stderr[-3000:]


def test_a_pipeline_streams_a_catalog_managed_table_by_name(lakefold, unity):
    folder = unity.create_managed_table("theirs.raw.numbers", [1, 2], [3])
    lakefold.write("pipeline.sql", "CREATE STREAMING TABLE copy AS SELECT * FROM STREAM theirs.raw.numbers")
    options = ("--external-catalog", f"unity={unity.url}")
    lakefold.run("pipeline.sql", *options)

    commit = stage_append(folder, 3, 2 * 10**12, [4])
    unratified = folder / "_delta_log/_staged_commits" / stage_append(folder, 4, 2 * 10**12, [5])["file-name"]
    shutil.copy(unratified, folder / f"_delta_log/{4:020}.json")
    requirement = {
        "type": "assert-table-uuid",
        "uuid": unity.call("GET", "/tables/theirs.raw.numbers")["table_id"],
    }
    change = {"requirements": [requirement], "updates": [{"action": "add-commit", "commit": commit}]}
    unity.call("POST", "/delta/v1/catalogs/theirs/schemas/raw/tables/numbers", change)
    lakefold.run("pipeline.sql", *options)
    assert lakefold.rows("SELECT id FROM copy ORDER BY id") == [(1,), (2,), (3,), (4,)]
    assert lakefold.rows("SELECT count(*) FROM theirs.raw.numbers VERSION AS OF 1", *options) == [(2,)]

    assert "catalogManaged" in lakefold("sql", f"FROM delta.`{folder}`", status=1).stderr
    assert "no table or view" in lakefold("sql", *options, "FROM theirs.raw.other", status=1).stderr
    assert "no table or view" in lakefold("sql", *options, "DELETE FROM theirs.raw.numbers", status=1).stderr


class OpenS3(S3):
    more_identities = ({"name": "anonymous", "actions": ["Read", "List"]},)


def test_a_table_on_s3_is_read_with_the_keys_that_unity_hands_out(
    lakefold, unity, tmp_path_factory, monkeypatch
):
    signers = set()

    def take_credentials(request):
        """The server knows no session token, so the request goes on without one."""
        key = request.headers["Authorization"].split("=")[1].split("/")[0]
        signers.add((key, request.headers["x-amz-security-token"]))
        del request.headers["Authorization"], request.headers["x-amz-security-token"]

    with OpenS3().running(tmp_path_factory.mktemp("s3")) as s3, Proxy(s3.port) as proxy:
        options = ("--external-catalog", f"unity={unity.url}")
        creating = "CREATE TABLE lent.raw.t AS SELECT 7 AS id"
        lakefold(
            "sql",
            "--warehouse",
            f"{s3.root}/a b",
            *options,
            creating,
            env=os.environ | s3.environment(proxy.url),
        )
        proxy.interfere = take_credentials
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        assert lakefold.rows("FROM lent.raw.t", *options) == [(7,)]
    assert signers == {(S3_KEYS["accessKey"], S3_KEYS["sessionToken"])}
