"""Views of every shape equal their queries after random changes, and get there incrementally."""

import json
import os
import random

import pytest

ROW, GROUP, GENERIC, WINDOW = "ROW_BASED", "GROUP_AGGREGATE", "GENERIC_AGGREGATE", "WINDOW_FUNCTION"
LATEST = "row_number() OVER (PARTITION BY g ORDER BY v DESC, id)"

# `a` and `b` are AUTO CDC targets. `c` has no key and no change feed, and statements change it.
SHAPES = {
    "projection": (ROW, "SELECT g, v % 2 AS odd, array(s) AS tags FROM a WHERE v > 1 OR s IS NULL"),
    "duplicates": (ROW, "SELECT * FROM c"),
    "generator": (ROW, "SELECT g, n FROM a LATERAL VIEW OUTER explode(sequence(0, v)) AS n"),
    "union_all": (
        ROW,
        "SELECT g, v FROM a UNION ALL SELECT g, d FROM b UNION ALL VALUES (1, 2) UNION ALL FROM c",
    ),
    "inner_join": (ROW, "SELECT a.id, b.s, c.v FROM a JOIN b ON a.g = b.id JOIN c ON c.g <=> b.g"),
    "self_join": (ROW, "SELECT x.id, y.s FROM a x JOIN a y ON x.v = y.g AND x.id != y.id"),
    "left_join": (ROW, "SELECT a.id, b.s FROM a LEFT JOIN b ON a.g = b.g AND a.v < b.v"),
    "right_join": (ROW, "SELECT * FROM c RIGHT JOIN (SELECT g, s FROM b) USING (g)"),
    "full_join": (ROW, "SELECT g, a.id, c.v FROM a FULL JOIN c USING (g)"),
    "outer_joins": (ROW, "SELECT a.id, b.s, c.v FROM a LEFT JOIN b ON a.v = b.id FULL JOIN c ON b.g = c.g"),
    "semi_join": (ROW, "SELECT id FROM a SEMI JOIN c ON a.g = c.g ANTI JOIN b ON a.v = b.id"),
    "sums": (
        GROUP,
        "SELECT g, count(*) AS n, count(v) AS k, sum(v) AS t, sum(d) AS td, sum(x) AS tx FROM a GROUP BY g",
    ),
    "averages": (GROUP, "SELECT s, avg(v) AS av, avg(d) AS ad, avg(x) AS ax FROM a GROUP BY ALL ORDER BY s"),
    "having": (
        GROUP,
        "SELECT a.g + 1 AS h, sum(v) FILTER (WHERE x > 0) AS t FROM a GROUP BY g + 1 HAVING count(v) > 1",
    ),
    "hidden_key": (GROUP, "SELECT count(*) AS n FROM c GROUP BY g, v"),
    "totals": (GROUP, "SELECT count(*) AS n, sum(v) AS t FROM a WHERE g = 1 AND s = 'p'"),
    "sum_of_join": (GROUP, "SELECT b.s, sum(a.x) AS t FROM a LEFT JOIN b ON a.g = b.id GROUP BY 1"),
    "join_of_sums": (
        GROUP,
        "WITH t AS (SELECT g, sum(x) AS x FROM a GROUP BY g) SELECT b.id, t.x FROM b LEFT JOIN t USING (g)",
    ),
    "sum_of_sums": (
        GROUP,
        "SELECT n, count(*) AS k FROM (SELECT g, count(*) AS n FROM a GROUP BY g) GROUP BY n",
    ),
    "distinct_rows": (GROUP, "SELECT DISTINCT g, named_struct('s', s) AS r FROM a"),
    "union_distinct": (GROUP, "SELECT g, v FROM a UNION SELECT * FROM c"),
    "extremes": (
        GENERIC,
        "SELECT g, min(v) AS lo, max(s) AS hi, count(DISTINCT v) AS k, sum(x) AS t FROM a GROUP BY g",
    ),
    "guarded_key": (GENERIC, "SELECT 6 div v AS q, max(id) AS m FROM a WHERE v != 0 GROUP BY q HAVING m > 2"),
    "hidden_extremes": (GENERIC, "SELECT max(v) AS hi FROM c GROUP BY g"),
    "latest": (WINDOW, f"SELECT * EXCEPT (n) FROM (SELECT *, {LATEST} AS n FROM a) WHERE n = 1"),
    "hidden_partition": (WINDOW, f"SELECT id FROM a QUALIFY {LATEST} <= 2"),
    "running": (
        WINDOW,
        "SELECT id, sum(v) OVER w AS t, lag(s) OVER w AS p FROM a WINDOW w AS (PARTITION BY g ORDER BY id)",
    ),
    "ranked_sums": (
        WINDOW,
        "SELECT g, s, rank() OVER (PARTITION BY g ORDER BY sum(v)) AS r FROM a GROUP BY g, s",
    ),
    "piped": (WINDOW, f"FROM a |> AS t |> EXTEND {LATEST} AS n |> WHERE t.v > 0 |> RENAME g AS h |> DROP x"),
    "on_temporary_view": (ROW, "SELECT e.id, c.v FROM evens e JOIN c USING (g)"),
    "on_views": (GROUP, "SELECT odd, sum(n) AS n FROM projection JOIN sums USING (g) GROUP BY odd"),
}
EVENS = "SELECT id, g FROM a WHERE id % 2 = 0"
COLUMNS = "id INT, g INT, v INT, d DECIMAL(5, 2), x DOUBLE, s STRING, op STRING, seq INT"


def pipeline():
    statements = [f"CREATE VIEW evens AS {EVENS}"]
    for table in "ab":
        statements.append(f"""CREATE OR REFRESH STREAMING TABLE {table} FLOW AUTO CDC
            FROM STREAM read_files('{table}', format => 'json', schema => '{COLUMNS}')
            KEYS (id) APPLY AS DELETE WHEN op = 'delete' SEQUENCE BY seq COLUMNS * EXCEPT (op, seq)""")
    statements += [f"CREATE MATERIALIZED VIEW {name} AS {query}" for name, (_, query) in SHAPES.items()]
    return ";\n".join(statements)


def events(draw, count, sequence):
    def maybe(*values):
        return draw.choice([None, *values])

    return [
        {
            "id": key,
            "g": maybe(0, 1, 2),
            "v": maybe(0, 1, 2, 3),
            "d": maybe(0.01, -2.5, 7),
            "x": maybe(0.25, -1.5, 1e9),  # Their sums are exact in any order.
            "s": maybe("p", "q"),
            "op": draw.choice(["upsert", "upsert", "delete"]),
            "seq": sequence,
        }
        for key in draw.sample(range(12), count)
    ]


def edit_c(draw):
    def value():
        return draw.choice(["NULL", "0", "1", "2"])

    return f"""INSERT INTO c VALUES ({value()}, {value()}), ({value()}, 1), ({value()}, 1);
        UPDATE c SET g = {value()} WHERE v = {value()};
        DELETE FROM c WHERE g <=> {value()} AND v <=> {value()}"""


def differences(name, first, second):
    return f"""SELECT '{name}' AS name, to_json(struct(*)) AS row
        FROM ((({first}) EXCEPT ALL ({second})) UNION ALL (({second}) EXCEPT ALL ({first})))"""


def feed(name, change_type, *more):
    kept = ", ".join(("* EXCEPT (_change_type, _commit_version, _commit_timestamp)", *more))
    return f"SELECT {kept} FROM table_changes('{name}', 0) WHERE _change_type = '{change_type}'"


def faults(lakefold, queries):
    return lakefold("sql", "--format", "json", input=";".join(queries)).stdout


@pytest.mark.parametrize("seed", range(int(os.environ.get("VIEW_SEEDS", 1))))
def test_each_shape_follows_random_changes(lakefold, seed):
    draw = random.Random(seed)
    lakefold.write("pipeline.sql", pipeline())
    lakefold("sql", "CREATE TABLE c (g INT, v INT)")
    taken = {name: set() for name in SHAPES}
    for number in range(8):
        changing = "abc" if number < 2 else draw.sample("abc", draw.randint(1, 3))
        for table in sorted(set(changing) - {"c"}):
            lakefold.write(
                f"{table}/{number}.json", events(draw, draw.randint(1, 5) if number else 10, number)
            )
        if "c" in changing:
            lakefold("sql", edit_c(draw))
        for table in json.loads(lakefold.run("pipeline.sql", "--format", "json").stdout)["tables"]:
            if number and table["refresh"]:
                assert table["refresh"]["technique"] != "COMPLETE_RECOMPUTE", table
                taken[table["name"].split(".")[-1]].add(table["refresh"]["technique"])
        assert not faults(
            lakefold, [differences(name, f"FROM {name}", query) for name, (_, query) in SHAPES.items()]
        )
    assert {name: ways - {"NO_OP", "APPEND_ONLY"} for name, ways in taken.items()} == {
        name: {way} for name, (way, _) in SHAPES.items()
    }

    replayed = [
        differences(name, f"FROM {name}", f"{feed(name, 'insert')} EXCEPT ALL {feed(name, 'delete')}")
        for name in SHAPES
    ]
    unchanged = [
        f"{feed(name, 'insert', '_commit_version')} INTERSECT {feed(name, 'delete', '_commit_version')}"
        for name in SHAPES
    ]
    assert not faults(lakefold, replayed + unchanged)
