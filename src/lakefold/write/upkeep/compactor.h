#pragma once

#include <memory>
#include <optional>

#include "lakefold/base/threads/thread_pool.h"
#include "lakefold/table/table.h"

namespace lakefold {

// Merges the runs of one AUTO CDC target on another thread, while batches go on committing to it. A merged
// record is live exactly if the record that it was made from still is, so the merge is brought up to date by
// deletion vectors when it is committed.
class Compactor {
 public:
  // So many tables are compacted at a time, each within the memory limit divided by kMemoryShare.
  static constexpr int kAtOnce = 2;
  static constexpr int kMemoryShare = 8;

  Compactor() = default;
  Compactor(const Compactor&) = delete;
  Compactor& operator=(const Compactor&) = delete;
  // Has a merge that is under way give up. Its files are removed.
  ~Compactor();

  bool is_busy() const { return merge_ != nullptr; }

  // Does nothing if it is busy. `whole` has the run's whole memory limit. Its storage must outlive the pool.
  void StartIfDue(const TableState& table, const Context& whole, ThreadPool& pool);
  // Commits a merge that has ended, or drops it if anything but a batch has changed the table meanwhile. A
  // failure is returned as a warning.
  [[nodiscard]] std::optional<Error> CommitIfReady(Table& table);

 private:
  class Merge;

  std::shared_ptr<Merge> merge_;
};

}  // namespace lakefold
