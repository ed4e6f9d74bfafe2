#include "lakefold/base/time_text.h"

#include <fmt/core.h>

#include <chrono>

#include "lakefold/base/time_units.h"

namespace lakefold {
namespace {

class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  std::optional<int64_t> Timestamp() {
    int64_t time_us = Days() * kDayUs;
    if (Skip("T") || Skip(" ")) {
      time_us += TimeOfDayUs();
      time_us -= ZoneOffsetUs();
    }
    return valid_ && rest_.empty() ? std::optional(time_us) : std::nullopt;
  }

 private:
  int64_t Days() {
    const std::chrono::year year(Number(4, 4, 9999));
    valid_ &= Skip("-");
    const std::chrono::month month(Number(1, 2, 12));
    valid_ &= Skip("-");
    const std::chrono::year_month_day date(year, month, std::chrono::day(Number(1, 2, 31)));
    valid_ &= date.ok();
    return std::chrono::sys_days(date).time_since_epoch().count();
  }

  int64_t TimeOfDayUs() {
    int64_t time_us = Number(1, 2, 23) * kHourUs;
    valid_ &= Skip(":");
    time_us += Number(1, 2, 59) * kMinuteUs;
    if (!Skip(":")) return time_us;
    time_us += Number(1, 2, 59) * kSecondUs;
    if (!Skip(".")) return time_us;
    for (int64_t unit_us = kSecondUs / 10; AtDigit(); unit_us /= 10) time_us += Number(1, 1, 9) * unit_us;
    return time_us;
  }

  int64_t ZoneOffsetUs() {
    Skip(" ");
    if (Skip("Z")) return 0;
    if (!Skip("UTC")) Skip("GMT");
    const int sign = Skip("+") ? 1 : Skip("-") ? -1 : 0;
    if (sign == 0) return 0;
    const int64_t hours_us = Number(1, 2, 18) * kHourUs;
    return sign * (hours_us + (Skip(":") || AtDigit() ? Number(2, 2, 59) * kMinuteUs : 0));
  }

  bool AtDigit() const { return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; }

  bool Skip(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  int Number(int fewest_digits, int most_digits, int highest) {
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

}  // namespace

std::string FormatDate(int64_t days) {
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()));
}

std::string FormatTimestamp(int64_t time_us, char separator) {
  const int64_t rest_us = time_us % kDayUs;
  const int64_t of_day_us = rest_us < 0 ? rest_us + kDayUs : rest_us;
  return fmt::format("{}{}{:02}:{:02}:{:02}.{:06}", FormatDate(time_us / kDayUs - (rest_us < 0)), separator,
                     of_day_us / kHourUs, of_day_us / kMinuteUs % 60, of_day_us / kSecondUs % 60,
                     of_day_us % kSecondUs);
}

std::optional<int64_t> ParseTimestamp(std::string_view text) { return TimeScanner(text).Timestamp(); }

}  // namespace lakefold
