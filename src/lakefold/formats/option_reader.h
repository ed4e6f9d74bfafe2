#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/error.h"
#include "lakefold/formats/errors.h"

namespace lakefold {

// A reader's options as the user wrote them: names in any letter case, values as text.
using OptionMap = std::map<std::string, std::string>;

// Replaces the option, under whatever letter case it has. An empty value removes it.
void SetOption(OptionMap& options, std::string_view name, const std::string& value);

// Hands out a reader's options by type, and knows which nobody asked for. A bad value throws
// kInvalidOption. Names match in any case, with or without the prefix `cloudFiles.`.
class OptionReader {
 public:
  explicit OptionReader(const OptionMap& options);

  std::optional<std::string> Text(std::string_view name);
  // Returns the trimmed items between the value's commas, or none if the option is not given.
  std::vector<std::string> List(std::string_view name);
  std::optional<bool> Flag(std::string_view name);
  std::optional<int64_t> Integer(std::string_view name, int64_t lowest);
  std::optional<int64_t> TimeUs(std::string_view name);
  // Returns the index of the option's value among `choices`.
  std::optional<size_t> Choice(std::string_view name, std::initializer_list<std::string_view> choices);

  // Returns the options whose names start with `prefix`, under the rest of their names.
  OptionMap WithPrefix(std::string_view prefix);

  // Returns a warning for each option that was not asked for. Throws if such an option looks like a
  // misspelling of another, as the rows would not be those that its author meant.
  std::vector<std::string> Warnings() const;

 private:
  OptionMap unread_;
  std::vector<std::string> known_;
};

// Chooses between the values of two names for one option. The first that is given wins.
template <typename T>
std::optional<T> Either(const std::optional<T>& first, const std::optional<T>& second) {
  return first ? first : second;
}

Error InvalidOption(std::string_view name, std::string_view expected, std::string_view value);

}  // namespace lakefold
