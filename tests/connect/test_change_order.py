"""The order of each connector's events, also where positions start again, and its new snapshots."""

import random

import pytest
from feeds import event, operation

START_MS = 1_780_000_000_000
LCR = "000000000000138a00000001000000010000000000001388{:08x}0000000102"
ORDERS = {
    "postgresql": [
        {"snapshot": True, "lsn": 90, "sequence": '[null,"90"]'},
        {"lsn": 95, "sequence": '[null,"95"]'},
        {"lsn": 120, "sequence": '["99","120"]'},
        {"lsn": 110, "sequence": '["130","110"]'},
        {"lsn": 1000},
        {"lsn": -(2**63), "sequence": f'["2000","{-(2**63)}"]'},
        {"lsn": -5},
    ],
    "mysql": [
        {"snapshot": "true", "file": "", "pos": 0, "row": 0},
        {"snapshot": "true", "file": "bin.999999", "pos": 154, "row": 0},
        {"file": "bin.999999", "pos": 154, "row": 0},
        {"file": "bin.999999", "pos": 154, "row": 10},
        {"file": "bin.999999", "pos": 1000, "row": 0},
        {"file": "bin.1000000", "pos": 4, "row": 0},
    ],
    "sqlserver": [
        {"snapshot": "true", "commit_lsn": "00000027:00000758:0005", "change_lsn": None},
        {"commit_lsn": "00000027:00000ac0:0007", "change_lsn": "00000027:00000ac0:0002"},
        {"commit_lsn": "00000027:00000AC0:000A", "change_lsn": "00000027:00000100:0001"},
        {"commit_lsn": "ffffffff:00000000:0000", "change_lsn": "00000027:00000001:0001"},
    ],
    "oracle": [
        {"snapshot": "true", "scn": "900", "commit_scn": None},
        {"scn": "940", "commit_scn": "990"},
        {"scn": "950", "commit_scn": "990"},
        {"scn": "800", "commit_scn": "1000", "txSeq": 9},
        {"scn": "700", "commit_scn": "1000", "txSeq": 10},
        {"scn": "5000", "lcr_position": LCR.format(2)},
        {"scn": "4000", "lcr_position": LCR.format(16)},
    ],
}


@pytest.mark.parametrize("connector", ORDERS)
def test_positions_sort_as_the_log_does(feed, connector):
    sources = ORDERS[connector]
    events = [event("u", after={"n": n}, connector=connector, **source) for n, source in enumerate(sources)]
    random.Random(1).shuffle(events)
    rows = feed.select("n, dense_rank() OVER (ORDER BY _position) - 1", events)
    assert sorted(rows) == [(n, n) for n in range(len(sources))]


IN_ONE_TRANSACTION = {
    "mariadb": lambda n: {"file": "bin.1", "pos": 7, "row": 9 - n},
    "sqlserver": lambda n: {"commit_lsn": "1:1:ff", "change_lsn": f"1:1:{9 - n}", "event_serial_no": 1},
    "oracle": lambda n: {"scn": "5", "commit_scn": "6", "rs_id": f"0x1.1.{9 - n}"},
}


@pytest.mark.parametrize("connector", IN_ONE_TRANSACTION)
def test_delivery_orders_a_transaction_whose_events_carry_no_order(feed, connector):
    events = [
        event("u", after={"id": 1, "v": n}, connector=connector, **IN_ONE_TRANSACTION[connector](n))
        for n in range(3)
    ]
    assert feed.apply(events[:2]) == [(1, 1)]
    assert feed.apply(events[2:]) == [(1, 2)]


@pytest.mark.parametrize("connector", ["mariadb", "sqlserver"])
def test_the_metadata_of_a_transaction_orders_it_however_it_arrives(feed, connector):
    events = [
        event("u", after={"id": 1, "v": n}, connector=connector, **IN_ONE_TRANSACTION[connector](n))
        | {"transaction": {"total_order": n}}
        for n in (3, 1, 2)
    ]
    assert feed.apply(events) == [(1, 3)]


@pytest.mark.parametrize("first_file", [1, 2, 3])
def test_a_compressed_transaction_of_mysql_counts_its_rows_anew(feed, first_file):
    def at(row, op, before, after):
        return event(op, before, after, connector="mysql", file="bin.1", pos=7, row=row)

    inserts = [at(row, "c", None, {"id": row, "v": 0}) for row in range(2)]
    events = [*inserts, at(0, "u", {"id": 1, "v": 0}, {"id": 1, "v": 1})]
    feed.apply(events[:first_file])
    assert feed.apply(events[first_file:]) == [(0, 0), (1, 1)]


def binlog(second, value, file, pos, server=1, gtid=None, connector="mysql", id=1):
    source = {"file": f"bin.{file}", "pos": pos, "row": 0, "server_id": server, "gtid": gtid}
    return event(
        "u", after={"id": id, "v": value}, connector=connector, ts_ms=START_MS + 1000 * second, **source
    )


def postgres(second, value, lsn, op="u", id=1, **more):
    sequence = f'["{lsn - 1}","{lsn}"]'
    return event(
        op, after={"id": id, "v": value}, lsn=lsn, sequence=sequence, ts_ms=START_MS + 1000 * second, **more
    )


def trail(minute, value, pos, op="U", id=1):
    return operation(op, pos, after={"id": id, "v": value}, op_ts=f"2026-05-04 09:{minute:02}:00.000000")


# Each has two changes of one row before its positions start again, and two after.
RESTARTS = {
    "failover": [
        binlog(1, 0, 42, 700, 1, "a:8"),
        binlog(2, 1, 42, 900, 1, "a:9"),
        binlog(3, 2, 3, 300, 2, "b:1"),
        binlog(4, 3, 3, 500, 2, "b:2"),
    ],
    "failover without GTIDs": [
        binlog(1, 0, 2, 700),
        binlog(2, 1, 2, 900),
        binlog(3, 2, 2, 300, 2),
        binlog(4, 3, 2, 500, 2),
    ],
    "a replica with the old server's GTIDs": [
        binlog(1, 0, 42, 700, 1, "a:8"),
        binlog(1, 1, 42, 900, 1, "a:9"),
        binlog(1, 2, 3, 300, 1, "a:10"),
        binlog(1, 3, 3, 500, 1, "a:11"),
    ],
    "MariaDB within one second": [
        binlog(1, n, file, pos, server, f"0-{server}-{n + 5}", "mariadb")
        for n, (file, pos, server) in enumerate([(9, 7, 1), (9, 8, 1), (2, 3, 2), (2, 4, 2)])
    ],
    "RESET BINARY LOGS": [
        binlog(1, 0, 42, 700, 1, "a:8"),
        binlog(2, 1, 42, 900, 1, "a:9"),
        binlog(90, 2, 1, 300, 1, "a:1"),
        binlog(91, 3, 1, 500, 1, "a:2"),
    ],
    "a restored PostgreSQL": [
        postgres(1, 0, 7000),
        postgres(2, 1, 9000),
        postgres(60, 2, 300),
        postgres(61, 3, 500),
    ],
    "a rebuilt trail": [trail(1, 0, 7000, "I"), trail(2, 1, 9000), trail(3, 2, 300), trail(4, 3, 500)],
}


def history_after(feed, deliveries, **options):
    flow = f"""CREATE STREAMING TABLE h FLOW AUTO CDC FROM STREAM {feed.source(options)}
        KEYS (id) STORED AS SCD TYPE 2"""
    feed.lakefold.write("pipeline.sql", flow)
    for events in deliveries:
        feed.add(events)
        feed.lakefold.run()
    return feed.lakefold.rows("SELECT id, v, __END_AT IS NULL FROM h ORDER BY id, __START_AT")


@pytest.mark.parametrize("restart", RESTARTS)
@pytest.mark.parametrize("deliveries", ["0123", "0 1 2 3 01 23", "01 01 23", "23 01", "0 23 1"])
def test_later_changes_win_where_positions_start_again(feed, restart, deliveries):
    events = RESTARTS[restart]
    format = "goldengate" if "trail" in restart else "debezium"
    history = history_after(
        feed, [[events[int(n)] for n in file] for file in deliveries.split()], format=format
    )
    assert history == [(1, value, value == 3) for value in range(4)]


def test_a_long_transaction_or_a_clock_that_steps_back_starts_no_epoch(feed):
    events = [binlog(0, 0, 1, 50), binlog(20, 1, 1, 100), binlog(10, 2, 1, 200), binlog(15, 3, 1, 300)]
    feed.add(events)
    assert feed.lakefold.rows(f"SELECT DISTINCT _position.major FROM {feed.source({})}") == [(1,)]
    feed.add([events[2], events[1]])
    assert feed.lakefold.rows(f"SELECT DISTINCT _position.major FROM {feed.source({})}") == [(1,)]


def test_goldengates_hour_that_comes_twice_starts_no_epoch(feed):
    first = [trail(0, 0, 100, "I"), trail(50, 1, 200)]
    assert history_after(feed, [first, [trail(10, 2, 300)]], format="goldengate")[-1] == (1, 2, True)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_goldengates_changes_may_overlap_its_initial_load(feed, order):
    load = [trail(1, 0, 6_000_100, "I"), trail(9, 0, 6_000_200, "I", id=2)]
    changes = [trail(5, 1, 100, id=2), trail(11, 1, 200)]
    history = history_after(feed, [[load, changes][n] for n in order], format="goldengate")
    assert history == [(1, 0, False), (1, 1, True), (2, 0, False), (2, 1, True)]


def test_a_row_without_a_position_stays_behind_later_changes_when_it_comes_again(feed):
    def flat(second, op, lsn, v):
        return {
            "id": 1,
            "v": v,
            "__op": op,
            "__lsn": lsn,
            "__source_ts_ms": START_MS + 1000 * second,
            "__deleted": "false",
        }

    events = [flat(1, "c", 100, 0), flat(5, "r", None, 1), flat(9, "u", 200, 2)]
    assert history_after(feed, [events[:1], events[1:], events[1:]]) == [
        (1, 0, False),
        (1, 1, False),
        (1, 2, True),
    ]


def snapshot(second, lsn, ids, table="t", value=0, ends=True):
    markers = ["first", *["true"] * (len(ids) - 2), "last"][-len(ids) :]
    rows = [
        postgres(second, value, lsn, "r", id, snapshot=marker, table=table)
        for id, marker in zip(ids, markers, strict=True)
    ]
    for n, row in enumerate(rows):
        row["source"]["ts_ms"] += n
    return rows if ends else rows[:-1]


def test_a_history_ends_the_keys_that_a_new_snapshot_lacks_and_splits_no_other(feed):
    second = snapshot(50, 500, [1, 3, 4])
    late = [postgres(20, 0, 200, id=5)]
    history = history_after(feed, [snapshot(1, 100, [1, 2, 3]), second[2:], second[:2], late, second])
    assert history == [(1, 0, True), (2, 0, False), (3, 0, True), (4, 0, True), (5, 0, False)]
    feed.lakefold("check")


def test_only_a_snapshot_that_has_ended_deletes(feed):
    feed.apply(snapshot(1, 100, [1, 2, 3]))
    assert len(feed.apply(snapshot(50, 500, [1, 2], ends=False))) == 3
    assert feed.apply(snapshot(90, 900, [2, 3])) == [(2, 0), (3, 0)]
    assert feed.apply(snapshot(99, 900, [3])) == [(3, 0)]


def test_a_snapshot_after_a_restore_is_the_whole_table(feed):
    feed.apply([*snapshot(1, 9000, [1, 2]), postgres(2, 1, 9500)])
    assert feed.apply(snapshot(5, 100, [1, 3], value=7)) == [(1, 7), (3, 7)]
    assert feed.apply([postgres(6, 8, 200)]) == [(1, 8), (3, 7)]


def test_incremental_and_partial_snapshots_delete_nothing(feed):
    feed.apply(snapshot(1, 100, [1, 2, 3]))
    assert len(feed.apply([postgres(9, 1, 200, "r", snapshot="incremental")])) == 3
    assert len(feed.apply(snapshot(50, 500, [1, 2]), partialSnapshots="true")) == 3
    assert len(feed.apply([postgres(60, 1, 600)])) == 3


def test_a_snapshot_that_lacks_most_keys_is_refused(feed):
    feed.apply(snapshot(1, 100, range(300)))
    error = feed.apply(snapshot(50, 500, range(100)), status=1)
    assert "would delete 200 of the 300 live keys" in error and "partialSnapshots" in error
    assert len(feed.apply([], partialSnapshots="true")) == 300


SOURCE = "STREAM read_files('{}', format => 'debezium')"
SHARED_TARGETS = {
    "two flows": f"""CREATE STREAMING TABLE t;
        CREATE FLOW a AS AUTO CDC INTO t FROM {SOURCE.format("a")} KEYS (id);
        CREATE FLOW b AS AUTO CDC INTO t FROM {SOURCE.format("b")} KEYS (id)""",
    "a union": f"""CREATE STREAMING TABLE t FLOW AUTO CDC
        FROM (SELECT * FROM {SOURCE.format("a")} UNION ALL SELECT * FROM {SOURCE.format("b")}) KEYS (id)""",
    "tables between": f"""CREATE STREAMING TABLE raw_a AS SELECT * FROM {SOURCE.format("a")};
        CREATE STREAMING TABLE raw_b AS SELECT * FROM {SOURCE.format("b")};
        CREATE STREAMING TABLE t FLOW AUTO CDC
        FROM (SELECT * FROM STREAM raw_a UNION ALL SELECT * FROM STREAM raw_b) KEYS (id)""",
}


@pytest.mark.parametrize("pipeline", SHARED_TARGETS)
def test_a_snapshot_and_a_truncate_spare_the_rows_of_another_feed(lakefold, pipeline):
    lakefold.write("pipeline.sql", SHARED_TARGETS[pipeline])
    lakefold.write("a/1.json", snapshot(1, 100, [1, 2, 3]))
    lakefold.write("b/1.json", snapshot(1, 100, [11, 12]))
    lakefold.run()
    lakefold.write("a/2.json", snapshot(50, 500, [1, 3]))
    lakefold.run()
    assert lakefold.rows("SELECT id FROM t ORDER BY id") == [(1,), (3,), (11,), (12,)]
    lakefold.write("b/2.json", [event("t", lsn=900, ts_ms=START_MS + 90_000)])
    lakefold.run()
    assert lakefold.rows("SELECT id FROM t ORDER BY id") == [(1,), (3,)]


def test_a_snapshot_spares_the_rows_of_another_table_of_its_feed(feed):
    def shard(rows, db):
        return [row | {"source": row["source"] | {"db": db}} for row in rows]

    both = {"table": "one.t, two.t"}
    feed.apply(shard(snapshot(1, 100, [1, 2, 3]), "one") + shard(snapshot(1, 100, [11, 12]), "two"), **both)
    assert [id for id, _ in feed.apply(shard(snapshot(50, 500, [1, 3]), "one"), **both)] == [1, 3, 11, 12]


@pytest.mark.parametrize("renewal", [snapshot(50, 500, [1, 3]), [postgres(50, None, 500, "t")]])
def test_a_snapshot_or_a_truncate_is_refused_if_a_table_has_mixed_it_with_its_namesake(lakefold, renewal):
    flows = "".join(
        f"CREATE FLOW {name} AS INSERT INTO raw BY NAME SELECT * FROM {SOURCE.format(name)};" for name in "ab"
    )
    lakefold.write(
        "pipeline.sql",
        f"""CREATE STREAMING TABLE raw; {flows}
        CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM raw KEYS (id)""",
    )
    lakefold.write("a/1.json", snapshot(1, 100, [1, 2]))
    lakefold.write("b/1.json", snapshot(1, 100, [11, 12]))
    lakefold.run()
    lakefold.write("a/2.json", renewal)
    assert "another feed's table of the same name" in lakefold.run(status=1).stderr
    assert lakefold.rows("SELECT count(*) FROM t") == [(4,)]


@pytest.mark.parametrize("cut", [2, 4])
def test_keys_that_shift_lose_no_row_wherever_a_file_ends(feed, cut):
    feed.apply([postgres(1, f"row {id}", 10 * id, "c", id) for id in (1, 2, 3)])
    moves = []
    for id in (1, 2, 3):
        insert = postgres(5, f"row {id}", 100 + id, "c", id + 1)
        moves += [insert | {"op": "d", "before": {"id": id, "v": f"row {id}"}, "after": None}, insert]
    feed.apply(moves[:cut])
    assert feed.apply(moves[cut:]) == [(2, "row 1"), (3, "row 2"), (4, "row 3")]


def test_a_key_of_zero_is_deleted_if_the_old_row_is_evidently_whole(feed):
    row = {"id": 0, "name": "lobby"}
    feed.apply([event("c", after=row, lsn=1)])
    assert "replicaIdentity => 'full'" in feed.apply(
        [event("d", {"id": 0, "name": "other"}, lsn=2)], status=1
    )
    (feed.lakefold.folder / "in" / "2.json").unlink()
    assert feed.apply([event("d", row, lsn=2)]) == []
