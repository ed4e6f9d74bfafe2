#include "lakefold/source/files/time_pattern.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/source/errors.h"

namespace lakefold::source {
namespace {

constexpr std::string_view kPatternLetters = "yMdEHhamsSXxZz";
constexpr std::string_view kNumberLetters = "yMdHhmsS";
constexpr auto kMonthNames =
    std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July", "August",
                                     "September", "October", "November", "December"});
constexpr auto kDayNames = std::to_array<std::string_view>(
    {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"});
constexpr auto kHalvesOfDay = std::to_array<std::string_view>({"AM", "PM"});

}  // namespace

// The text that is left, and the fields found so far.
struct TimePattern::Reading {
  std::string_view rest;
  int year = 1970;
  int month = 1;
  int day = 1;
  int hour = 0;
  int half_of_day = 1;
  int minute = 0;
  int second = 0;
  std::string_view fraction;
  std::string_view zone;

  std::string_view Take(std::string_view characters, size_t most) {
    const std::string_view taken = rest.substr(0, std::min(rest.find_first_not_of(characters), most));
    rest.remove_prefix(taken.size());
    return taken;
  }

  bool Number(size_t fewest_digits, size_t most_digits, int& number) {
    const std::string_view digits = Take("0123456789", most_digits);
    number = static_cast<int>(ParseInteger(digits).value_or(0));
    return digits.size() >= fewest_digits;
  }

  // One of `names`, whole or by three letters, counted from 1.
  bool Name(std::span<const std::string_view> names, int& number) {
    for (const size_t length : {std::string_view::npos, size_t{3}}) {
      for (number = 1; number <= std::ssize(names); ++number) {
        const std::string_view name = names[number - 1].substr(0, length);
        if (!EqualsIgnoreCase(rest.substr(0, name.size()), name)) continue;
        rest.remove_prefix(name.size());
        return true;
      }
    }
    return false;
  }
};

TimePattern::TimePattern(std::string_view pattern) {
  bool quoted = false;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char letter = pattern[i];
    const bool is_letter = !quoted && std::isalpha(static_cast<unsigned char>(letter));
    if (is_letter && kPatternLetters.find(letter) == std::string_view::npos) {
      throw Error(kInvalidOption,
                  fmt::format("the letter {} in the pattern '{}' is not supported", letter, pattern));
    }
    if (letter == '\'') {
      quoted = !quoted;
    } else if (is_letter && i > 0 && pattern[i - 1] == letter) {
      ++tokens_.back().count;
    } else if (is_letter || (!quoted && (letter == '[' || letter == ']'))) {
      tokens_.push_back({letter});
    } else {
      tokens_.push_back({'\'', 1, letter});
    }
  }
}

std::optional<int64_t> TimePattern::Parse(std::string_view text) const {
  Reading found{text};
  size_t index = 0;
  if (!ReadSection(index, found) || !found.rest.empty()) return std::nullopt;
  const int hour = found.hour + (found.half_of_day == 2 && found.hour < 12 ? 12 : 0);
  return ParseTimestamp(fmt::format("{:04}-{}-{} {}:{}:{}.{}{}", found.year, found.month, found.day, hour,
                                    found.minute, found.second, found.fraction, found.zone));
}

bool TimePattern::ReadSection(size_t& index, Reading& reading) const {
  bool matches = true;
  for (; index < tokens_.size() && tokens_[index].letter != ']'; ++index) {
    if (tokens_[index].letter == '[') {
      Reading tried = reading;
      if (ReadSection(++index, tried)) reading = tried;
    } else {
      matches = matches && ReadToken(index, reading);
    }
  }
  return matches;
}

bool TimePattern::ReadToken(size_t index, Reading& reading) const {
  const auto [letter, count, literal] = tokens_[index];
  // A leading zero may be left out, unless nothing parts the number from the next.
  const bool packed =
      index + 1 < tokens_.size() && kNumberLetters.find(tokens_[index + 1].letter) != std::string_view::npos;
  const auto two_digits = [&](int& number) { return reading.Number(packed ? 2 : 1, 2, number); };
  switch (int unused = 0; letter) {
    case 'y': {
      const size_t digits = count == 2 ? 2 : 4;
      const bool found = reading.Number(digits, digits, reading.year);
      if (digits == 2) reading.year += 2000;
      return found;
    }
    case 'M':
      return count >= 3 ? reading.Name(kMonthNames, reading.month) : two_digits(reading.month);
    case 'd':
      return two_digits(reading.day);
    case 'E':
      return reading.Name(kDayNames, unused);
    case 'H':
      return two_digits(reading.hour);
    case 'h':
      if (!two_digits(reading.hour) || reading.hour > 12) return false;
      reading.hour %= 12;
      return true;
    case 'a':
      return reading.Name(kHalvesOfDay, reading.half_of_day);
    case 'm':
      return two_digits(reading.minute);
    case 's':
      return two_digits(reading.second);
    case 'S':
      return !(reading.fraction = reading.Take("0123456789", 9)).empty();
    case '\'':
      return !reading.Take({&literal, 1}, 1).empty();
    default:
      return !(reading.zone = reading.Take("ZUTCGM+-:0123456789", 9)).empty();
  }
}

}  // namespace lakefold::source
