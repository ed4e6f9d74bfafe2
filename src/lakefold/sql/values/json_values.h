#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lakefold/sql/values/date_pattern.h"
#include "lakefold/sql/values/json.h"
#include "lakefold/sql/values/type.h"
#include "lakefold/sql/values/value.h"

// Converts between JSON and typed values.
namespace lakefold::sql {

// The options of from_json, to_json and from_csv.
struct TextOptions {
  std::optional<DatePattern> date_format;
  std::optional<DatePattern> timestamp_format;
  bool fail_fast = false;
  bool ignore_null_fields = true;
  std::string separator = ",";
};

// Reads a date or a timestamp by the options.
std::optional<Value> ParseDatetime(std::string_view text, const Type& type, const TextOptions& options);

// Converts JSON as from_json does: a field that does not fit becomes NULL, and clears `fits`.
Value FromJson(const Json& json, const Type& type, const TextOptions& options, bool& fits);
Json ToJson(const Value& value, const Type& type, const TextOptions& options);

// Sorts keys, and writes numbers as a variant gives them back: plain digits as a decimal, and the rest as a
// double. Returns false if an object has a key twice.
bool NormalizeVariant(Json& json);
// Returns the text of a variant, whose keys are sorted, or nothing if an object has a key twice.
std::optional<std::string> ToVariant(Json json);
// Converts a variant as CAST does. If `lenient`, items that do not fit become NULL.
std::optional<Value> CastVariant(const Json& json, const Type& type, bool lenient);

}  // namespace lakefold::sql
