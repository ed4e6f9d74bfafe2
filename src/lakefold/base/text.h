#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lakefold {

// These functions know the letter case of ASCII only.
std::string ToLower(std::string_view text);
std::string ToUpper(std::string_view text);
bool EqualsIgnoreCase(std::string_view a, std::string_view b);
bool ContainsIgnoreCase(std::span<const std::string> names, std::string_view name);

// Whether `name` matches one of the patterns in any letter case. In those, `*` stands for any text.
bool MatchesAny(std::span<const std::string> patterns, const std::string& name);

// Returns `text` without the white space at either end.
std::string_view Trim(std::string_view text);

// Parses the whole of `text` as a decimal integer, or returns nothing.
std::optional<int64_t> ParseInteger(std::string_view text);

// Formats a number with commas between its thousands, as in "12,480".
std::string WithCommas(int64_t number);
// Formats a count with its noun, as in "1 row" and "12,480 rows".
std::string CountOf(int64_t count, std::string_view noun);

// Returns the candidate that `misspelt` most likely means, if any is close.
std::optional<std::string> ClosestName(std::string_view misspelt, std::span<const std::string> candidates);

}  // namespace lakefold
