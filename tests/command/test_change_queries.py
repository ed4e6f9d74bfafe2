"""Decoded changes keep their meaning through the queries and tables between a source and its target."""

import os
import random
from itertools import pairwise

import pytest

UNAVAILABLE = "__debezium_unavailable_value"
SCHEMA = "id INT, region STRING, qty INT, body STRING"
LOOKUP = "VALUES ('north', 1), ('south', 2), ('south', 3) AS zones(zone, rank)"
# Each gives `id`, `region`, `qty` and `body` again, and at most one row for each that it reads.
STAGES = [
    "SELECT * FROM {} WHERE region = 'north'",
    "SELECT * FROM {} WHERE qty > 0 AND 12 / qty < 7",
    "SELECT * FROM {} WHERE id % 3 <> 0",
    "SELECT * FROM {} WHERE _op <> 'upsert' OR region <> 'west'",
    "SELECT * FROM {} WHERE region IS NULL OR region IN (SELECT zone FROM " + LOOKUP + ")",
    "SELECT * EXCEPT (qty), CAST(60 / qty AS INT) AS qty FROM {} WHERE qty <> 0",
    "SELECT * EXCEPT (body), upper(body) AS body FROM {}",
    "SELECT * EXCEPT (region, body), body AS region, region AS body FROM {}",
    "SELECT * EXCEPT (id), id + 100 AS id FROM {}",
    "SELECT s.* FROM {} s JOIN " + LOOKUP + " ON region = zone WHERE rank < 3",
    "SELECT s.* FROM " + LOOKUP + ", {} s WHERE region = zone AND rank <> 2",
    "SELECT s.* EXCEPT (region), string(rank) AS region FROM {} s LEFT JOIN "
    + LOOKUP
    + " ON region = zone AND rank < 3",
    "SELECT s.* FROM {} s ANTI JOIN " + LOOKUP + " ON qty = rank",
    "SELECT * FROM {0} WHERE qty < 2 UNION ALL SELECT * FROM {0} WHERE qty > 2",
    "FROM {} |> WHERE region <> 'south' |> SET qty = qty + 1",
]
FORMS = [
    "CREATE TEMPORARY VIEW {} AS {};",
    "CREATE TEMPORARY VIEW {} (CONSTRAINT counted EXPECT (qty >= 0)) AS {};",
    "CREATE STREAMING TABLE {} AS {};",
]
CLAUSES = ["", "SEQUENCE BY _position COLUMNS (id, region, qty, body)"]


def random_history(chance, steps):
    """Gives each statement's old row, new row and the table after it. A truncate has neither row."""
    table = {}
    for _ in range(steps):
        id, other = chance.sample(range(1, 8), 2)
        values = {
            "region": chance.choice(["north", "south", "west", None]),
            "qty": chance.randrange(5),
            "body": chance.choice(["north", "text"]),
        }
        old, dice = table.pop(id, None), chance.random()
        if dice < 0.03:
            table, old, new = {}, None, None
        elif old is None:
            new = {"id": id, **values}
        elif dice < 0.2:
            new = None
        elif dice < 0.35 and other not in table:
            new = old | {"id": other}
        else:
            new = old | dict(chance.sample(sorted(values.items()), chance.randint(1, 3)))
        if new:
            table[new["id"]] = new
        yield old, new, list(table.values())


def as_mysql(step, old, new):
    op = "u" if old and new else "c" if new else "d" if old else "t"
    source = {"connector": "mysql", "table": "t", "file": f"bin.{step}", "pos": 4, "row": 0}
    return [{"op": op, "before": old, "after": new, "source": source}]


def as_postgres(step, old, new):
    """Its deletes have only the key and padding, and an unchanged body is not logged."""
    if old and new and old["body"] == new["body"]:
        new = new | {"body": UNAVAILABLE}
    padded = old and {"id": old["id"], "region": None, "qty": 0, "body": ""}
    if old and new:
        events = [("u", None, new)] if old["id"] == new["id"] else [("d", padded, None), ("c", None, new)]
    else:
        events = [("c" if new else "d" if old else "t", padded, new)]
    source = {"connector": "postgresql", "table": "t", "lsn": step}
    return [{"op": op, "before": before, "after": after, "source": source} for op, before, after in events]


def as_goldengate(step, old, new):
    """Its updates have only the key and the cells that have changed."""
    after = new and {
        name: value for name, value in new.items() if name == "id" or not old or old[name] != value
    }
    op = "U" if old and new else "I" if new else "D" if old else "T"
    return [
        {"table": "t", "op_type": op, "pos": str(step), "before": old and {"id": old["id"]}, "after": after}
    ]


FEEDS = {"mysql": as_mysql, "postgres": as_postgres, "goldengate": as_goldengate}


def expected_states(lakefold, stages, history):
    """The same queries over each of the database's states, whose number takes the place of `_position`."""
    lakefold.write(
        "states.json", [row | {"step": step} for step, (*_, table) in enumerate(history, 1) for row in table]
    )
    query = f"""SELECT *, 'upsert' AS _op
        FROM read_files('states.json', format => 'json', schema => '{SCHEMA}, step INT')"""
    tables = [
        f"v0 AS ({query})",
        *(f"v{n} AS ({stage.format(f'v{n - 1}')})" for n, stage in enumerate(stages, 1)),
    ]
    return lakefold.rows(
        f"WITH {', '.join(tables)} SELECT step, id, region, qty, body FROM v{len(stages)} ORDER BY ALL"
    )


def check_random_pipeline(lakefold, feed, seed):
    """Returns False if the pipeline has refused an update whose effect cannot be known."""
    chance = random.Random(seed)
    history = list(random_history(chance, 40))
    stages = chance.choices(STAGES, k=chance.randint(1, 3))
    format = "goldengate" if feed == "goldengate" else "debezium"
    source, text = f"STREAM read_files('in', format => '{format}', schema => '{SCHEMA}')", ""
    for n, stage in enumerate(stages):
        text += chance.choice(FORMS).format(f"stage{n}", stage.format(source)) + "\n"
        source = f"STREAM stage{n}"
    for name, scd_type in (("latest", 1), ("history", 2)):
        text += f"""CREATE STREAMING TABLE {name} FLOW AUTO CDC FROM {source}
            KEYS (id) {chance.choice(CLAUSES)} STORED AS SCD TYPE {scd_type};\n"""
    lakefold.write("pipeline.sql", text)

    statements = [FEEDS[feed](step, old, new) for step, (old, new, _) in enumerate(history, 1)]
    if feed == "mysql":
        chance.shuffle(statements)
    for number, start in enumerate(range(0, len(statements), 14)):
        lakefold.write(
            f"in/{number}.json", [event for events in statements[start : start + 14] for event in events]
        )
        with lakefold.start("run", "pipeline.sql") as process:
            errors = process.communicate()[1]
        if process.returncode != 0:
            assert feed != "mysql" and (
                "MADE_FROM_UNSENT_CELL" in errors or "KEY_CHANGE_WITHOUT_VALUES" in errors
            ), text + errors
            return False

    expected = expected_states(lakefold, stages, history)
    is_current = "h.__START_AT.major <= s.id AND (h.__END_AT IS NULL OR h.__END_AT.major > s.id)"
    states = f"""SELECT s.id AS step, h.id, region, qty, body
        FROM range(1, {len(history) + 1}) s JOIN history h ON {is_current}"""
    assert lakefold.rows(f"{states} ORDER BY ALL") == expected, text
    last = [row[1:] for row in expected if row[0] == len(history)]
    assert lakefold.rows("SELECT id, region, qty, body FROM latest ORDER BY ALL") == last, text
    lakefold("check")
    return True


@pytest.mark.parametrize("feed", FEEDS)
def test_a_target_is_the_query_over_each_state_of_the_database(lakefold, tmp_path, feed):
    finished = 0
    seeds = range(int(os.environ.get("CHANGE_SEED", 0)), int(os.environ.get("CHANGE_SEEDS", 16)))
    for seed in seeds:
        lakefold.folder = tmp_path / str(seed)
        finished += check_random_pipeline(lakefold, feed, seed)
    print("finished", finished)
    assert finished >= len(seeds) // 8


FEED = "STREAM read_files('in', format => 'debezium')"


def deliver(lakefold, *statements, status=0):
    first = len(lakefold.files("in")) * 100
    events = [
        event for step, (old, new) in enumerate(statements, first + 1) for event in as_mysql(step, old, new)
    ]
    lakefold.write(f"in/{first}.json", events)
    return lakefold.run(status=status)


def row(id, region, **more):
    return {"id": id, "region": region, **more}


def test_flows_that_divide_a_feed_between_them_hand_rows_over(lakefold):
    flows = "".join(
        f"""CREATE FLOW {region} AS AUTO CDC INTO t
            FROM (SELECT *, '{region}' AS flow FROM {FEED} WHERE region = '{region}')
        KEYS (id) STORED AS SCD TYPE 2;"""
        for region in ("north", "south")
    )
    lakefold.write("pipeline.sql", "CREATE STREAMING TABLE t;" + flows)
    regions = [None, "south", "north", "south", "west", "north"]
    rows = [region and row(1, region) for region in regions]
    deliver(lakefold, *pairwise(rows))
    versions = "SELECT flow, __START_AT.major, __END_AT.major FROM t ORDER BY 2"
    assert lakefold.rows(versions) == [("south", 1, 2), ("north", 2, 3), ("south", 3, 4), ("north", 5, None)]


@pytest.mark.parametrize(
    ("query", "clauses", "expected"),
    [
        ("SELECT id, region, _position FROM {}", "SEQUENCE BY _position COLUMNS (id)", [(2,)]),
        (
            "SELECT id, _op AS op, _position AS at FROM {} WHERE region = 'a'",
            "APPLY AS DELETE WHEN op = 'delete' SEQUENCE BY at COLUMNS (id)",
            [],
        ),
        (
            "SELECT id, _op = 'delete' AS is_gone, _position FROM {}",
            "SEQUENCE BY _position COLUMNS (id, is_gone)",
            [(1, True), (2, False)],
        ),
        (
            "SELECT * FROM {}",
            "APPLY AS DELETE WHEN _op = 'delete' AND id > 5 SEQUENCE BY _position COLUMNS (id)",
            [(1,), (2,)],
        ),
        ("SELECT id, _position FROM {} WHERE _op <> 'delete'", "", [(1,), (2,)]),
        ("SELECT DISTINCT * FROM {}", "COLUMNS (id)", [(2,)]),
    ],
)
def test_a_flow_that_reads_the_operation_has_its_own_say(lakefold, query, clauses, expected):
    lakefold.write(
        "pipeline.sql",
        f"CREATE STREAMING TABLE t FLOW AUTO CDC FROM ({query.format(FEED)}) KEYS (id) {clauses}",
    )
    deliver(
        lakefold, (None, row(1, "a")), (None, row(2, "a")), (row(1, "a"), None), (row(2, "a"), row(2, "b"))
    )
    assert lakefold.rows("SELECT * FROM t ORDER BY id") == expected


def test_the_items_of_an_array_come_and_go_with_it(lakefold):
    lakefold.write(
        "pipeline.sql",
        f"""CREATE STREAMING TABLE t FLOW AUTO CDC
            FROM (SELECT id, explode(tags) AS tag, _position FROM {FEED}) KEYS (id, tag)""",
    )
    states = [None, *({"id": 1, "tags": tags} for tags in (["a", "b"], [], ["b", "c"], ["c", "d"]))]
    assert not deliver(lakefold, *pairwise(states)).stderr
    assert lakefold.rows("SELECT * FROM t ORDER BY tag") == [(1, "c"), (1, "d")]


def test_a_filter_before_a_step_with_state_needs_a_view_of_its_own(lakefold):
    flow = "CREATE STREAMING TABLE t FLOW AUTO CDC FROM (SELECT DISTINCT * FROM {}) KEYS (id)"
    lakefold.write("pipeline.sql", flow.format(f"{FEED} WHERE region = 'a'"))
    assert (
        "apply it in a view of its own"
        in deliver(lakefold, (None, row(1, "a")), (None, row(2, "a")), status=1).stderr
    )
    lakefold.write(
        "pipeline.sql",
        f"CREATE TEMPORARY VIEW v AS SELECT * FROM {FEED} WHERE region = 'a';" + flow.format("STREAM v"),
    )
    lakefold.run()
    deliver(lakefold, (row(1, "a"), row(1, "b")))
    assert lakefold.rows("SELECT * FROM t") == [(2, "a")]


def test_a_table_stores_nothing_but_the_key_of_a_row_that_its_filter_keeps_out(lakefold):
    lakefold.write(
        "pipeline.sql",
        f"""CREATE STREAMING TABLE raw AS SELECT * FROM {FEED} WHERE region = 'a';
        CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM raw KEYS (id) STORED AS SCD TYPE 2""",
    )
    deliver(lakefold, (None, row(1, "a", secret="shown")), (None, row(2, "b", secret="kept out")))
    assert lakefold.rows("SELECT id, _op, _sent FROM raw ORDER BY id") == [
        (1, "upsert", None),
        (2, "delete", []),
    ]
    assert lakefold.files_with("kept out") == []


@pytest.mark.parametrize(
    ("raw", "keys", "says"),
    [
        ("WHERE region <> 'c'", "id", "has filtered these changes as mere rows"),
        ("", "region", "may have changed the key `region`"),
    ],
)
def test_a_flow_is_refused_behind_a_table_that_has_not_kept_what_it_needs(lakefold, raw, keys, says):
    table = f"CREATE STREAMING TABLE raw AS SELECT * FROM {FEED} {raw};"
    lakefold.write("pipeline.sql", table)
    deliver(
        lakefold, (None, row(1, "a")), (row(1, "a"), row(1, "b")), (None, row(2, "c")), (row(2, "c"), None)
    )
    assert lakefold.rows("SELECT count(*) FROM raw") == [(2 if raw else 4,)]
    lakefold.write(
        "pipeline.sql", table + f"CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM raw KEYS ({keys})"
    )
    error = lakefold.run(status=1).stderr
    assert says in error and "option keys" in error
    lakefold.run("pipeline.sql", "--full-refresh", "raw")
    lakefold.run()
    assert lakefold.rows("SELECT id, region FROM t") == [(1, "b")]


def test_an_expectation_about_the_operation_still_sees_a_truncate(lakefold):
    guard = "CONSTRAINT guard EXPECT (_op <> 'truncate' AND region IS NOT NULL) ON VIOLATION FAIL UPDATE"
    lakefold.write("pipeline.sql", f"CREATE STREAMING TABLE raw ({guard}) AS SELECT * FROM {FEED}")
    deliver(lakefold, (None, row(1, "a")), ({"id": 1}, None))
    assert "`guard`" in deliver(lakefold, (None, None), status=1).stderr


@pytest.mark.parametrize(("columns", "status"), [("*", 0), ("id, region, body, _position", 1)])
def test_a_target_that_flags_deletes_keeps_unsent_cells_and_refuses_a_truncate(lakefold, columns, status):
    flagged = f"(SELECT {columns}, _op = 'delete' AS gone FROM {FEED})"
    lakefold.write(
        "pipeline.sql",
        f"CREATE STREAMING TABLE t FLOW AUTO CDC FROM {flagged} KEYS (id) SEQUENCE BY _position",
    )
    first = row(1, "a") | {"body": "long"}
    deliver(lakefold, (None, first), (None, row(2, "b")), (row(2, "b"), None))
    done = deliver(lakefold, ({"id": 1}, first | {"region": "c", "body": UNAVAILABLE}), status=status)
    if status:
        assert "select _sent" in done.stderr
        return
    assert "a truncate" in deliver(lakefold, (None, None), status=1).stderr
    assert lakefold.rows("SELECT id, region, body FROM t WHERE NOT gone") == [(1, "c", "long")]
    assert lakefold.rows("SELECT id FROM t WHERE gone") == [(2,)]


def test_a_row_that_a_delete_condition_has_removed_does_not_come_back_in_part(lakefold):
    flow = f"CREATE STREAMING TABLE t FLOW AUTO CDC FROM {FEED} KEYS (id) APPLY AS DELETE WHEN region = 'x'"
    lakefold.write("pipeline.sql", flow)
    deliver(lakefold, (None, row(1, "x") | {"body": "long"}))
    error = deliver(lakefold, ({"id": 1}, row(1, "a") | {"body": UNAVAILABLE}), status=1).stderr
    assert "leaves out its `body`" in error


def test_a_query_without_the_position_is_told_to_select_it(lakefold):
    lakefold.write(
        "pipeline.sql",
        f"CREATE STREAMING TABLE t FLOW AUTO CDC FROM (SELECT id, region FROM {FEED}) KEYS (id)",
    )
    assert "select _position" in deliver(lakefold, (None, row(1, "a")), status=1).stderr
