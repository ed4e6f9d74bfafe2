"""Writes Python's values and users' names as Spark SQL text. Whatever they hold never becomes syntax."""

import datetime
import decimal
import enum
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

_BIGINT = range(-(2**63), 2**63)
_DECIMAL_DIGITS = 38
# `{` is escaped so that `${name}` is not taken for a parameter.
_SPECIAL = re.compile(r"['\\]|(?<=\$)\{|[\x00-\x1f]")
_NAME_PART = re.compile(r"(?:`((?:[^`]|``)*)`|([^.`]+))(?:\.(?!\Z)|\Z)")


def quote_name(name: str) -> str:
    """Quotes a name as one identifier, in which a dot is only a dot."""
    return "`" + name.replace("`", "``") + "`"


def split_name(name: str) -> tuple[str, ...]:
    """Splits a name as PySpark does: dots separate its parts, except between backticks."""
    parts, at = [], 0
    while at < len(name):
        part = _NAME_PART.match(name, at)
        if part is None:
            raise ValueError(f"{name!r} is not a valid name; put backticks around a part that has a dot")
        parts.append(part[2] or part[1].replace("``", "`"))
        at = part.end()
    return tuple(parts) or ("",)


def quote_text(text: str) -> str:
    return "'" + _SPECIAL.sub(_escape, text) + "'"


def _escape(match: re.Match[str]) -> str:
    return "\\" + (match[0] if match[0] >= " " else f"u{ord(match[0]):04x}")


def literal(value: Any) -> str:
    """Writes a constant with the type that PySpark gives the value. A time without a zone is in UTC."""
    match value:
        case None:
            return "NULL"
        case enum.Enum():
            return literal(value.value)
        case bool():
            return "true" if value else "false"
        case int():
            return _integer(value)
        case float():
            return f"{float(value)!r}D" if math.isfinite(value) else f"CAST('{float(value)}' AS DOUBLE)"
        case decimal.Decimal():
            return _decimal(value)
        case str():
            return quote_text(value)
        case bytes() | bytearray():
            return f"X'{value.hex()}'"
        case datetime.datetime():
            return f"TIMESTAMP '{value.isoformat(' ', 'microseconds')}'"
        case datetime.date():
            return f"DATE '{value.isoformat()}'"
        case datetime.timedelta():
            return _interval(value)
    return _composite(value)


def _integer(value: int) -> str:
    if value not in _BIGINT:
        raise ValueError(f"{value} is too large for a BIGINT; use a decimal.Decimal")
    return str(value)


def _decimal(value: decimal.Decimal) -> str:
    if not value.is_finite() or abs(value.adjusted()) > _DECIMAL_DIGITS:
        raise ValueError(f"{value} does not fit a DECIMAL of {_DECIMAL_DIGITS} digits")
    return f"{value:f}BD"


def _interval(value: datetime.timedelta) -> str:
    sign, size = "-" if value.days < 0 else "", abs(value)
    minutes, seconds = divmod(size.seconds, 60)
    time = f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}.{size.microseconds:06}"
    return f"INTERVAL '{sign}{size.days} {time}' DAY TO SECOND"


def _composite(value: Any) -> str:
    if isinstance(value, Mapping):
        return _of_pairs("map", value.items())
    if isinstance(value, tuple) and (names := _field_names(value)):
        return _of_pairs("named_struct", zip(names, value, strict=True))
    if isinstance(value, list | tuple):
        return f"array({', '.join(map(literal, value))})"
    if type(value).__module__ == "numpy":
        return literal(value.tolist())
    raise TypeError(f"a {type(value).__name__} cannot be used as a constant")


def _field_names(value: tuple[Any, ...]) -> Iterable[str]:
    """Returns the field names of a Row or a named tuple. A plain tuple has none."""
    return getattr(value, "__fields__", None) or getattr(value, "_fields", ())


def _of_pairs(function: str, pairs: Iterable[tuple[Any, Any]]) -> str:
    return f"{function}({', '.join(literal(side) for pair in pairs for side in pair)})"


def setting_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def table_sql(name: str) -> str:
    return ".".join(map(quote_name, split_name(name.strip())))


def table_at(path: str) -> str:
    """Names the Delta table in a folder. The slash tells it from a table of a schema called `delta`."""
    return f"delta.{quote_name(path if '/' in path else f'./{path}')}"
