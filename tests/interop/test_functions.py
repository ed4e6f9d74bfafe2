"""Every function and query form gives what real Spark gives.

A line of probes/*.txt is a query, or expressions with `; ` between them. Both read the table `t` below, whose
rows are ordinary, NULL, empty and awkward. After `!`, both engines must fail; otherwise neither may.
"""

import json
import math
import os
import re
import subprocess
from pathlib import Path

import pytest
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

ROOT = Path(__file__).parents[2]
TABLE = """WITH t AS (SELECT * FROM VALUES
  (1, 7, 12345678901L, 2.5D, 1.1F, 123.45, 'Hello World', '12', true, X'6162', DATE'2024-02-29',
   TIMESTAMP'2025-03-01 17:05:09.123456', array(3, 1, 3), map('k', 1, 'z', NULL), struct(7 AS x, 'a' AS y),
   '{"a": 1, "b": [{"c": "x"}, {"c": 2.0}], "x y": true, "z": null}'),
  (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (3, 0, 0L, 0D, 0F, 0.00, '', '0', false, X'', DATE'1970-01-01', TIMESTAMP'1970-01-01 00:00:00', array(),
   map(), struct(0 AS x, '' AS y), ''),
  (4, -3, -1L, -0.45D, -2.5F, -0.55, ' Åse straße ', '-5', true, X'C3B8', DATE'2021-01-03',
   TIMESTAMP'1969-12-31 23:59:59.5', array(NULL, 2), map('K2', -1), struct(NULL AS x, 'ø' AS y), '{"a": "x"')
  AS t(id, i, l, d, f, m, s, n, b, bin, dt, ts, a, mp, st, j)) """
# Databricks has these and Spark does not. Each shares its mapping with a function that is probed.
DATABRICKS_ONLY = {"getdate", "iff"}


def is_query(probe):
    return re.match(r"!?\(?SELECT ", probe)


def read_probes():
    for path in sorted(Path(__file__).with_name("probes").glob("*.txt")):
        for line in path.read_text().splitlines():
            yield from [line] if is_query(line) else line.split("; ")


PROBES = list(read_probes())


def spark_rows(spark, query):
    try:
        frame = spark.sql(query)
        return [dict(zip(frame.columns, row.asDict(True).values(), strict=True)) for row in frame.collect()]
    except (PySparkException, Py4JJavaError) as error:
        return str(error)[:300]


def lakefold_rows(folder, query):
    command = [os.environ["LAKEFOLD"], "sql", "--format", "json", query]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode in (0, 1) and "INTERNAL" not in done.stderr, done.stderr
    return done.stderr[:300] if done.returncode else [json.loads(row) for row in done.stdout.split("\n")[:-1]]


def canonical(value):
    """Doubles to 13 digits, as the last ones depend on the mathematical library."""
    if isinstance(value, dict):
        if value.get("type") == "double" and value["value"]:
            return canonical(float(value["value"]))
        return [(key, canonical(item)) for key, item in value.items()]
    if isinstance(value, list):
        return [canonical(item) for item in value]
    if isinstance(value, str | bool | None):
        return value
    return f"{float(value):.13g}" if math.isfinite(value) else str(value)


@pytest.mark.parametrize("probe", PROBES)
def test_agrees_with_spark(spark, tmp_path, probe):
    text = probe.removeprefix("!")
    if not is_query(probe):
        text = f"SELECT id, typeof({text}) AS type, CAST({text} AS STRING) AS value FROM t"
    theirs, ours = spark_rows(spark, TABLE + text), lakefold_rows(tmp_path, TABLE + text)
    fails = probe.startswith("!")
    assert (isinstance(theirs, str), isinstance(ours, str)) == (fails, fails), f"{theirs}\n{ours}"
    if not fails:
        assert sorted(canonical(ours), key=str) == sorted(canonical(theirs), key=str)


def mapped_functions():
    sources = "".join(path.read_text() for path in (ROOT / "src/lakefold/sql/functions").glob("*.cc"))
    tables = "".join(re.findall(r"^const Function k\w+\[\] = \{.*?^\};", sources, re.MULTILINE | re.DOTALL))
    rows = re.findall(r'^    \{"([^"]+)",', tables, re.MULTILINE)
    names = {name for row in rows for name in row.split() if re.fullmatch(r"\w+", name)}
    assert len(names) > 250
    return names


def test_every_function_has_a_probe():
    assert mapped_functions() - set(re.findall(r"(\w+)\(", " ".join(PROBES))) == DATABRICKS_ONLY


def test_the_manual_lists_every_function():
    section = (ROOT / "docs/sql.md").read_text().split("## Functions")[1].split("\n## ")[0]
    assert (
        set(" ".join(re.findall(r"^\|[^|]+\| `(.*)` \|$", section, re.MULTILINE)).split())
        == mapped_functions()
    )
