#include "lakefold/write/slices/compaction.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <bit>
#include <set>

#include "lakefold/delta/scan.h"
#include "lakefold/table/properties.h"
#include "lakefold/write/slices/cdc_plan.h"
#include "lakefold/write/slices/slice_runner.h"

namespace lakefold {
namespace {

// A tier holds runs within this factor of each other in size, and is merged when it has this many. So a
// record is rewritten about log8(n) times, and a lookup visits at most 7 log8(n) runs.
constexpr size_t kRunsPerTier = 8;
// Other engines decode a file's deleted rows before they drop them, so a file of rows is rewritten once it
// has fewer live ones than this for each. lakefold reads only the hidden records that it wants.
constexpr int64_t kLiveRowsPerDeleted = 5;

// Opening a run of less than `small_bytes` costs more than its records do, so all such runs share a tier.
std::set<int64_t> DueRuns(const std::vector<KeyedFile>& files, int64_t small_bytes) {
  std::map<int64_t, uint64_t> run_rows;
  int64_t row_bytes = 1;
  for (const KeyedFile& file : files) {
    if (!file.order) continue;
    run_rows[file.order->run] += file.live_rows();
    row_bytes = std::max(row_bytes, file.order->row_bytes);
  }
  const uint64_t few_rows = small_bytes / row_bytes;
  std::map<uint64_t, std::set<int64_t>> tiers;
  for (const auto& [run, rows] : run_rows)
    tiers[std::bit_width(std::max(rows, few_rows)) / std::countr_zero(kRunsPerTier)].insert(run);
  std::set<int64_t> due;
  std::set<int64_t> up_to_tier;
  for (const auto& [tier, runs] : tiers) {
    up_to_tier.insert(runs.begin(), runs.end());
    if (runs.size() >= kRunsPerTier) due = up_to_tier;
  }
  return due;
}

bool IsTidy(const std::vector<KeyedFile>& files) {
  return std::ranges::all_of(files, [&](const KeyedFile& file) {
    return file.order && !file.file.deletion_vector && file.order->run == files.front().order->run;
  });
}

// Returns the keys of the deletes that were committed before `cutoff_us`, as rows of the kept columns.
Stream KeysOfOldDeletes(const CdcFiles& files, int64_t cutoff_us) {
  const Stream marks = files.sets.marks.Reader(files.write().context()).Scan();
  const Stream old = Transform(marks, marks.schema, [cutoff_us](const BatchPtr& batch) {
    const auto& deleted_at = static_cast<const arrow::TimestampArray&>(
        *batch->column(batch->num_columns() - fold::kMarkColumnCount + fold::kDeletedAt));
    std::vector<int32_t> rows;
    for (int32_t row = 0; row < batch->num_rows(); ++row) {
      if (deleted_at[row].value_or(cutoff_us) < cutoff_us) rows.push_back(row);
    }
    return Take(batch, rows);
  });
  return Conformed(old, files.layout().shape().kept);
}

void PassOthersNumbers(PreparedWrite& write, const std::vector<KeyedFile>& rows) {
  std::optional<Identity>& identity = write.manifest.identity;
  if (!identity) return;
  std::vector<delta::AddFile> others;
  for (const KeyedFile& keyed : rows) {
    if (!keyed.order) others.push_back(keyed.file);
  }
  const Stream numbers = delta::ScanFiles(write.context(), write.root(), write.config(), others,
                                          {std::vector{identity->column}});
  while (const BatchPtr batch = numbers.next()) identity->Pass(*batch->column(0));
}

template <typename Predicate>
std::vector<uint32_t> PositionsWhere(const std::vector<KeyedFile>& files, const Predicate& is_chosen) {
  std::vector<uint32_t> chosen;
  for (uint32_t position = 0; position < files.size(); ++position) {
    if (is_chosen(files[position])) chosen.push_back(position);
  }
  return chosen;
}

// `positions` must ascend.
void ReplaceFiles(std::vector<KeyedFile>& files, const std::vector<uint32_t>& positions,
                  std::vector<KeyedFile> merged) {
  for (const uint32_t position : positions) files[position] = {};
  std::erase_if(files, [](const KeyedFile& file) { return file.file.path.empty(); });
  std::ranges::move(merged, std::back_inserter(files));
}

}  // namespace

bool OrderAllFiles(PreparedWrite& write) {
  CdcFiles files(write);
  PassOthersNumbers(write, files.sets.rows.files);
  bool merged = false;
  for (int set = 0; set < fold::kSetCount; ++set) {
    const std::vector<uint32_t> chosen =
        PositionsWhere(files.sets[set].files, [](const KeyedFile& file) { return !file.order; });
    if (!chosen.empty()) ReplaceFiles(files.sets[set].files, chosen, files.WriteRun(set, chosen));
    merged = merged || !chosen.empty();
  }
  files.Save();
  return merged;
}

std::vector<uint32_t> FilesToMerge(const KeyedSet& set, const Context& context, bool fully) {
  // A few pages of deleted records are not worth a commit.
  const auto is_worn = [&, few = 4 * Sizes(context).page_rows](const KeyedFile& file) {
    const int64_t bearable = file.live_rows() / (set.format.is_public ? kLiveRowsPerDeleted : 1);
    return file.file.num_deleted() > std::max(bearable, few);
  };
  const bool all = fully && !IsTidy(set.files);
  const std::set<int64_t> due = DueRuns(set.files, Sizes(context).block_bytes);
  return PositionsWhere(set.files, [&](const KeyedFile& file) {
    return file.order && (all || due.contains(file.order->run) || is_worn(file));
  });
}

void CompactKeyedFiles(PreparedWrite& write, PartExecutor& executor, bool fully) {
  CdcFiles files(write);
  for (int set = 0; set < fold::kSetCount; ++set) {
    const std::vector<uint32_t> chosen = FilesToMerge(files.sets[set], write.context(), fully);
    if (!chosen.empty()) ReplaceFiles(files.sets[set].files, chosen, executor.Merge(files, set, chosen));
  }
  files.Save();
}

bool SweepHiddenEvents(PreparedWrite& write, bool fully) {
  const Context& context = write.context();
  const int64_t now_us = context.now_us();
  const auto threshold_us = TombstoneThresholdUs(write.config().metadata().configuration);
  int64_t& swept_at_us = write.manifest.cdc->swept_at_us;
  if (!fully && (!threshold_us || now_us - swept_at_us < *threshold_us)) return false;
  if (threshold_us) swept_at_us = now_us;

  CdcFiles files(write);
  const fold::Layout& layout = files.layout();
  const Sorter keys(
      context, fully ? StreamOf(layout.shape().kept, {}) : KeysOfOldDeletes(files, now_us - *threshold_us),
      layout.key_columns());
  RunSlices(files, keys,
            {fully ? Reach::kAllKeys : Reach::kSortedKeys,
             {},
             [&](const fold::Rules& rules, const SliceInput& slice) {
               return fold::Fold(layout, rules, slice.stored, fold::NewEvents::None(layout));
             }});
  return true;
}

WriteChain PrepareKeyOrder(const TableState& table) {
  WriteChain chain(table);
  if (PreparedWrite ordering(table, kOptimizeOperation); table.manifest().cdc && OrderAllFiles(ordering))
    chain.Add(std::move(ordering));
  return chain;
}

}  // namespace lakefold
