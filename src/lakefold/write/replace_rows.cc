#include "lakefold/write/replace_rows.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <mutex>
#include <numeric>

#include "lakefold/base/text.h"
#include "lakefold/delta/scan.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/keyed/sorter.h"
#include "lakefold/table/change_files.h"
#include "lakefold/table/plain_files.h"
#include "lakefold/table/schema_plan.h"

namespace lakefold {
namespace {

// In `sorted`, old rows have an id in the last column, and are followed by equal new rows, which have none.
// Returns the new rows without a match, and adds the ids of old rows without a match to `removed_ids`.
BatchPtr Unmatched(const BatchPtr& sorted, std::span<const int> columns, std::vector<int64_t>& removed_ids) {
  const fold::SortKeys keys(*sorted, columns);
  const auto& ids = static_cast<const arrow::Int64Array&>(*sorted->column(sorted->num_columns() - 1));
  std::vector<int32_t> added;
  for (int32_t begin = 0, end = 0; begin < keys.size(); begin = end) {
    int32_t old_count = 0;
    for (; end < keys.size() && keys[end] == keys[begin]; ++end) old_count += ids.IsValid(end) ? 1 : 0;
    const int32_t matched = std::min(old_count, end - begin - old_count);
    for (int32_t row = begin + matched; row < begin + old_count; ++row) removed_ids.push_back(ids.Value(row));
    for (int32_t row = begin + old_count + matched; row < end; ++row) added.push_back(row);
  }
  return Take(sorted, added);
}

void WriteDifference(PreparedWrite& write, const Stream& rows, fold::Counts& counts) {
  const Context& context = write.context();
  const std::vector<std::string> names = write.config().schema()->field_names();
  std::vector<int> columns(names.size());
  std::iota(columns.begin(), columns.end(), 0);
  const Stream old = ScanWithIds(write, names);
  const Sorter sorter(context, Chain(old, Conformed(rows, old.schema)), columns);

  RowsByFile removed;
  std::mutex mutex;
  std::vector<Piece> pieces;
  for (const KeyPart& part : CutIntoParts(sorter.Samples(), Sizes(context), context.threads)) {
    for (const KeyRange& range : part) {
      pieces.emplace_back([&, range] {
        std::vector<int64_t> ids;
        const BatchPtr added = Unmatched(sorter.ReadSorted(range), columns, ids);
        const std::lock_guard lock(mutex);
        for (const int64_t id : ids) AddRowId(removed, id);
        counts.deleted_rows += std::ssize(ids);
        return StreamOf(old.schema, {added});
      });
    }
  }
  const auto added =
      WritePlainFiles(write, ReadAhead(old.schema, pieces, context.threads), counts.inserted_rows);
  if (write.has_change_feed() && !removed.empty()) {
    WriteChangeFiles(write, ScanRows(write, removed, names), kDeleteChange);
    WriteChangeFiles(write, delta::ScanFiles(context, write.root(), write.config(), added), kInsertChange);
  }
  RemoveRows(write, removed);
  write.files.insert(write.files.end(), added.begin(), added.end());
}

}  // namespace

SchemaPtr PlanReplacement(const TableState& table, const SchemaPtr& incoming) {
  CheckKind(table, StoredKind::kMaterializedView);
  return arrow::schema(WithTypedItems(DeclaredColumns(table, incoming->fields())));
}

PreparedWrite PrepareReplacement(const TableState& table, const Stream& rows) {
  const SchemaPtr schema = PlanReplacement(table, rows.schema);
  const bool keeps_layout = table.schema() && table.schema()->Equals(schema) &&
                            std::ranges::equal(table.snapshot()->config().metadata().partition_columns,
                                               table.definition().partition_columns, EqualsIgnoreCase);
  PreparedWrite write(table, "REFRESH", StoredKind::kMaterializedView, schema, !keeps_layout);
  const Stream counted = Transform(rows, rows.schema, [&](const BatchPtr& batch) {
    write.counts.events += batch->num_rows();
    return batch;
  });
  if (write.files.empty()) {
    write.files = WritePlainFiles(write, counted, write.counts.inserted_rows);
  } else {
    WriteDifference(write, counted, write.counts);
  }
  return write;
}

}  // namespace lakefold
