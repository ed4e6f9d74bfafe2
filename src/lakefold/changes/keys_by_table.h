#pragma once

#include <map>
#include <string>
#include <vector>

namespace lakefold {

// The tables of a feed, each with the key columns that are known of it.
using KeysByTable = std::map<std::string, std::vector<std::string>>;

// Adds later findings. An event such as a truncate names no key, so a table takes the first that any names.
inline void AddTables(KeysByTable& known, const KeysByTable& later) {
  for (const auto& [table, keys] : later) {
    if (known[table].empty()) known[table] = keys;
  }
}

}  // namespace lakefold
