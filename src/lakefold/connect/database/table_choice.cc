#include "lakefold/connect/database/table_choice.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/error.h"
#include "lakefold/base/text.h"
#include "lakefold/formats/errors.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold {
namespace {

using NameParts = std::vector<std::string>;

// A pattern may leave out the first parts of a name.
bool MatchesName(const NameParts& pattern, const NameParts& name) {
  return std::equal(
      pattern.rbegin(), pattern.rbegin() + std::min(std::ssize(pattern), std::ssize(name)), name.rbegin(),
      [](const std::string& wanted, const std::string& part) { return MatchesAny({&wanted, 1}, part); });
}

bool MatchesSome(const std::string& pattern, const std::vector<std::string>& columns) {
  return std::ranges::any_of(columns,
                             [&](const std::string& column) { return MatchesAny({&pattern, 1}, column); });
}

}  // namespace

std::vector<std::string> SplitDottedName(std::string_view name) {
  std::vector<std::string> parts(1);
  char quote = 0;
  for (std::string_view rest = Trim(name); !rest.empty(); rest.remove_prefix(1)) {
    const char byte = rest.front();
    if (quote != 0 && byte == quote && rest.substr(1).starts_with(quote)) {
      parts.back() += quote;
      rest.remove_prefix(1);
    } else if (quote == 0 ? byte == '"' || byte == '`' : byte == quote) {
      quote = quote == 0 ? byte : '\0';
    } else if (quote == 0 && byte == '.') {
      parts.emplace_back();
    } else {
      parts.back() += byte;
    }
  }
  return parts;
}

TableChoice::TableChoice(std::string_view tables, const OptionMap& options) {
  for (const std::string_view pattern : sql::Split(tables.empty() ? "*" : tables, ","))
    taken_.push_back(SplitDottedName(pattern));
  for (const std::string& pattern : OptionReader(options).List(kExcludedTablesOption))
    excluded_.push_back(SplitDottedName(pattern));
}

bool TableChoice::Takes(const std::vector<std::string>& qualified) const {
  const auto matches = [&](const NameParts& pattern) { return MatchesName(pattern, qualified); };
  return std::ranges::any_of(taken_, matches) && std::ranges::none_of(excluded_, matches);
}

std::vector<std::string> TableChoice::NamedSchemas() const {
  std::vector<std::string> schemas;
  for (const NameParts& pattern : taken_) {
    if (pattern.size() > 1 && pattern.end()[-2].find('*') == std::string::npos)
      schemas.push_back(pattern.end()[-2]);
  }
  return schemas;
}

std::string TableChoice::ColumnsOf(const std::vector<std::string>& listed,
                                   const std::vector<std::string>& qualified) {
  std::vector<std::string> columns;
  for (const std::string& entry : listed) {
    const NameParts parts = SplitDottedName(entry);
    if (MatchesName({parts.begin(), parts.end() - 1}, qualified)) columns.push_back(parts.back());
  }
  return sql::Join(columns, ",");
}

ColumnOptions::ColumnOptions(OptionReader& options)
    : keys_(options.List(decoded::kKeysOption)),
      texts_(options.List("asText")),
      excluded_(options.List(decoded::kExcludedOption)),
      is_bag_(options.Flag(kBagOption).value_or(false)) {}

bool ColumnOptions::IsKey(const std::string& column) const { return ContainsIgnoreCase(keys_, column); }
bool ColumnOptions::IsText(const std::string& column) const { return MatchesAny(texts_, column); }
bool ColumnOptions::Excludes(const std::string& column) const { return MatchesAny(excluded_, column); }

bool ColumnOptions::ExcludesAbsent(const std::vector<std::string>& columns) const {
  return !std::ranges::all_of(excluded_,
                              [&](const std::string& pattern) { return MatchesSome(pattern, columns); });
}

void ColumnOptions::CheckNames(const std::vector<std::string>& columns, const std::string& table) const {
  const auto check = [&](std::string_view option, const std::vector<std::string>& patterns) {
    for (const std::string& pattern : patterns) {
      if (!MatchesSome(pattern, columns)) throw InvalidOption(option, "columns of " + table, pattern);
    }
  };
  check("asText", texts_);
  check(decoded::kExcludedOption, excluded_);
}

Error ExcludedKey(const std::string& column, const std::string& table) {
  return Error(kInvalidOption, fmt::format("{} leaves out `{}`, which is a key of {}",
                                           decoded::kExcludedOption, column, table))
      .Help("keep the column, or leave out the whole table");
}

}  // namespace lakefold
