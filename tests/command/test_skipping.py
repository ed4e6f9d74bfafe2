"""A query leaves out the files and pages that its filter rules out, and gives the same rows for it."""

import random

ROWS = """SELECT id, if(id % 1000 < 100, NULL, id div 7)::int AS n, 'k' || lpad(id, 6, '0') AS s,
  (id / 4)::decimal(9, 2) AS d, date_add(DATE '2020-01-01', (id div 50)::int) AS day,
  timestamp_micros(id * 1001) AS at, {seq} AS seq FROM range({first}, 30000, {step})"""
CONSTANTS = {
    "id": lambda k: random.choice([f"{k}", f"{k}.5", f"'{k}'", f"{k}e0"]),
    "n": lambda k: random.choice([f"{k // 7}", "3000000000", "NULL"]),
    "s": lambda k: random.choice([f"'k{k:06}'", f"'k{k // 1000:03}'", "'é'"]),
    "d": lambda k: random.choice([f"{k / 4}", f"{k // 4}", f"{k / 4 + 0.001:.3f}"]),
    "day": lambda k: random.choice([f"date_add(DATE '2020-01-01', {k // 50})", "'2020-06-01'"]),
    "at": lambda k: f"timestamp_micros({k * 1001})",
}


def condition(depth):
    if depth and random.random() < 0.7:
        left, right = condition(depth - 1), condition(depth - 1)
        return random.choice([f"({left} AND {right})", f"({left} OR {right})", f"NOT ({left})"])
    column = random.choice(list(CONSTANTS))
    a, b = (CONSTANTS[column](random.choice([0, 1023, 1024, 29999, random.randrange(30000)])) for _ in "ab")
    operator = random.choice(["=", "!=", "<", "<=", ">", ">="])
    tests = [f"{operator} {a}", f"IN ({a}, {b})", f"BETWEEN {a} AND {b}", "IS NULL", "IS NOT NULL"]
    return random.choice([f"{a} {operator} {column}", *(f"{column} {test}" for test in tests)])


def load(lakefold):
    lakefold.write(
        "pipeline.sql",
        """CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM events KEYS (id) SEQUENCE BY seq
        STORED AS SCD TYPE 2""",
    )
    lakefold("sql", "CREATE TABLE events AS " + ROWS.format(seq=1, first=0, step=1))
    lakefold.run()
    lakefold("sql", "INSERT INTO events " + ROWS.format(seq=2, first=20000, step=3))
    lakefold.run()


def test_a_filter_gives_the_rows_that_it_gives_without_statistics(lakefold):
    load(lakefold)
    random.seed(1)
    conditions = [condition(2) for _ in range(80)]
    totals = "SELECT count(*) AS n, sum(id * seq) AS total FROM t WHERE "
    script = "".join(f"{totals} {text}; {totals} if({text}, true, false);" for text in conditions)
    lines = lakefold("sql", "--format", "json", input=script).stdout.split()
    assert list(zip(conditions, lines[::2], strict=True)) == list(zip(conditions, lines[1::2], strict=True))
    assert len(set(lines)) > 30


def test_a_file_that_the_filter_rules_out_is_not_opened(lakefold):
    lakefold("sql", "CREATE TABLE t AS SELECT * FROM range(10)")
    [first] = lakefold.table_path("t").glob("*.parquet")
    lakefold("sql", "INSERT INTO t VALUES (50)")
    first.unlink()
    assert lakefold.rows("SELECT id FROM t WHERE id > 20") == [(50,)]
    assert first.name in lakefold("sql", "SELECT id FROM t WHERE id > 2", status=1).stderr
