#include "lakefold/formats/values.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <array>

#include "lakefold/base/json_text.h"
#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/time_units.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"
#include "lakefold/sql/values/strings.h"
#include "lakefold/sql/values/time_zone.h"
#include "lakefold/sql/values/variant.h"

namespace lakefold {
namespace {

constexpr int kDecimalDigits = 38;
constexpr size_t kYearLength = 4;
constexpr size_t kDateLength = 10;

// Rounds half up, as Spark does.
std::optional<arrow::Decimal128> ParseDecimal(std::string_view text, const arrow::DecimalType& type) {
  arrow::Decimal128 number;
  int32_t precision = 0;
  int32_t scale = 0;
  if (!arrow::Decimal128::FromString(text, &number, &precision, &scale).ok()) return std::nullopt;
  if (precision > kDecimalDigits || precision - scale > kDecimalDigits) return std::nullopt;
  if (number == 0 || scale - type.scale() > kDecimalDigits) return arrow::Decimal128();
  if (scale > type.scale()) {
    number = number.ReduceScaleBy(scale - type.scale(), true);
  } else if (precision - scale + type.scale() <= kDecimalDigits) {
    number = number.IncreaseScaleBy(type.scale() - scale);
  } else {
    return std::nullopt;
  }
  return number.FitsInPrecision(type.precision()) ? std::optional(number) : std::nullopt;
}

// Reads what CAST reads, except for text that would more likely give a wrong time than the right one. That is
// a bare number, a year with a sign or an extra digit, and a zone of three letters: `BST` is Bangladesh's.
std::optional<int64_t> ParseCastTime(std::string_view text, bool takes_zone) {
  const auto time = text.find('-') == kYearLength ? ParseCastTimestamp(text) : std::nullopt;
  if (!time) return std::nullopt;
  const int64_t local_us = time->days * kDayUs + time->time_of_day_us;
  if (time->zone.empty()) return local_us;
  const std::string_view name = Trim(time->zone);
  const bool is_abbreviation = name.size() == 3 && sql::IsLetter(name[0]) && !sql::IsOneOf(name, "UTC GMT");
  const auto zone = takes_zone && !is_abbreviation ? sql::TimeZone::Find(name) : std::nullopt;
  return zone ? std::optional(zone->ToUtc(local_us)) : std::nullopt;
}

std::optional<int64_t> ParseTime(std::string_view text, const std::optional<sql::DatePattern>& pattern,
                                 bool takes_zone) {
  if (const auto time_us = pattern ? pattern->Parse(text) : std::nullopt) return time_us;
  if (const auto time_us = ParseTimestamp(text)) return time_us;
  if (pattern) return std::nullopt;
  const auto time_us = ParseCastTime(text, takes_zone);
  return time_us ? time_us : ParseSpeltTime(text);
}

// PostgreSQL's infinities become the ends of the years 1 to 9999, which every engine can read.
std::optional<int64_t> ParseInfiniteTime(std::string_view text) {
  if (EqualsIgnoreCase(text, "-infinity")) return ParseTimestamp("0001-01-01");
  return EqualsIgnoreCase(text, "infinity") ? ParseTimestamp("9999-12-31 23:59:59.999999") : std::nullopt;
}

std::optional<int32_t> ParseDate(std::string_view text, const TimePatterns& patterns) {
  auto time_us = ParseTime(text, patterns.date, false);
  if (time_us && *time_us % kDayUs != 0) return std::nullopt;
  if (!time_us) time_us = ParseInfiniteTime(text);
  if (!time_us) return std::nullopt;
  return static_cast<int32_t>(*time_us / kDayUs);
}

std::optional<int64_t> ParseTimeOfType(std::string_view text, const arrow::DataType& type,
                                       const TimePatterns& patterns) {
  const bool local = static_cast<const arrow::TimestampType&>(type).timezone().empty();
  const auto has_offset = [&] {
    return text.find('+', kDateLength) != text.npos || text.find('-', kDateLength) != text.npos;
  };
  if (local && !patterns.timestamp && has_offset()) return std::nullopt;
  const auto time_us = ParseTime(text, patterns.timestamp, !local);
  return time_us ? time_us : ParseInfiniteTime(text);
}

template <typename Builder, typename Value>
bool AppendParsed(const std::optional<Value>& value, arrow::ArrayBuilder& builder) {
  if (value) Check(static_cast<Builder&>(builder).Append(*value));
  return value.has_value();
}

template <typename Builder>
bool AppendNumberText(std::string_view text, arrow::ArrayBuilder& builder) {
  return AppendParsed<Builder>(ParseNumber<typename Builder::value_type>(text), builder);
}

}  // namespace

bool AppendText(std::string_view text, const arrow::DataType& type, const TimePatterns& patterns,
                arrow::ArrayBuilder& builder) {
  if (arrow::is_binary_like(type.id()))
    return AppendParsed<arrow::BinaryBuilder>(std::optional(text), builder);
  if (text.empty() || text.front() <= ' ' || text.back() <= ' ') text = Trim(text);
  if (text.empty()) {
    Check(builder.AppendNull());
    return true;
  }
  switch (type.id()) {
    case arrow::Type::BOOL:
      return AppendParsed<arrow::BooleanBuilder>(ParseBoolean(text), builder);
    case arrow::Type::INT8:
      return AppendNumberText<arrow::Int8Builder>(text, builder);
    case arrow::Type::INT16:
      return AppendNumberText<arrow::Int16Builder>(text, builder);
    case arrow::Type::INT32:
      return AppendNumberText<arrow::Int32Builder>(text, builder);
    case arrow::Type::INT64:
      return AppendNumberText<arrow::Int64Builder>(text, builder);
    case arrow::Type::FLOAT:
      return AppendNumberText<arrow::FloatBuilder>(text, builder);
    case arrow::Type::DOUBLE:
      return AppendNumberText<arrow::DoubleBuilder>(text, builder);
    case arrow::Type::DECIMAL128:
      return AppendParsed<arrow::Decimal128Builder>(
          ParseDecimal(text, static_cast<const arrow::DecimalType&>(type)), builder);
    case arrow::Type::DATE32:
      return AppendParsed<arrow::Date32Builder>(ParseDate(text, patterns), builder);
    case arrow::Type::TIMESTAMP:
      return AppendParsed<arrow::NumericBuilder<arrow::TimestampType>>(ParseTimeOfType(text, type, patterns),
                                                                       builder);
    default:
      // A cell that is no JSON is a variant's string.
      return IsVariant(type) &&
             (sql::AppendAsVariant(text, builder) || sql::AppendAsVariant(JsonString(text), builder));
  }
}

std::optional<int64_t> ParseSpeltTime(std::string_view text) {
  static const std::vector<sql::DatePattern> spellings = [] {
    std::vector<sql::DatePattern> patterns;
    for (const std::string date : {"yyyy/M/d", "d.M.yyyy", "d MMM yyyy", "d-MMM-yyyy", "MMM d, yyyy"}) {
      patterns.emplace_back(date + "[ H:mm[:ss[.SSSSSS]]]");
    }
    return patterns;
  }();
  for (const sql::DatePattern& spelling : spellings) {
    if (const auto time_us = spelling.Parse(text)) return time_us;
  }
  return std::nullopt;
}

std::optional<bool> ParseBoolean(std::string_view text) {
  const auto is = [&](std::string_view spelling) { return EqualsIgnoreCase(text, spelling); };
  if (std::ranges::any_of(std::array{"true", "t", "yes", "y", "1"}, is)) return true;
  if (std::ranges::any_of(std::array{"false", "f", "no", "n", "0"}, is)) return false;
  return std::nullopt;
}

}  // namespace lakefold
