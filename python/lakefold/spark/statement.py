"""Fills in the parameters of the text given to `spark.sql`, and tells what kind of statement it is."""

import re
from collections.abc import Mapping, Sequence
from string import Formatter
from typing import Any

from lakefold.spark.column import Column, value_of
from lakefold.spark.dataframe import DataFrame
from lakefold.spark.errors import AnalysisException, refuse
from lakefold.spark.expression import Binding
from lakefold.spark.literals import table_sql
from lakefold.spark.plan import Plan

_TEXTS = r"""(?<!\w)[rR](?:'[^']*'|"[^"]*")|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|--[^\n]*|/\*.*?\*/"""
_NAME = r"`(?:[^`]|``)*`"
_SETTING = r"\$\{([\w.-]+)\}"
_MARKER = r"\?(?!::)|(?<![\w:`\])]):\w+"
_PARAMETER = re.compile(rf"{_TEXTS}|{_NAME}|\b(?i:IDENTIFIER)\s*\(\s*({_MARKER})\s*\)|({_MARKER})", re.DOTALL)
_VIEW = re.compile(
    rf"\s*CREATE\s+(OR\s+REPLACE\s+)?TEMP(?:ORARY)?\s+VIEW\s+(\w+|{_NAME})\s+AS\b", re.IGNORECASE
)


class Statement:
    def __init__(self, text: str) -> None:
        # Words are looked for in a copy of the text that has its strings and comments blanked out.
        code = re.sub(
            f"({_NAME})|{_TEXTS}", lambda found: found[1] or " " * len(found[0]), text, flags=re.DOTALL
        )
        end = re.search(r";[\s;]*\Z", code)
        self._code = code
        self.text = text[: end.start()] + text[end.start() :].replace(";", "", 1) if end else text

    @property
    def is_query(self) -> bool:
        return re.match(r"\s*(\(|(SELECT|WITH|VALUES|TABLE|FROM)\b)", self._code, re.IGNORECASE) is not None

    @property
    def streams(self) -> bool:
        reads = r"(\bFROM|\bJOIN)\s+STREAM\b|\bSTREAM\s*\(|\bcloud_files\s*\("
        return re.search(reads, self._code, re.IGNORECASE) is not None

    def mentions(self, name: str) -> bool:
        return re.search(rf"(?<![\w.]){re.escape(name)}(?!\w)", self._code, re.IGNORECASE) is not None

    def with_tables(self, tables: str) -> str:
        """Returns the text of a statement that writes, with these definitions of a WITH clause."""
        if re.match(r"\s*(INSERT|MERGE|UPDATE|DELETE)\b", self._code, re.IGNORECASE):
            return f"WITH {tables} {self.text}"
        if own := re.match(r"\s*WITH\b", self._code, re.IGNORECASE):
            return f"WITH {tables}, {self.text[own.end() :]}"
        start = re.match(
            r"\s*CREATE\s+(OR\s+REPLACE\s+)?TABLE\b.*?\bAS\b(?=[\s(]*(SELECT|WITH|FROM|VALUES)\b)",
            self._code,
            re.IGNORECASE | re.DOTALL,
        )
        if start is None:
            refuse("a DataFrame or a temporary view in this statement")
        return f"{self.text[: start.end()]} WITH {tables} SELECT * FROM ({self.text[start.end() :]}\n)"

    def as_temporary_view(self) -> tuple[str, bool, str] | None:
        """Returns the name of the view that this creates, whether it may replace one, and its query."""
        found = _VIEW.match(self._code)
        return (found[2], bool(found[1]), self.text[found.end() :]) if found else None


def with_settings(text: str, settings: Mapping[str, str]) -> str:
    """Puts each setting's text in the place of `${name}`, except in comments."""

    def fill(found: re.Match[str]) -> str:
        if found[1] not in settings:
            raise AnalysisException(f"{found[0]} has no value; give one with --conf {found[1]}=VALUE")
        return settings[found[1]]

    def fill_all(part: re.Match[str]) -> str:
        return part[0] if part[0].startswith(("--", "/*")) else re.sub(_SETTING, fill, part[0])

    return re.sub(f"{_TEXTS}|{_NAME}|{_SETTING}", fill_all, text, flags=re.DOTALL)


def with_arguments(text: str, arguments: Mapping[str, Any] | Sequence[Any]) -> str:
    """Puts constants in the place of `:name` and `?`."""
    named = arguments if isinstance(arguments, Mapping) else {}
    unnamed = iter(() if isinstance(arguments, Mapping) else arguments)

    def fill(found: re.Match[str]) -> str:
        marker = found[1] or found[2]
        if not marker or (marker != "?" and marker[1:] not in named):
            return found[0]
        try:
            value = next(unnamed) if marker == "?" else named[marker[1:]]
        except StopIteration:
            raise AnalysisException("the statement has more `?` than it was given values") from None
        return table_sql(value) if found[1] else " " + value_of(value).operand(Binding.ATOM).text()

    return _PARAMETER.sub(fill, text)


class FrameFormatter(Formatter):
    """Fills in `{name}`. A DataFrame is added to `tables`, and the text gets its name there."""

    def __init__(self) -> None:
        self.tables: dict[str, Plan] = {}

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, DataFrame):
            return self._name(value._plan)
        if isinstance(value, Column):
            return value_of(value).operand(Binding.ATOM).text(self._column)
        return " " + value_of(value).text()

    def _column(self, column: Any) -> str:
        return (f"{self._name(column.origin)}." if column.origin else "") + str(column.text())

    def _name(self, plan: Plan) -> str:
        name = next((name for name, table in self.tables.items() if table is plan), f"`#t{len(self.tables)}`")
        self.tables[name] = plan
        return name
