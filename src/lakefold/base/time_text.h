#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Reads and writes dates and times as ISO 8601 text. A date counts days since 1970, and a timestamp counts
// microseconds. The parsers allocate nothing, skip no white space, and drop digits beyond microseconds.
namespace lakefold {

// The calendar repeats after an era. Whole eras are set aside, as std::chrono's years have only 16 bits.
inline constexpr int kEraYears = 400;
inline constexpr int64_t kEraDays = 146'097;

// Appends the number's digits, after as many zeros as make `width` of them. It is far quicker than fmt's
// padding.
void AppendPadded(uint64_t number, size_t width, std::string& text);
// Appends a date as in "2026-01-31", and a time as in "08:00:00". Neither checks its fields.
void AppendDateFields(uint64_t year, uint64_t month, uint64_t day, std::string& text);
void AppendTimeFields(uint64_t hours, uint64_t minutes, uint64_t seconds, std::string& text);

// Writes a date as in "2026-01-31".
std::string FormatDate(int64_t days);
// Writes a timestamp as in "2026-01-31 08:00:00.000000", with `separator` between the date and the time.
std::string FormatTimestamp(int64_t time_us, char separator = ' ');
// Writes a fraction of a second as in ".25", without zeros at the end. It writes nothing for 0.
std::string FormatFraction(int64_t nanoseconds);
// Writes `count` units as in "08:00:00.25". As MySQL's TIME may, it can be negative or longer than a day.
std::string FormatTimeOfDay(int64_t count, int64_t unit_ns);

// Reads the strict syntax, which is for callers that guess whether text is a time. It is `yyyy-m-d`, perhaps
// followed by `T` or a space, `h:m[:s[.fraction]]`, and `Z`, `UTC`, `GMT` or an offset. The result is in UTC.
std::optional<int64_t> ParseTimestamp(std::string_view text);

struct WrittenTime {
  int64_t days = 0;
  int64_t time_of_day_us = 0;
  std::string_view zone;  // Whatever follows the seconds. It has been neither checked nor applied.
};

// These three read the syntax of Spark's CAST. A year may have a sign and more digits, and the text may end
// after any field, so that `2026` is a time. A date ignores whatever follows a `T` or a space after its day.
std::optional<int64_t> ParseCastDate(std::string_view text);
std::optional<WrittenTime> ParseCastTimestamp(std::string_view text);
// An offset is written as `+h`, `-h:m`, `+hhmm`, `+hh:mm:ss` or the like, and is at most 18 hours.
std::optional<int64_t> ParseCastOffsetUs(std::string_view text);

}  // namespace lakefold
