#pragma once

#include <cstdint>
#include <optional>

#include "lakefold/table/commit.h"
#include "lakefold/write/slices/part_executor.h"

namespace lakefold {

// Prepares the compaction that is due or, if `fully`, all that Optimize() does. Without an executor, it
// leaves the merging of a target's runs to a Compactor.
WriteChain PrepareCompaction(const TableState& table, PartExecutor* executor, bool fully);
// Returns the exception in flight as the warning that a compaction of `table` has failed.
Error CompactionWarning(const TableState& table);

// Commits the compaction that is due after a write, within the same turn. That write stands whatever happens
// here, so a failure only leaves the work to the next one, and is returned as a warning.
[[nodiscard]] std::optional<Error> TidyUp(Turn& turn, PartExecutor* executor);

struct OptimizeResult {
  int64_t removed_files = 0;
  int64_t added_files = 0;
};

// Does OPTIMIZE for a table that exists: merges small files, and rewrites every data and state file that
// still holds deleted records. It also rewrites data files in LZ4, unless the table asks for that codec.
OptimizeResult Optimize(Table& table);

}  // namespace lakefold
