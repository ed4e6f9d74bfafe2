"""Holds the functions that are not one plain call in SQL."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from ..column import Column, expression_of, unpacked, value_of, when_then
from ..expression import Binding, Expression, call, listed, raw
from ..literals import quote_name, split_name
from ..types import DataType, sql_type
from .plain import argument_of

_Frame = TypeVar("_Frame")


def col(col: str) -> Column:
    if not isinstance(col, str):
        raise TypeError(f"col() takes a column's name, not {type(col).__name__}")
    return Column(expression_of(col))


def lit(col: Any) -> Column:
    return Column(value_of(col))


def expr(str: str) -> Column:
    return Column(raw(str))


def when(condition: Column, value: Any) -> Column:
    return when_then(condition, value, Expression.of("CASE"))


def broadcast(df: _Frame) -> _Frame:
    """Returns the frame as it is, since broadcasting is only a hint to a cluster."""
    return df


def call_function(funcName: str, *cols: Column | str) -> Column:
    return Column(call(".".join(map(quote_name, split_name(funcName))), *map(expression_of, cols)))


def asc(col: Column | str) -> Column:
    return Column(expression_of(col)).asc()


def desc(col: Column | str) -> Column:
    return Column(expression_of(col)).desc()


def asc_nulls_last(col: Column | str) -> Column:
    return Column(expression_of(col)).asc_nulls_last()


def desc_nulls_first(col: Column | str) -> Column:
    return Column(expression_of(col)).desc_nulls_first()


def struct(*cols: Any) -> Column:
    return _of_named("struct", cols)


def arrays_zip(*cols: Any) -> Column:
    return _of_named("arrays_zip", cols)


def _of_named(function: str, cols: tuple[Any, ...]) -> Column:
    return Column(call(function, *(expression_of(item).with_alias() for item in unpacked(cols))))


def count_distinct(col: Column | str, *cols: Column | str) -> Column:
    return _distinct("count", *map(expression_of, (col, *cols)))


def sum_distinct(col: Column | str) -> Column:
    return _distinct("sum", expression_of(col))


def listagg_distinct(col: Column | str, delimiter: Column | str | None = None) -> Column:
    return _distinct("listagg", expression_of(col), value_of(delimiter))


def string_agg_distinct(col: Column | str, delimiter: Column | str | None = None) -> Column:
    return _distinct("string_agg", expression_of(col), value_of(delimiter))


def _distinct(function: str, *arguments: Expression) -> Column:
    return Column(Expression.of(function + "(DISTINCT ", listed(arguments), ")"))


def nth_value(col: Column | str, offset: int, ignoreNulls: bool | None = False) -> Column:
    value = call("nth_value", expression_of(col), value_of(offset))
    return Column(Expression.of(value, " IGNORE NULLS") if ignoreNulls else value)


def log(arg1: Column | str | float, arg2: Column | str | None = None) -> Column:
    return Column(
        call("ln", argument_of(arg1)) if arg2 is None else call("log", argument_of(arg1), argument_of(arg2))
    )


def bitwise_not(col: Column | str) -> Column:
    return Column(Expression.of("(~", expression_of(col).operand(Binding.ATOM), ")"))


def trim(col: Column | str, trim: Column | str | None = None) -> Column:
    return _with_optional_first("trim", trim, col)


def ltrim(col: Column | str, trim: Column | str | None = None) -> Column:
    return _with_optional_first("ltrim", trim, col)


def rtrim(col: Column | str, trim: Column | str | None = None) -> Column:
    return _with_optional_first("rtrim", trim, col)


def convert_timezone(sourceTz: Column | None, targetTz: Column, sourceTs: Column | str) -> Column:
    return _with_optional_first("convert_timezone", sourceTz, targetTz, sourceTs)


def _with_optional_first(function: str, first: Column | str | None, *others: Column | str) -> Column:
    return Column(call(function, *map(expression_of, others if first is None else (first, *others))))


def timestamp_add(unit: str, quantity: Column | str | int, ts: Column | str) -> Column:
    return Column(call("timestampadd", _unit(unit), argument_of(quantity), expression_of(ts)))


def timestamp_diff(unit: str, start: Column | str, end: Column | str) -> Column:
    return Column(call("timestampdiff", _unit(unit), expression_of(start), expression_of(end)))


def _unit(unit: str) -> Expression:
    if not re.fullmatch("[A-Za-z]+", unit):
        raise ValueError(f"{unit!r} is not a unit of time")
    return Expression.of(unit)


def window(
    timeColumn: Column | str,
    windowDuration: str,
    slideDuration: str | None = None,
    startTime: str | None = None,
) -> Column:
    durations = [windowDuration, slideDuration or (startTime and windowDuration), startTime]
    return Column(call("window", expression_of(timeColumn), *(value_of(text) for text in durations if text)))


def from_json(
    col: Column | str, schema: DataType | Column | str | None, options: Mapping[str, Any] | None = None
) -> Column:
    if schema is None:
        return Column(call("from_json", expression_of(col), value_of(None), *_options(options)))
    return _parsed("from_json", col, schema, options)


def from_xml(
    col: Column | str, schema: DataType | Column | str, options: Mapping[str, Any] | None = None
) -> Column:
    return _parsed("from_xml", col, schema, options)


def from_csv(
    col: Column | str, schema: DataType | Column | str, options: Mapping[str, Any] | None = None
) -> Column:
    return _parsed("from_csv", col, schema, options)


def to_json(col: Column | str, options: Mapping[str, Any] | None = None) -> Column:
    return Column(call("to_json", expression_of(col), *_options(options)))


def to_csv(col: Column | str, options: Mapping[str, Any] | None = None) -> Column:
    return Column(call("to_csv", expression_of(col), *_options(options)))


def _parsed(
    function: str, text: Column | str, schema: DataType | Column | str, options: Mapping[str, Any] | None
) -> Column:
    described = value_of(schema if isinstance(schema, Column) else sql_type(schema))
    return Column(call(function, expression_of(text), described, *_options(options)))


def _options(options: Mapping[str, Any] | None) -> list[Expression]:
    if not options:
        return []
    return [value_of({key: str(v).lower() if isinstance(v, bool) else str(v) for key, v in options.items()})]


column = col
asc_nulls_first = asc
desc_nulls_last = desc
countDistinct = count_distinct
sumDistinct = sum_distinct
bitwiseNOT = bitwise_not
