#include "lakefold/source/files/values.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <charconv>

#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/time_units.h"
#include "lakefold/base/types.h"

namespace lakefold::source {
namespace {

constexpr int kDecimalDigits = 38;
constexpr size_t kDateLength = 10;

template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  if (failure != std::errc()) return std::nullopt;
  // Data frames write whole numbers as "7.0" when their column has NULLs.
  const std::string_view rest(end, text.end());
  const bool zeros = std::is_integral_v<Number> && rest.starts_with('.') &&
                     rest.find_first_not_of('0', 1) == std::string_view::npos;
  return rest.empty() || zeros ? std::optional(number) : std::nullopt;
}

std::optional<bool> ParseBoolean(std::string_view text) {
  if (EqualsIgnoreCase(text, "true")) return true;
  return EqualsIgnoreCase(text, "false") ? std::optional(false) : std::nullopt;
}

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

std::optional<int64_t> ParseTime(std::string_view text, const std::optional<sql::DatePattern>& pattern) {
  if (const auto time_us = pattern ? pattern->Parse(text) : std::nullopt) return time_us;
  if (const auto time_us = ParseTimestamp(text)) return time_us;
  return pattern ? std::nullopt : ParseSpeltTime(text);
}

std::optional<int32_t> ParseDate(std::string_view text, const TimePatterns& patterns) {
  const auto time_us = ParseTime(text, patterns.date);
  if (!time_us || *time_us % kDayUs != 0) return std::nullopt;
  return static_cast<int32_t>(*time_us / kDayUs);
}

std::optional<int64_t> ParseTimeOfType(std::string_view text, const arrow::DataType& type,
                                       const TimePatterns& patterns) {
  const bool local = static_cast<const arrow::TimestampType&>(type).timezone().empty();
  const bool has_offset =
      !patterns.timestamp && text.find_first_of("+-", kDateLength) != std::string_view::npos;
  return local && has_offset ? std::nullopt : ParseTime(text, patterns.timestamp);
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

const TypePtr& WholeDecimalType() {
  static const TypePtr type = arrow::decimal128(kDecimalDigits, 0);
  return type;
}

const TypePtr& GuessNumberType(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (HasLeadingZeroOrPlus(text)) return arrow::utf8();
  if (digits.find_first_not_of("0123456789") != std::string_view::npos) return arrow::float64();
  if (ParseNumber<int32_t>(text)) return arrow::int32();
  if (ParseNumber<int64_t>(text)) return arrow::int64();
  return digits.size() <= kDecimalDigits ? WholeDecimalType() : arrow::utf8();
}

// Inferred numbers widen in this order. Other types have no rank.
int NumberRank(const arrow::DataType& type) {
  constexpr std::array kOrder = {arrow::Type::INT32, arrow::Type::INT64, arrow::Type::DECIMAL128,
                                 arrow::Type::DOUBLE};
  const auto* found = std::ranges::find(kOrder, type.id());
  return found == kOrder.end() ? 0 : static_cast<int>(found - kOrder.begin()) + 1;
}

TypePtr CommonStruct(const arrow::DataType& a, const arrow::DataType& b) {
  arrow::FieldVector fields = a.fields();
  for (int i = 0; i < b.num_fields(); ++i) {
    const FieldPtr& field = b.field(i);
    const bool in_place = i < a.num_fields() && a.field(i)->name() == field->name();
    if (const auto index = in_place ? i : FindField(fields, field->name())) {
      fields[*index] = fields[*index]->WithType(CommonType(fields[*index]->type(), field->type()));
    } else {
      fields.push_back(field);
    }
  }
  return arrow::struct_(fields);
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
      return false;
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

bool HasLeadingZeroOrPlus(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  return text.starts_with('+') || (digits.size() > 1 && digits[0] == '0' && std::isdigit(digits[1]));
}

const TypePtr& GuessType(std::string_view text, const TimePatterns& patterns) {
  static const TypePtr timestamp = TimestampType();
  text = Trim(text);
  if (text.empty()) return arrow::null();
  if (patterns.date && patterns.date->Parse(text)) return arrow::date32();
  if (patterns.timestamp && patterns.timestamp->Parse(text)) return timestamp;
  if (ParseNumber<double>(text)) return GuessNumberType(text);
  if (ParseBoolean(text)) return arrow::boolean();
  if (ParseTimestamp(text)) return text.size() <= kDateLength ? arrow::date32() : timestamp;
  return arrow::utf8();
}

TypePtr CommonType(const TypePtr& a, const TypePtr& b) {
  if (b->id() == arrow::Type::NA || a->Equals(b)) return a;
  if (a->id() == arrow::Type::NA) return b;
  if (NumberRank(*a) > 0 && NumberRank(*b) > 0) return NumberRank(*a) > NumberRank(*b) ? a : b;
  if (arrow::is_temporal(a->id()) && arrow::is_temporal(b->id())) return TimestampType();
  if (a->id() == b->id() && a->id() == arrow::Type::STRUCT) return CommonStruct(*a, *b);
  if (a->id() == b->id() && a->id() == arrow::Type::LIST)
    return ListType(CommonType(a->field(0)->type(), b->field(0)->type()));
  return arrow::utf8();
}

}  // namespace lakefold::source
