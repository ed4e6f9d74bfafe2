#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// ISO 8601 text of days and microseconds since 1970, in UTC.
namespace lakefold {

// As in "2026-01-31".
std::string FormatDate(int64_t days);
// As in "2026-01-31 08:00:00.000000", with `separator` between date and time.
std::string FormatTimestamp(int64_t time_us, char separator = ' ');

// What Spark's cast reads: `y-m-d`, then perhaps `T` or a space, `h:m[:s[.fraction]]` and a zone, which is
// `Z`, `UTC`, `GMT` or an offset. Digits beyond microseconds are dropped.
std::optional<int64_t> ParseTimestamp(std::string_view text);

}  // namespace lakefold
