#include "lakefold/iceberg/bounds.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "lakefold/base/avro/encode.h"
#include "lakefold/base/time_text.h"

namespace lakefold::iceberg {
namespace {

using Json = nlohmann::json;

template <typename Number>
std::string BytesOfNumber(Number number) {
  std::string bytes;
  avro::AppendLittleEndian(number, bytes);
  return bytes;
}

// Writers cut a long text, and only lakefold's ending is sure to make it greater again.
bool IsUpperBound(const std::string& text) {
  constexpr size_t kUncutBytes = 31;
  return text.size() <= kUncutBytes || text.ends_with("\xF4\x8F\xBF\xBF");
}

std::optional<std::string> BoundOf(const Json& value, const arrow::DataType& type, bool is_upper) {
  if (value.is_number_integer() && arrow::is_integer(type.id()))
    return type.id() == arrow::Type::INT64 ? BytesOfNumber(value.get<int64_t>())
                                           : BytesOfNumber(value.get<int32_t>());
  if (!value.is_string()) return std::nullopt;
  const auto& text = value.get_ref<const std::string&>();
  if (type.id() == arrow::Type::STRING)
    return !is_upper || IsUpperBound(text) ? std::optional(text) : std::nullopt;
  const std::optional<int64_t> time_us = ParseTimestamp(text);
  if (time_us && type.id() == arrow::Type::DATE32)
    return BytesOfNumber(static_cast<int32_t>(ParseCastDate(text).value()));
  // Spark cuts times down to milliseconds.
  if (time_us && type.id() == arrow::Type::TIMESTAMP) return BytesOfNumber(*time_us + (is_upper ? 999 : 0));
  return std::nullopt;
}

}  // namespace

FileBounds BoundsOf(const std::string& stats, std::span<const PlainColumn> columns) {
  FileBounds bounds;
  Json parsed = Json::parse(stats, nullptr, false);
  if (!parsed.is_object()) return bounds;
  const auto find = [&](const char* section, const PlainColumn& column) {
    return parsed[section].contains(column.name_in_files) ? parsed[section][column.name_in_files] : Json();
  };
  for (const PlainColumn& column : columns) {
    if (const Json nulls = find("nullCount", column); nulls.is_number_integer())
      bounds.null_counts[column.id] = nulls;
    const std::optional<std::string> lower = BoundOf(find("minValues", column), *column.type, false);
    const std::optional<std::string> upper = BoundOf(find("maxValues", column), *column.type, true);
    if (!lower || !upper) continue;
    bounds.lower[column.id] = *lower;
    bounds.upper[column.id] = *upper;
  }
  return bounds;
}

}  // namespace lakefold::iceberg
