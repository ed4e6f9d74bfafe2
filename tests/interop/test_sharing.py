"""Delta Sharing, against a test server that the protocol's own Python client must read alike."""

import json
import os
import random
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from sharing_server import TOKEN, running_sharing_server

CLIENT_PYTHON = (
    Path(os.environ.get("LAKEFOLD_DEPS", Path(__file__).parents[2] / "build" / "deps"))
    / "sharing-client/bin/python"
)
URL = "p.share#sales.s.t"
FEED = {"delta.enableChangeDataFeed": "true"}
NEWEST = [(1, "t 1/%"), (4, "t 0/%"), (30, "t 1/%")]


def shared(*options):
    return f"read_delta_sharing({', '.join([repr(URL), *options])})"


def members(*ids):
    return pa.table({"id": list(ids), "town": [f"t {id % 2}/%" for id in ids]})


def ids(lakefold, source):
    return sorted(row[0] for row in lakefold.rows(f"SELECT id FROM {source}"))


def failure(lakefold, source):
    message = lakefold("sql", f"SELECT * FROM {source}", status=1).stderr
    assert TOKEN not in message and "Signature" not in message
    return message


@pytest.fixture
def server(lakefold):
    with running_sharing_server(lakefold.folder / "theirs/main/default") as server:
        lakefold.write("p.share", server.profile())
        yield server


@pytest.fixture
def table(server):
    """Versions 0 and 1 append, 2 updates and 3 deletes. Version n was made n days after 1 January 2026."""
    path = server.tables / "t"
    write_deltalake(path, members(1, 2), partition_by="town", configuration=FEED)
    write_deltalake(path, members(3, 4), mode="append")
    DeltaTable(path).update({"id": "30"}, predicate="id = 3")
    DeltaTable(path).delete("id = 2")
    for version, commit in enumerate(sorted(path.glob("_delta_log/*.json"))):
        os.utime(commit, (0, 1767225600 + version * 86400))
    return path


@pytest.fixture
def with_vectors(lakefold, server):
    server.format = "delta"
    flow = "FROM STREAM read_files('in', format => 'json') KEYS (id) SEQUENCE BY n"
    flow += " APPLY AS DELETE WHEN town IS NULL"
    lakefold.write("t.sql", f"CREATE STREAMING TABLE t FLOW AUTO CDC {flow} COLUMNS id, town")
    for n, towns in enumerate([dict.fromkeys(range(100), "a"), {7: None, 8: "b"}, {9: "c"}]):
        lakefold.write(f"in/{n}.json", [{"id": id, "town": town, "n": n} for id, town in towns.items()])
        lakefold.run("t.sql", "--warehouse", "theirs")
    assert list(server.tables.glob("t/deletion_vector*"))


def assert_reads_as_their_client(lakefold, as_delta):
    program = f"""if True:
        import json, delta_sharing as d
        rows = d.load_as_pandas({URL!r}, use_delta_format={as_delta})
        changes = d.load_table_changes_as_pandas({URL!r}, starting_version=1, use_delta_format={as_delta})
        print(json.dumps([frame.iloc[:, :4].values.tolist() for frame in (rows, changes)]))"""
    done = subprocess.run([CLIENT_PYTHON, "-c", program], cwd=lakefold.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rows, changes = json.loads(done.stdout.splitlines()[-1])
    assert sorted(lakefold.rows(f"SELECT * FROM {shared()}")) == sorted(map(tuple, rows))
    feed = shared("readChangeFeed => true", "startingVersion => 1")
    assert sorted(lakefold.rows(f"SELECT * EXCEPT (_commit_timestamp) FROM {feed}")) == sorted(
        map(tuple, changes)
    )
    assert len(rows) > 2 and len(changes) > 4


def test_the_parquet_format_reads_as_in_their_client(lakefold, table):
    assert_reads_as_their_client(lakefold, as_delta=False)


def test_deletion_vectors_read_as_in_their_client(lakefold, with_vectors):
    assert_reads_as_their_client(lakefold, as_delta=True)


@pytest.mark.parametrize(("format", "page_size"), [("legacy", 99), ("parquet", 1), ("delta", 2)])
def test_versions_and_changes_are_those_of_the_table(lakefold, server, table, format, page_size):
    server.format, server.page_size = format, page_size
    assert sorted(lakefold.rows(f"SELECT * FROM {shared()}")) == NEWEST
    assert ids(lakefold, shared("versionAsOf => 0")) == [1, 2]
    assert ids(lakefold, shared("timestampAsOf => '2026-01-02 12:00'")) == [1, 2, 3, 4]
    for options in ["startingVersion = 0", "startingTimestamp = '2026-01-01 12:00', endingVersion = 2"]:
        ours, local = (
            lakefold.rows(f"SELECT * FROM {source} WITH (readChangeFeed, {options})")
            for source in (shared(), f"delta.`{table}`")
        )
        assert ours == local and len(ours) > 3


def test_the_change_feed_drives_a_flow(lakefold, table):
    lakefold.write(
        "pipeline.sql",
        f"""CREATE STREAMING TABLE copy; CREATE FLOW f AS AUTO CDC INTO copy
        FROM STREAM {shared("readChangeFeed => true")} KEYS (id) SEQUENCE BY _commit_version
        APPLY AS DELETE WHEN _change_type IN ('delete', 'update_preimage') COLUMNS id, town""",
    )
    lakefold.run()
    assert sorted(lakefold.rows("SELECT * FROM copy")) == NEWEST
    DeltaTable(table).update({"town": "'x'"}, predicate="id = 4")
    DeltaTable(table).delete("id = 1")
    lakefold.run()
    assert sorted(lakefold.rows("SELECT * FROM copy")) == [(4, "x"), (30, "t 1/%")]
    commits = lakefold.commits("copy")
    lakefold.run()
    assert lakefold.commits("copy") == commits


def test_each_version_is_a_snapshot(lakefold, table):
    flow = "CREATE STREAMING TABLE h FLOW AUTO CDC FROM SNAPSHOT {} KEYS (id) STORED AS SCD TYPE 2"
    lakefold.write("pipeline.sql", flow.format(shared("snapshots => true", "startingVersion => 0")))
    lakefold.run()
    write_deltalake(table, members(5), mode="append")
    lakefold.run()
    spans = lakefold.rows("SELECT id, __START_AT, __END_AT FROM h ORDER BY id")
    assert spans == [(1, 0, None), (2, 0, 3), (3, 1, 2), (4, 1, None), (5, 4, None), (30, 2, None)]


def test_a_python_stream_takes_appends(lakefold, table):
    code = f"""import dlt\n@dlt.table\ndef copy():
        return spark.readStream.format("deltaSharing").option("startingVersion", 0){{}}.load({URL!r})"""
    lakefold.write("p.py", code.format(""))
    assert "version 2 changed or deleted rows" in lakefold.run("p.py", status=1).stderr
    lakefold.write("p.py", code.format('.option("skipChangeCommits", True)'))
    lakefold.run("p.py")
    write_deltalake(table, members(5), mode="append")
    lakefold.run("p.py")
    assert ids(lakefold, "copy") == [1, 2, 3, 4, 5]


def test_expired_urls_are_renewed_at_the_same_version(lakefold, server, table):
    def expire_and_change():
        if server.signature == 0:
            server.signature = 1
            write_deltalake(table, members(9), mode="overwrite")

    server.shares_history, server.before_download = False, expire_and_change
    assert ids(lakefold, shared()) == [1, 4, 30]
    assert "history sharing is not enabled" in failure(lakefold, shared("versionAsOf => 1"))


def test_the_url_of_a_deletion_vector_is_renewed(lakefold, server, with_vectors):
    def expire_at_times():
        server.signature = len(server.downloads) // 2

    server.before_download = expire_at_times
    assert lakefold.rows(f"SELECT count(*), sum(id) FROM {shared()}", "--threads=1") == [(99, 4950 - 7)]
    assert server.signature > 1


@pytest.mark.parametrize(
    ("format", "spoil", "message"),
    [
        ("parquet", lambda lines: lines[:-2], "cut off"),
        ("legacy", lambda lines: [*lines[:-1], lines[-1][:-9]], "cut off"),
        (
            "delta",
            lambda lines: [*lines[:3], '{"endStreamAction": {"errorMessage": "disk on fire"}}'],
            "disk on fire",
        ),
        ("delta", lambda lines: [*lines[:2], lines[2][:-9], *lines[3:]], "malformed"),
        ("parquet", lambda lines: [*lines[:-1], '{"endStreamAction": {"nextPageToken": "0"}}'], "circle"),
    ],
)
def test_a_spoilt_reply_is_no_snapshot(lakefold, server, table, format, spoil, message):
    lakefold.write(
        "pipeline.sql",
        f"CREATE STREAMING TABLE c; CREATE FLOW f AS AUTO CDC INTO c FROM SNAPSHOT {shared()} KEYS (id)",
    )
    lakefold.run()
    server.format, server.spoil = format, spoil
    errors = lakefold.run(status=1).stderr
    assert message in errors and "Signature" not in errors
    assert ids(lakefold, "c") == [1, 4, 30]


def test_a_reply_that_is_cut_off_once_is_asked_for_again(lakefold, server, table):
    lengths = iter([3])
    server.spoil = lambda lines: lines[: next(lengths, None)]
    assert ids(lakefold, shared()) == [1, 4, 30]


def test_only_the_wanted_columns_of_a_large_file_are_fetched(lakefold, server):
    noise = random.Random(1)
    rows = pa.table({"id": range(20_000), "blob": [noise.randbytes(1000) for _ in range(20_000)]})
    write_deltalake(server.tables / "t", rows)
    assert lakefold.rows(f"SELECT sum(id) FROM {shared()}") == [(sum(range(20_000)),)]
    assert sum(server.downloads) < 2_000_000
    checksum = "SELECT sum(crc32(blob)) FROM {}"
    assert lakefold.rows(checksum.format(shared())) == lakefold.rows(
        checksum.format(f"delta.`{server.tables}/t`")
    )
    assert len(server.downloads) < 20


def test_profiles(lakefold, server, table):
    client = {"tokenEndpoint": server.url + "/token", "clientId": "app", "clientSecret": "secret-for-tests"}
    lakefold.write("p.share", server.profile(bearerToken=None, **client))
    assert ids(lakefold, shared()) == [1, 4, 30]
    assert "there is no table u" in failure(lakefold, shared().replace(".t'", ".u'"))
    assert "share.schema.table" in failure(lakefold, "read_delta_sharing('p.share#s.t')")
    lakefold.write("p.share", server.profile(bearerToken="other-token"))
    assert "credentials are wrong or have expired" in failure(lakefold, shared())
    lakefold.write("p.share", server.profile()[:-1])
    assert "not a Delta Sharing profile" in failure(lakefold, shared())
