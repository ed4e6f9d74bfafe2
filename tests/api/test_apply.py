"""Applying in-memory changes and snapshots to a Delta path."""

import os
import tempfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow
import pytest

from lakefold import LakefoldError, LakefoldWarning, Warehouse, apply_changes, apply_snapshot

AT = datetime(2026, 1, 31, 8)
EVENTS = [{"id": 1, "city": "Rome", "at": AT.replace(hour=9)}, {"id": 1, "city": "Oslo", "at": AT}]


def rows(columns="*"):
    records = Warehouse().sql(f"SELECT {columns} FROM delta.`t` ORDER BY ALL").to_dicts()
    return [tuple(record.values()) for record in records]


@pytest.mark.parametrize(
    "make",
    [
        list,
        pyarrow.Table.from_pylist,
        lambda events: pyarrow.Table.from_pylist(events).to_reader(max_chunksize=1),
        lambda events: duckdb.from_arrow(pyarrow.Table.from_pylist(events)),
        lambda events: pandas.DataFrame(events, index=[7, 3]),
        lambda events: pandas.DataFrame(events).set_index("id"),
        lambda events: pandas.DataFrame(events).astype({"city": "category", "id": "uint32", "at": "M8[ns]"}),
        polars.DataFrame,
        lambda events: polars.DataFrame(events).cast(
            {"city": polars.Categorical, "at": polars.Datetime("ms")}
        ),
    ],
)
def test_every_kind_of_table(make):
    assert apply_changes("t", make(EVENTS), keys=["id"], sequence_by="at").inserted_rows == 1
    assert rows() == [(1, "Rome", AT.replace(hour=9))]


def test_options_and_late_events():
    options = {
        "keys": ["id"],
        "sequence_by": "seq",
        "apply_as_deletes": "op = 'D'",
        "ignore_null_updates": True,
        "except_column_list": ["op", "seq"],
        "track_history_except_column_list": ["note"],
        "stored_as_scd_type": 2,
    }
    names = ("id", "city", "note", "op", "seq")
    for batch in (
        [(1, "Oslo", "a", "U", 1), (1, None, None, "D", 9)],
        [(1, None, "b", "U", 3), (1, "Rome", None, "U", 5)],
    ):
        apply_changes("t", [dict(zip(names, event, strict=True)) for event in batch], **options)
    assert rows() == [(1, "Oslo", "b", 1, 5), (1, "Rome", "b", 5, 9)]


@pytest.mark.parametrize(
    "option",
    ["track_history_column_list", "track_history_except_column_list", "ignore_null_updates_column_list"],
)
def test_deletes_alone_need_no_listed_column(option):
    options = {"apply_as_deletes": "gone", "except_column_list": ["gone", "seq"], "stored_as_scd_type": 2}
    for event in ({"id": 1, "size": 3, "seq": 1, "gone": False}, {"id": 1, "seq": 2, "gone": True}):
        apply_changes("t", [event], keys=["id"], sequence_by="seq", **options, **{option: ["Size"]})
    assert rows() == [(1, 3, 1, 2)]


def test_calls_leave_only_the_table_and_pile_up_no_state(tmp_path_factory, monkeypatch):
    scratch = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    target, sizes = Path("it's ${a}=`b`"), []
    for _ in range(36):
        result = apply_changes(target, EVENTS, keys=["id"], sequence_by="at")
        newest = max((target / "_lakefold").glob("manifest-*"), key=lambda file: file.stat().st_mtime_ns)
        sizes.append(newest.stat().st_size)
    assert (result.batches, result.inserted_rows, result.updated_rows) == (1, 0, 0)
    assert max(sizes[18:]) < max(sizes[:18]) * 1.05
    assert (os.listdir(), os.listdir(scratch)) == ([target.name], [])


def test_failures_write_nothing():
    with pytest.raises(LakefoldError) as raised:
        apply_changes("t", [*EVENTS, {"id": 2}], keys=["id"], sequence_by="at")
    assert raised.value.code == "NULL_SEQUENCE"
    with pytest.raises(LakefoldError, match="idd"):
        apply_changes("t", EVENTS, keys=["idd"], sequence_by="at")
    with pytest.raises(TypeError, match="this flow has no option `sequenced_by`"):
        apply_changes("t", EVENTS, keys=["id"], sequence_by="at", sequenced_by="at")
    with pytest.raises(TypeError, match="not str"):
        apply_changes("t", "events.csv", keys=["id"], sequence_by="at")
    assert not Path("t/_delta_log").exists()


@pytest.mark.parametrize(
    "values",
    [
        (2, None),
        (None, 2),
        (2.5, 3),
        (3, 4.0),
        (Decimal("100.5"), Decimal("1.25"), 7),
        (AT, None),
        ([1], None),
    ],
)
def test_pythons_values_take_the_stored_type(values):
    for number, value in enumerate(values):
        apply_changes("t", [{"id": number, "v": value}], keys=["id"], sequence_by="id::int")
    apply_changes("t", pandas.DataFrame(columns=["id", "v"]), keys=["id"], sequence_by="id::int")
    assert rows() == list(enumerate(values))


def test_a_fraction_does_not_pass_for_an_integer():
    apply_changes("t", [{"id": 1, "v": 1}], keys=["id"], sequence_by="id")
    with pytest.raises(LakefoldError, match="cannot take double"):
        apply_changes("t", [{"id": 2, "v": 2.5}], keys=["id"], sequence_by="id")


def test_decimal_versions_may_grow():
    for version in ("9.5", "10.25"):
        apply_snapshot("t", [{"id": 1, "v": version}], keys=["id"], version=Decimal(version))
    assert rows() == [(1, "10.25")]


def test_snapshots_by_version():
    options = {"keys": ["id"], "stored_as_scd_type": 2}
    january, february = date(2026, 1, 1), date(2026, 2, 1)
    apply_snapshot("t", [{"id": 1, "v": "a"}, {"id": 2, "v": "b"}], version=january, **options)
    apply_snapshot("t", [{"id": 1, "v": "c"}], version=february, **options)
    with pytest.warns(LakefoldWarning):
        assert apply_snapshot("t", [{"id": 3, "v": "old"}], version=january, **options).inserted_rows == 0
    assert rows() == [(1, "a", january, february), (1, "c", february, None), (2, "b", january, february)]


def test_snapshots_by_time_and_the_guard():
    apply_snapshot("t", [{"id": 1}, {"id": 2}], keys=["id"])
    assert apply_snapshot("t", [{"id": 2}], keys=["id"]).deleted_rows == 1
    empty = pyarrow.table({"id": pyarrow.array([], "int64")})
    with pytest.raises(LakefoldError, match="maxDeletedFraction"):
        apply_snapshot("t", empty, keys=["id"])
    apply_snapshot("t", empty, keys=["id"], table_properties={"lakefold.snapshot.maxDeletedFraction": "1"})
    assert rows() == []


def test_a_decimal_sequence_may_grow(tmp_path):
    for number in (9, 10):
        events = [{"id": 1, "v": number, "scn": Decimal(number)}]
        apply_changes(tmp_path / "t", events, keys=["id"], sequence_by="scn")
    assert Warehouse().sql(f"SELECT v FROM delta.`{tmp_path / 't'}`").to_dicts() == [{"v": 10}]
