"""Sources and warehouses in object stores: SeaweedFS for S3, Azurite, and an emulator of Google's."""

import base64
import hmac
import itertools
import json
import ssl
import subprocess
import urllib.parse
from contextlib import ExitStack

import pytest
from deltalake import DeltaTable
from object_servers import ACCOUNT, S3, SECRET, Azure, Gcs, Proxy
from pyiceberg.table import StaticTable

PIPELINE = """
CREATE STREAMING TABLE history FLOW AUTO CDC
FROM STREAM read_files('${in}', format => 'json', schema => 'id INT, seq INT', maxFilesPerTrigger => 1)
KEYS (id) SEQUENCE BY seq STORED AS SCD TYPE 2
"""
HISTORY = "SELECT id, __START_AT, __END_AT FROM history ORDER BY ALL"
FOLDER_NUMBERS = itertools.count()

writable = pytest.mark.parametrize("store", [S3, Azure], indirect=True)
readable = pytest.mark.parametrize("store", [S3, Azure, Gcs], indirect=True)
on_s3 = pytest.mark.parametrize("store", [S3], indirect=True)


class Store:
    """A new folder in a server's bucket, which commands reach through `proxy`."""

    def __init__(self, server, proxy, lakefold):
        self.server, self.proxy, self.lakefold = server, proxy, lakefold
        self.prefix = (
            f"a é+{next(FOLDER_NUMBERS)}" if not isinstance(server, Gcs) else f"{next(FOLDER_NUMBERS)}"
        )
        self.url = f"{server.root}/{self.prefix}"
        self.options = ("--warehouse", f"{self.url}/w", "--conf", f"in={self.url}/in")
        lakefold.write("pipeline.sql", PIPELINE)

    def land(self, name, events):
        lines = "".join(json.dumps({"id": key, "seq": seq}) + "\n" for key, seq in events)
        self.server.write(f"{self.prefix}/in/{name}.json", lines.encode())

    def run(self, **options):
        return self.lakefold.run("pipeline.sql", *self.options, **options)

    def rows(self, statement=HISTORY):
        return self.lakefold.rows(statement, *self.options)

    def objects(self, folder="w"):
        return self.server.objects(f"{self.prefix}/{folder}")


@pytest.fixture(scope="module")
def server_of(tmp_path_factory):
    with ExitStack() as stack:
        started = {}

        def server(kind):
            if kind not in started:
                started[kind] = stack.enter_context(kind().running(tmp_path_factory.mktemp(kind.__name__)))
            return started[kind]

        yield server


@pytest.fixture
def store(request, server_of, lakefold, monkeypatch):
    server = server_of(request.param)
    with Proxy(server.port) as proxy:
        set_all(monkeypatch, server.environment(proxy.url))
        yield Store(server, proxy, lakefold)


def set_all(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


def is_commit(request):
    return request.command == "PUT" and "/_delta_log/0" in request.path and ".json" in request.path


def range_of_data(request):
    is_data = request.command == "GET" and ".parquet" in request.path
    return request.headers.get("range", request.headers.get("x-ms-range", "")) if is_data else ""


def once_at_a_commit(store, verdict):
    """`verdict()` gives what the proxy does with the next commit."""

    def interfere(request):
        if is_commit(request):
            store.proxy.interfere = lambda request: None
            return verdict()
        return None

    store.proxy.interfere = interfere


@readable
def test_sources(store, lakefold):
    store.land("day=1/a", [(1, 1), (2, 1)])
    store.land("day=2/b", [(1, 5)])
    store.land("_hidden", [(9, 9)])
    lakefold.run("pipeline.sql", "--conf", f"in={store.url}/in/")
    store.land("day=2/c", [(1, 3)])
    assert "1 new file" in lakefold.run("pipeline.sql", "--conf", f"in={store.url}/in/").stdout
    assert lakefold.rows(HISTORY) == [(1, 1, 3), (1, 3, 5), (1, 5, None), (2, 1, None)]
    assert lakefold.rows(f"SELECT day, seq FROM json.`{store.url}/in/*/[ab].json` WHERE id = 1") == [
        (1, 1),
        (2, 5),
    ]
    assert "does not exist" in lakefold("sql", f"SELECT * FROM json.`{store.url}/none`", status=1).stderr


@pytest.mark.parametrize("store", [Gcs], indirect=True)
def test_googles_store_is_not_written(store):
    store.land("a", [(1, 1)])
    assert "gs:// can be read, but not written" in store.run(status=1).stderr


@writable
def test_a_warehouse_from_creation_to_drop(store, lakefold):
    for seq in range(12):
        store.land(f"{seq:02}", [(1, 11 - seq)])
    store.run()
    assert store.rows() == [(1, seq, seq + 1 if seq < 11 else None) for seq in range(12)]
    assert any(key.endswith("_last_checkpoint") for key in store.objects())
    assert store.rows("SELECT count(*) FROM event_log(TABLE(history)) WHERE level = 'METRICS'") == [(12,)]
    views = "CREATE VIEW v AS SELECT 1; CREATE OR REPLACE VIEW v AS SELECT 2; SELECT * FROM v; DROP VIEW v"
    assert store.rows(views) == [(2,)]
    store.rows("DELETE FROM history WHERE id = 1; OPTIMIZE history; VACUUM history RETAIN 0 HOURS")
    assert [key for key in store.objects() if "/part-" in key] == []
    assert store.rows("DROP TABLE history; SHOW TABLES") == store.objects("w/main") == []
    assert [path.name for path in lakefold.folder.iterdir()] == ["pipeline.sql"]


@writable
def test_large_files_at_a_location(store, lakefold):
    rows = "SELECT id, sha2(string(id), 512) AS text FROM range(150000)"
    lakefold("sql", f"CREATE TABLE t LOCATION '{store.url}/t/' AS {rows}")
    assert lakefold.records("DESCRIBE DETAIL t")[0]["location"] == f"{store.url}/t"
    assert lakefold.rows("SELECT count(*) FROM t WHERE text = sha2(string(id), 512)") == [(150000,)]
    for block in ("bytes=0-", "bytes="):
        store.proxy.interfere = lambda request, block=block: 403 if block in range_of_data(request) else None
        assert "error[IO_ERROR]" in lakefold("sql", "SELECT max(text) FROM t", status=1).stderr


@on_s3
def test_another_engine_reads_and_s3a_is_the_same(store, lakefold):
    lakefold("sql", "CREATE TABLE t LOCATION 's3a://lake/shared' AS SELECT 7 AS id")
    options = {
        "AWS_ALLOW_HTTP": "true",
        "AWS_REGION": "us-east-1",
        **store.server.environment(store.proxy.url),
    }
    assert DeltaTable("s3://lake/shared", storage_options=options).to_pyarrow_table().to_pylist() == [
        {"id": 7}
    ]


@writable
def test_racing_writers(store, lakefold):
    store.rows("CREATE TABLE t (n INT)")
    for seq in range(5):
        store.land(seq, [(1, seq)])
    inserts = [";".join(f"INSERT INTO t VALUES ({writer}{n})" for n in range(4)) for writer in (1, 2)]
    racers = [lakefold.start("sql", *store.options, script) for script in inserts]
    racers += [lakefold.start("run", "pipeline.sql", *store.options) for _ in range(2)]
    assert [(racer.communicate()[1], racer.returncode) for racer in racers] == [("", 0)] * 4
    assert store.rows("SELECT * FROM t ORDER BY n") == [(n,) for n in (10, 11, 12, 13, 20, 21, 22, 23)]
    assert store.rows() == [(1, 0, 1), (1, 1, 2), (1, 2, 3), (1, 3, 4), (1, 4, None)]


@writable
@pytest.mark.parametrize("fault", ["lose the reply", 503, 409, "a rival"])
def test_a_troubled_commit_is_made_once(store, fault):
    store.rows("CREATE TABLE t (n INT)")

    def rival():
        store.rows("INSERT INTO t VALUES (2)")
        return "lose the reply"

    once_at_a_commit(store, rival if fault == "a rival" else lambda: fault)
    rows = store.rows("INSERT INTO t VALUES (1); SELECT sum(n), count(*) FROM t")[-1]
    assert rows == ((3, 2) if fault == "a rival" else (1, 1))
    assert len([key for key in store.objects() if "/part-" in key]) == rows[1]


@writable
def test_vacuum_spares_a_commit_in_the_making(store):
    store.land("a", [(1, 1)])
    store.run()
    store.land("b", [(1, 2)])
    vacuumed = []

    def vacuum():
        vacuumed.extend(store.rows("VACUUM history RETAIN 0 HOURS"))

    once_at_a_commit(store, vacuum)
    store.run()
    assert vacuumed[0][1] >= 3
    store.land("c", [(1, 3)])
    store.run()
    assert store.rows() == [(1, 1, 2), (1, 2, 3), (1, 3, None)]


@on_s3
def test_a_store_that_ignores_the_condition_is_refused(store):
    store.land("a", [(1, 1)])
    store.proxy.interfere = lambda request: 200 if request.command == "PUT" else None
    assert "error[UNSAFE_STORE]" in store.run(status=1).stderr
    assert [path for method, path in store.proxy.requests if method == "PUT" and ".probe" not in path] == []


@on_s3
def test_a_batch_takes_few_requests(store):
    store.land("a", [(key, 1) for key in range(50_000)])
    store.run()
    store.land("b", [(key, 2) for key in range(0, 50_000, 50)])
    store.proxy.requests.clear()
    store.run()
    assert len(store.proxy.requests) <= 60, "\n".join(map(str, store.proxy.requests))


@writable
def test_a_wrong_secret_is_an_error_that_does_not_show_it(store, monkeypatch):
    wrong = base64.b64encode(b"a wrong secret").decode()
    set_all(monkeypatch, store.server.environment(store.proxy.url, wrong))
    message = store.run(status=1).stderr
    assert "error[IO_ERROR]" in message and "credentials" in message and wrong not in message


@on_s3
def test_keys_from_a_file(store, lakefold, monkeypatch):
    file = lakefold.write("keys", f"[default]\naws_access_key_id={ACCOUNT}\naws_secret_access_key={SECRET}\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(file))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert store.rows("CREATE TABLE t AS SELECT 1 AS n; SELECT * FROM t") == [(1,)]


@pytest.mark.parametrize("store", [Azure], indirect=True)
def test_a_sas_token_in_a_connection_string_in_a_file(store, lakefold, monkeypatch):
    fields = {"sp": "rwdlac", "ss": "b", "srt": "sco", "st": "", "se": "2099-01-01", "sip": "", "spr": ""}
    fields["sv"] = "2019-12-12"
    signed = "".join(f"{value}\n" for value in (ACCOUNT, *fields.values()))
    signature = base64.b64encode(hmac.digest(base64.b64decode(SECRET), signed.encode(), "sha256"))
    token = urllib.parse.urlencode(
        {name: value for name, value in fields.items() if value} | {"sig": signature}
    )
    connection = f"BlobEndpoint={store.proxy.url}/{ACCOUNT};SharedAccessSignature={token}\n"
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING_FILE", str(lakefold.write("connection", connection)))
    assert store.rows("CREATE TABLE t AS SELECT 1 AS n; SELECT * FROM t") == [(1,)]
    store.proxy.interfere = lambda request: 403
    assert token.rpartition("=")[2] not in store.run(status=1).stderr


@readable
def test_tls_trusts_the_certificates_that_it_is_given(store, lakefold, monkeypatch):
    request = """req -x509 -newkey rsa:2048 -nodes -keyout key -out ours
        -subj /CN=a -addext subjectAltName=IP:127.0.0.1"""
    subprocess.run(["openssl", *request.split()], cwd=lakefold.folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(lakefold.folder / "ours", lakefold.folder / "key")
    store.land("a", [(1, 1)])
    with Proxy(store.server.port, tls) as proxy:
        set_all(
            monkeypatch,
            store.server.environment(proxy.url) | {"SSL_CERT_FILE": str(lakefold.folder / "ours")},
        )
        if isinstance(store.server, Gcs):
            store.options = store.options[2:]
        store.run()
        assert store.rows() == [(1, 1, None)]
        assert proxy.requests


@on_s3
def test_iceberg_metadata_follows_racing_writers_and_a_vacuum(store):
    properties = "'delta.universalFormat.enabledFormats' = 'iceberg', 'delta.enableDeletionVectors' = true"
    store.rows(f"CREATE TABLE t TBLPROPERTIES ({properties}) AS SELECT id FROM range(20)")
    deleting = [
        store.lakefold.start("sql", *store.options, f"DELETE FROM t WHERE id = {id}") for id in range(4)
    ]
    assert [process.communicate()[1] for process in deleting] == [""] * 4
    store.rows("VACUUM t RETAIN 0 HOURS")
    folder = f"{store.url}/w/main/default/t"
    keys = {"s3.endpoint": store.proxy.url, "s3.region": "us-east-1", "s3.access-key-id": ACCOUNT}
    table = StaticTable.from_metadata(folder, keys | {"s3.secret-access-key": SECRET})
    assert len(table.snapshots()) == 1
    assert sorted(table.scan().to_arrow()["id"].to_pylist()) == list(range(4, 20))
