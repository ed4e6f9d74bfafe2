"""DataFrame programs give the rows, names and types that they give on real PySpark; see outcomes.py.

A program whose name has `fails` in it must fail on both; any other on neither.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from outcomes import PROGRAMS, outcome, read_programs
from pyspark.sql import functions

pytestmark = pytest.mark.filterwarnings("ignore:Deprecated in:FutureWarning")

ALL = dict(read_programs())
PIPELINE = """
import json, sys
sys.path.append({folder!r})
from pyspark import pipelines
from pyspark.sql import functions
from outcomes import outcome, read_programs

offered = {{name: getattr(functions, name).__module__ for name in functions.__all__}}
outcomes = {{name: outcome(name, program, spark) for name, program in read_programs()}}
with open("results.json", "w") as file:
    json.dump({{"functions": offered, "outcomes": outcomes}}, file)

@pipelines.table
def nothing():
    return spark.range(0)
"""


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    (folder / "pipeline.py").write_text(PIPELINE.format(folder=str(Path(__file__).parent)))
    subprocess.run([os.environ["LAKEFOLD"], "run", "pipeline.py"], cwd=folder, check=True)
    return json.loads((folder / "results.json").read_text())


@pytest.mark.parametrize("name", ALL)
def test_agrees_with_pyspark(spark, ours, name):
    theirs, mine = outcome(name, ALL[name], spark), ours["outcomes"][name]
    fails = "fails" in name
    assert ("error" in theirs, "error" in mine) == (fails, fails), f"{theirs}\n{mine}"
    assert fails or mine == theirs


def test_every_function_is_compared(ours):
    supported = {
        name for name, module in ours["functions"].items() if re.search(r"\.(plain|special|lambdas)$", module)
    }
    used = set(re.findall(r"\bF\.(\w+)", "".join(path.read_text() for path in PROGRAMS.glob("*.*"))))
    assert len(supported) > 400
    assert supported - used == set()


def test_every_function_is_supported_or_refused(ours):
    missing = {name for name in functions.__all__ if name[0].islower()} - set(ours["functions"])
    assert {name for name in missing if not name.startswith("kll_")} == set()
