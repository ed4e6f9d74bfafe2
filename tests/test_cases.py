"""Runs the scenarios in cases/, whose format cases/README.md gives."""

import json
import math
import shlex
from pathlib import Path

import pytest
import tomllib

CASES = Path(__file__).parent / "cases"
STEP_KEYS = {"files", "remove", "run", "sql", "rows", "columns", "fails"}


def same(a, b):
    """Equality of JSON values, in which floats may be rounded and a boolean is no number."""
    match a, b:
        case (bool(), _) | (_, bool()):
            return a is b
        case (float(), int() | float()) | (int(), float()):
            return math.isclose(a, b, rel_tol=1e-9)
        case list(), list():
            return len(a) == len(b) and all(map(same, a, b))
        case dict(), dict():
            return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    return a == b


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line.strip()]


def check_rows(expected, records):
    unexpected = [list(record.values()) for record in records]
    missing = []
    for row in expected:
        found = next((i for i, other in enumerate(unexpected) if same(row, other)), None)
        if found is None:
            missing.append(row)
        else:
            del unexpected[found]
    assert (missing, unexpected) == ([], [])


def run_step(lakefold, step):
    assert step.keys() <= STEP_KEYS
    for name in step.get("remove", []):
        (lakefold.folder / name).unlink()
    for name, text in step.get("files", {}).items():
        lakefold.write(name, text)
    if "run" not in step and "sql" not in step:
        return
    arguments = ["run", *shlex.split(step["run"])] if "run" in step else ["sql", "--format=json", step["sql"]]
    done = lakefold(*arguments, status=1 if "fails" in step else 0)
    for text in step.get("fails", []):
        assert text.lower() in done.stderr.lower()
    if "columns" in step:
        assert list(json_lines(done.stdout)[0]) == step["columns"]
    if "rows" in step:
        check_rows(json_lines(step["rows"]), json_lines(done.stdout))


@pytest.mark.parametrize(
    "case", sorted(CASES.rglob("*.toml")), ids=lambda case: f"{case.parent.name}/{case.stem}"
)
def test_case(lakefold, case):
    for number, step in enumerate(tomllib.loads(case.read_text())["step"], 1):
        print(f"step {number}: {step.get('run') or step.get('sql')}")
        run_step(lakefold, step)
