"""Writes the rows of `createDataFrame` as VALUES, with the types that PySpark infers or checks."""

import datetime
import decimal
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

from lakefold.spark import types as t
from lakefold.spark.errors import PySparkTypeError, PySparkValueError
from lakefold.spark.literals import literal, quote_name, quote_text, setting_text

Schema = t.DataType | str | Sequence[str] | None

# A bool is an int and a datetime is a date, so those come first.
_INFERRED: dict[Any, t.DataType] = {
    type(None): t.NullType(),
    bool: t.BooleanType(),
    int: t.LongType(),
    float: t.DoubleType(),
    str: t.StringType(),
    bytes | bytearray: t.BinaryType(),
    decimal.Decimal: t.DecimalType(38, 18),
    datetime.datetime: t.TimestampType(),
    datetime.date: t.DateType(),
    datetime.timedelta: t.DayTimeIntervalType(),
}
_ACCEPTED: dict[Any, Any] = {
    t.BooleanType: bool,
    t.IntegralType: int,
    t.FloatType | t.DoubleType: float | int,
    t.DecimalType: decimal.Decimal | int,
    t.BinaryType: bytes | bytearray,
    t.DateType: datetime.date,
    t.TimestampType | t.TimestampNTZType: datetime.datetime,
    t.DayTimeIntervalType: datetime.timedelta,
    t.ArrayType: list | tuple,
    t.MapType: Mapping,
}


def rows_query(data: Any, schema: Schema) -> str:
    if hasattr(data, "itertuples"):  # The data is a pandas DataFrame.
        schema = [str(name) for name in data.columns] if schema is None else schema
        data = data.astype(object).where(data.notna(), None).itertuples(index=False, name=None)
    rows = list(data)
    if not isinstance(schema, t.DataType | str):
        inferred = _infer(rows)
        return _values_query(rows, inferred, [*(schema or ()), *inferred.names[len(schema or ()) :]])
    kind = t.as_type(schema)
    if isinstance(kind, t.StructType):
        return _values_query(rows, kind, kind.names)
    return _values_query([(row,) for row in rows], t.StructType().add("value", kind), ["value"])


def _values_query(rows: list[Any], schema: t.StructType, names: list[str]) -> str:
    if not names or len(names) != len(schema):
        raise PySparkValueError(f"there are {len(names)} names for {len(schema)} columns")
    cells = [_cells(row, schema) for row in rows] or [["NULL"] * len(schema)]
    values = ", ".join(f"({', '.join(row)})" for row in cells)
    items = ", ".join(
        f"CAST(col{i} AS {t.sql_type(field.dataType)}) AS {quote_name(name)}"
        for i, (field, name) in enumerate(zip(schema, names, strict=True), 1)
    )
    return f"SELECT {items} FROM VALUES {values}" + " LIMIT 0" * (not rows)


def _cells(row: Any, schema: t.StructType) -> list[str]:
    if not isinstance(row, tuple | list):
        named = _named(row)
        row = [named.get(name) for name in schema.names]
    if len(row) != len(schema):
        raise PySparkValueError(f"{row!r} has {len(row)} values, and its schema has {len(schema)} fields")
    for value, field in zip(row, schema, strict=True):
        if value is None and not field.nullable:
            raise PySparkValueError(f"`{field.name}` is not nullable, but is None in {row!r}")
    return [_constant(value, field.dataType, field.name) for value, field in zip(row, schema, strict=True)]


def _constant(value: Any, kind: t.DataType, name: str) -> str:
    if value is None:
        return "NULL"
    if isinstance(kind, t.StringType | t.CharType | t.VarcharType):
        return quote_text(setting_text(value))
    if isinstance(kind, t.StructType):
        pairs = zip(map(quote_text, kind.names), _cells(value, kind), strict=True)
        return _call("named_struct", (side for pair in pairs for side in pair))
    if not any(isinstance(kind, ours) and isinstance(value, python) for ours, python in _ACCEPTED.items()):
        raise PySparkTypeError(f"`{name}` is {kind.simpleString()}, and cannot take {value!r}")
    if isinstance(kind, t.ArrayType):
        return _call("array", (_constant(item, kind.elementType, name) for item in value))
    if isinstance(kind, t.MapType):
        sides = (zip(entry, (kind.keyType, kind.valueType), strict=True) for entry in value.items())
        return _call("map", (_constant(*side, name) for entry in sides for side in entry))
    # Each decimal is cast by itself, as the common type of several could have too many digits.
    if isinstance(kind, t.DecimalType):
        return f"CAST('{decimal.Decimal(value):f}' AS {t.sql_type(kind)})"
    return literal(value)


def _call(function: str, arguments: Iterable[str]) -> str:
    return f"{function}({', '.join(arguments)})"


def _named(row: Any) -> Mapping[str, Any]:
    if isinstance(row, Mapping):
        return dict(sorted(row.items()))
    if isinstance(row, tuple | list):
        numbered = [f"_{i + 1}" for i in range(len(row))]
        return dict(
            zip(getattr(row, "__fields__", None) or getattr(row, "_fields", numbered), row, strict=True)
        )
    if not hasattr(row, "__dict__"):
        raise PySparkTypeError(f"{row!r} is not a row: give a tuple, a Row or a dict")
    return _named(vars(row))


def _infer(rows: list[Any]) -> t.StructType:
    if not rows:
        raise PySparkValueError("no schema can be inferred from no rows")
    schema = reduce(_merged_fields, map(_struct_of, rows))
    for field in schema:
        if isinstance(field.dataType, t.NullType):
            raise PySparkValueError(f"the type of `{field.name}` cannot be inferred from None; give a schema")
    return schema


def _struct_of(row: Any) -> t.StructType:
    return t.StructType([t.StructField(name, _type_of(value)) for name, value in _named(row).items()])


def _type_of(value: Any) -> t.DataType:
    if isinstance(value, list):
        return t.ArrayType(_type_of_all(value))
    if isinstance(value, Mapping):
        return t.MapType(_type_of_all(value.keys()), _type_of_all(value.values()))
    kind = next((kind for python, kind in _INFERRED.items() if isinstance(value, python)), None)
    return _struct_of(value) if kind is None else kind


def _type_of_all(values: Iterable[Any]) -> t.DataType:
    return reduce(_merged, map(_type_of, values), _type_of(None))


def _merged(a: t.DataType, b: t.DataType) -> t.DataType:
    match a, b:
        case _ if a == b:
            return a
        case (t.NullType(), other) | (other, t.NullType()):
            return other
        case (t.StringType(), t.AtomicType()) | (t.AtomicType(), t.StringType()):
            return t.StringType()
        case t.ArrayType() as x, t.ArrayType() as y:
            return t.ArrayType(_merged(x.elementType, y.elementType))
        case t.MapType() as m, t.MapType() as n:
            return t.MapType(_merged(m.keyType, n.keyType), _merged(m.valueType, n.valueType))
        case t.StructType() as r, t.StructType() as s:
            return _merged_fields(r, s)
    raise PySparkTypeError(f"a column has values of both {a.simpleString()} and {b.simpleString()}")


def _merged_fields(a: t.StructType, b: t.StructType) -> t.StructType:
    kinds = {field.name: field.dataType for field in a}
    for field in b:
        kinds[field.name] = _merged(kinds.get(field.name, t.NullType()), field.dataType)
    return t.StructType([t.StructField(name, kind) for name, kind in kinds.items()])
