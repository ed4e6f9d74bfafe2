#include "lakefold/sql/values/cast.h"

#include <fmt/core.h>

#include <cmath>

#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/sql/values/datetime.h"
#include "lakefold/sql/values/errors.h"
#include "lakefold/sql/values/interval.h"
#include "lakefold/sql/values/json_values.h"
#include "lakefold/sql/values/number.h"
#include "lakefold/sql/values/strings.h"
#include "lakefold/sql/values/time_zone.h"

namespace lakefold::sql {
namespace {

using MaybeValue = std::optional<Value>;

MaybeValue IfFits(std::optional<Int128> number, const Type& type) {
  if (!number || !Fits(*number, type)) return std::nullopt;
  return Value(*number);
}

Value Floating(double real, const Type& type) {
  return type.is(Kind::kFloat) ? double{static_cast<float>(real)} : real;
}

std::string_view TrimControls(std::string_view text) {
  while (!text.empty() && static_cast<unsigned char>(text.front()) <= ' ') text.remove_prefix(1);
  while (!text.empty() && static_cast<unsigned char>(text.back()) <= ' ') text.remove_suffix(1);
  return text;
}

// A cast to TIMESTAMP_NTZ checks a zone in the text, but does not apply it.
MaybeValue FromTimeText(std::string_view text, const Type& to) {
  const std::optional<WrittenTime> time = ParseCastTimestamp(text);
  MaybeValue local = time ? IfFits(Int128{time->days} * kDayUs + time->time_of_day_us, to) : std::nullopt;
  if (!local || time->zone.empty()) return local;
  const auto zone = TimeZone::Find(Trim(time->zone));
  if (!zone) return std::nullopt;
  if (to.is(Kind::kTimestampNtz)) return local;
  return Value(zone->ToUtc(local->integer()));
}

MaybeValue FromString(const std::string& whole, const Type& to) {
  if (to.is(Kind::kBinary)) return Value(whole);
  std::string_view text = TrimControls(whole);
  if (to.is_integer()) {
    if (!text.starts_with("+-")) Consume(text, "+");
    return IfFits(ParseInteger(text), to);
  }
  if (to.is_floating()) {
    const auto real = ParseDouble(text);
    return real ? MaybeValue(Floating(*real, to)) : std::nullopt;
  }
  if (to.is(Kind::kDecimal)) {
    const auto digits = ReadDigits(text);
    return digits ? IfFits(ToUnscaled(*digits, to.scale()), to) : std::nullopt;
  }
  if (to.is(Kind::kDate)) return IfFits(ParseCastDate(text), to);
  if (to.is_timestamp()) return FromTimeText(text, to);
  if (to.is_interval()) return IfFits(ParseIntervalFields(text, to), to);
  if (IsOneOf(text, "t true y yes 1")) return Value(true);
  return IsOneOf(text, "f false n no 0") ? MaybeValue(Value(false)) : std::nullopt;
}

MaybeValue FromReal(double real, const Type& to) {
  if (to.is_floating()) return Floating(real, to);
  if (to.is(Kind::kBoolean)) return Value(real != 0);
  if (to.is(Kind::kDecimal))
    return std::isfinite(real) ? IfFits(ToUnscaled(DigitsOf(real), to.scale()), to) : MaybeValue(Value());
  if (to.is(Kind::kTimestamp)) real *= kSecondUs;
  constexpr double kBigintLimit = 0x1p63;  // Java lets this very number pass, as the largest bigint.
  if (!(std::abs(real) <= kBigintLimit)) return std::nullopt;
  return IfFits(static_cast<Int128>(real) - (real == kBigintLimit ? 1 : 0), to);
}

// A boolean is 0 or 1, a timestamp counts seconds, and an interval counts its last unit.
Decimal AsNumber(const Value& value, const Type& type) {
  if (type.is(Kind::kTimestamp) || (type.is_interval() && type.last_unit() == IntervalUnit::kSecond))
    return {value.number(), 6};
  if (type.is_interval()) return {value.number() / UnitSize(type.last_unit()), 0};
  return {value.number(), type.scale()};
}

MaybeValue FromNumber(Decimal number, const Type& from, const Type& to) {
  if (to.is(Kind::kBoolean)) return Value(number.unscaled != 0);
  if (to.is_floating()) return Floating(ToDouble(number), to);
  if (to.is(Kind::kDecimal)) return IfFits(Rescale(number.unscaled, number.scale, to.scale()), to);
  if (to.is(Kind::kTimestamp)) return IfFits(Rescale(number.unscaled, number.scale, 6, Rounding::kDown), to);
  if (to.is_interval()) return IfFits(Calculate('*', number, {UnitSize(to.last_unit()), 0}, 0), to);
  return IfFits(Rescale(number.unscaled, number.scale, 0,
                        from.is(Kind::kTimestamp) ? Rounding::kFloor : Rounding::kDown),
                to);
}

MaybeValue CastItems(const Value& value, const Type& from, const Type& to, bool lenient) {
  ValueList items;
  for (const Value& item : value.items()) {
    const size_t field = from.is(Kind::kStruct) ? items.size() : 0;
    MaybeValue cast = CastValue(item, from.fields()[field].type, to.fields()[field].type, lenient);
    if (from.is(Kind::kMap) ? !cast || cast->items()[0].is_null() : !cast && !lenient) return std::nullopt;
    items.push_back(cast ? std::move(*cast) : Value());
  }
  return Value(std::move(items));
}

// Java cuts a real number off at the ends of an int or a long, and a smaller integer is then that int,
// wrapped.
int64_t Saturated(double real, const Type& to) {
  const double limit = to.is(Kind::kBigint) ? 0x1p63 : 0x1p31;
  if (std::isnan(real)) return 0;
  return Wrapped(static_cast<Int128>(std::clamp(real, -limit, limit)) - (real >= limit ? 1 : 0), to);
}

// Returns the text before a fraction, as in "3.7", ".5" or "3.". Any other text stays as it is.
std::string WithoutFraction(std::string_view text) {
  const size_t point = text.find('.');
  if (point == std::string_view::npos || !std::ranges::all_of(text.substr(point + 1), IsDigit))
    return std::string(text);
  return std::string(text.substr(0, point)) + (point == 0 || (point == 1 && !IsDigit(text[0])) ? "0" : "");
}

std::string ItemsText(const Value& value, const Type& type) {
  std::vector<std::string> parts;
  for (const Value& item : value.items()) {
    parts.push_back(type.is(Kind::kMap)
                        ? ToText(item.items()[0], type.key()) + " -> " + ToText(item.items()[1], type.value())
                        : ToText(item, type.fields()[type.is(Kind::kStruct) ? parts.size() : 0].type));
  }
  return type.is(Kind::kArray) ? "[" + Join(parts) + "]" : "{" + Join(parts) + "}";
}

}  // namespace

std::optional<Value> CastValue(const Value& value, const Type& from, const Type& to, bool lenient) {
  if (value.is_null() || from == to) return value;
  if (from.is(Kind::kVariant)) return CastVariant(*ParseJson(value.text()), to, lenient);
  if (to.is(Kind::kVariant)) return Value(ToVariant(ToJson(value, from, {})));
  if (to.is(Kind::kString)) return Value(ToText(value, from));
  if (from.is(Kind::kString)) return FromString(value.text(), to);
  if (from.is_nested()) return CastItems(value, from, to, lenient);
  if (from.is_floating()) return FromReal(value.real(), to);
  if (from.is(Kind::kDate)) return IfFits(value.number() * kDayUs, to);
  if (from.is_timestamp() && to.is_datetime())
    return to.is(Kind::kDate) ? Value(DateOf(value.integer())) : value;
  if (from.is_interval() && to.is_interval())
    return Value(value.integer() - value.integer() % UnitSize(to.last_unit()));
  return FromNumber(AsNumber(value, from), from, to);
}

Value CastOrThrow(const Value& value, const Type& from, const Type& to) {
  if (MaybeValue cast = CastValue(value, from, to)) return std::move(*cast);
  constexpr size_t kMostShown = 80;
  std::string text = ToText(value, from);
  if (CountCharacters(text) > kMostShown) text = text.substr(0, OffsetOfCharacter(text, kMostShown)) + "...";
  throw Error(kCastInvalidInput,
              fmt::format("the {} '{}' cannot be cast to {}", from.Name(), text, to.Name()))
      .Help("`try_cast` gives NULL for a value that is malformed or does not fit");
}

int64_t Wrapped(Int128 number, const Type& type) {
  const int unused = 64 - (8 << (static_cast<int>(type.kind()) - static_cast<int>(Kind::kTinyint)));
  return static_cast<int64_t>(static_cast<uint64_t>(number) << unused) >> unused;
}

Value CastWithoutAnsi(const Value& value, const Type& from, const Type& to) {
  if (value.is_null() || from.is(Kind::kVariant)) return CastValue(value, from, to, true).value_or(Value());
  if (from.is_nested() && to.is_nested()) {
    ValueList items;
    for (const Value& item : value.items()) {
      const size_t field = from.is(Kind::kStruct) ? items.size() : 0;
      items.push_back(CastWithoutAnsi(item, from.fields()[field].type, to.fields()[field].type));
      if (from.is(Kind::kMap) && items.back().items()[0].is_null()) return {};
    }
    return items;
  }
  if (to.is_integer() && from.is(Kind::kString))
    return CastValue(WithoutFraction(TrimControls(value.text())), from, to).value_or(Value());
  if (to.is_integer() && from.is_floating()) return Saturated(value.real(), to);
  if (to.is_integer() && from.is_numeric())
    return Wrapped(*Rescale(value.number(), from.scale(), 0, Rounding::kDown), to);
  return CastValue(value, from, to).value_or(Value());
}

std::string ToText(const Value& value, const Type& type) {
  if (value.is_null()) return "null";
  if (type.is_nested()) return ItemsText(value, type);
  if (type.is_floating()) return FormatDouble(value.real(), type.is(Kind::kFloat));
  if (type.is_timestamp()) return FormatTimestamp(value.integer());
  if (type.is_interval()) return FormatInterval(value.integer(), type);
  switch (type.kind()) {
    case Kind::kBoolean:
      return value.is_true() ? "true" : "false";
    case Kind::kDecimal:
      return FormatPlain(DigitsOf(value.number(), type.scale()));
    case Kind::kDate:
      return FormatDate(value.integer());
    case Kind::kBinary:
      return ToValidUtf8(value.text());
    default:
      return type.is_integer() ? std::to_string(value.integer()) : value.text();
  }
}

}  // namespace lakefold::sql
