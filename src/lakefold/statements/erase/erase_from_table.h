#pragma once

#include <map>
#include <string>
#include <vector>

#include "lakefold/query/columns.h"
#include "lakefold/table/table.h"

namespace lakefold {

// Says, by the input key of each table that has an erased key, under which column names it has it.
using KeysByInput = std::map<std::string, std::vector<BatchPtr>>;

// Returns a target's remembered events of the key, or another table's rows of it.
BatchPtr RecordsOfKey(const TableState& table, const BatchPtr& key, const Evaluator& evaluator);

// Says whether the table's quarantine has events with the keys of its flows' `inputs`, and whether it has
// events that lack those keys' columns.
struct QuarantineSearch {
  bool has_key = false;
  bool has_untraced = false;
};
QuarantineSearch SearchQuarantine(const TableState& table, const KeysByInput& inputs,
                                  const Evaluator& evaluator);

// Commits a version of the table in whose files none of `keys` is left: not in rows, hidden events, deleted
// rows or partial sums. The rows that its flows have retained or set aside lose the keys of their `inputs`.
// Returns the number of rows taken out. `is_stale_view` says that its sums may have rows which its inputs
// have lost.
int64_t EraseFromTable(Table& table, const std::vector<BatchPtr>& keys, const KeysByInput& inputs,
                       bool is_stale_view, const Evaluator& evaluator);

}  // namespace lakefold
