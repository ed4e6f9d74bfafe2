"""Streaming schemas over feeds of many tables in files, and histories by time."""

import pytest

MIRROR = "CREATE STREAMING SCHEMA shop FLOW AUTO CDC FROM STREAM read_files('in', format => 'debezium'{}) {};"


def change(table, op, lsn, **row):
    source = {
        "connector": "postgresql",
        "db": "shop",
        "schema": "public",
        "table": table,
        "lsn": lsn,
        "txId": lsn,
        "ts_ms": lsn * 1000,
    }
    return {
        "op": op,
        "before": row if op == "d" else None,
        "after": None if op == "d" else row,
        "source": source,
    }


def test_each_table_of_a_feed_gets_a_target(lakefold):
    lakefold.write(
        "pipeline.sql", MIRROR.format(", excludeTables => 'log*', excludeColumns => 'users.pin'", "KEYS (id)")
    )
    lakefold.write("in/1.json", [change("users", "c", 1, id=1, pin="pin-1"), change("logins", "c", 2, at=1)])
    lakefold.run()
    lakefold.write(
        "in/2.json",
        [
            change("orders", "c", 3, id=7, total=2),
            change("users", "c", 4, id=2, pin="pin-2"),
            change("users", "d", 5, id=1),
        ],
    )
    lakefold.run()
    assert lakefold.rows("SELECT * FROM shop.users") == [(2,)]
    assert lakefold.rows("SELECT * FROM shop.orders") == [(7, 2)]
    assert not lakefold.table_path("logins", "shop").exists() and not lakefold.files_with("pin-")


def test_a_table_takes_its_key_from_the_first_event_that_names_one(lakefold):
    def event(op, number, **more):
        return {
            "table": "HR.T",
            "op_type": op,
            "op_ts": "2026-01-01 00:00:00",
            "pos": f"{number:020}",
            **more,
        }

    lakefold.write("pipeline.sql", MIRROR.format("", "").replace("debezium", "goldengate"))
    lakefold.write("in/1.json", [event("T", 1), event("I", 2, after={"ID": 5}, primary_keys=["ID"])])
    lakefold.run()
    assert lakefold.rows("SELECT * FROM shop.t") == [(5,)]


@pytest.mark.parametrize(
    ("statement", "says"),
    [
        (MIRROR.format("", ""), "names no key for shop.public.users"),
        (MIRROR.format(", table => 'other.*'", "KEYS (id)"), "has no table for the streaming schema"),
        (MIRROR.format("", "KEYS (id) SEQUENCE BY id"), "cannot have SEQUENCE BY"),
        (MIRROR.format("", "KEYS (id)").replace("debezium", "json"), "needs a stream of a database"),
        (MIRROR.format("", "KEYS (id)") * 2, "is defined twice"),
        (MIRROR.format("", "").replace("SCHEMA", "TABLE"), "has no KEYS"),
    ],
    ids=range(6),
)
def test_what_cannot_be_mirrored_is_named(lakefold, statement, says):
    lakefold.write("pipeline.sql", statement)
    lakefold.write("in/1.json", [change("users", "c", 1, id=1)])
    assert says in lakefold.run(status=1).stderr
    assert not lakefold.table_path("users", "shop").exists()


def test_a_fact_finds_the_version_of_its_time_or_on_request_the_first(lakefold):
    lakefold.write("pipeline.sql", MIRROR.format("", "KEYS (id) STORED AS SCD TYPE 2"))
    lakefold.write(
        "in/1.json",
        [
            change("users", "c", 10, id=1, name="a"),
            change("users", "u", 20, id=1, name="b"),
            change("users", "c", 30, id=2, name="c"),
        ],
    )
    lakefold.run()
    facts = (
        "(SELECT id, timestamp_seconds(s) AS at FROM VALUES (1, 5), (1, 15), (1, 20), (2, 5) AS v (id, s)) f"
    )
    names = (
        f"SELECT u.name FROM {facts} LEFT JOIN LATERAL as_of(shop.users, "
        f"f.at{{}}) u ON u.id = f.id ORDER BY f.id, f.at"
    )
    assert lakefold.rows(names.format("")) == [(None,), ("a",), ("b",), (None,)]
    assert lakefold.rows(names.format(", earliest => true")) == [("a",), ("a",), ("b",), (None,)]
