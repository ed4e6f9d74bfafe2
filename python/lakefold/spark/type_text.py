"""Reads types from DDL, and draws them as `printSchema` does."""

import re
from collections.abc import Iterator

from lakefold.spark import types as t
from lakefold.spark.errors import ParseException

_TOKEN = re.compile(r"""--.*|`(?:[^`]|``)*`|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\w+|\S""")
_SPELLINGS: dict[type[t.DataType], str] = {
    t.NullType: "void",
    t.BooleanType: "boolean",
    t.ByteType: "tinyint byte",
    t.ShortType: "smallint short",
    t.IntegerType: "int integer",
    t.LongType: "bigint long",
    t.FloatType: "float real",
    t.DoubleType: "double",
    t.DecimalType: "decimal dec numeric",
    t.StringType: "string",
    t.CharType: "char character",
    t.VarcharType: "varchar",
    t.BinaryType: "binary",
    t.DateType: "date",
    t.TimestampType: "timestamp timestamp_ltz",
    t.TimestampNTZType: "timestamp_ntz",
    t.VariantType: "variant",
}
_ATOMS = {word: kind for kind, words in _SPELLINGS.items() for word in words.split()}


def parse_ddl(text: str) -> t.DataType:
    """Either a type, as in `array<int>`, or the fields of a struct, as in `id int, name: string`."""
    try:
        return _Parser(text).whole(as_fields=False)
    except ParseException:
        return _Parser(text).whole(as_fields=True)


def parse_schema(schema: t.DataType | str) -> t.StructType:
    kind = t.as_type(schema)
    if not isinstance(kind, t.StructType):
        raise ParseException(f"a schema needs names, as in `id {kind.simpleString()}`")
    return kind


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = ["", *(token for token in reversed(_TOKEN.findall(text)) if token[:2] != "--")]

    def whole(self, as_fields: bool) -> t.DataType:
        kind = self._fields(until="") if as_fields else self._type()
        if self._tokens[-1]:
            raise self._error("a comma or the end")
        return kind

    def _type(self) -> t.DataType:
        if self._accept("interval"):
            return self._interval()
        if self._is("array", "map", "struct"):
            return self._nested()
        if not self._is(*_ATOMS):
            raise self._error("a type")
        atom, sizes = _ATOMS[self._tokens.pop().lower()], self._sizes()
        try:
            return atom(*sizes)
        except TypeError:
            raise self._error(f"another size of {atom.typeName()}") from None

    def _nested(self) -> t.DataType:
        word = self._tokens.pop().lower()
        self._expect("<")
        kind = self._fields(until=">") if word == "struct" else self._type()
        if word == "map":
            self._expect(",")
            kind = t.MapType(kind, self._type())
        self._expect(">")
        return t.ArrayType(kind) if word == "array" else kind

    def _sizes(self) -> list[int]:
        sizes: list[int] = []
        while self._accept("," if sizes else "("):
            if not self._tokens[-1].isdecimal():
                raise self._error("a number")
            sizes.append(int(self._tokens.pop()))
        if sizes:
            self._expect(")")
        return sizes

    def _interval(self) -> t.DataType:
        kind = t.YearMonthIntervalType if self._is("year", "month") else t.DayTimeIntervalType
        units: list[int] = []
        while not units or (len(units) == 1 and self._accept("to")):
            if not self._is(*kind.units):
                raise self._error("a unit of time")
            units.append(kind.units.index(self._tokens.pop().lower()))
        return kind(*units)

    def _fields(self, until: str) -> t.StructType:
        struct = t.StructType()
        while not self._is(until) and (not struct.fields or self._accept(",")):
            struct.add(self._field())
        return struct

    def _field(self) -> t.StructField:
        if not re.match(r"\w|`.*`", self._tokens[-1], re.DOTALL):
            raise self._error("a name")
        name = self._tokens.pop()
        self._accept(":")
        field = t.StructField(name[1:-1].replace("``", "`") if name[0] == "`" else name, self._type())
        if self._accept("not"):
            self._expect("null")
            field.nullable = False
        if self._accept("comment"):
            if not self._tokens[-1].startswith(("'", '"')):
                raise self._error("a comment in quotes")
            field.metadata["comment"] = re.sub(r"\\(.)", r"\1", self._tokens.pop()[1:-1])
        return field

    def _is(self, *words: str) -> bool:
        return self._tokens[-1].lower() in words

    def _accept(self, word: str) -> bool:
        return self._is(word) and bool(self._tokens.pop())

    def _expect(self, word: str) -> None:
        if not self._accept(word):
            raise self._error(f"`{word}`")

    def _error(self, expected: str) -> ParseException:
        found = f"`{self._tokens[-1]}`" if self._tokens[-1] else "the end"
        return ParseException(f"expected {expected} before {found} in the schema {self._text!r}")


def tree(schema: t.StructType, max_depth: int | None) -> str:
    def lines(kind: t.DataType, depth: int) -> Iterator[str]:
        if max_depth and 0 < max_depth <= depth:
            return
        for name, part, note in _parts(kind):
            spelling = part.jsonValue() if isinstance(part, t.AtomicType) else part.typeName()
            yield f"{' |   ' * depth} |-- {name}: {spelling}{note}\n"
            yield from lines(part, depth + 1)

    return "root\n" + "".join(lines(schema, 0))


def _parts(kind: t.DataType) -> list[tuple[str, t.DataType, str]]:
    def note(name: str, value: bool) -> str:
        return f" ({name} = {str(value).lower()})"

    if isinstance(kind, t.StructType):
        return [(field.name, field.dataType, note("nullable", field.nullable)) for field in kind]
    if isinstance(kind, t.ArrayType):
        return [("element", kind.elementType, note("containsNull", kind.containsNull))]
    if isinstance(kind, t.MapType):
        value = ("value", kind.valueType, note("valueContainsNull", kind.valueContainsNull))
        return [("key", kind.keyType, ""), value]
    return []
