#include "lakefold/write/upkeep/compactor.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <atomic>

#include "lakefold/base/io/forwarding_storage.h"
#include "lakefold/delta/protocol/deletion_vector.h"
#include "lakefold/table/commit.h"
#include "lakefold/write/slices/cdc_files.h"
#include "lakefold/write/slices/compaction.h"
#include "lakefold/write/upkeep/maintenance.h"

namespace lakefold {
namespace {

// Any other commit may bring deleted records back, erase values that the merge has copied, or be VACUUM's
// fence.
bool HasOnlyBatchesSince(const delta::Snapshot& table, int64_t version) {
  for (int64_t later = version + 1; later <= table.version(); ++later) {
    const std::optional<delta::Actions> commit = table.log().ReadCommit(later);
    if (!commit || commit->info.engine != "lakefold" || commit->info.operation != "MERGE" || commit->metadata)
      return false;
  }
  return table.version() >= version;
}

}  // namespace

// A storage that can be made to fail, which ends a merge at its next file.
class StoppableStorage final : public ForwardingStorage {
 public:
  using ForwardingStorage::ForwardingStorage;

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path) override {
    ThrowIfStopped();
    return ForwardingStorage::Open(path);
  }
  std::shared_ptr<arrow::io::OutputStream> Create(const std::string& path) override {
    ThrowIfStopped();
    return ForwardingStorage::Create(path);
  }

  std::atomic<bool> is_stopped = false;

 private:
  void ThrowIfStopped() const {
    if (is_stopped) throw Error(kIoError, "the run has ended");
  }
};

class Compactor::Merge {
 public:
  Merge(const TableState& table, Context context)
      : storage(*context.storage), version_(table.snapshot()->version()) {
    context.storage = &storage;
    context.memory_limit_bytes /= kMemoryShare;
    context.UseThreads(1);
    write_.emplace(TableState(context, table.definition()), table.snapshot()->config(),
                   table.snapshot()->files(), table.manifest());
    const CdcFiles files(*write_);
    for (int set = 0; set < fold::kSetCount; ++set)
      sets_[set].positions = FilesToMerge(files.sets[set], context, false);
  }

  bool is_due() const {
    return !sets_.rows.positions.empty() || !sets_.marks.positions.empty() || !sets_.hidden.positions.empty();
  }

  void Run() {
    try {
      CdcFiles files(*write_);
      for (int set = 0; set < fold::kSetCount; ++set) {
        MergedSet& merged = sets_[set];
        merged.inputs = files.sets[set].Only(merged.positions).files;
        if (!merged.inputs.empty())
          merged.outputs = files.WriteRun(set, merged.positions, &merged.origins.emplace(write_->context()));
      }
    } catch (...) {
      failure_ = std::current_exception();
    }
    has_ended = true;
  }

  // VACUUM may have taken the new files, or those that they were made from, as the merge held no turn.
  void Commit(Table& table) {
    Turn turn(table);
    if (!table.manifest().cdc || !(table.snapshot()->config() == write_->config()) ||
        !HasOnlyBatchesSince(*table.snapshot(), version_))
      return;
    if (failure_) std::rethrow_exception(failure_);
    PreparedWrite write(table, kOptimizeOperation);
    const std::vector<std::string> paths = write_->HandOver();
    for (const std::string& path : paths) write.Adopt(path);
    if (!std::ranges::all_of(paths, [&](const std::string& path) { return storage.Stat(path).has_value(); }))
      return;
    CdcFiles files(write);
    for (int set = 0; set < fold::kSetCount; ++set) Replace(files, files.sets[set], sets_[set]);
    files.Save();
    std::ignore = turn.Commit(std::move(write));
  }

  StoppableStorage storage;
  std::atomic<bool> has_ended = false;

 private:
  struct MergedSet {
    std::vector<uint32_t> positions;
    std::vector<KeyedFile> inputs;
    std::vector<KeyedFile> outputs;
    std::optional<RunOrigins> origins;
  };

  // Takes the merge's inputs out of `set`. Returns the rows of each that are deleted by now, or nothing for
  // an input that has left the set, with all its rows.
  std::vector<std::optional<delta::RowSet>> TakeOutInputs(KeyedSet& set, const MergedSet& merged) {
    std::vector<std::optional<delta::RowSet>> deleted;
    for (const KeyedFile& input : merged.inputs) {
      const auto now = std::ranges::find_if(
          set.files, [&](const KeyedFile& file) { return file.file.path == input.file.path; });
      deleted.emplace_back();
      if (now == set.files.end()) continue;
      deleted.back() = delta::ReadDeletionVector(storage, set.format.root, now->file.deletion_vector);
      set.files.erase(now);
    }
    return deleted;
  }

  void Replace(CdcFiles& files, KeyedSet& set, const MergedSet& merged) {
    if (merged.inputs.empty()) return;
    const std::vector<std::optional<delta::RowSet>> deleted = TakeOutInputs(set, merged);
    const int64_t run = files.NewRun();
    RowsByFile gone;
    for (size_t output = 0; output < merged.outputs.size(); ++output) {
      const auto position = static_cast<uint32_t>(set.files.size());
      set.files.push_back(merged.outputs[output]);
      set.files.back().order->run = run;
      uint32_t row = 0;
      merged.origins->ForEach(output, [&](RowAddress origin) {
        if (!deleted[origin.file] || deleted[origin.file]->Contains(origin.row)) gone[position].Add(row);
        ++row;
      });
    }
    files.Remove(set, gone);
  }

  const int64_t version_;
  std::optional<PreparedWrite> write_;
  fold::Sets<MergedSet> sets_;
  std::exception_ptr failure_;
};

Compactor::~Compactor() {
  if (merge_) merge_->storage.is_stopped = true;
}

void Compactor::StartIfDue(const TableState& table, const Context& whole, ThreadPool& pool) {
  if (merge_) return;
  auto merge = std::make_shared<Merge>(table, whole);
  if (merge->is_due()) pool.Submit([merge = merge_ = std::move(merge)] { merge->Run(); });
}

std::optional<Error> Compactor::CommitIfReady(Table& table) try {
  if (merge_ && merge_->has_ended) std::exchange(merge_, nullptr)->Commit(table);
  return std::nullopt;
} catch (...) {
  return CompactionWarning(table);
}

}  // namespace lakefold
