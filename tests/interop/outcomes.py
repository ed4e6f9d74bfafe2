"""Runs the DataFrame programs under whichever `pyspark` is imported: the real one, or a pipeline's.

A program is a public function of programs/*.py, which takes `spark` and returns a DataFrame or another value;
or a line of programs/*.txt, which has the arguments of a `select` from `t`, the `sample` below.
"""

import datetime
import decimal
import inspect
import runpy
from pathlib import Path

from pyspark.sql import DataFrame, Row, Window, functions, types

PROGRAMS = Path(__file__).with_name("programs")
SAMPLE = Path(__file__).with_name("sample.sql").read_text()


def sample(spark):
    """Rows that are ordinary, NULL, empty and awkward."""
    return spark.sql(f"SELECT * FROM {SAMPLE}")


def selecting(line):
    def program(spark):
        modules = {"F": functions, "T": types, "W": Window, "datetime": datetime, "decimal": decimal}
        return eval(f"t.select({line})", {**modules, "t": sample(spark)})

    return program


def read_programs():
    for path in sorted(PROGRAMS.glob("*.txt")):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            yield f"{path.name}:{number}", selecting(line)
    for path in sorted(PROGRAMS.glob("*.py")):
        for name, value in runpy.run_path(str(path), run_name=path.stem).items():
            if inspect.isfunction(value) and value.__module__ == path.stem and not name.startswith("_"):
                yield f"{path.stem}.{name}", value


def comparable(value):
    """As JSON. Doubles have 12 digits, as the last ones depend on the mathematical library."""
    if isinstance(value, Row | list | tuple):
        return [comparable(item) for item in value]
    if isinstance(value, dict):
        return sorted((comparable(entry) for entry in value.items()), key=str)
    if isinstance(value, float):
        return f"{value:.12g}"
    return repr(bytes(value) if isinstance(value, bytearray) else value)


def outcome(name, program, spark):
    """Rows are sorted unless the program's name has `order` in it."""
    try:
        result = program(spark)
        if not isinstance(result, DataFrame):
            return {"value": comparable(result)}
        rows = comparable(result.collect())
        names, kinds = zip(*result.dtypes, strict=True)
        return {
            "names": [*names],
            "types": [*kinds],
            "rows": rows if "order" in name else sorted(rows, key=str),
        }
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"[:500]}
