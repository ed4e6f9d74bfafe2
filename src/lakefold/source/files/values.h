#pragma once

#include <optional>
#include <string_view>

#include "lakefold/base/arrow.h"
#include "lakefold/sql/values/date_pattern.h"

// From the text of one value to a type without children.
namespace lakefold::source {

// Tried before ISO 8601.
struct TimePatterns {
  std::optional<sql::DatePattern> date;
  std::optional<sql::DatePattern> timestamp;
};

// Appends `text` to a builder of `type`, or returns false if it does not fit. For all types but string and
// binary, white space around it is ignored and nothing at all is NULL.
[[nodiscard]] bool AppendText(std::string_view text, const arrow::DataType& type,
                              const TimePatterns& patterns, arrow::ArrayBuilder& builder);

// A time in a spelling other than ISO 8601 that leaves no doubt, such as "2026/01/31", "31.01.2026 08:00" or
// "31 Jan 2026". Columns of times accept these, but as in Spark they are not inferred.
std::optional<int64_t> ParseSpeltTime(std::string_view text);

// Whether it starts as postal codes and telephone numbers do, with a `0` or `+` that a number would lose.
bool HasLeadingZeroOrPlus(std::string_view text);

// The narrowest type that Spark would infer, or string if that loses something, as with "007".
const TypePtr& GuessType(std::string_view text, const TimePatterns& patterns);

// The type for values of both inferred types, which may be nested; at worst, string.
TypePtr CommonType(const TypePtr& a, const TypePtr& b);

}  // namespace lakefold::source
