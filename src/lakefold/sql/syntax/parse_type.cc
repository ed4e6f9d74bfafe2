#include <fmt/core.h>

#include <array>

#include "lakefold/base/text.h"
#include "lakefold/sql/syntax/parser.h"
#include "lakefold/sql/values/interval.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

struct TypeSpelling {
  std::string_view words;
  Kind kind;
};

constexpr TypeSpelling kTypeSpellings[] = {
    {"VOID", Kind::kVoid},
    {"BOOLEAN", Kind::kBoolean},
    {"TINYINT BYTE", Kind::kTinyint},
    {"SMALLINT SHORT", Kind::kSmallint},
    {"INT INTEGER", Kind::kInt},
    {"BIGINT LONG", Kind::kBigint},
    {"FLOAT REAL", Kind::kFloat},
    {"DOUBLE", Kind::kDouble},
    {"STRING VARCHAR CHAR CHARACTER", Kind::kString},
    {"BINARY", Kind::kBinary},
    {"DATE", Kind::kDate},
    {"TIMESTAMP TIMESTAMP_LTZ", Kind::kTimestamp},
    {"TIMESTAMP_NTZ", Kind::kTimestampNtz},
    {"VARIANT", Kind::kVariant},
};

}  // namespace

Type Parser::ReadType() {
  const Nested nested(*this);
  if (AcceptAny("DECIMAL DEC NUMERIC")) return ReadDecimalType();
  if (Accept("INTERVAL")) return ReadIntervalType();
  if (Accept("TIMESTAMP WITHOUT TIME ZONE")) return Kind::kTimestampNtz;
  if (IsAny("ARRAY MAP STRUCT")) {
    const std::string kind = ToLower(Advance().text);
    Expect("<");
    Type type = kind == "struct" ? Type::Struct(ReadFields()) : ReadType();
    if (kind == "array") type = Type::Array(type);
    if (kind == "map") {
      Expect(",");
      type = Type::Map(type, ReadType());
    }
    Expect(">");
    return type;
  }
  for (const auto& [words, kind] : kTypeSpellings) {
    if (!AcceptAny(words)) continue;
    if (kind == Kind::kString && Is("(")) Bracketed([&] { return ExpectInteger(); });
    if (Is("COLLATE")) Refuse("COLLATE");
    return kind;
  }
  Expected(
      "a type",
      "BOOLEAN TINYINT SMALLINT INT BIGINT FLOAT DOUBLE DECIMAL STRING BINARY DATE TIMESTAMP STRUCT ARRAY");
}

Type Parser::ReadSchema() { return Is("STRUCT <") ? ReadType() : Type::Struct(ReadFields()); }

std::vector<Field> Parser::ReadFields() {
  return List([&] {
    std::string name = ExpectIdentifier().text;
    Accept(":");
    Field field{std::move(name), ReadType()};
    while (Accept("NOT NULL") || Accept("PRIMARY KEY")) {
    }
    if (Accept("COMMENT")) ExpectString();
    return field;
  });
}

Type Parser::ReadDecimalType() {
  const size_t start = position();
  if (!Accept("(")) return Type::Decimal(10, 0);
  const int64_t precision = ExpectInteger();
  const int64_t scale = Accept(",") ? ExpectInteger() : 0;
  Expect(")");
  if (precision < 1 || precision > kMaxPrecision || scale < 0 || scale > precision) {
    Invalid(start, fmt::format("a decimal has 1 to {} digits, and no more than those after the point",
                               kMaxPrecision));
  }
  return Type::Decimal(precision, scale);
}

Type Parser::ReadIntervalType() {
  const size_t start = position();
  const auto read_unit = [&] {
    const auto unit = IsName() ? FindUnit(Peek().text) : std::nullopt;
    if (!unit) Expected("YEAR, MONTH, DAY, HOUR, MINUTE or SECOND");
    Advance();
    return *unit;
  };
  const IntervalUnit first = read_unit();
  const IntervalUnit last = Accept("TO") ? read_unit() : first;
  if (last < first || (first <= IntervalUnit::kMonth && last > IntervalUnit::kMonth)) {
    Invalid(start, "an interval goes from YEAR to MONTH, or from DAY down to SECOND");
  }
  return Type::Interval(first, last);
}

}  // namespace lakefold::sql
