"""Holds the methods of a DataFrame that ask the engine for its schema or for its rows."""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lakefold.spark import types as t
from lakefold.spark.decode import decode_rows
from lakefold.spark.errors import AnalysisException, PySparkTypeError
from lakefold.spark.plan import Parts, Plan
from lakefold.spark.row import Row

if TYPE_CHECKING:
    from lakefold.spark.session import SparkSession

# The command, too, keeps these characters from reaching a terminal.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Actions:
    def __init__(self, plan: Plan, session: SparkSession) -> None:
        self._plan = plan
        self.sparkSession = session

    def query_text(self) -> str:
        return "".join(text for text, _ in self.query_parts())

    def last_alias(self) -> str:
        """Returns the name that `alias()` has last given to the frame or to one that it was made from."""
        return self._plan.last_alias()

    def query_parts(self) -> Parts:
        return self._plan.parts()

    @property
    def isStreaming(self) -> bool:
        return self._plan.streams

    @cached_property
    def _described(self) -> str:
        return self.sparkSession.engine.describe(self.query_parts())

    @property
    def schema(self) -> t.StructType:
        return t.as_schema(self._described)

    @property
    def columns(self) -> list[str]:
        return self.schema.fieldNames()

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        return [(field.name, field.dataType.simpleString()) for field in self.schema]

    def printSchema(self, level: int | None = None) -> None:
        print(self.schema.treeString(level))

    def explain(self, extended: bool | str | None = None, mode: str | None = None) -> None:
        print(self.query_text())

    def collect(self) -> list[Row]:
        if self.isStreaming:
            raise AnalysisException("the rows of a stream cannot be fetched; read it with spark.read instead")
        return decode_rows(self.sparkSession.engine.rows(self.query_parts()), self.schema)

    def take(self, num: int) -> list[Row]:
        return self._collect(self._plan.then(f"LIMIT {whole_number(num)}"))

    def tail(self, num: int) -> list[Row]:
        return self.collect()[-num:] if num > 0 else []

    def first(self) -> Row | None:
        return next(iter(self.take(1)), None)

    def head(self, n: int | None = None) -> Row | list[Row] | None:
        return self.first() if n is None else self.take(n)

    def count(self) -> int:
        return int(self._collect(self._plan.then("AGGREGATE count(*)"))[0][0])

    def isEmpty(self) -> bool:
        return not self.take(1)

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Row]:
        return iter(self.collect())

    def foreach(self, f: Callable[[Row], None]) -> None:
        for row in self.collect():
            f(row)

    def toPandas(self) -> Any:
        return importlib.import_module("pandas").DataFrame.from_records(self.collect(), columns=self.columns)

    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        names = self.columns
        numbered = [f"c{i}" for i in range(len(names))]
        texts = ", ".join(f"coalesce(CAST({name} AS STRING), 'NULL')" for name in numbered)
        rows = self._collect(self._plan.then(f"LIMIT {n + 1:d}").named("t", numbered).then("SELECT ", texts))
        width = 20 if truncate is True else int(truncate)
        cells = [[_shortened(cell, width) for cell in row] for row in [names, *rows[:n]]]
        lines = _records(cells) if vertical else _table(cells, str.rjust if width else str.ljust)
        print(*lines, *[f"only showing top {n} row{'s' * (n != 1)}"] * (len(rows) > n), sep="\n")

    display = show

    def _collect(self, plan: Plan) -> list[Row]:
        return Actions(plan, self.sparkSession).collect()


def whole_number(value: object) -> int:
    if not isinstance(value, int) or isinstance(value, bool):
        raise PySparkTypeError(f"expected a whole number, not {value!r}")
    return value


def _shortened(text: str, width: int) -> str:
    text = _CONTROLS.sub(lambda control: repr(control[0])[1:-1], text)
    if width <= 0 or len(text) <= width:
        return text
    return text[:width] if width < 4 else text[: width - 3] + "..."


def _table(cells: list[list[str]], justify: Callable[[str, int], str]) -> list[str]:
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    rule = "+" + "+".join("-" * width for width in widths) + "+"
    header, *rows = ("|" + "|".join(map(justify, row, widths)) + "|" for row in cells)
    return [rule, header, rule, *rows, rule]


def _records(cells: list[list[str]]) -> list[str]:
    names, *rows = cells
    width = max(map(len, names))
    lines = []
    for number, row in enumerate(rows):
        lines.append(f"-RECORD {number}".ljust(width + max(map(len, row)) + 5, "-"))
        lines += [f" {name:<{width}} | {cell}" for name, cell in zip(names, row, strict=True)]
    return lines
