#include "lakefold/base/json_text.h"

#include <arrow/array.h>
#include <arrow/scalar.h>
#include <arrow/util/base64.h>
#include <fmt/core.h>

#include "lakefold/base/time_text.h"
#include "lakefold/base/types.h"

namespace lakefold {
namespace {

void AppendQuoted(std::string_view text, std::string& json) {
  json += '"';
  for (const char byte : text) {
    if (static_cast<unsigned char>(byte) < ' ') {
      json += fmt::format("\\u{:04x}", static_cast<int>(byte));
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

void AppendStructJson(const arrow::StructArray& values, int64_t row, std::string& json) {
  json += '{';
  for (int field = 0; field < values.num_fields(); ++field) {
    if (values.field(field)->IsNull(row)) continue;
    AppendComma(json);
    AppendQuoted(values.type()->field(field)->name(), json);
    AppendJson(*values.field(field), row, json += ':');
  }
  json += '}';
}

void AppendListJson(const arrow::ListArray& values, int64_t row, std::string& json) {
  json += '[';
  for (int64_t item = values.value_offset(row); item < values.value_offset(row + 1); ++item) {
    AppendComma(json);
    AppendJson(*values.values(), item, json);
  }
  json += ']';
}

void AppendMapJson(const arrow::MapArray& values, int64_t row, std::string& json) {
  json += '{';
  for (int64_t item = values.value_offset(row); item < values.value_offset(row + 1); ++item) {
    std::string key;
    AppendJson(*values.keys(), item, key);
    AppendComma(json);
    json += key.starts_with('"') ? key : JsonString(key);
    AppendJson(*values.items(), item, json += ':');
  }
  json += '}';
}

std::string NumberJson(const arrow::Array& values, int64_t row) {
  std::string text = Unwrap(values.GetScalar(row))->ToString();
  if (text == "nan") return R"("NaN")";
  if (text == "inf") return R"("Infinity")";
  return text == "-inf" ? R"("-Infinity")" : text;
}

}  // namespace

std::string JsonString(std::string_view text) {
  std::string json;
  AppendQuoted(text, json);
  return json;
}

void AppendJson(const arrow::Array& values, int64_t row, std::string& json) {
  switch (values.IsNull(row) ? arrow::Type::NA : values.type_id()) {
    case arrow::Type::NA:
      json += "null";
      return;
    case arrow::Type::BOOL:
      json += static_cast<const arrow::BooleanArray&>(values).Value(row) ? "true" : "false";
      return;
    case arrow::Type::INT64:
      json += std::to_string(static_cast<const arrow::Int64Array&>(values).Value(row));
      return;
    case arrow::Type::STRING:
      return AppendQuoted(static_cast<const arrow::StringArray&>(values).GetView(row), json);
    case arrow::Type::BINARY:
      return AppendQuoted(
          arrow::util::base64_encode(static_cast<const arrow::BinaryArray&>(values).GetView(row)), json);
    case arrow::Type::DATE32:
      return AppendQuoted(FormatDate(static_cast<const arrow::Date32Array&>(values).Value(row)), json);
    case arrow::Type::TIMESTAMP: {
      const std::string time =
          FormatTimestamp(static_cast<const arrow::TimestampArray&>(values).Value(row), 'T');
      return AppendQuoted(values.type()->Equals(TimestampType()) ? time + "Z" : time, json);
    }
    case arrow::Type::STRUCT:
      return AppendStructJson(static_cast<const arrow::StructArray&>(values), row, json);
    case arrow::Type::LIST:
      return AppendListJson(static_cast<const arrow::ListArray&>(values), row, json);
    case arrow::Type::MAP:
      return AppendMapJson(static_cast<const arrow::MapArray&>(values), row, json);
    default:
      json += NumberJson(values, row);
  }
}

}  // namespace lakefold
