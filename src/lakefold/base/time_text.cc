#include "lakefold/base/time_text.h"

#include <fmt/format.h>

#include <chrono>
#include <cstdlib>

#include "lakefold/base/time_units.h"

namespace lakefold {
namespace {

// Reads one text from left to right. A part that is malformed clears `valid_`, and the reading goes on.
template <bool kIsStrict>
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  std::optional<int64_t> Date() {
    const int64_t days = Days(7);
    return valid_ && (rest_.empty() || SkipToTime()) ? std::optional(days) : std::nullopt;
  }

  std::optional<WrittenTime> LocalTime() {
    WrittenTime time{Days(kIsStrict ? 4 : 6)};
    if (!rest_.empty()) {
      valid_ &= SkipToTime();
      time.time_of_day_us = TimeOfDayUs();
    }
    time.zone = rest_;
    return valid_ ? std::optional(time) : std::nullopt;
  }

  std::optional<int64_t> UtcTime() {
    const std::optional<WrittenTime> time = LocalTime();
    if (!time) return std::nullopt;
    const int64_t local_us = time->days * kDayUs + time->time_of_day_us;
    Skip(" ");
    if (Skip("Z")) return rest_.empty() ? std::optional(local_us) : std::nullopt;
    if (!Skip("UTC")) Skip("GMT");
    const std::optional<int64_t> offset_us = rest_.empty() ? 0 : OffsetUs();
    return offset_us ? std::optional(local_us - *offset_us) : std::nullopt;
  }

  std::optional<int64_t> OffsetUs() {
    const int sign = Sign();
    int64_t offset_us = Number(1, 2, 18) * kHourUs;
    if (Skip(":") || AtDigit()) offset_us += Number(kIsStrict ? 2 : 1, 2, 59) * kMinuteUs;
    if (!kIsStrict && (Skip(":") || AtDigit())) offset_us += Number(1, 2, 59) * kSecondUs;
    valid_ &= sign != 0 && rest_.empty() && (kIsStrict || offset_us <= 18 * kHourUs);
    return valid_ ? std::optional(sign * offset_us) : std::nullopt;
  }

 private:
  int64_t Days(int most_year_digits) {
    const int sign = !kIsStrict && Sign() < 0 ? -1 : 1;
    const int year = sign * Number(4, most_year_digits, 9'999'999);
    const int64_t eras = kIsStrict ? 0 : year / kEraYears;
    const int month = NextField("-", 12, 1);
    const auto date = std::chrono::year(year - eras * kEraYears) / month / NextField("-", 31, 1);
    valid_ &= date.ok();
    return std::chrono::sys_days(date).time_since_epoch().count() + eras * kEraDays;
  }

  int64_t TimeOfDayUs() {
    int64_t time_us = Number(1, 2, 23) * kHourUs;
    time_us += NextField(":", 59, 0) * kMinuteUs;
    // Only the strict syntax lets a zone follow the minutes.
    if (kIsStrict && !rest_.starts_with(':')) return time_us;
    time_us += NextField(":", 59, 0) * kSecondUs;
    if (!Skip(".")) return time_us;
    for (uint32_t unit_us = kSecondUs / 10; AtDigit(); unit_us /= 10)
      time_us += Number(1, 1, 9) * int64_t{unit_us};
    return time_us;
  }

  [[gnu::always_inline]] int NextField(std::string_view separator, int highest, int if_left_out) {
    if (!kIsStrict && rest_.empty()) return if_left_out;
    valid_ &= Skip(separator);
    return Number(1, 2, highest);
  }

  int Sign() { return Skip("+") ? 1 : Skip("-") ? -1 : 0; }
  bool SkipToTime() { return Skip("T") || Skip(" "); }
  bool AtDigit() const { return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; }

  // Inlined, the comparison with a literal needs no call of memcmp.
  [[gnu::always_inline]] bool Skip(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  [[gnu::always_inline]] int Number(int fewest_digits, int most_digits, int highest) {
    int number = 0;
    int digits = 0;
    for (; digits < most_digits && AtDigit(); ++digits, rest_.remove_prefix(1)) {
      number = number * 10 + (rest_[0] - '0');
    }
    valid_ &= digits >= fewest_digits && number <= highest;
    return number;
  }

  std::string_view rest_;
  bool valid_ = true;
};

using StrictScanner = TimeScanner<true>;
using CastScanner = TimeScanner<false>;

}  // namespace

void AppendPadded(uint64_t number, size_t width, std::string& text) {
  const fmt::format_int digits(number);
  for (size_t written = digits.size(); written < width; ++written) text += '0';
  for (const char digit : std::string_view(digits.data(), digits.size())) text += digit;
}

void AppendDateFields(uint64_t year, uint64_t month, uint64_t day, std::string& text) {
  AppendPadded(year, 4, text);
  for (const uint64_t field : {month, day}) AppendPadded(field, 2, text += '-');
}

void AppendTimeFields(uint64_t hours, uint64_t minutes, uint64_t seconds, std::string& text) {
  AppendPadded(hours, 2, text);
  for (const uint64_t field : {minutes, seconds}) AppendPadded(field, 2, text += ':');
}

std::string FormatDate(int64_t days) {
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  const int year = static_cast<int>(date.year());
  std::string text = year < 0 ? "-" : "";
  AppendDateFields(std::abs(year), static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                   text);
  return text;
}

std::string FormatTimestamp(int64_t time_us, char separator) {
  const int64_t rest_us = time_us % kDayUs;
  const int64_t of_day_us = rest_us < 0 ? rest_us + kDayUs : rest_us;
  std::string text = FormatDate(time_us / kDayUs - (rest_us < 0)) + separator;
  AppendTimeFields(of_day_us / kHourUs, of_day_us / kMinuteUs % 60, of_day_us / kSecondUs % 60, text);
  AppendPadded(of_day_us % kSecondUs, 6, text += '.');
  return text;
}

std::string FormatFraction(int64_t nanoseconds) {
  if (nanoseconds == 0) return "";
  const std::string text = fmt::format(".{:09}", nanoseconds);
  return text.substr(0, text.find_last_not_of('0') + 1);
}

std::string FormatTimeOfDay(int64_t count, int64_t unit_ns) {
  const int64_t per_second = 1000 * kSecondUs / unit_ns;
  const int64_t seconds = std::abs(count / per_second);
  return fmt::format("{}{:02}:{:02}:{:02}{}", count < 0 ? "-" : "", seconds / 3600, seconds / 60 % 60,
                     seconds % 60, FormatFraction(std::abs(count % per_second) * unit_ns));
}

std::optional<int64_t> ParseTimestamp(std::string_view text) { return StrictScanner(text).UtcTime(); }
std::optional<int64_t> ParseCastDate(std::string_view text) { return CastScanner(text).Date(); }
std::optional<WrittenTime> ParseCastTimestamp(std::string_view text) { return CastScanner(text).LocalTime(); }
std::optional<int64_t> ParseCastOffsetUs(std::string_view text) { return CastScanner(text).OffsetUs(); }

}  // namespace lakefold
