#include "lakefold/base/json_text.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_decimal.h>
#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/type.h>
#include <arrow/util/decimal.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "lakefold/base/base64.h"
#include "lakefold/base/error.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"

namespace lakefold {
namespace {

template <typename ArrayType>
auto ValueAt(const arrow::Array& values, int64_t row) {
  return static_cast<const ArrayType&>(values).Value(row);
}

// Returns the shortest text that reads back as the same number, and never as an integer.
template <typename Float>
std::string FloatText(Float value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

// Formats a decimal in plain digits. Arrow's own text would use an exponent for small values.
std::string DecimalText(const arrow::Array& values, int64_t row) {
  const size_t scale = static_cast<const arrow::DecimalType&>(*values.type()).scale();
  const arrow::Decimal128 value(ValueAt<arrow::Decimal128Array>(values, row));
  std::string digits = arrow::Decimal128(arrow::Decimal128::Abs(value)).ToIntegerString();
  if (digits.size() <= scale) digits.insert(0, scale + 1 - digits.size(), '0');
  if (scale > 0) digits.insert(digits.size() - scale, ".");
  return value.IsNegative() ? "-" + digits : digits;
}

// Formats a timestamp without trailing zeros in its fraction of a second.
std::string TimestampText(const arrow::Array& values, int64_t row, char separator) {
  std::string text = FormatTimestamp(ValueAt<arrow::TimestampArray>(values, row), separator);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string IsoTimestamp(const arrow::Array& values, int64_t row) {
  const bool has_zone = values.type()->Equals(TimestampType());
  return TimestampText(values, row, 'T') + (has_zone ? "Z" : "");
}

void AppendQuoted(std::string_view text, std::string& json) {
  json += '"';
  for (const char byte : text) {
    if (static_cast<unsigned char>(byte) < ' ') {
      json += byte == '\n' ? "\\n" : fmt::format("\\u{:04x}", static_cast<int>(byte));
      continue;
    }
    if (byte == '"' || byte == '\\') json += '\\';
    json += byte;
  }
  json += '"';
}

void AppendComma(std::string& json) {
  if (json.back() != '{' && json.back() != '[') json += ',';
}

void AppendMember(std::string_view name, const arrow::Array& values, int64_t row, std::string& json,
                  NullFields nulls) {
  AppendComma(json);
  AppendQuoted(name, json);
  AppendJson(values, row, json += ':', nulls);
}

void AppendList(const arrow::ListArray& lists, int64_t row, std::string& json, NullFields nulls) {
  json += '[';
  for (int64_t item = lists.value_offset(row); item < lists.value_offset(row + 1); ++item) {
    AppendComma(json);
    AppendJson(*lists.values(), item, json, nulls);
  }
  json += ']';
}

void AppendMap(const arrow::MapArray& maps, int64_t row, std::string& json, NullFields nulls) {
  const auto& entries = static_cast<const arrow::StructArray&>(*maps.values());
  json += '{';
  for (int64_t entry = maps.value_offset(row); entry < maps.value_offset(row + 1); ++entry) {
    AppendMember(PlainText(*entries.field(0), entry), *entries.field(1), entry, json, nulls);
  }
  json += '}';
}

void AppendStruct(const arrow::StructArray& structs, int64_t row, std::string& json, NullFields nulls) {
  json += '{';
  for (int i = 0; i < structs.num_fields(); ++i) {
    if (nulls == NullFields::kLeaveOut && structs.field(i)->IsNull(row)) continue;
    AppendMember(structs.type()->field(i)->name(), *structs.field(i), row, json, nulls);
  }
  json += '}';
}

void AppendFloat(const std::string& text, std::string& json) {
  if (text == "NaN" || text.ends_with("Infinity")) return AppendQuoted(text, json);
  json += text;
}

}  // namespace

std::string JsonString(std::string_view text) {
  std::string json;
  AppendQuoted(text, json);
  return json;
}

void AppendJson(const arrow::Array& values, int64_t row, std::string& json, NullFields nulls) {
  switch (values.IsNull(row) ? arrow::Type::NA : values.type_id()) {
    case arrow::Type::NA:
      json += "null";
      return;
    case arrow::Type::LIST:
      return AppendList(static_cast<const arrow::ListArray&>(values), row, json, nulls);
    case arrow::Type::MAP:
      return AppendMap(static_cast<const arrow::MapArray&>(values), row, json, nulls);
    case arrow::Type::STRUCT:
      if (IsVariant(*values.type())) return AppendVariantAsJson(values, row, json);
      return AppendStruct(static_cast<const arrow::StructArray&>(values), row, json, nulls);
    case arrow::Type::STRING:
      return AppendQuoted(ValueAt<arrow::StringArray>(values, row), json);
    case arrow::Type::TIMESTAMP:
      return AppendQuoted(IsoTimestamp(values, row), json);
    case arrow::Type::BINARY:
    case arrow::Type::DATE32:
      return AppendQuoted(PlainText(values, row), json);
    case arrow::Type::FLOAT:
    case arrow::Type::DOUBLE:
      return AppendFloat(PlainText(values, row), json);
    default:
      json += PlainText(values, row);
  }
}

std::string PlainText(const arrow::Array& values, int64_t row) {
  switch (values.type_id()) {
    case arrow::Type::BOOL:
      return ValueAt<arrow::BooleanArray>(values, row) ? "true" : "false";
    case arrow::Type::INT8:
      return std::to_string(ValueAt<arrow::Int8Array>(values, row));
    case arrow::Type::INT16:
      return std::to_string(ValueAt<arrow::Int16Array>(values, row));
    case arrow::Type::INT32:
      return std::to_string(ValueAt<arrow::Int32Array>(values, row));
    case arrow::Type::INT64:
      return std::to_string(ValueAt<arrow::Int64Array>(values, row));
    case arrow::Type::FLOAT:
      return FloatText(ValueAt<arrow::FloatArray>(values, row));
    case arrow::Type::DOUBLE:
      return FloatText(ValueAt<arrow::DoubleArray>(values, row));
    case arrow::Type::DECIMAL128:
      return DecimalText(values, row);
    case arrow::Type::STRING:
      return std::string(ValueAt<arrow::StringArray>(values, row));
    case arrow::Type::BINARY:
      return ToBase64(ValueAt<arrow::BinaryArray>(values, row));
    case arrow::Type::DATE32:
      return FormatDate(ValueAt<arrow::Date32Array>(values, row));
    case arrow::Type::TIMESTAMP:
      return TimestampText(values, row, ' ');
    case arrow::Type::LIST:
    case arrow::Type::MAP:
    case arrow::Type::STRUCT: {
      std::string json;
      AppendJson(values, row, json, NullFields::kKeep);
      return json;
    }
    default:
      throw Error(kUnsupported, "cannot print a value of type " + values.type()->ToString());
  }
}

std::string JsonText(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace lakefold
