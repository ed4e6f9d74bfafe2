#include "lakefold/target/maintenance.h"

#include <algorithm>
#include <set>

#include "lakefold/base/error.h"
#include "lakefold/delta/snapshot.h"
#include "lakefold/target/compaction.h"
#include "lakefold/target/plain_files.h"

namespace lakefold::target {
namespace {

bool Sweep(Table& table, bool fully) {
  Transaction transaction(table);
  SweepHiddenEvents(transaction, fully);
  return transaction.Commit(kOptimizeOperation);
}

bool Compact(Table& table, bool fully) {
  Transaction transaction(table);
  transaction.manifest.cdc ? CompactKeyedFiles(transaction, fully) : CompactPlainFiles(transaction, fully);
  return transaction.Commit(kOptimizeOperation);
}

bool Maintain(Table& table, bool fully) {
  if (table.manifest().cdc && !(EnsureOrder(table) && Sweep(table, fully))) return false;
  return Compact(table, fully);
}

std::set<std::string> DataFilePaths(const Table& table) {
  std::set<std::string> paths;
  for (const delta::AddFile& file : table.snapshot()->files()) paths.insert(file.path);
  return paths;
}

}  // namespace

void TidyUp(Table& table) {
  try {
    Maintain(table, false);
  } catch (...) {
    if (CurrentError().code() == kInternal) throw;
  }
}

OptimizeResult Optimize(Table& table) {
  std::set<std::string> before;
  RepeatUntilWon(table, [&] {
    before = DataFilePaths(table);
    return Maintain(table, true);
  });
  const std::set<std::string> after = DataFilePaths(table);
  const int64_t kept =
      std::ranges::count_if(after, [&](const std::string& path) { return before.contains(path); });
  return {std::ssize(before) - kept, std::ssize(after) - kept};
}

std::vector<std::string> VacuumState(Table& table, bool dry_run) {
  Storage& storage = *table.context().storage;
  std::vector<std::string> unused;
  RepeatUntilWon(table, [&] {
    const std::set<std::string> in_use = table.manifest().Files();
    for (const FileInfo& file : storage.List(JoinPath(table.definition().path, kStateFolder))) {
      if (file.is_folder || in_use.contains(std::string(FileName(file.path)))) continue;
      if (!dry_run) storage.Remove(file.path);
      unused.push_back(file.path);
    }
    return true;
  });
  return unused;
}

}  // namespace lakefold::target
