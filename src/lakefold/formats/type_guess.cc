#include "lakefold/formats/type_guess.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "lakefold/base/field_index.h"
#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"

namespace lakefold {
namespace {

using arrow::Type;

constexpr int kWidestDecimal = 38;
// With at most so many digits on either side of the point, any mix of numbers fits the widest decimal.
constexpr size_t kHalfDecimal = 19;
constexpr size_t kDigitsThatDoublesKeep = std::numeric_limits<double>::digits10;
constexpr size_t kIsoDateLength = 10;
constexpr std::string_view kDecimalDigitChars = "0123456789";

// Postal codes and telephone numbers start with a `0` or `+` that a number would lose.
bool HasLeadingZeroOrPlus(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  return text.starts_with('+') || (digits.size() > 1 && digits[0] == '0' && std::isdigit(digits[1]));
}

bool HasExponent(std::string_view number) {
  return std::ranges::any_of(number, [](char byte) { return byte == 'e' || byte == 'E'; });
}

// Returns the digits after the point of a number or of a time's seconds.
std::string_view FractionOf(std::string_view text) {
  const size_t point = text.rfind('.');
  if (point == std::string_view::npos) return {};
  text.remove_prefix(point + 1);
  return text.substr(0, text.find_first_not_of(kDecimalDigitChars));
}

size_t SignificantScale(std::string_view text) { return FractionOf(text).find_last_not_of('0') + 1; }

std::string SignificantDigits(std::string_view number) {
  std::string digits;
  for (const char byte : number.substr(0, number.find_first_of("eE"))) {
    if (std::isdigit(byte) && (byte != '0' || !digits.empty())) digits += byte;
  }
  return digits.erase(digits.find_last_not_of('0') + 1);
}

// Whether some program could have printed the number from a DOUBLE: in its shortest form, or as printf does.
bool SurvivesAsDouble(std::string_view number) {
  if (number.size() <= kDigitsThatDoublesKeep) return true;
  const std::string digits = SignificantDigits(number);
  const auto value = digits.size() > kDigitsThatDoublesKeep ? ParseNumber<double>(number) : std::nullopt;
  if (!value || digits == SignificantDigits(fmt::format("{}", *value))) return true;
  return (digits.size() <= std::numeric_limits<double>::max_digits10 || HasExponent(number)) &&
         digits == SignificantDigits(fmt::format("{:.{}e}", *value, digits.size() - 1));
}

bool IsTrueOrFalse(std::string_view text) {
  return EqualsIgnoreCase(text, "true") || EqualsIgnoreCase(text, "false");
}

bool HasNanoseconds(std::string_view time) { return SignificantScale(time) > 6; }

const TypePtr& DecimalGuess(size_t scale, bool fits_double) {
  static const auto guesses = [] {
    std::array<std::array<TypePtr, 2>, kHalfDecimal + 1> all;
    for (int digits = 0; digits < std::ssize(all); ++digits)
      all[digits] = {arrow::decimal128(kWidestDecimal, digits), arrow::decimal256(kWidestDecimal, digits)};
    return all;
  }();
  return guesses[scale][fits_double ? 1 : 0];
}

const TypePtr& GuessWholeNumber(std::string_view text) {
  if (ParseNumber<int32_t>(text)) return arrow::int32();
  if (ParseNumber<int64_t>(text)) return SurvivesAsDouble(text) ? arrow::int64() : arrow::uint64();
  return text.size() - text.starts_with('-') <= kWidestDecimal ? DecimalGuess(0, false) : arrow::utf8();
}

const TypePtr& GuessNumber(std::string_view text, Typing typing) {
  const bool is_key = typing == Typing::kInferredKey;
  if (HasLeadingZeroOrPlus(text) || (is_key && text == "-0")) return arrow::utf8();
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  const size_t whole =
      std::ranges::find_if(digits, [](char byte) { return byte < '0' || byte > '9'; }) - digits.begin();
  if (whole == digits.size()) return GuessWholeNumber(text);
  if (is_key) return arrow::utf8();
  const size_t scale = digits.size() - whole - 1;
  const bool fits_double = SurvivesAsDouble(text);
  if (digits[whole] == '.' && whole <= kHalfDecimal && scale <= kHalfDecimal && !HasExponent(digits))
    return DecimalGuess(scale, fits_double);
  return fits_double ? arrow::float64() : arrow::utf8();
}

// Guesses of numbers widen in this order, unless a digit would be lost. Other types have no rank.
int NumberRank(const arrow::DataType& type) {
  constexpr std::array kOrder = {Type::INT32,      Type::INT64,  Type::UINT64,
                                 Type::DECIMAL256, Type::DOUBLE, Type::DECIMAL128};
  const auto* found = std::ranges::find(kOrder, type.id());
  return found == kOrder.end() ? 0 : static_cast<int>(found - kOrder.begin()) + 1;
}

size_t ScaleOf(const arrow::DataType& type) {
  return arrow::is_decimal(type.id()) ? static_cast<const arrow::DecimalType&>(type).scale() : 0;
}

// `wide` has at least the rank of `narrow`.
TypePtr CommonNumber(const TypePtr& narrow, const TypePtr& wide) {
  if (arrow::is_integer(wide->id())) return wide;
  const bool is_long = narrow->id() == Type::UINT64 || wide->id() == Type::DECIMAL128;
  if (narrow->id() == Type::DOUBLE || wide->id() == Type::DOUBLE) return is_long ? arrow::utf8() : wide;
  const size_t scale = std::max(ScaleOf(*narrow), ScaleOf(*wide));
  const auto is_long_whole = [](const TypePtr& type) {
    return type->id() == Type::DECIMAL128 && ScaleOf(*type) == 0;
  };
  if (scale > kHalfDecimal || (scale > 0 && (is_long_whole(narrow) || is_long_whole(wide))))
    return arrow::utf8();
  return DecimalGuess(scale, !is_long);
}

TypePtr TypeThatTakes(std::string_view text, const TypePtr& type, Typing typing) {
  if (type->id() == Type::BOOL && ParseBoolean(text)) return type;
  const TypePtr own = Settled(GuessType(text, {}, typing), false);
  if (arrow::is_temporal(type->id()) && arrow::is_temporal(own->id()) && !HasNanoseconds(text))
    return type->id() == Type::DATE32 && !text.ends_with('Z') ? TimestampNtzType() : own;
  if (NumberRank(*type) == 0 || NumberRank(*own) == 0) return arrow::utf8();
  if (TypePtr wider = WiderType(type, own)) return wider;
  return own->id() == Type::DOUBLE ? arrow::decimal128(kWidestDecimal, kHalfDecimal - 1) : own;
}

}  // namespace

const TypePtr& GuessType(std::string_view text, const TimePatterns& patterns, Typing typing) {
  static const TypePtr timestamp = TimestampType();
  text = Trim(text);
  if (text.empty()) return arrow::null();
  if (patterns.date && patterns.date->Parse(text)) return arrow::date32();
  if (!patterns.timestamp || !patterns.timestamp->Parse(text)) {
    if (ParseNumber<double>(text)) return GuessNumber(text, typing);
    if (IsTrueOrFalse(text)) return arrow::boolean();
    if (!ParseTimestamp(text)) return arrow::utf8();
    if (text.size() <= kIsoDateLength) return arrow::date32();
  }
  return typing == Typing::kInferredKey && HasNanoseconds(text) ? arrow::utf8() : timestamp;
}

TypePtr CommonType(const TypePtr& a, const TypePtr& b) {
  const int rank_a = NumberRank(*a);
  const int rank_b = NumberRank(*b);
  if (rank_a > 0 && rank_b > 0) return rank_a < rank_b ? CommonNumber(a, b) : CommonNumber(b, a);
  if (b->id() == Type::NA || a->Equals(b) || IsVariant(*a)) return a;
  if (a->id() == Type::NA) return b;
  if (arrow::is_temporal(a->id()) && arrow::is_temporal(b->id())) return TimestampType();
  if (a->id() == b->id() && a->id() == Type::STRUCT) return MergeStructs(*a, *b, CommonType);
  if (a->id() == b->id() && a->id() == Type::LIST)
    return ListType(CommonType(a->field(0)->type(), b->field(0)->type()));
  return arrow::utf8();
}

TypePtr MergeStructs(const arrow::DataType& a, const arrow::DataType& b, MergeTypes merge) {
  arrow::FieldVector fields = a.fields();
  FieldIndex names(fields);
  for (const FieldPtr& field : b.fields()) {
    if (const auto index = names.Find(field->name()); !index) {
      names.Append(field->name());
      fields.push_back(field);
    } else if (FieldPtr& known = fields[*index]; known->type() != field->type()) {
      known = known->WithType(merge(known->type(), field->type()));
    }
  }
  return arrow::struct_(fields);
}

TypePtr Settled(const TypePtr& guess, bool sorts) {
  if (guess->id() == Type::NA) return arrow::utf8();
  if (guess->id() == Type::UINT64) return arrow::int64();
  if (guess->id() == Type::DECIMAL256) return arrow::float64();
  if (guess->id() == Type::LIST) return ListType(Settled(guess->field(0)->type(), sorts));
  if (guess->id() != Type::STRUCT || IsVariant(*guess)) return guess;
  arrow::FieldVector fields;
  for (const FieldPtr& field : guess->fields())
    fields.push_back(field->WithType(Settled(field->type(), sorts)));
  if (sorts) std::ranges::sort(fields, {}, &arrow::Field::name);
  return fields.empty() ? arrow::utf8() : arrow::struct_(fields);
}

bool OutgrowsType(std::string_view text, const arrow::DataType& type, Typing typing) {
  if (typing == Typing::kDeclared || type.id() == Type::STRING || text.empty()) return false;
  if (text.front() <= ' ' || text.back() <= ' ') text = Trim(text);
  const bool is_key = IsKey(typing);
  if (type.id() == Type::TIMESTAMP) return is_key && HasNanoseconds(text);
  if (IsDeclared(typing)) return false;
  switch (type.id()) {
    case Type::BOOL:
      return !text.empty() && !IsTrueOrFalse(text);
    case Type::INT8:
    case Type::INT16:
    case Type::INT32:
    case Type::INT64:
      return HasLeadingZeroOrPlus(text) ||
             (is_key && (text.find('.') != std::string_view::npos || text == "-0"));
    case Type::FLOAT:
    case Type::DOUBLE:
      return HasLeadingZeroOrPlus(text) || !SurvivesAsDouble(text) ||
             (is_key && FractionOf(text).size() > 1 && text.ends_with('0'));
    case Type::DECIMAL128:
      return HasLeadingZeroOrPlus(text) || HasExponent(text) ||
             (is_key ? FractionOf(text).size() : SignificantScale(text)) > ScaleOf(type);
    default:
      return false;
  }
}

std::string SuggestHint(std::string_view path, std::string_view text, const TypePtr& type, Typing typing) {
  if (typing == Typing::kInferredKey && arrow::is_integer(type->id()) && text.ends_with(".0") &&
      ParseNumber<int64_t>(text)) {
    return fmt::format(
        "if {1} is the key {2}, give the reader schemaHints => '{0} BIGINT'; if it is another, "
        "'{0} STRING' for a new table, or with --full-refresh",
        path, text, *ParseNumber<int64_t>(text));
  }
  const TypePtr hinted = TypeThatTakes(Trim(text), type, typing);
  const std::string column = fmt::format("{} {}", path, ToUpper(TypeName(*hinted)));
  return fmt::format(
      "give the reader a type that takes it, {}{}",
      IsDeclared(typing) ? "such as " + column : fmt::format("as in schemaHints => '{}'", column),
      WiderType(type, hinted)
          ? ""
          : " (in a table that has the column, first RENAME COLUMN it, and ADD COLUMN it anew)");
}

}  // namespace lakefold
