"""Flows over decoded changes, here written out as JSON, which leave out SEQUENCE BY."""

import random

import pytest

SCHEMA = """id INT, title STRING, body STRING, _op STRING,
    _position STRUCT<lsn: INT, new_key: BOOLEAN, changed_at: TIMESTAMP>, _sent ARRAY<STRING>, _table STRING"""
CHANGES = f"STREAM read_files('in', format => 'json', schema => '{SCHEMA}')"


def define(lakefold, source=CHANGES, clauses=""):
    lakefold.write(
        "pipeline.sql",
        f"""CREATE STREAMING TABLE latest FLOW AUTO CDC FROM {source} KEYS (id) {clauses};
        CREATE STREAMING TABLE history FLOW AUTO CDC FROM {source} KEYS (id) {clauses}
        STORED AS SCD TYPE 2""",
    )


def change(lsn, op, new_key=False, **row):
    sent = list(row) if op == "upsert" and "body" not in row else None
    return {**row, "_op": op, "_position": {"lsn": lsn, "new_key": new_key}, "_sent": sent, "_table": "notes"}


def move(lsn, old, new, title):
    return [change(lsn, "delete", id=old), change(lsn, "upsert", True, id=new, title=title)]


def deliver(lakefold, *changes, **options):
    lakefold.write(f"in/{len(lakefold.files('in')):03}.json", list(changes))
    return lakefold.run(**options)


def random_statement(rng, lsn, table):
    """Changes `table` as a database would, which logs a body only when it is written."""
    key, other, title = rng.randrange(5), rng.randrange(5), rng.choice(["a", "b", None])
    if rng.random() < 0.04:
        table.clear()
        return [change(lsn, "truncate")]
    if key not in table or rng.random() < 0.15:
        table[key] = (title, f"body {lsn}")
        return [change(lsn, "upsert", id=key, title=title, body=table[key][1])]
    if other not in table:
        table[other] = (title, table.pop(key)[1])
        return move(lsn, key, other, title)
    if rng.random() < 0.3:
        del table[key]
        return [change(lsn, "delete", id=key)]
    table[key] = (title, table[key][1])
    return [change(lsn, "upsert", id=key, title=title)]


@pytest.mark.parametrize("seed", range(4))
def test_mirrors_a_table_through_key_changes_truncates_and_replays(lakefold, seed):
    rng, table, log, states = random.Random(seed), {}, [], []
    define(lakefold)
    for _ in range(8):
        replayed_from = max(0, len(log) - rng.choice([0, 0, 5, 30]))
        for _ in range(rng.randrange(1, 16)):
            log.append(random_statement(rng, len(log), table))
            states += [(len(log) - 1, key, *row) for key, row in table.items()]
        batch = [event for statement in log[replayed_from:] for event in statement]
        deliver(lakefold, *rng.sample(batch, len(batch)))
        assert {key: (title, body) for key, title, body in lakefold.rows("SELECT * FROM latest")} == table
    over_time = f"""SELECT n.id AS lsn, h.id, title, body FROM range({len(log)}) n JOIN history h
        ON __START_AT.lsn <= n.id AND coalesce(n.id < __END_AT.lsn, true) ORDER BY 1, 2"""
    assert lakefold.rows(over_time) == sorted(states, key=lambda state: state[:2])


def test_a_truncate_ends_versions_that_arrive_after_it(lakefold):
    define(lakefold)
    deliver(lakefold, change(5, "truncate"), change(9, "truncate"), change(7, "upsert", id=1, body="x"))
    deliver(lakefold, change(2, "upsert", id=1, body="x"), change(3, "upsert", id=2, body="y"))
    assert lakefold.rows("SELECT id, __START_AT.lsn AS a, __END_AT.lsn AS b FROM history ORDER BY ALL") == [
        (1, 2, 5),
        (1, 7, 9),
        (2, 3, 5),
    ]
    assert lakefold.rows("SELECT * FROM latest") == []


def test_a_key_change_without_the_old_row_names_the_setting(lakefold):
    define(lakefold)
    error = deliver(lakefold, *move(4, 1, 2, "a"), status=1).stderr
    assert "id = 2" in error and "`body`" in error and "REPLICA IDENTITY FULL" in error
    deliver(lakefold, change(1, "upsert", id=1, title="a", body="long"))
    assert lakefold.rows("SELECT * FROM latest") == [(2, "a", "long")]


DERIVED = "id, upper(title) AS shout, coalesce(body, 'none') AS title, title AS body"
DECODED = "_op, _position, _sent"
RESHAPED = f"SELECT {DERIVED}, 'c1' AS origin, {DECODED}"


@pytest.mark.parametrize(
    "definitions",
    [
        f"CREATE TEMPORARY VIEW v AS {RESHAPED} FROM {CHANGES}",
        f"CREATE TEMPORARY VIEW v AS FROM {CHANGES} |> DISTINCT ON (_position) |> {RESHAPED}",
        f"""CREATE TEMPORARY VIEW w (CONSTRAINT c EXPECT (title = 'long') ON VIOLATION DROP ROW)
        AS {RESHAPED} FROM {CHANGES};
        CREATE TEMPORARY VIEW v AS SELECT * FROM STREAM w""",
        f"""CREATE STREAMING TABLE raw AS SELECT *, 'C1' AS added FROM {CHANGES};
        CREATE TEMPORARY VIEW v AS SELECT {DERIVED}, lower(added) AS origin, {DECODED} FROM STREAM raw""",
        f"""CREATE STREAMING TABLE other (key INT, a STRING, b STRING, _op STRING,
          _position STRUCT<lsn: INT, new_key: BOOLEAN, changed_at: TIMESTAMP>, _sent ARRAY<STRING>)
        AS SELECT id AS key, title AS a, body AS b, {DECODED} FROM {CHANGES} WHERE false;
        CREATE TEMPORARY VIEW v AS {RESHAPED} FROM {CHANGES}
        UNION ALL SELECT key, a, b, a, b, {DECODED} FROM STREAM other""",
    ],
    ids=["query", "state", "expectation", "table", "union"],
)
def test_derived_and_renamed_columns_follow_partial_updates(lakefold, definitions):
    lakefold.write(
        "pipeline.sql", f"{definitions}; CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM v KEYS (id)"
    )
    deliver(lakefold, change(1, "upsert", id=1, title="a", body="long"))
    for lsn, title in enumerate(["b", None, "c"], 2):
        assert not deliver(lakefold, change(lsn, "upsert", id=1, title=title)).stderr
        assert lakefold.rows("SELECT * FROM t") == [(1, title and title.upper(), "long", title, "c1")]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT c.*, n FROM {changes} c LEFT JOIN (SELECT * FROM {names} WHERE n > 0) ON name = body",
        "SELECT *, (SELECT max(n) FROM {names} WHERE name = body) AS n FROM {changes}",
    ],
)
def test_a_lookup_follows_the_cell_that_finds_it(lakefold, query):
    define(lakefold, "(" + query.format(changes=CHANGES, names="VALUES ('x', 7) AS names(name, n)") + ")")
    deliver(lakefold, change(1, "upsert", id=1, title="a", body="x"))
    assert not deliver(lakefold, change(2, "upsert", id=1, title="b")).stderr
    assert lakefold.rows("SELECT * FROM latest") == [(1, "b", "x", 7)]
    deliver(lakefold, {**change(3, "upsert", id=1, body="y"), "_sent": ["id", "body"]})
    assert lakefold.rows("SELECT * FROM latest") == [(1, "b", "y", None)]


def test_a_column_made_from_sent_and_unsent_cells_is_refused(lakefold):
    define(lakefold, f"(SELECT *, concat_ws(' ', title, body) AS text FROM {CHANGES})")
    deliver(lakefold, change(1, "upsert", id=1, title="a", body="x"))
    error = deliver(lakefold, change(2, "upsert", id=1, title="b"), status=1).stderr
    assert "`text` is made from `title`, which an update sends, and `body`" in error and "id = 1" in error
    assert lakefold.rows("SELECT text FROM latest") == [("a x",)]

    whole = "CASE WHEN _sent IS NULL THEN concat_ws(' ', title, body) END AS text"
    define(lakefold, f"(SELECT *, {whole} FROM {CHANGES})")
    lakefold.run()
    assert lakefold.rows("SELECT title, text FROM latest") == [("b", "a x")]


def test_its_own_clauses_still_count(lakefold):
    define(lakefold, clauses="APPLY AS DELETE WHEN title = 'gone' COLUMNS * EXCEPT (body)")
    rows = [change(n, "upsert", id=n, title="a", body="x") for n in (1, 2, 3)]
    deliver(lakefold, *rows, change(4, "delete", id=1), change(5, "upsert", id=2, title="gone"))
    assert lakefold.records("SELECT * FROM latest") == [{"id": 3, "title": "a"}]


@pytest.mark.parametrize(
    "rest",
    [
        "WHERE body = 'x'",
        "WHERE _op <> 'upsert' OR body = 'x'",
        "SEMI JOIN VALUES ('x') v(name) ON name = body",
        "JOIN VALUES ('x') v(name) ON name = body",
    ],
)
def test_an_update_without_the_filters_cell_leaves_its_row_on_its_side(lakefold, rest):
    define(lakefold, f"(SELECT id, title, _position FROM {CHANGES} {rest})")
    deliver(lakefold, change(5, "upsert", id=1, title="c"), change(6, "upsert", id=2, title="d"))
    assert lakefold.rows("SELECT * FROM latest") == []
    deliver(
        lakefold,
        change(1, "upsert", id=1, title="a", body="x"),
        change(2, "upsert", id=2, title="b", body="y"),
    )
    assert lakefold.rows("SELECT * FROM latest") == [(1, "c")]
    assert lakefold.rows("SELECT title, __END_AT.lsn FROM history ORDER BY 1") == [("a", 5), ("c", None)]
    lakefold("check")


@pytest.mark.parametrize(
    ("condition", "says"),
    [
        ("title = 'b'", "brings a row into the flow's filter, and leaves out its `body`"),
        ("title || body = 'bx'", "reads `title`"),
    ],
)
def test_what_a_filter_cannot_know_of_an_update_is_refused(lakefold, condition, says):
    define(lakefold, f"(SELECT * FROM {CHANGES} WHERE {condition})")
    deliver(lakefold, change(1, "upsert", id=1, title="a", body="x"))
    assert says in deliver(lakefold, change(2, "upsert", id=1, title="b"), status=1).stderr
    assert lakefold.rows("SELECT * FROM latest") == []


def test_a_cell_that_an_earlier_table_has_renamed_can_be_cleared(lakefold):
    lakefold.write(
        "pipeline.sql",
        f"""CREATE STREAMING TABLE raw AS SELECT id, title AS name, body, {DECODED} FROM {CHANGES};
        CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM raw KEYS (id)""",
    )
    deliver(lakefold, change(1, "upsert", id=1, title="a", body="x"), change(2, "upsert", id=1, title=None))
    assert lakefold.rows("SELECT * FROM t") == [(1, None, "x")]


def test_a_table_of_changes_without_its_list_of_sent_columns_takes_no_partial_update(lakefold):
    lakefold.write(
        "pipeline.sql",
        f"""CREATE STREAMING TABLE raw AS SELECT * EXCEPT (_sent) FROM {CHANGES};
        CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM raw KEYS (id) SEQUENCE BY _position""",
    )
    deliver(lakefold, change(1, "upsert", id=1, title="a", body="x"))
    assert "select _sent" in deliver(lakefold, change(2, "upsert", id=1, title="b"), status=1).stderr


def test_an_expectation_passes_over_a_cell_that_was_not_sent(lakefold):
    lakefold.write(
        "pipeline.sql",
        f"""CREATE STREAMING TABLE t (CONSTRAINT c EXPECT (length(BODY) > 0) ON VIOLATION DROP ROW)
        FLOW AUTO CDC FROM {CHANGES} KEYS (id)""",
    )
    cleared = {**change(3, "upsert", id=1, title="c"), "_sent": ["id", "title", "body"]}
    deliver(
        lakefold,
        change(1, "upsert", id=1, title="a", body="x"),
        change(2, "upsert", id=1, title="b"),
        cleared,
    )
    assert lakefold.rows("SELECT * FROM t") == [(1, "b", "x")]
