#include "lakefold/write/upkeep/maintenance.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lakefold/base/error.h"
#include "lakefold/delta/known_readers.h"
#include "lakefold/delta/snapshot.h"
#include "lakefold/table/plain_files.h"
#include "lakefold/write/cdc/thread_executor.h"
#include "lakefold/write/slices/compaction.h"
#include "lakefold/write/slices/rewriting.h"

namespace lakefold {
namespace {

std::set<std::string> DataFilePaths(const TableState& table) {
  std::set<std::string> paths;
  for (const delta::AddFile& file : table.snapshot()->files()) paths.insert(file.path);
  return paths;
}

}  // namespace

// Each step that finds work is a write of its own, since the next step may replace its files.
WriteChain PrepareCompaction(const TableState& table, PartExecutor* executor, bool fully) {
  WriteChain chain(table);
  std::optional<PreparedWrite> write(std::in_place, table, kOptimizeOperation);
  const auto end_step = [&] {
    chain.Add(std::move(*write));
    write.emplace(chain.Result(), kOptimizeOperation);
  };
  if (!table.manifest().cdc) {
    CompactPlainFiles(*write, fully);
  } else {
    if (OrderAllFiles(*write)) end_step();
    if (SweepHiddenEvents(*write, fully)) end_step();
    if (executor != nullptr) CompactKeyedFiles(*write, *executor, fully);
  }
  if (fully && delta::ChosenCodec(write->config()) != arrow::Compression::LZ4) {
    RewriteFiles(*write, write->config(), [&](const delta::AddFile& file) {
      return delta::HasLz4(write->context(), write->root(), file);
    });
  }
  chain.Add(std::move(*write));
  return chain;
}

Error CompactionWarning(const TableState& table) {
  const Error error = CurrentError();
  if (error.code() == kInternal) throw Error(error);
  return error.While(fmt::format("compacting `{}`", table.definition().name))
      .Note("its rows are committed; the next write tries again");
}

std::optional<Error> TidyUp(Turn& turn, PartExecutor* executor) try {
  std::ignore = turn.Commit(PrepareCompaction(turn.state(), executor, false));
  return std::nullopt;
} catch (...) {
  return CompactionWarning(turn.state());
}

OptimizeResult Optimize(Table& table) {
  std::set<std::string> before;
  ThreadExecutor executor;
  RepeatUntilWon(table, [&](Turn& turn) {
    before = DataFilePaths(table);
    return turn.Commit(PrepareCompaction(table, &executor, true));
  });
  const std::set<std::string> after = DataFilePaths(table);
  const int64_t kept =
      std::ranges::count_if(after, [&](const std::string& path) { return before.contains(path); });
  return {std::ssize(before) - kept, std::ssize(after) - kept};
}

}  // namespace lakefold
