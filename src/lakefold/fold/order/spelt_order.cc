#include "lakefold/fold/order/spelt_order.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/time_units.h"

namespace lakefold::fold {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kNone = std::string_view::npos;

bool IsDigit(char byte) { return byte >= '0' && byte <= '9'; }
bool IsAllDigits(std::string_view text) { return std::ranges::all_of(text, IsDigit); }

// A magnitude is a count of digits and the digits. It compares as the whole number does, in any base.
using Magnitude = std::pair<size_t, std::string_view>;

Magnitude MagnitudeOf(std::string_view digits) {
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return {digits.size(), digits};
}

struct SpeltDecimal {
  bool is_negative = false;
  std::pair<Magnitude, std::string_view> size;  // Its whole part, and its fraction without final zeros.

  bool operator>(const SpeltDecimal& other) const {
    if (is_negative != other.is_negative) return other.is_negative;
    return is_negative ? size < other.size : size > other.size;
  }
};

std::optional<SpeltDecimal> ReadDecimal(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view whole = text.substr(0, text.find_first_of(".,"));
  const std::string_view fraction = text.substr(std::min(whole.size() + 1, text.size()));
  if (text.empty() || !IsAllDigits(whole) || !IsAllDigits(fraction)) return std::nullopt;
  return {{is_negative, {MagnitudeOf(whole), fraction.substr(0, fraction.find_last_not_of('0') + 1)}}};
}

// Whether `text` may be a number with commas between its thousands.
bool IsGrouped(std::string_view text) {
  const std::string_view whole = text.substr(0, text.find('.'));
  return whole.size() > 4 && whole[whole.size() - 4] == ',' &&
         whole.find_first_not_of("0123456789,-") == kNone;
}

std::string WithoutGrouping(std::string_view text) {
  std::string plain(text);
  if (IsGrouped(text)) std::erase(plain, ',');
  return plain;
}

// Without a point or a sign, text such as `1e5` is more likely to be hexadecimal.
std::optional<double> ReadFloat(std::string_view text) {
  double number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  const bool is_decimal = IsAllDigits(text) || text.find_first_of(".+-") != kNone;
  return failure == std::errc() && end == text.end() && is_decimal ? std::optional(number) : std::nullopt;
}

// Reads postgreSQL's position in its log, such as `0/16B3748`.
std::optional<std::pair<Magnitude, Magnitude>> ReadLsn(std::string_view text) {
  if (std::ranges::count(text, '/') != 1 || text.find_first_not_of("0123456789ABCDEF/") != kNone)
    return std::nullopt;
  return {{MagnitudeOf(text.substr(0, text.find('/'))), MagnitudeOf(text.substr(text.find('/') + 1))}};
}

std::vector<std::string_view> RunsOfDigits(std::string_view text) {
  std::vector<std::string_view> runs;
  for (size_t start = text.find_first_of(kDigits); start != kNone;) {
    runs.push_back(text.substr(start, text.find_first_not_of(kDigits, start) - start));
    start = text.find_first_of(kDigits, start + runs.back().size());
  }
  return runs;
}

// Splits a time into its date, in lower case, and its clock, which is `h:mm` with any seconds and offset.
struct SpeltTime {
  explicit SpeltTime(std::string_view text) : date(ToLower(text)) {
    // Oracle writes `31-jan-26 10.00.00.000000 am`.
    const size_t point = date.find('.', date.find(' '));
    if (date.find(':') == kNone && point != kNone && point + 3 < date.size() && date[point + 3] == '.')
      date[point] = date[point + 3] = ':';
    const size_t colon = date.find(':');
    if (colon == kNone || colon == 0) return;
    const size_t start = date.find_last_not_of(kDigits, colon - 1) + 1;
    const size_t length = date.find_first_not_of("0123456789:.", start) - start;
    clock = date.substr(start, length);
    date.replace(start, length, " ");
    if (const size_t sign = date.find_first_of("+-", start); sign != kNone) clock += date.substr(sign);
    const int hour = static_cast<int>(ParseInteger(clock.substr(0, colon - start)).value_or(0));
    if (date.find("am", start) != kNone && hour == 12) shift_us = -kDayUs / 2;
    if (date.find("pm", start) != kNone && hour < 12) shift_us = kDayUs / 2;
    date = date.substr(0, date.find_first_of("+-", start));
  }

  std::string date;
  std::string clock = "0:00";
  int64_t shift_us = 0;  // What to add to turn a 12-hour clock into a 24-hour one.
};

std::optional<int> MonthNamedIn(std::string_view date) {
  constexpr std::array kMonths = {"jan", "feb", "mar", "apr", "may", "jun",
                                  "jul", "aug", "sep", "oct", "nov", "dec"};
  const auto* found =
      std::ranges::find_if(kMonths, [&](const char* name) { return date.find(name) != kNone; });
  return found == kMonths.end() ? std::nullopt : std::optional<int>(found - kMonths.begin() + 1);
}

// Reads a time with its year first, its day first and its month first. Impossible readings are absent.
std::array<std::optional<int64_t>, 3> ReadTimes(std::string_view text) {
  if (const auto time_us = ParseTimestamp(text)) return {time_us, time_us, time_us};
  const SpeltTime time(text);
  const auto at = [&](std::string_view year, const auto& month, std::string_view day) {
    std::optional<int64_t> time_us;
    if (year.size() == 2 || year.size() == 4)
      time_us = ParseTimestamp(
          fmt::format("{}{}-{}-{} {}", year.size() == 2 ? "20" : "", year, month, day, time.clock));
    return time_us ? std::optional(*time_us + time.shift_us) : std::nullopt;
  };
  const std::vector<std::string_view> parts = RunsOfDigits(time.date);
  if (parts.empty() && text.find(':') != kNone) return {at("1970", 1, "1")};
  if (const auto month = MonthNamedIn(time.date); month && parts.size() == 2)
    return {parts[0].size() == 4 ? at(parts[0], *month, parts[1]) : std::nullopt,
            at(parts[1], *month, parts[0])};
  if (parts.size() != 3) return {};
  const bool has_points = time.date.find('.') != kNone;
  return {at(parts[0], parts[1], parts[2]), at(parts[2], parts[1], parts[0]),
          has_points ? std::nullopt : at(parts[2], parts[0], parts[1])};
}

// Whether the texts first differ within a number that is larger in `first`, as `bin.7:1000` and `bin.7:950`.
bool HasLargerCounter(std::string_view first, std::string_view second) {
  size_t start = std::ranges::mismatch(first, second).in1 - first.begin();
  while (start > 0 && IsDigit(first[start - 1])) --start;
  const auto counter_of = [&](std::string_view text) {
    return text.substr(start, text.find_first_not_of(kDigits, start) - start);
  };
  return !counter_of(second).empty() && MagnitudeOf(counter_of(first)) > MagnitudeOf(counter_of(second));
}

}  // namespace

DateReadings PossibleReadings(std::string_view text) {
  const auto times = ReadTimes(Trim(text));
  DateReadings readings;
  for (size_t reading = 0; reading < times.size(); ++reading) readings[reading] = times[reading].has_value();
  return readings.none() ? ~readings : readings;
}

bool MaySpellLater(std::string_view first, std::string_view second, DateReadings readings) {
  first = Trim(first);
  second = Trim(second);
  if ((IsGrouped(first) || IsGrouped(second)) &&
      MaySpellLater(WithoutGrouping(first), WithoutGrouping(second)))
    return true;
  if (const auto a = ReadDecimal(first), b = ReadDecimal(second); a && b) return *a > *b;
  if (const auto a = ReadFloat(first), b = ReadFloat(second); a && b) return *a > *b;
  if (const auto a = ReadLsn(first), b = ReadLsn(second); a && b) return *a > *b;
  const auto first_times = ReadTimes(first);
  const auto second_times = ReadTimes(second);
  bool are_times = false;
  for (size_t reading = 0; reading < first_times.size(); ++reading) {
    if (!first_times[reading] || !second_times[reading]) continue;
    if (readings[reading] && first_times[reading] > second_times[reading]) return true;
    are_times = true;
  }
  // Identifiers of one width, such as hexadecimal ones, are made to be compared as text.
  return !are_times && first.size() != second.size() && HasLargerCounter(first, second);
}

}  // namespace lakefold::fold
