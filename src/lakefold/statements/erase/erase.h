#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "lakefold/catalog/workspace.h"

namespace lakefold {

// What an erasure has done, and what it has left.
struct ErasureReport {
  struct FromTable {
    std::string name;
    int64_t rows = 0;
  };

  std::vector<FromTable> tables;
  std::vector<std::string> files;    // The input files that still hold the key.
  std::vector<std::string> sources;  // The other inputs that may, which were not searched.
  std::set<std::string> sinks;       // The sinks to which its rows may have been sent.
  std::vector<Error> gaps;  // Each says why a table of the warehouse may still hold the key's values.
  // A gap that lakefold cannot see closed is only a warning when an erasure is repeated and finds no rows.
  std::vector<Error> warnings;
};

// Takes a key out of a table, the tables that feed it, and all that are made from any of those, with one
// commit for each, and removes their earlier versions. `key` has a value for each key column of an AUTO CDC
// target, or else only entries of the form `column=value`. It may be repeated, to finish what was left.
ErasureReport Erase(Workspace& workspace, const Namespace& names, const TableName& table,
                    std::span<const std::string> key);

}  // namespace lakefold
