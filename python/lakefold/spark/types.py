"""Implements `pyspark.sql.types`. Each type can be written for people, as SQL and as JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any, ClassVar

from lakefold.spark.errors import ParseException, PySparkTypeError, PySparkValueError
from lakefold.spark.row import Row
from lakefold.spark.type_text import DAY_TIME_UNITS, YEAR_MONTH_UNITS, JsonType, parse_ddl, tree

__all__ = [
    "ArrayType", "BinaryType", "BooleanType", "ByteType", "CharType", "DataType", "DateType",
    "DayTimeIntervalType", "DecimalType", "DoubleType", "FloatType", "IntegerType", "LongType", "MapType",
    "NullType", "Row", "ShortType", "StringType", "StructField", "StructType", "TimestampNTZType",
    "TimestampType", "VarcharType", "VariantType", "VariantVal", "YearMonthIntervalType",
]  # fmt: skip


class DataType:
    _simple: ClassVar[str] = ""  # A type sets this if its name in SQL is not that of its class.

    @classmethod
    def typeName(cls) -> str:
        return cls.__name__.removesuffix("Type").lower()

    @classmethod
    def fromDDL(cls, ddl: str) -> "DataType":
        return _from_json(ddl)

    def simpleString(self) -> str:
        return self._simple or self.typeName()

    def jsonValue(self) -> Any:
        return self.simpleString() if vars(self) else self.typeName()

    def json(self) -> str:
        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.simpleString())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


class AtomicType(DataType): ...


class NumericType(AtomicType): ...


class IntegralType(NumericType): ...


class FractionalType(NumericType): ...


class StringType(AtomicType): ...


class BinaryType(AtomicType): ...


class BooleanType(AtomicType): ...


class DateType(AtomicType): ...


class TimestampType(AtomicType): ...


class VariantType(AtomicType): ...


class FloatType(FractionalType): ...


class DoubleType(FractionalType): ...


class ByteType(IntegralType):
    _simple = "tinyint"


class ShortType(IntegralType):
    _simple = "smallint"


class IntegerType(IntegralType):
    _simple = "int"


class LongType(IntegralType):
    _simple = "bigint"


class NullType(DataType):
    @classmethod
    def typeName(cls) -> str:
        return "void"


class TimestampNTZType(AtomicType):
    @classmethod
    def typeName(cls) -> str:
        return "timestamp_ntz"


class _SizedText(AtomicType):
    def __init__(self, length: int) -> None:
        self.length = length

    def simpleString(self) -> str:
        return f"{self.typeName()}({self.length:d})"


class CharType(_SizedText): ...


class VarcharType(_SizedText): ...


class DecimalType(FractionalType):
    def __init__(self, precision: int = 10, scale: int = 0) -> None:
        self.precision = precision
        self.scale = scale

    def simpleString(self) -> str:
        return f"decimal({self.precision:d},{self.scale:d})"

    def __repr__(self) -> str:
        return f"DecimalType({self.precision},{self.scale})"


class _Interval(AtomicType):
    units: ClassVar[tuple[str, ...]]

    def __init__(self, startField: int | None = None, endField: int | None = None) -> None:
        self.startField = startField or 0
        last = len(self.units) - 1 if startField is None else startField
        self.endField = last if endField is None else endField

    def simpleString(self) -> str:
        return "interval " + " to ".join(self.units[i] for i in sorted({self.startField, self.endField}))


class DayTimeIntervalType(_Interval):
    DAY, HOUR, MINUTE, SECOND = range(4)
    units = DAY_TIME_UNITS


class YearMonthIntervalType(_Interval):
    YEAR, MONTH = range(2)
    units = YEAR_MONTH_UNITS


class ArrayType(DataType):
    def __init__(self, elementType: DataType, containsNull: bool = True) -> None:
        self.elementType = _checked(elementType)
        self.containsNull = containsNull

    def simpleString(self) -> str:
        return f"array<{self.elementType.simpleString()}>"

    def jsonValue(self) -> Any:
        return {"type": "array", **vars(self), "elementType": self.elementType.jsonValue()}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> "ArrayType":
        return cls(_from_json(json["elementType"]), json.get("containsNull", True))


class MapType(DataType):
    def __init__(self, keyType: DataType, valueType: DataType, valueContainsNull: bool = True) -> None:
        self.keyType = _checked(keyType)
        self.valueType = _checked(valueType)
        self.valueContainsNull = valueContainsNull

    def simpleString(self) -> str:
        return f"map<{self.keyType.simpleString()},{self.valueType.simpleString()}>"

    def jsonValue(self) -> Any:
        parts = {"keyType": self.keyType.jsonValue(), "valueType": self.valueType.jsonValue()}
        return {"type": "map", **vars(self), **parts}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> "MapType":
        key, value = _from_json(json["keyType"]), _from_json(json["valueType"])
        return cls(key, value, json.get("valueContainsNull", True))


class StructField(DataType):
    def __init__(
        self, name: str, dataType: DataType, nullable: bool = True, metadata: dict[str, Any] | None = None
    ) -> None:
        self.name = name
        self.dataType = _checked(dataType)
        self.nullable = nullable
        self.metadata = metadata or {}

    def simpleString(self) -> str:
        return f"{self.name}:{self.dataType.simpleString()}"

    def jsonValue(self) -> Any:
        kind = self.dataType.jsonValue()
        return {"name": self.name, "type": kind, "nullable": self.nullable, "metadata": self.metadata}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> "StructField":
        return cls(json["name"], _from_json(json["type"]), json.get("nullable", True), json.get("metadata"))

    def __repr__(self) -> str:
        return f"StructField({self.name!r}, {self.dataType!r}, {self.nullable})"


class StructType(DataType):
    def __init__(self, fields: list[StructField] | None = None) -> None:
        self.fields = list(fields or [])
        if not all(isinstance(field, StructField) for field in self.fields):
            raise PySparkTypeError("a StructType takes a list of StructField")

    def add(
        self,
        field: str | StructField,
        data_type: str | DataType | None = None,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> "StructType":
        if isinstance(field, str):
            if data_type is None:
                raise PySparkValueError(f"the field `{field}` needs a type")
            field = StructField(field, as_type(data_type), nullable, metadata)
        self.fields.append(field)
        return self

    def fieldNames(self) -> list[str]:
        return [field.name for field in self.fields]

    names = property(fieldNames)

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, slice):
            return StructType(self.fields[key])
        if isinstance(key, str) and key not in self.names:
            raise KeyError(f"there is no field `{key}`")
        return self.fields[self.names.index(key) if isinstance(key, str) else key]

    def simpleString(self) -> str:
        return f"struct<{','.join(field.simpleString() for field in self)}>"

    def toDDL(self) -> str:
        return ",".join(_sql_field(field) + ("" if field.nullable else " NOT NULL") for field in self)

    def treeString(self, maxDepth: int | None = None) -> str:
        return tree(self.jsonValue(), maxDepth)

    def jsonValue(self) -> Any:
        return {"type": "struct", "fields": [field.jsonValue() for field in self]}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> "StructType":
        return cls([StructField.fromJson(field) for field in json["fields"]])


_PLAIN_TYPES = {
    kind.typeName(): kind
    for kind in (
        NullType, BooleanType, ByteType, ShortType, IntegerType, LongType, FloatType, DoubleType, StringType,
        BinaryType, DateType, TimestampType, TimestampNTZType, VariantType,
    )
}  # fmt: skip
_SIZED_TYPES: dict[str, Any] = {"decimal": DecimalType, "char": CharType, "varchar": VarcharType}


def as_type(kind: DataType | str) -> DataType:
    return DataType.fromDDL(kind) if isinstance(kind, str) else _checked(kind)


class VariantVal(str):
    """The value of a variant, which is its JSON."""

    def toJson(self) -> str:
        return str(self)

    def toPython(self) -> Any:
        return json.loads(self)


def _parse_datatype_string(s: str) -> DataType:
    """PySpark has this as a private function, which frameworks call."""
    return as_type(s)


def as_schema(schema: DataType | str) -> StructType:
    kind = as_type(schema)
    if not isinstance(kind, StructType):
        raise ParseException(f"a schema needs names, as in `id {kind.simpleString()}`")
    return kind


def sql_type(kind: DataType | str) -> str:
    """Writes a type as SQL, with the names of fields in quotes. A string is taken to be SQL already."""
    if isinstance(kind, str):
        return kind
    if isinstance(kind, StructType):
        return f"STRUCT<{', '.join(map(_sql_field, kind))}>"
    if isinstance(kind, ArrayType):
        return f"ARRAY<{sql_type(kind.elementType)}>"
    if isinstance(kind, MapType):
        return f"MAP<{sql_type(kind.keyType)}, {sql_type(kind.valueType)}>"
    return _checked(kind).simpleString().upper()


def _sql_field(field: StructField) -> str:
    return f"`{field.name.replace('`', '``')}` {sql_type(field.dataType)}"


def _checked(kind: object) -> DataType:
    if not isinstance(kind, DataType):
        raise PySparkTypeError(f"{kind!r} is not a type such as `StringType()`")
    return kind


def _from_json(value: JsonType) -> DataType:
    """Makes a type of its JSON, in which a string may be any DDL."""
    if isinstance(value, str) and value not in _PLAIN_TYPES:
        value = parse_ddl(value)
    if isinstance(value, str):
        return _from_json_name(value)
    nested: dict[str, Any] = {"array": ArrayType, "map": MapType, "struct": StructType}
    if value["type"] not in nested:
        raise PySparkValueError(f"the type `{value['type']}` is not supported")
    return _checked(nested[value["type"]].fromJson(value))


def _from_json_name(text: str) -> DataType:
    """Makes a type of a name such as `long`, `decimal(9,2)` or `interval day to hour`."""
    if text in _PLAIN_TYPES:
        return _PLAIN_TYPES[text]()
    name, *words = re.findall(r"\w+", text)
    if name != "interval":
        return _checked(_SIZED_TYPES[name](*map(int, words)))
    kind = YearMonthIntervalType if words[0] in YEAR_MONTH_UNITS else DayTimeIntervalType
    return kind(*(kind.units.index(word) for word in words if word != "to"))
