"""The formats debezium and goldengate."""

import gzip
import json

import pytest
from feeds import DECIMAL, UNAVAILABLE, event, operation, unscaled, upsert, with_schema


def test_a_transaction_that_was_open_during_a_snapshot_follows_it(feed):
    feed.apply([event("r", after={"id": 1, "v": "read"}, lsn=500, ts_ms=10)])
    late = event("u", after={"id": 1, "v": "open"}, sequence='["470","480"]', ts_ms=11)
    assert feed.apply([late]) == [(1, "open")]
    assert feed.apply([event("r", after={"id": 1, "v": "read again"}, lsn=900, ts_ms=20), late]) == [
        (1, "read again")
    ]


def test_the_first_transaction_of_a_stream_follows_the_snapshot_that_was_emitted_before_it(feed):
    def read(value, lsn, time):
        return event("r", after={"id": 1, "v": value}, lsn=lsn, ts_ms=time) | {"ts_ms": time + 1}

    first = event("u", after={"id": 1, "v": "open"}, sequence='[null,"480"]', ts_ms=9) | {"ts_ms": 12}
    feed.apply([read("read", 500, 10)])
    assert feed.apply([first]) == [(1, "open")]
    assert feed.apply([read("read again", 900, 20), first]) == [(1, "read again")]


def test_a_change_of_key_may_come_again_beside_a_new_column(feed):
    moved = operation("U", 2, {"id": 1}, {"id": 2})
    changed = operation("U", 3, {"id": 2}, {"id": 2, "v": "b"})
    feed.apply([operation("I", 1, None, {"id": 1, "v": "a"}), moved, changed], format="goldengate")
    added = operation("I", 4, None, {"id": 3, "v": "c", "w": 1})
    assert feed.apply([moved, changed, added], format="goldengate") == [(2, "b", None), (3, "c", 1)]


def named(kind, name, **parameters):
    return {
        "type": kind,
        "name": name if "connect" in name else f"io.debezium.{name}",
        "parameters": parameters,
    }


def decimal(scale, precision):
    return named("bytes", DECIMAL, scale=str(scale), **{"connect.decimal.precision": str(precision)})


POINT = {"type": "struct", "fields": [{"field": "wkb", "type": "bytes"}, {"field": "srid", "type": "int32"}]}
TYPES = [
    (decimal(2, 10), unscaled(-5), "decimal(10,2)", "-0.05"),
    (decimal(2, 10), unscaled(-25600), "decimal(10,2)", "-256.00"),
    (decimal(0, 38), unscaled(10**38 - 1), "decimal(38,0)", "9" * 38),
    (decimal(-2, 5), unscaled(123), "decimal(7,0)", "12300"),
    (decimal(3, 40), 1234.5, "decimal(38,3)", "1234.500"),
    (
        named("struct", "data.VariableScaleDecimal"),
        {"scale": 1, "value": unscaled(-(10**50))},
        "string",
        f"-{10**49}.0",
    ),
    (named("int32", "time.Date"), -1, "date", "1969-12-31"),
    (named("int32", "time.Date"), -622191234, "date", "9999-12-31"),
    (named("string", "time.IsoDate"), "2024-02-29Z", "date", "2024-02-29"),
    (named("int32", "time.Year"), 2024, "int", "2024"),
    (named("int32", "time.Time"), 3_723_500, "string", "01:02:03.5"),
    (named("int64", "time.MicroTime"), -90_000_000_000, "string", "-25:00:00"),
    (named("int64", "time.NanoTime"), 1, "string", "00:00:00.000000001"),
    (named("int64", "time.Timestamp"), 1500, "timestamp_ntz", "1970-01-01 00:00:01.5"),
    (named("int64", "time.MicroTimestamp"), 1500, "timestamp_ntz", "1970-01-01 00:00:00.0015"),
    (named("int64", "time.NanoTimestamp"), -1, "timestamp_ntz", "1969-12-31 23:59:59.999999"),
    (named("int64", "time.Timestamp"), 9223372036825200000, "timestamp_ntz", "9999-12-31 23:59:59.999999"),
    (named("int64", "time.MicroTimestamp"), -9223372036832400000, "timestamp_ntz", "0001-01-01 00:00:00"),
    (named("string", "time.IsoTimestamp"), "2024-02-29T01:02:03Z", "timestamp_ntz", "2024-02-29 01:02:03"),
    (
        named("string", "time.ZonedTimestamp"),
        "2024-02-29T01:02:03.123456789+02:00",
        "timestamp",
        "2024-02-28 23:02:03.123456",
    ),
    (named("int64", "time.MicroDuration"), 5, "bigint", "5"),
    (named("int32", "org.apache.kafka.connect.data.Date"), 1, "date", "1970-01-02"),
    (named("int64", "org.apache.kafka.connect.data.Timestamp"), 1000, "timestamp_ntz", "1970-01-01 00:00:01"),
    (named("string", "data.Json"), '{"a": 1}', "string", '{"a": 1}'),
    (named("bytes", "data.Bits"), "QQ==", "binary", "A"),
    ({"type": "float"}, "NaN", "float", "NaN"),
    ({"type": "int8"}, None, "tinyint", None),
    (POINT, {"wkb": "QQ==", "srid": None}, "struct<wkb:binary,srid:int>", "{A, null}"),
    ({"type": "array", "items": decimal(1, 3)}, [unscaled(15), None], "array<decimal(3,1)>", "[1.5, null]"),
    (
        {"type": "map", "keys": {"type": "string"}, "values": {"type": "int16"}},
        {"k": 1},
        "map<string,smallint>",
        "{k -> 1}",
    ),
]


def test_logical_types(feed):
    payload = event("c", after={f"c{n}": case[1] for n, case in enumerate(TYPES)})
    message = with_schema(payload, **{f"c{n}": case[0] for n, case in enumerate(TYPES)})
    columns = ", ".join(f"array(typeof(c{n}), string(c{n}))" for n in range(len(TYPES)))
    assert feed.select(columns, [message, message]) == [tuple([kind, text] for *_, kind, text in TYPES)] * 2


def test_each_event_is_read_by_its_own_schema(feed):
    def message(id, amount, scale, at, unit, **more):
        payload = upsert(id, id=id, amount=unscaled(amount), at=at, **dict.fromkeys(more, "x"))
        return with_schema(
            payload, id={"type": "int32"}, amount=decimal(scale, 5), at=named("int64", unit), **more
        )

    feed.apply([message(1, 15, 1, 1000, "time.Timestamp")])
    rows = feed.apply([message(2, 1234, 3, 1000, "time.MicroTimestamp", note={"type": "string"})])
    assert rows == [(1, 1.5, "1970-01-01T00:00:01", None), (2, 1.234, "1970-01-01T00:00:00.001", "x")]


def test_declared_types_without_a_schema(feed):
    hints = "a DECIMAL(12, 2), b DECIMAL(9, 0), day DATE, ms TIMESTAMP_NTZ, us TIMESTAMP, forever TIMESTAMP"
    first = {"a": unscaled(199), "b": "12345", "day": 1, "ms": 1700000000000, "us": 1700000000000001}
    forever = {"forever": 253402214400000, "free": {"scale": 1, "value": unscaled(5)}}
    feed.apply([upsert(1, id=1, **first, **forever)], schemaHints=hints)
    # Alone, these could not be told: the earlier events have settled how each column is written.
    doubtful = upsert(2, id=1, a="1234", b="1234", day=0, ms=5, us=5, **forever)
    times = ("1970-01-01", "1970-01-01T00:00:00.005", "1970-01-01T00:00:00.000005Z", "9999-12-31T00:00:00Z")
    assert feed.apply([doubtful], schemaHints=hints) == [(1, -26588.24, 1234, *times, "0.5")]


def test_options_settle_what_values_cannot(feed):
    events, schema = [upsert(1, a="1234", at=5, other=1)], "a DECIMAL(9, 0), at TIMESTAMP_NTZ"
    assert "decimalHandlingMode" in feed.refusal(events, schema=schema)
    rows = feed.select("a, at", [], schema=schema, decimalHandlingMode="string", timestampUnit="micros")
    assert rows == [(1234, "1970-01-01T00:00:00.000005")]


def test_a_value_that_outgrows_its_inferred_type_is_not_rounded(feed):
    feed.apply([upsert(1, id=1, whole=1, large=10**20)])
    assert "1.5 does not fit `large`" in feed.apply([upsert(2, id=1, whole=1, large=1.5)], status=1)


@pytest.mark.parametrize(
    ("value", "placeholder"),
    [
        ("text", UNAVAILABLE),
        ("QQ==", "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="),
        (["text"], [UNAVAILABLE]),
        ([1], list(UNAVAILABLE.encode())),
        (["id"], ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]),
        ({"k": "v"}, {UNAVAILABLE: UNAVAILABLE}),
        ("{}", json.dumps({UNAVAILABLE: UNAVAILABLE}, separators=(",", ":"))),
    ],
)
def test_an_unavailable_value_is_kept(feed, value, placeholder):
    assert feed.apply([upsert(1, id=1, n=1, v=value), upsert(2, id=1, n=2, v=placeholder)]) == [(1, 2, value)]


def test_another_placeholder(feed):
    rows = feed.select("_sent", [upsert(1, a="?", b=UNAVAILABLE)], unavailableValuePlaceholder="?")
    assert rows == [(["b"],)]


def test_what_changes_no_row_is_passed_over(feed):
    notices = [
        None,
        {"schema": None, "payload": None},
        {"ts_ms": 1},
        {"schema": {"type": "struct", "fields": []}, "payload": {"ts_ms": 1}},
        {"status": "BEGIN", "id": "571:53195829", "ts_ms": 1, "event_count": None, "data_collections": None},
        {"source": {"table": "other"}, "ddl": "CREATE TABLE other (a INT)", "tableChanges": []},
        {**event("m", table=""), "message": {"prefix": "p", "content": ""}},
    ]
    rows = feed.select("* EXCEPT (_position), _position.changed_at", [*notices, upsert(1, id=1), *notices])
    assert rows == [(1, "upsert", None, "t", "2023-11-14T22:13:20Z")]


def test_a_truncate_removes_what_came_before(feed):
    assert feed.apply([upsert(1, id=1), upsert(3, id=3), event("t", lsn=2)]) == [(3,)]


def test_a_changed_primary_key_keeps_its_large_value(feed):
    feed.apply([upsert(1, id=1, body="large")])
    moved = [
        event("d", {"id": 1, "body": ""}, lsn=2),
        None,
        event("c", after={"id": 2, "body": UNAVAILABLE}, lsn=2),
    ]
    assert feed.apply(moved) == [(2, "large")]


def test_a_change_of_the_flows_key_moves_the_row(feed):
    old, new = {"mail": "a", "id": 1, "body": "large"}, {"mail": "b", "id": 1, "body": UNAVAILABLE}
    assert feed.apply([upsert(1, **old), event("u", old, new, lsn=2)], "mail") == [("b", 1, "large")]
    unlogged = event("d", {"mail": None, "id": 1, "body": None}, lsn=3)
    assert "REPLICA IDENTITY FULL" in feed.apply([unlogged], "mail", status=1)


def test_one_table_of_a_mixed_feed(feed):
    events = [event("c", after={"id": 1}, table="a"), event("c", after={"code": "x"}, table="b", schema="s")]
    assert "line 2: the feed has changes of both shop.a and shop.s.b" in feed.refusal(events)
    assert feed.select("* EXCEPT (_position, _sent)", [], table="S.B") == [("x", "upsert", "b")]
    assert feed.select("id, code", [], table="a, b") == [(1, None), (None, "x")]
    assert "it has changes of shop.a, shop.s.b" in feed.refusal([], table="c")
    assert "MIXED_TABLES" in feed.refusal([event("c", after={"id": 1}, table="a", db="other")], table="a")


def test_a_later_run_does_not_mix_tables_either(feed):
    feed.apply([upsert(1, id=1)])
    assert "MIXED_TABLES" in feed.apply([event("c", after={"id": 1}, table="other")], status=1)


def test_flattened_events(feed):
    def flat(lsn, deleted, **row):
        return {**row, "__table": "t", "__lsn": lsn, "__deleted": deleted}

    events = [flat(10, "false", id=1, v="b"), flat(9, "false", id=1, v="a"), flat(11, "false", id=2, v="c")]
    assert feed.apply([*events, flat(12, "true", id=2, v=None), None]) == [(1, "b")]


def test_columns_that_come_later(feed):
    feed.apply([upsert(1, id=1, z="a")])
    assert feed.apply([upsert(2, id=2, z="b", a=1)]) == [(1, "a", None), (2, "b", 1)]
    refusal = feed.apply([upsert(3, id=3, b=1)], status=1, schemaEvolutionMode="failOnNewColumns")
    assert "3.json, line 1: the event has the new column `b`" in refusal


@pytest.mark.parametrize(
    ("events", "options", "message"),
    [
        ([event("d")], {}, "names no key"),
        ([event("u")], {}, "no row in `after`"),
        ([event("x")], {}, "unknown `op` 'x'"),
        ([event("u", after={}, lsn=None)], {}, "no position"),
        ([event("u", after={}, lsn="0/16B")], {}, "`lsn` is '0/16B'"),
        ([event("u", after={}, connector="mongodb")], {}, "'mongodb' is not supported"),
        ([upsert(2, id="one")], {"schemaHints": "id INT"}, '"one" does not fit `id`'),
        ([upsert(2, id=1, ID=2)], {}, "`ID` twice"),
        ([{"id": 1}], {}, "no change event"),
        ([{"id": 1, "__deleted": "false", "__table": "t"}], {}, "add.fields"),
        ([with_schema(upsert(2, a=unscaled(10**38)), a=decimal(0, 65))], {}, "does not fit `a`"),
        ([[1]], {}, "not a valid JSON object"),
    ],
)
def test_a_bad_event_is_named(feed, events, options, message):
    refusal = feed.refusal([upsert(1, id=1), *events], **options)
    assert "in/1.json, line 2: " in refusal and message in refusal


def test_a_tombstone_that_stands_for_a_delete_is_not_passed_over(feed):
    assert "rewrite" in feed.refusal([{"id": 1, "__op": "c", "__lsn": 1}, None])


def test_files_as_they_are_saved(lakefold, feed):
    one, two = (json.dumps(upsert(n, id=n)) for n in (1, 2))
    indented = json.dumps(with_schema(upsert(1, id=1), id={"type": "int32"}), indent=2)
    lakefold.write("in/a.json", f"\ufeff{one}\r\n\r\nnull\r\n{two}")
    lakefold.write("in/b.txt", f"/*\n * A note.\n */\n\n{one}\n{two}\n")
    lakefold.write("in/c.json", f"[\n{one},\nnull,\n{two}\n]")
    lakefold.write("in/partition=0/d.json.gz", gzip.compress(f"{indented}\n{two}".encode()))
    assert sorted(feed.select("* EXCEPT (_op, _position, _sent, _table)", [])) == [(1,)] * 4 + [(2,)] * 4


def test_a_large_file_is_read_once_and_its_lines_are_counted(feed):
    events = [upsert(n, id=n, text="x" * 2000) for n in range(5000)]
    assert feed.select("count(DISTINCT id), count(*)", events) == [(5000, 5000)]
    assert "2.json, line 5001: " in feed.refusal([*events, event("d")])


def test_goldengate_moves_a_key_of_which_only_the_change_is_sent(feed):
    events = [
        operation("I", 9, after={"A": 1, "B": 1, "V": "x", "W": "y"}),
        operation("U", 10**22, {"A": 1, "B": 1}, {"B": 2, "W": None}),
        operation("U", 10**22 + 1, {}, {"A": 1, "B": 2}),
    ]
    assert feed.apply(events, "a, b", format="goldengate") == [(1, 2, "x", None)]
    assert "the key `B`" in feed.apply([operation("D", 10**22 + 2, {"A": 1})], "a, b", 1, format="goldengate")


def test_goldengate_declares_its_keys(feed):
    moved = operation(
        "U", 1, {"ID": 1, "V": "x"}, {"ID": 2}, primary_keys=["ID"], op_ts="2025-03-01 10:00:00.5"
    )
    rows = feed.select("* EXCEPT (_position), _position.changed_at", [moved], format="goldengate")
    at = "2025-03-01T10:00:00.5Z"
    assert rows == [(1, "x", "delete", None, "S.T", at), (2, "x", "upsert", None, "S.T", at)]


def test_goldengates_time_is_not_guessed(feed):
    doubtful = operation("I", 1, after={"ID": 1}, op_ts="01/02/2025 10:00:00")
    assert "`op_ts` is '01/02/2025 10:00:00'" in feed.refusal([doubtful], format="goldengate")


def test_goldengate_with_other_names_and_strings(feed):
    row = {"ID": "1", "AT": "2025-03-01:10:00:00", "SUM": "1234"}
    events = [{"kind": "NEW", "position": n, "after": {**row, "ID": str(n)}} for n in (1, 3)]
    assert "fieldNames" in feed.refusal([*events, {"kind": "EMPTY", "position": 2}], format="goldengate")
    options = {"fieldNames": "op_type=kind, pos=position", "opTypes": "NEW,SET,GONE,EMPTY"}
    rows = feed.apply(
        [], format="goldengate", schema="id INT, at TIMESTAMP_NTZ, sum DECIMAL(9, 2)", **options
    )
    assert rows == [(3, "2025-03-01T10:00:00", 1234)]


def moved(pos, old, new, value):
    return operation(
        "U", pos, {"ID": old, "V": value}, {"ID": new, "V": value}, op_ts="2026-01-01 08:00:00.000000"
    )


@pytest.mark.parametrize(
    ("moves", "expected"),
    [
        ([moved(5, 1, 2, "a"), moved(6, 2, 3, "b")], [(2, "a"), (3, "b")]),
        ([moved(5, 1, 2, "a"), moved(6, 2, 1, "b")], [(1, "b"), (2, "a")]),
        ([moved(5, 1, 7, "a"), moved(6, 7, 8, "a")], [(2, "b"), (8, "a")]),
        ([moved(6, 2, 3, "b"), moved(5, 1, 7, "a")], [(3, "b"), (7, "a")]),
    ],
)
def test_goldengate_shifts_keys_in_one_statement(feed, moves, expected):
    rows = [operation("I", key, after={"ID": key, "V": value}) for key, value in [(1, "a"), (2, "b")]]
    assert feed.apply(rows + moves, format="goldengate") == expected


def test_what_could_go_wrong_unseen_is_warned_of(lakefold, feed):
    feed.add([moved(1, 1, 2, "a")])
    for options, warning in [
        ({"table": "S.U", "schema": "ID INT"}, "no change of the table S.U"),
        ({"keys": "id"}, ""),
    ]:
        source = feed.source({"format": "goldengate", **options})
        warnings = lakefold("sql", f"SELECT * FROM {source}").stderr
        assert warning in warnings and bool(warning) == bool(warnings)


def test_deleting_what_is_not_wanted_keeps_a_filtered_copy(lakefold, feed):
    moves = [(1, "EU"), (2, "US"), (3, "EU"), (1, "US"), (2, "EU")]
    feed.add([upsert(lsn, id=id, region=region) for lsn, (id, region) in enumerate(moves, 1)])
    feed.add([event("d", before={"id": 3}, lsn=9)])
    flow = f"FLOW AUTO CDC FROM STREAM {feed.source({})} KEYS (id) APPLY AS DELETE WHEN region <> 'EU'"
    lakefold.write("pipeline.sql", f"CREATE STREAMING TABLE t {flow}")
    lakefold.run()
    assert lakefold.rows("FROM t") == [(2, "EU")]


def test_a_padded_key_is_no_key(feed):
    events = [upsert(1, id=1, email="a"), event("d", {"id": 1, "email": ""}, lsn=2)]
    assert "no value for the key `email`" in feed.apply(events, keys="email", status=1)


def test_a_null_part_of_a_key_changes(feed):
    old, new = {"a": 1, "b": None}, {"a": 1, "b": "x"}
    assert feed.apply([upsert(1, **old), event("u", old, new, lsn=2)], keys="a, b") == [(1, "x")]


def test_the_year_1_tells_its_unit_and_another_unit_is_refused(feed):
    hints = {"schemaHints": "at TIMESTAMP_NTZ"}
    assert feed.apply([upsert(1, id=1, at=-62135596800000)], **hints) == [(1, "0001-01-01T00:00:00")]
    assert "does not fit `at`" in feed.apply([upsert(2, id=1, at=1700000000000000)], status=1, **hints)


def test_inference_rounds_no_whole_number(feed):
    rows = feed.select("CAST(id AS STRING)", [upsert(1, id=2**53 + 1), upsert(2, id=1.5)])
    assert rows == [("9007199254740993.0",), ("1.5",)]


def test_keys_within_a_microsecond_do_not_become_one(feed):
    nanos = {"type": "int64", "name": "io.debezium.time.NanoTimestamp"}
    events = [with_schema(upsert(n, at=n), at=nanos) for n in (1000, 1001)]
    assert "1001 does not fit `at`" in feed.apply(events, keys="at", status=1)
    rows = feed.apply([], keys="at", schemaHints="at STRING")
    assert rows == [("1970-01-01 00:00:00.000001",), ("1970-01-01 00:00:00.000001001",)]
