#pragma once

#include "lakefold/table/prepared_write.h"
#include "lakefold/write/slices/cdc_files.h"
#include "lakefold/write/slices/part_executor.h"

// These functions rearrange an AUTO CDC target's files. None of them changes a row.
namespace lakefold {

inline constexpr std::string_view kOptimizeOperation = "OPTIMIZE";

// Rewrites the files in which keys cannot be looked up. Returns whether there were any.
bool OrderAllFiles(PreparedWrite& write);
// Returns the positions of the files that CompactKeyedFiles() merges.
std::vector<uint32_t> FilesToMerge(const KeyedSet& set, const Context& context, bool fully);

// Merges runs once enough of about one size have gathered, and rewrites files that are mostly deleted.
// If `fully`, leaves each set as one run without deleted records.
void CompactKeyedFiles(PreparedWrite& write, PartExecutor& executor, bool fully);

// Forgets expired deletes, if it is time to look for them. If `fully`, it looks at every key, and so also
// drops what is remembered of rows that other engines have changed. Returns whether it looked.
bool SweepHiddenEvents(PreparedWrite& write, bool fully);

// Returns a chain that has put the files of a target in key order, and is empty if they were.
WriteChain PrepareKeyOrder(const TableState& table);

}  // namespace lakefold
