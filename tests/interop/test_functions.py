"""Every function and query form gives what real Spark gives.

A line of probes/*.txt is a query, or expressions with `; ` between them. Both read sample.sql as `t`, whose
rows are ordinary, NULL, empty and awkward. After `!`, both engines must fail; otherwise neither may.
The probes of lenient.txt run with ANSI mode off.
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
TABLE = f"WITH t AS (SELECT * FROM {Path(__file__).with_name('sample.sql').read_text()}) "
# Databricks has these and Spark does not. Each shares its mapping with a function that is probed.
DATABRICKS_ONLY = {"getdate", "iff"}
# Spark has these only as methods and functions of its DataFrames, and test_dataframes.py compares them.
DATAFRAMES_ONLY = {"drop_field", "product", "with_field"}


def is_query(probe):
    return re.match(r"!?\(?SELECT ", probe)


def read_probes():
    for path in sorted(Path(__file__).with_name("probes").glob("*.txt")):
        for line in path.read_text().splitlines():
            for probe in [line] if is_query(line) else line.split("; "):
                yield probe, "false" if path.stem == "lenient" else "true"


PROBES = list(read_probes())
ANSI = "spark.sql.ansi.enabled"


def spark_rows(spark, query, ansi):
    spark.conf.set(ANSI, ansi)
    try:
        frame = spark.sql(query)
        return [dict(zip(frame.columns, row.asDict(True).values(), strict=True)) for row in frame.collect()]
    except (PySparkException, Py4JJavaError) as error:
        return str(error)[:300]
    finally:
        spark.conf.set(ANSI, "true")


def lakefold_rows(folder, query, ansi):
    command = [os.environ["LAKEFOLD"], "sql", "--format", "json", "--conf", f"{ANSI}={ansi}", query]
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


@pytest.mark.parametrize(("probe", "ansi"), PROBES)
def test_agrees_with_spark(spark, tmp_path, probe, ansi):
    text = probe.removeprefix("!")
    if not is_query(probe):
        text = f"SELECT id, typeof({text}) AS type, CAST({text} AS STRING) AS value FROM t"
    theirs, ours = spark_rows(spark, TABLE + text, ansi), lakefold_rows(tmp_path, TABLE + text, ansi)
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
    assert (
        mapped_functions() - set(re.findall(r"(\w+)\(", " ".join(probe for probe, _ in PROBES)))
        == DATABRICKS_ONLY | DATAFRAMES_ONLY
    )


def test_the_manual_lists_every_function():
    section = (ROOT / "docs/reference/sql.md").read_text().split("## Functions")[1].split("\n## ")[0]
    assert (
        set(" ".join(re.findall(r"^\|[^|]+\| `(.*)` \|$", section, re.MULTILINE)).split())
        == mapped_functions()
    )
