#pragma once

#include <optional>
#include <string_view>

#include "lakefold/base/arrow.h"
#include "lakefold/source/files/time_pattern.h"

// From the text of one value to a type without children.
namespace lakefold::source {

// Tried before ISO 8601.
struct TimePatterns {
  std::optional<TimePattern> date;
  std::optional<TimePattern> timestamp;
};

// Appends `text` to a builder of `type`, or returns false if it does not fit. For all types but string and
// binary, white space around it is ignored and nothing at all is NULL.
[[nodiscard]] bool AppendText(std::string_view text, const arrow::DataType& type,
                              const TimePatterns& patterns, arrow::ArrayBuilder& builder);

// The narrowest type that Spark would infer, or string if that loses something, as with "007".
const TypePtr& GuessType(std::string_view text, const TimePatterns& patterns);

// The type for values of both inferred types, which may be nested; at worst, string.
TypePtr CommonType(const TypePtr& a, const TypePtr& b);

}  // namespace lakefold::source
