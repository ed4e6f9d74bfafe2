"""Turns the engine's JSON into Python's values, by their types. Timestamps are in UTC, without a zone."""

import json
import struct
from base64 import b64decode
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from lakefold.spark import types as t
from lakefold.spark.row import Row, named_row

Decoder = Callable[[Any], Any]


def decode_rows(lines: list[str], schema: t.StructType) -> list[Row]:
    decode = decoder(schema)
    return [decode(parse_json(line)) for line in lines]


def parse_json(text: str) -> Any:
    """Parses JSON, but keeps objects as lists of pairs and fractions as text.

    The names in an object may repeat, and a float would round a decimal.
    """
    return json.loads(text, object_pairs_hook=list, parse_float=str)


def decoder(kind: t.DataType) -> Decoder:
    """Returns a function that converts what `parse_json` gives for a value of this type."""
    convert = _converter(kind)
    return lambda value: None if value is None else convert(value)


def _converter(kind: t.DataType) -> Decoder:
    if isinstance(kind, t.StructType):
        names, fields = kind.names, [decoder(field.dataType) for field in kind]
        return lambda pairs: named_row(names, (f(pair[1]) for f, pair in zip(fields, pairs, strict=True)))
    if isinstance(kind, t.ArrayType):
        element = decoder(kind.elementType)
        return lambda items: [element(item) for item in items]
    if isinstance(kind, t.MapType):
        key, value = _key_converter(kind.keyType), decoder(kind.valueType)
        return lambda pairs: {key(text): value(item) for text, item in pairs}
    return _ATOMS.get(type(kind), lambda value: value)


def _key_converter(kind: t.DataType) -> Decoder:
    """Returns the converter for a map's keys, which are text in JSON whatever their type."""
    convert = _converter(kind)
    is_json = isinstance(kind, t.IntegralType | t.BooleanType) or not isinstance(kind, t.AtomicType)
    return (lambda text: convert(parse_json(text))) if is_json else convert


def _timestamp(text: str) -> datetime:
    seconds, _, fraction = text.removesuffix("Z").partition(".")
    return datetime.fromisoformat(seconds).replace(microsecond=int(fraction.ljust(6, "0")))


_ATOMS: dict[type[t.DataType], Decoder] = {
    t.FloatType: lambda text: struct.unpack("f", struct.pack("f", float(text)))[0],
    t.DoubleType: float,
    t.DecimalType: Decimal,
    t.BinaryType: b64decode,
    t.VariantType: t.VariantVal,
    t.DateType: date.fromisoformat,
    t.TimestampType: _timestamp,
    t.TimestampNTZType: _timestamp,
}
