#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/sql/values/cast.h"

namespace lakefold::sql {
namespace {

bool AllFieldsCast(const Type& from, const Type& to, bool (*can_cast)(const Type&, const Type&)) {
  return from.kind() == to.kind() &&
         std::ranges::equal(from.fields(), to.fields(), can_cast, &Field::type, &Field::type);
}

// Digits before the point are kept, at the cost of those after it.
Type CommonDecimal(const Type& a, const Type& b) {
  const int whole = std::max(a.precision() - a.scale(), b.precision() - b.scale());
  const int scale = std::min(std::max(a.scale(), b.scale()), kMaxPrecision - whole);
  return Type::Decimal(whole + scale, scale);
}

std::optional<Type> CommonNested(const Type& a, const Type& b, bool is_ansi) {
  if (a.kind() != b.kind() || a.fields().size() != b.fields().size()) return std::nullopt;
  std::vector<Field> fields;
  for (size_t i = 0; i < a.fields().size(); ++i) {
    const auto common = CommonType(a.fields()[i].type, b.fields()[i].type, is_ansi);
    if (!common || !EqualsIgnoreCase(a.fields()[i].name, b.fields()[i].name)) return std::nullopt;
    fields.push_back({a.fields()[i].name, *common});
  }
  if (a.is(Kind::kArray)) return Type::Array(fields[0].type);
  if (a.is(Kind::kMap)) return Type::Map(fields[0].type.fields()[0].type, fields[0].type.fields()[1].type);
  return Type::Struct(std::move(fields));
}

std::optional<Type> CommonWithString(const Type& other, bool is_ansi) {
  if (!is_ansi)
    return other.is_numeric() || other.is_datetime() || other.is_interval()
               ? std::optional<Type>(Kind::kString)
               : std::nullopt;
  if (other.is_numeric()) return other.is_integer() ? Kind::kBigint : Kind::kDouble;
  if (other.is_nested() || other.is_interval() || other.is(Kind::kVariant)) return std::nullopt;
  return other;
}

}  // namespace

bool CanCastImplicitly(const Type& from, const Type& to) {
  if (from.is(Kind::kVoid)) return true;
  if (from.is_nested() || to.is_nested()) return AllFieldsCast(from, to, CanCastImplicitly);
  if (to.is(Kind::kVoid) || to.is(Kind::kVariant)) return from == to;
  return from.kind() == to.kind() || from.is(Kind::kString) || to.is(Kind::kString) ||
         (from.is_numeric() && to.is_numeric()) || (from.is_datetime() && to.is_datetime());
}

bool CanCast(const Type& from, const Type& to) {
  if (to.is(Kind::kString) || CanCastImplicitly(from, to)) return true;
  if (from.is(Kind::kVariant))
    return !to.is(Kind::kVoid) && (!to.is(Kind::kMap) || to.key().is(Kind::kString));
  if (to.is(Kind::kVariant)) return from.is_numeric() || from.is(Kind::kString) || from.is(Kind::kBoolean);
  if (from.is_nested()) return AllFieldsCast(from, to, CanCast);
  const auto is_counted = [](const Type& number, const Type& other) {
    return number.is_numeric() && (other.is(Kind::kBoolean) || other.is(Kind::kTimestamp) ||
                                   (other.is_interval() && !number.is_floating()));
  };
  return is_counted(from, to) || is_counted(to, from);
}

Type AsDecimal(const Type& type) {
  if (type.is(Kind::kDecimal)) return type;
  return Type::Decimal(type.is(Kind::kTinyint)    ? 3
                       : type.is(Kind::kSmallint) ? 5
                       : type.is(Kind::kInt)      ? 10
                                                  : 20,
                       0);
}

std::optional<Type> CommonType(const Type& a, const Type& b, bool is_ansi) {
  if (a == b || b.is(Kind::kVoid)) return a;
  if (a.is(Kind::kVoid)) return b;
  if (a.is(Kind::kString) || b.is(Kind::kString))
    return CommonWithString(a.is(Kind::kString) ? b : a, is_ansi);
  if (a.is_numeric() && b.is_numeric()) {
    if (!is_ansi && (a.is_integer() || b.is_integer()) && (a.is(Kind::kFloat) || b.is(Kind::kFloat)))
      return Kind::kFloat;
    if (a.is_floating() || b.is_floating()) return Kind::kDouble;
    if (a.is(Kind::kDecimal) || b.is(Kind::kDecimal)) return CommonDecimal(AsDecimal(a), AsDecimal(b));
    return std::max(a.kind(), b.kind());
  }
  if (a.is_datetime() && b.is_datetime()) return std::max(a.kind(), b.kind());
  if (a.is_interval() && a.kind() == b.kind()) {
    return Type::Interval(std::min(a.first_unit(), b.first_unit()), std::max(a.last_unit(), b.last_unit()));
  }
  return a.is_nested() ? CommonNested(a, b, is_ansi) : std::nullopt;
}

}  // namespace lakefold::sql
