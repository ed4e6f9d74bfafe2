#include "lakefold/sql/values/type.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lakefold/base/error.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"

namespace lakefold::sql {
namespace {

constexpr std::array<std::string_view, 17> kKindNames = {
    "void",   "boolean", "tinyint", "smallint",      "int",       "bigint",   "decimal",  "float",  "double",
    "string", "binary",  "date",    "timestamp_ntz", "timestamp", "interval", "interval", "variant"};

TypePtr PlainArrowType(Kind kind) {
  switch (kind) {
    case Kind::kVoid:
      return arrow::null();
    case Kind::kBoolean:
      return arrow::boolean();
    case Kind::kTinyint:
      return arrow::int8();
    case Kind::kSmallint:
      return arrow::int16();
    case Kind::kInt:
      return arrow::int32();
    case Kind::kBigint:
      return arrow::int64();
    case Kind::kFloat:
      return arrow::float32();
    case Kind::kDouble:
      return arrow::float64();
    case Kind::kBinary:
      return arrow::binary();
    case Kind::kDate:
      return arrow::date32();
    case Kind::kTimestampNtz:
      return TimestampNtzType();
    case Kind::kTimestamp:
      return TimestampType();
    case Kind::kVariant:
      return VariantType();
    default:
      return arrow::utf8();
  }
}

}  // namespace

Type Type::Decimal(int precision, int scale) {
  Type type(Kind::kDecimal);
  type.first_ = precision;
  type.last_ = scale;
  return type;
}

Type Type::Interval(IntervalUnit first, IntervalUnit last) {
  Type type(first <= IntervalUnit::kMonth ? Kind::kYearMonth : Kind::kDayTime);
  type.first_ = static_cast<int>(first);
  type.last_ = static_cast<int>(last);
  return type;
}

Type Type::Array(Type element) {
  Type type = Struct({{"element", std::move(element)}});
  type.kind_ = Kind::kArray;
  return type;
}

Type Type::Map(Type key, Type value) {
  Type type = Array(Struct({{"key", std::move(key)}, {"value", std::move(value)}}));
  type.kind_ = Kind::kMap;
  return type;
}

Type Type::Struct(std::vector<Field> fields) {
  Type type(Kind::kStruct);
  type.fields_ = std::make_shared<const std::vector<Field>>(std::move(fields));
  return type;
}

bool Type::Contains(Kind kind) const {
  return is(kind) || std::ranges::any_of(fields(), [&](const Field& f) { return f.type.Contains(kind); });
}

const Type& Type::element() const { return fields()[0].type; }
const Type& Type::key() const { return element().fields()[0].type; }
const Type& Type::value() const { return element().fields()[1].type; }
std::span<const Field> Type::fields() const { return fields_ ? *fields_ : std::span<const Field>(); }

std::string Type::Name() const {
  if (is(Kind::kDecimal)) return fmt::format("decimal({},{})", precision(), scale());
  if (is(Kind::kArray)) return fmt::format("array<{}>", element().Name());
  if (is(Kind::kMap)) return fmt::format("map<{},{}>", key().Name(), value().Name());
  if (is(Kind::kStruct)) {
    std::string list;
    for (const Field& field : fields())
      list += (list.empty() ? "" : ",") + field.name + ":" + field.type.Name();
    return fmt::format("struct<{}>", list);
  }
  std::string name(kKindNames[static_cast<size_t>(kind_)]);
  if (is_interval()) name += fmt::format(" {}", UnitName(first_unit()));
  if (is_interval() && first_ != last_) name += fmt::format(" to {}", UnitName(last_unit()));
  return name;
}

bool Type::operator==(const Type& other) const {
  const auto same = [](const Field& a, const Field& b) { return a.name == b.name && a.type == b.type; };
  return kind_ == other.kind_ && first_ == other.first_ && last_ == other.last_ &&
         (fields_ == other.fields_ || std::ranges::equal(fields(), other.fields(), same));
}

std::string_view UnitName(IntervalUnit unit) {
  constexpr std::array<std::string_view, 6> kNames = {"year", "month", "day", "hour", "minute", "second"};
  return kNames[static_cast<size_t>(unit)];
}

Type FromArrow(const arrow::DataType& type) {
  if (IsVariant(type)) return Kind::kVariant;
  if (type.id() == arrow::Type::DECIMAL128) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    return Type::Decimal(decimal.precision(), decimal.scale());
  }
  std::vector<Field> fields;
  for (const FieldPtr& field : type.fields()) fields.push_back({field->name(), FromArrow(*field->type())});
  if (type.id() == arrow::Type::STRUCT) return Type::Struct(std::move(fields));
  if (type.id() == arrow::Type::LIST) return Type::Array(fields[0].type);
  if (type.id() == arrow::Type::MAP) {
    return Type::Map(fields[0].type.fields()[0].type, fields[0].type.fields()[1].type);
  }
  if (type.id() == arrow::Type::STRING) return Kind::kString;
  for (int number = 0; number <= static_cast<int>(Kind::kTimestamp); ++number) {
    if (type.Equals(PlainArrowType(static_cast<Kind>(number)))) return static_cast<Kind>(number);
  }
  throw Error(kUnsupported, fmt::format("Spark SQL has no type for {}", type.ToString()));
}

TypePtr ToArrow(const Type& type) {
  if (type.is(Kind::kDecimal)) return arrow::decimal128(type.precision(), type.scale());
  if (type.is(Kind::kArray)) return ListType(ToArrow(type.element()));
  if (type.is(Kind::kMap)) return MapType(ToArrow(type.key()), ToArrow(type.value()));
  if (!type.is(Kind::kStruct)) return PlainArrowType(type.kind());
  arrow::FieldVector fields;
  for (const Field& field : type.fields()) fields.push_back(arrow::field(field.name, ToArrow(field.type)));
  return arrow::struct_(fields);
}

}  // namespace lakefold::sql
