"""Python UDFs."""

import os
import sys

import pytest

HEAD = """import dlt, datetime, decimal
from pyspark.sql import Row, functions as F
from pyspark.sql.types import *
"""
WITH_PANDAS = {"env": os.environ | {"LAKEFOLD_PYTHON": sys.executable}}


def run(lakefold, frame, code="", **options):
    """Makes the view `v` of the expression `frame`, after `code`."""
    lakefold.write("p.py", f"{HEAD}{code}\n@dlt.table\ndef v():\n    return {frame}\n")
    return lakefold.run("p.py", **options)


def result_of(lakefold, value, type_, **options):
    return run(lakefold, f"spark.range(1).select(F.udf(lambda: {value}, '{type_}')().alias('r'))", **options)


def test_every_way_to_make_and_call_one(lakefold):
    code = """
@F.udf
def plain(x): return f"<{x}>"
@F.udf("int")
def typed(x, by=1): return x * by
@F.udf(returnType=BooleanType())
def odd(x): return x % 2 == 1
spark.udf.register("Shout", lambda s: s.upper())
"""
    frame = """spark.range(3, 4).select(plain("id"), typed("id", by=F.lit(2)), odd(F.col("id")),
        F.expr("shout('a')"), F.udf(lambda x: x is None, BooleanType())(F.lit(None))).toDF(*"abcde")"""
    run(lakefold, frame, code + "print(spark.range(1).select(plain('id'), F.expr('shout(\"a\")')).first())")
    assert lakefold.rows("FROM v") == [("<3>", 6, True, "A", True)]
    assert "Row(plain(id)='<0>', Shout(a)='A')" in lakefold.run("p.py").stderr


def test_values_of_every_type_come_back_as_they_went(lakefold):
    value = """named_struct('i', 1Y, 'f', 0.1F, 'n', double('NaN'), 'd', -12.345, 's', 'Bodø',
        'b', X'00FF', 'day', DATE'1969-12-31',
        'at', TIMESTAMP'2026-01-02 03:04:05.000006', 'none', int(NULL), 'list', array(array(1, NULL), NULL),
        'map', map(2, named_struct('t', true)))"""
    code = f'''rows = spark.sql("""SELECT {value} AS x FROM range(3000) UNION ALL SELECT NULL""")
same = F.udf(lambda x: x, rows.schema["x"].dataType)
kinds = F.udf(lambda x: x and " ".join(type(part).__name__ for part in (x, *x)))'''
    run(
        lakefold,
        "rows.select(F.to_json('x').eqNullSafe(F.to_json(same('x'))), kinds('x')).toDF(*'ab').distinct()",
        code,
    )
    kinds = "Row int float float Decimal str bytes date datetime NoneType list dict"
    assert set(lakefold.rows("FROM v")) == {(True, kinds), (True, None)}


def test_rows_that_are_left_out_never_reach_it(lakefold):
    code = "inverse = F.udf(lambda x: 6 // x, 'int')\nrows = spark.range(3)\nnonzero = F.col('id') != 0"
    frame = """(rows.select(F.when(nonzero, inverse("id")).alias("r"))
        .union(rows.where(nonzero & (inverse("id") > 3)))
        .union(rows.where(nonzero).select(inverse("id").alias("r")).where("r < 4")))"""
    run(lakefold, frame, code)
    assert lakefold.rows("FROM v ORDER BY r") == [(None,), (1,), (3,), (3,), (6,)]


def test_variables_are_fixed_when_it_is_first_applied(lakefold):
    code = """
def columns():
    for n in (1, 2):
        yield F.udf(lambda: n, "int")().alias(f"local{n}")
made, table = list(columns()), {}
def look_up(): return table["k"]
for n in (3, 4):
    table["k"] = n
    made.append(F.udf(lambda: look_up() * 10 + n, "int")().alias(f"global{n}"))"""
    run(lakefold, "spark.range(1).select(made)", code)
    assert lakefold.rows("FROM v") == [(1, 2, 33, 44)]


@pytest.mark.parametrize(
    ("value", "type_", "expected"),
    [
        (
            "[True, 12, 1e20, 0.5, decimal.Decimal('1.50')]",
            "array<string>",
            ["true", "12", "1.0E20", "0.5", "1.50"],
        ),
        (
            "[(1,), [2], {'a': 3, 'other': 0}, Row(a=4), {}]",
            "array<struct<a: int>>",
            [{"a": a} for a in (1, 2, 3, 4, None)],
        ),
        ("decimal.Decimal('1.005')", "decimal(5, 2)", 1.01),
        ("datetime.datetime(2026, 1, 2, 3)", "date", "2026-01-02"),
    ],
)
def test_results_that_spark_converts(lakefold, value, type_, expected):
    assert result_of(lakefold, value, type_).stderr == ""
    assert lakefold.rows("FROM v") == [(expected,)]


@pytest.mark.parametrize(
    ("value", "type_"), [("1", "double"), ("'1'", "int"), ("True", "int"), ("1.5", "decimal(5, 2)")]
)
def test_a_result_that_spark_makes_null_is_warned_of(lakefold, value, type_):
    warning = result_of(lakefold, value, type_).stderr
    assert "as in Spark, that is NULL" in warning
    assert "p.py:7" in warning
    assert lakefold.rows("FROM v") == [(None,)]


@pytest.mark.parametrize(
    ("value", "type_", "message"),
    [
        ("2**31", "int", "does not fit"),
        ("decimal.Decimal(1000)", "decimal(3, 1)", "does not fit"),
        ("datetime.date.today()", "string", "a date is not a string"),
        ("(1, 2)", "struct<a: int>", "2 values do not fit"),
        ("{None: 1}", "map<int, int>", "key cannot be NULL"),
    ],
)
def test_a_result_that_spark_would_garble_fails(lakefold, value, type_, message):
    error = result_of(lakefold, value, type_, status=1).stderr
    assert message in error
    assert "p.py:7" in error


def test_an_exception_is_shown_at_its_line(lakefold):
    code = "def parse(text):\n    return int(text)"
    error = run(
        lakefold, "spark.range(1).select(F.udf(lambda: parse('x'))().alias('r'))", code, status=1
    ).stderr
    assert "ValueError: invalid literal" in error
    assert "p.py:5" in error
    assert "called from p.py:8" in error


def test_a_view_in_sql_is_recomputed_when_the_function_changes(lakefold):
    lakefold.write("v.sql", "CREATE MATERIALIZED VIEW v AS SELECT scaled(2) AS r")
    lakefold.write(
        "p.py",
        """import re
class Scale:
    by, names, pattern = int(spark.conf.get("by")), {"a", "b", "c"}, re.compile("a")
    def __call__(self, x):
        import helper
        return x * self.by + helper.offset()
spark.udf.register("scaled", Scale(), "int")""",
    )

    def refresh(by, offset):
        lakefold.write("helper.py", f"def offset(): return {offset}")
        summary = lakefold.run("p.py", "v.sql", "--conf", f"by={by}").stdout
        return "no new input" in summary, lakefold.rows("FROM v")

    assert refresh(1, 0) == (False, [(2,)])
    assert refresh(1, 0) == (True, [(2,)])
    assert refresh(3, 0) == (False, [(6,)])
    assert refresh(3, 10) == (False, [(16,)])


@pytest.mark.parametrize(
    "function",
    ["F.udf(lambda: open('n').read()).asNondeterministic()", "F.udf(lambda file=open('n'): file.read())"],
)
def test_one_that_cannot_be_known_runs_every_time(lakefold, function):
    for text in "ab":
        lakefold.write("n", text)
        run(lakefold, f"spark.range(1).select({function}().alias('r'))")
        assert lakefold.rows("FROM v") == [(text,)]


@pytest.mark.parametrize("call", ["draw('id')", "F.expr('Drawn(id)')"])
def test_a_frame_keeps_its_random_values_through_its_uses(lakefold, call):
    code = f"""import uuid
draw = F.udf(lambda id: str(uuid.uuid4())).asNondeterministic()
spark.udf.register("drawn", draw)
frame = spark.range(3).withColumn("r", {call})"""
    run(lakefold, "frame.union(frame)", code)
    assert lakefold.rows("SELECT count(*), count(DISTINCT r) FROM v") == [(6, 3)]


def test_pandas_series(lakefold):
    code = """
import pandas as pd
from typing import Iterator
@F.pandas_udf("long")
def twice(x: pd.Series) -> pd.Series: return x * 2
@F.pandas_udf("y int, s string")
def parts(at: pd.Series, row: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"s": row["s"].str.upper(), "y": at.dt.year})
@F.pandas_udf("double")
def halves(batches: Iterator[pd.Series]) -> Iterator[pd.Series]: return (x / 2 for x in batches)
rows = spark.sql("VALUES (1, TIMESTAMP'2026-01-01', 'a'), (NULL, NULL, NULL) AS t(x, at, s)")"""
    run(
        lakefold,
        "rows.select(twice('x'), parts('at', F.struct('s')), halves('x')).toDF(*'abc')",
        code,
        **WITH_PANDAS,
    )
    assert lakefold.rows("FROM v ORDER BY a") == [
        (None, {"y": None, "s": None}, None),
        (2, {"y": 2026, "s": "A"}, 0.5),
    ]
    for body, message in [("x / 2", "0.5 is not a value of the type long"), ("x[:1]", "gave 1 for 2")]:
        frame = f"rows.select(F.pandas_udf(lambda x: {body}, 'long')('x').alias('r'))"
        assert message in run(lakefold, frame, code, status=1, **WITH_PANDAS).stderr


def test_arrow_converts_numbers_and_gives_arrays(lakefold):
    code = """
same = F.udf(lambda x: x, "double", useArrow=True)
twice = F.pandas_udf(lambda arrays: arrays.map(lambda items: items * 2), "array<long>")"""
    run(
        lakefold,
        "spark.range(3, 4).select(same('id'), twice(F.array('id'))).toDF(*'ab')",
        code,
        **WITH_PANDAS,
    )
    assert lakefold.rows("FROM v") == [(3.0, [6])]
