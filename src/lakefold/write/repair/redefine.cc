#include "lakefold/write/repair/redefine.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include "lakefold/base/types.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/write/repair/rewrite.h"
#include "lakefold/write/slices/cdc_plan.h"
#include "lakefold/write/slices/compaction.h"

namespace lakefold {
namespace {

WriteChain Begin(const TableState& table, Depth depth) {
  return depth == Depth::kRows ? PrepareKeyOrder(table) : WriteChain(table);
}

// Type 1 has no list of truncates or snapshots, but ignores all before the newest.
void RaiseFloor(CdcState& state) {
  for (const ArrayPtr& values : {state.whole.history_truncates, state.whole.snapshot_version}) {
    if (!values) continue;
    const fold::SortKeys keys(*values);
    state.whole.floor_key = std::max(state.whole.floor_key, std::string(keys[keys.size() - 1]));
  }
  state.whole.history_truncates = nullptr;
  state.snapshot_versions.clear();
}

}  // namespace

WriteChain PrepareRetracking(const TableState& table, const std::map<std::string, bool>& changes,
                             Depth depth) {
  WriteChain chain = Begin(table, depth);
  PreparedWrite write(chain.Result(), "RETRACK");
  const fold::Layout former = LayoutOf(*table.schema(), *write.manifest.cdc);
  for (const auto& [column, is_tracked] : changes) write.manifest.cdc->is_tracked[column] = is_tracked;
  if (depth == Depth::kRows) {
    CdcFiles files(write);
    const fold::Layout& layout = files.layout();
    const Sorter none(write.context(), StreamOf(layout.shape().kept, {}), layout.key_columns());
    write.counts =
        RunSlices(files, none,
                  {.reach = Reach::kAllKeys, .fold = [&](const fold::Rules& rules, const SliceInput& slice) {
                     return fold::Retrack(former, layout, rules, slice.stored);
                   }});
  }
  chain.Add(std::move(write));
  return chain;
}

// Every row gets another identity, so the removed and the added files are the exact change feed.
WriteChain PrepareStoredAs(const TableState& table, fold::StoredAs stored_as,
                           std::map<std::string, bool> is_tracked, Depth depth) {
  WriteChain chain = Begin(table, depth);
  PreparedWrite write(chain.Result(), "CHANGE STORAGE TYPE");
  CdcState& state = *write.manifest.cdc;
  arrow::FieldVector columns = table.schema()->fields();
  const arrow::FieldVector intervals =
      fold::IntervalFields(fold::StoredAs::kScd2, state.sequence_type, nullptr);
  if (stored_as == fold::StoredAs::kScd1) {
    std::erase_if(columns,
                  [&](const FieldPtr& column) { return FindField(intervals, column->name()).has_value(); });
    RaiseFloor(state);
    is_tracked.clear();
  } else {
    columns.insert(columns.end(), intervals.begin(), intervals.end());
  }
  state.stored_as = stored_as;
  state.is_tracked = std::move(is_tracked);
  write.Reconfigure(WithColumns(write, columns));
  if (depth == Depth::kRows) write.counts = RewriteTarget(chain.Result(), write, fold::ChangeStoredAs, false);
  chain.Add(std::move(write));
  return chain;
}

}  // namespace lakefold
