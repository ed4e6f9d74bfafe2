"""Tables that delta-rs wrote as sources, and its view of the tables that lakefold defines."""

import json
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake


def members(*ids):
    return pa.table({"id": list(ids), "town": [f"t {id % 2}/%" for id in ids]})


def their_rows(path, query="SELECT * FROM t"):
    table = QueryBuilder().register("t", DeltaTable(path)).execute(query).read_all()
    return [tuple(row.values()) for row in pa.table(table).to_pylist()]


@pytest.fixture
def theirs(lakefold):
    """Versions 0 and 1 append, 2 updates and 3 deletes."""
    path = lakefold.folder / "theirs"
    write_deltalake(
        path, members(1, 2), partition_by="town", configuration={"delta.enableChangeDataFeed": "true"}
    )
    write_deltalake(path, members(3, 4), mode="append")
    DeltaTable(path).update({"id": "30"}, predicate="id = 3")
    DeltaTable(path).delete("id = 2")
    return path


def test_every_type(lakefold):
    row = {
        "small": pa.scalar(-7, pa.int8()),
        "amount": pa.scalar(Decimal("12345678901234567890.12"), pa.decimal128(30, 2)),
        "day": pa.scalar(date(1969, 12, 31)),
        "instant": pa.scalar(datetime(2026, 1, 31, 8, 0, 0, 1, UTC)),
        "local": pa.scalar(datetime(2026, 1, 31, 8)),
        "nested": pa.scalar({"tags": ["a", None]}),
        "pairs": pa.scalar([(1, b"x")], pa.map_(pa.int32(), pa.binary())),
    }
    table = pa.table({name: pa.array([value, None], value.type) for name, value in row.items()})
    write_deltalake(lakefold.folder / "theirs", table, partition_by=["day", "instant", "amount"])
    lakefold.write("pipeline.sql", "CREATE STREAMING TABLE copy AS SELECT * FROM STREAM delta.`theirs`")
    lakefold.run()
    copied = their_rows(lakefold.table_path("copy"), "SELECT * FROM t ORDER BY small")
    assert copied == [tuple(row.values()) for row in table.to_pylist()]


def test_versions(lakefold, theirs):
    assert lakefold.rows("SELECT id FROM delta.`theirs` VERSION AS OF 0 ORDER BY id") == [(1,), (2,)]
    assert lakefold.rows("SELECT * FROM delta.`theirs` ORDER BY id") == [
        (1, "t 1/%"),
        (4, "t 0/%"),
        (30, "t 1/%"),
    ]


def test_change_feed(lakefold, theirs):
    changes = lakefold.rows(
        "SELECT _commit_version, _change_type, id, town FROM table_changes('delta.`theirs`', 1)"
    )
    assert sorted(changes) == [
        (1, "insert", 3, "t 1/%"),
        (1, "insert", 4, "t 0/%"),
        (2, "update_postimage", 30, "t 1/%"),
        (2, "update_preimage", 3, "t 1/%"),
        (3, "delete", 2, "t 0/%"),
    ]


def test_a_target_follows_their_change_feed(lakefold, theirs):
    lakefold.write(
        "pipeline.sql",
        """CREATE STREAMING TABLE mirror;
        CREATE FLOW follow AS AUTO CDC INTO mirror FROM STREAM delta.`theirs` WITH (readChangeFeed = true)
        KEYS (id) APPLY AS DELETE WHEN _change_type IN ('delete', 'update_preimage')
        SEQUENCE BY _commit_version COLUMNS id, town""",
    )
    lakefold.run()
    DeltaTable(theirs).update({"town": "'moved'"}, predicate="id = 1")
    DeltaTable(theirs).optimize.compact()
    write_deltalake(theirs, members(4, 5), mode="overwrite", predicate="id >= 4")
    lakefold.run()
    assert sorted(lakefold.rows("SELECT * FROM mirror")) == sorted(their_rows(theirs))


def split_in_parts(log, checkpoint):
    actions = pq.read_table(checkpoint)
    for part, rows in enumerate([actions.slice(0, 2), actions.slice(2)], start=1):
        pq.write_table(rows, log / f"{3:020}.checkpoint.{part:010}.{2:010}.parquet")
    checkpoint.unlink()


def move_to_sidecar(log, checkpoint):
    actions = pq.read_table(checkpoint)
    (log / "_sidecars").mkdir()
    pq.write_table(actions.select(["add", "remove"]), log / "_sidecars" / "files.parquet")
    lines = [{"checkpointMetadata": {"version": 3}}, {"sidecar": {"path": "files.parquet"}}]
    first_commit = map(json.loads, (log / f"{0:020}.json").read_text().splitlines())
    lines += [action for action in first_commit if action.keys() & {"protocol", "metaData"}]
    (log / f"{3:020}.checkpoint.{uuid.uuid4()}.json").write_text("\n".join(map(json.dumps, lines)))
    checkpoint.unlink()


@pytest.mark.parametrize("reshape", [None, split_in_parts, move_to_sidecar])
def test_a_checkpoint_alone(lakefold, theirs, reshape):
    expected = sorted(their_rows(theirs))
    DeltaTable(theirs).create_checkpoint()
    log = theirs / "_delta_log"
    if reshape:
        reshape(log, log / f"{3:020}.checkpoint.parquet")
    for version in range(4):
        (log / f"{version:020}.json").unlink()
    assert sorted(lakefold.rows("SELECT * FROM delta.`theirs`")) == expected


def test_their_constraint_is_not_ignored(lakefold, theirs):
    DeltaTable(theirs).alter.add_constraint({"positive": "id > 0"})
    assert "positive" in lakefold("sql", "INSERT INTO delta.`theirs` VALUES (-1, 'x')", status=1).stderr
    assert lakefold.rows("SELECT count(*) FROM delta.`theirs`") == [(3,)]


@pytest.mark.parametrize(
    "clauses",
    [
        "",
        "PARTITIONED BY (town)",
        "TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true)",
        "TBLPROPERTIES (delta.enableRowTracking = true, delta.autoOptimize.misspelt = 1)",
        "TBLPROPERTIES (delta.columnMapping.mode = 'name')",
    ],
)
def test_they_append_to_and_compact_our_tables(lakefold, clauses):
    source = "STREAM read_files('in', schema => 'id BIGINT, town STRING')"
    lakefold.write("pipeline.sql", f"CREATE STREAMING TABLE t {clauses} AS SELECT * FROM {source}")
    lakefold.write("in/1.json", members(1, 2).to_pylist())
    lakefold.run()
    path = lakefold.table_path("t")
    write_deltalake(path, members(3, 4), mode="append")
    if "columnMapping" not in clauses:  # delta-rs cannot compact those.
        DeltaTable(path).optimize.compact()
    lakefold.write("in/2.json", members(5).to_pylist())
    lakefold.run()
    expected = [tuple(row.values()) for row in members(1, 2, 3, 4, 5).to_pylist()]
    assert lakefold.rows("SELECT * FROM t ORDER BY id") == expected
    assert their_rows(path, "SELECT * FROM t ORDER BY id") == expected
    assert their_rows(path, "SELECT id FROM t WHERE id > 4") == [(5,)]


@pytest.mark.parametrize("options", [{"use_deprecated_int96_timestamps": True}, {"version": "2.6"}])
def test_parquet_as_data_frames_write_it(lakefold, options):
    table = pa.table(
        {
            "at": pa.array([1_000], pa.timestamp("ns", "Europe/Oslo")),
            "count": pa.array([2**63], pa.uint64()),
            "kind": pa.array(["a"]).dictionary_encode(),
            "words": pa.array([["b"]], pa.large_list(pa.large_string())),
        }
    )
    pq.write_table(table, lakefold.folder / "in.parquet", **options)
    query = "SELECT typeof(at), CAST(at AS STRING), count, kind, words FROM parquet.`in.parquet`"
    assert lakefold.rows(query) == [("timestamp", "1970-01-01 00:00:00.000001", 2**63, "a", ["b"])]
