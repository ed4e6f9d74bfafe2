#include "lakefold/formats/option_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/formats/errors.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold {
namespace {

// Finds the known name that `name` shortens or lengthens, as `separator` does `sep`. It passes over `schema`
// and `path`, because too many unrelated options start with those.
std::optional<std::string> NameThatStartsAlike(const std::string& name, std::span<const std::string> known) {
  constexpr size_t kShortestStart = 3;
  const auto found = std::ranges::find_if(known, [&](const std::string& other) {
    const std::string lower = ToLower(other);
    return lower != "schema" && lower != "path" && std::min(name.size(), lower.size()) >= kShortestStart &&
           (name.starts_with(lower) || lower.starts_with(name));
  });
  return found == known.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

void SetOption(OptionMap& options, std::string_view name, const std::string& value) {
  std::erase_if(options, [&](const auto& option) { return EqualsIgnoreCase(option.first, name); });
  if (!value.empty()) options[std::string(name)] = value;
}

OptionReader::OptionReader(const OptionMap& options) {
  constexpr std::string_view kPrefix = "cloudfiles.";
  for (const auto& [name, value] : options) {
    unread_[ToLower(name).starts_with(kPrefix) ? name.substr(kPrefix.size()) : name] = value;
  }
}

std::optional<std::string> OptionReader::Text(std::string_view name) {
  known_.emplace_back(name);
  const auto found =
      std::ranges::find_if(unread_, [&](const auto& option) { return EqualsIgnoreCase(option.first, name); });
  if (found == unread_.end()) return std::nullopt;
  return unread_.extract(found).mapped();
}

std::vector<std::string> OptionReader::List(std::string_view name) {
  const std::string text = Text(name).value_or("");
  std::vector<std::string> items;
  for (const std::string_view item : sql::Split(text, ",")) {
    if (!Trim(item).empty()) items.emplace_back(Trim(item));
  }
  return items;
}

std::optional<bool> OptionReader::Flag(std::string_view name) {
  const auto choice = Choice(name, {"true", "false"});
  return choice ? std::optional(*choice == 0) : std::nullopt;
}

std::optional<int64_t> OptionReader::Integer(std::string_view name, int64_t lowest) {
  const auto text = Text(name);
  if (!text) return std::nullopt;
  const auto number = ParseInteger(Trim(*text));
  if (!number || *number < lowest)
    throw InvalidOption(name, fmt::format("a whole number from {}", lowest), *text);
  return number;
}

std::optional<int64_t> OptionReader::TimeUs(std::string_view name) {
  const auto text = Text(name);
  if (!text) return std::nullopt;
  const auto time_us = ParseTimestamp(Trim(*text));
  if (!time_us) throw InvalidOption(name, "a time such as '2026-01-31 08:00:00'", *text);
  return time_us;
}

std::optional<size_t> OptionReader::Choice(std::string_view name,
                                           std::initializer_list<std::string_view> choices) {
  const auto text = Text(name);
  if (!text) return std::nullopt;
  const auto* found = std::ranges::find_if(
      choices, [&](std::string_view choice) { return EqualsIgnoreCase(choice, Trim(*text)); });
  if (found == choices.end()) throw InvalidOption(name, fmt::format("{}", fmt::join(choices, " or ")), *text);
  return found - choices.begin();
}

OptionMap OptionReader::WithPrefix(std::string_view prefix) {
  OptionMap found;
  std::erase_if(unread_, [&](const auto& option) {
    const std::string name = ToLower(option.first);
    return name.starts_with(prefix) && found.emplace(name.substr(prefix.size()), option.second).second;
  });
  return found;
}

std::vector<std::string> OptionReader::Warnings() const {
  std::vector<std::string> warnings;
  for (const auto& [name, value] : unread_) {
    std::string letters = name;
    std::erase_if(letters, [](char byte) { return byte == '_' || byte == '-' || byte == ' '; });
    if (ToLower(letters).starts_with("cloud")) letters.erase(0, letters.find('.') + 1);
    std::optional<std::string> meant = ClosestName(letters, known_);
    if (!meant) meant = NameThatStartsAlike(ToLower(letters), known_);
    if (meant) {
      throw Error(kInvalidOption, fmt::format("the reader option `{}` is unknown", name))
          .Help(fmt::format("did you mean `{}`? If not, leave it out", *meant));
    }
    warnings.push_back(fmt::format("the reader option `{}` is unknown and has no effect", name));
  }
  return warnings;
}

Error InvalidOption(std::string_view name, std::string_view expected, std::string_view value) {
  return {kInvalidOption, fmt::format("the option {} must be {}, not '{}'", name, expected, value)};
}

}  // namespace lakefold
