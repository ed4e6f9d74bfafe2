#include "lakefold/audit/key_history.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <map>

#include "lakefold/audit/hidden_events.h"
#include "lakefold/base/types.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/write/slices/compaction.h"
#include "lakefold/write/slices/slice_runner.h"

namespace lakefold {
namespace {

fold::SortKeys IntervalKeys(const arrow::RecordBatch& versions, std::string_view column) {
  return fold::SortKeys(*versions.GetColumnByName(std::string(column)));
}

BatchPtr InOrderOfStarts(const fold::Layout& layout, const BatchPtr& rows) {
  if (!layout.has_history()) return rows;
  std::vector<int> starts = {layout.kept_count()};
  if (layout.is_bitemporal()) starts.insert(starts.begin(), layout.kept_count() + 2);
  return Take(rows, fold::StableOrder(fold::SortKeys(*rows, starts)));
}

// Returns, for each version, the one that ends where it starts, or -1.
std::vector<int32_t> FollowedVersions(const arrow::RecordBatch& versions) {
  const fold::SortKeys starts = IntervalKeys(versions, fold::kStartAt);
  const fold::SortKeys ends = IntervalKeys(versions, fold::kEndAt);
  std::vector<int32_t> earlier;
  for (int32_t row = 0; row < starts.size(); ++row)
    earlier.push_back(row > 0 && ends[row - 1] == starts[row] ? row - 1 : -1);
  return earlier;
}

// Returns, for each version, the one that it corrects: that which covered its start until it was recorded.
// Failing that, it gives the version that it follows.
std::vector<int32_t> CorrectedVersions(const arrow::RecordBatch& versions) {
  const fold::SortKeys starts = IntervalKeys(versions, fold::kStartAt);
  const fold::SortKeys ends = IntervalKeys(versions, fold::kEndAt);
  const fold::SortKeys known_from = IntervalKeys(versions, fold::kSystemStartAt);
  const fold::SortKeys known_until = IntervalKeys(versions, fold::kSystemEndAt);
  std::map<std::pair<std::string_view, std::string_view>, int32_t> retired;
  for (int32_t row = 0; row < starts.size(); ++row) retired[{known_until[row], starts[row]}] = row;
  std::vector<int32_t> earlier = FollowedVersions(versions);
  for (int32_t row = 0; row < starts.size(); ++row) {
    const auto after = retired.upper_bound({known_from[row], starts[row]});
    if (after == retired.begin()) continue;
    const int32_t old = std::prev(after)->second;
    if (known_until[old] == known_from[row] && (ends.IsNull(old) || starts[row] < ends[old]))
      earlier[row] = old;
  }
  return earlier;
}

std::vector<std::vector<int>> ChangedColumns(const fold::Layout& layout, const arrow::RecordBatch& versions) {
  std::vector<std::vector<int>> changed(versions.num_rows());
  if (!layout.has_history()) return changed;
  const std::vector<int32_t> earlier =
      layout.is_bitemporal() ? CorrectedVersions(versions) : FollowedVersions(versions);
  for (int column = 0; column < layout.kept_count(); ++column) {
    const fold::SortKeys values(*versions.column(column));
    for (int32_t row = 0; row < values.size(); ++row) {
      if (earlier[row] >= 0 && values[row] != values[earlier[row]]) changed[row].push_back(column);
    }
  }
  return changed;
}

}  // namespace

SchemaPtr KeySchema(const TableState& table) {
  if (!table.manifest().cdc) return nullptr;
  const arrow::FieldVector& columns = table.schema()->fields();
  arrow::FieldVector keys;
  for (const std::string& key : table.manifest().cdc->keys)
    keys.push_back(columns[FindField(columns, key).value()]);
  return arrow::schema(keys);
}

KeyHistory ReadKeyHistory(const TableState& table, const BatchPtr& key) {
  KeyHistory history{.key = key};
  PreparedWrite scratch(table, kOptimizeOperation);  // It is never committed.
  OrderAllFiles(scratch);
  const CdcFiles files(scratch);
  const fold::Layout& layout = files.layout();
  const std::string encoded(fold::SortKeys(Conform(key, KeySchema(table))->columns())[0]);
  const fold::Sets<BatchPtr> stored = ReadAllIn(files, {encoded, encoded + '\0'}).stored;
  const arrow::ArrayVector events = fold::RememberedEvents(layout, stored);
  history.stored_as = layout.shape().stored_as;
  history.versions = InOrderOfStarts(layout, stored.rows);
  history.changed = ChangedColumns(layout, *history.versions);
  history.events = arrow::RecordBatch::Make(HiddenEventsSchema(table), events.front()->length(), events);
  return history;
}

}  // namespace lakefold
