#include "lakefold/write/apply_difference.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "lakefold/base/types.h"
#include "lakefold/delta/scan.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/table/change_files.h"
#include "lakefold/table/errors.h"
#include "lakefold/table/plain_files.h"

namespace lakefold {
namespace {

// A multiset of rows.
class RowBag {
 public:
  explicit RowBag(const arrow::RecordBatch& rows) : keys_(rows.columns()), size_(keys_.size()) {
    for (int32_t row = 0; row < keys_.size(); ++row) ++counts_[keys_[row]];
  }

  bool empty() const { return size_ == 0; }

  // Takes out a copy of each of `rows`. Lists the rows that had one if `list_taken`, or else the others.
  std::vector<int32_t> TakeOut(const arrow::RecordBatch& rows, bool list_taken) {
    const fold::SortKeys keys(rows.columns());
    std::vector<int32_t> listed;
    for (int32_t row = 0; row < keys.size(); ++row) {
      const auto found = counts_.find(keys[row]);
      const bool is_taken = found != counts_.end() && found->second-- > 0;
      size_ -= is_taken ? 1 : 0;
      if (is_taken == list_taken) listed.push_back(row);
    }
    return listed;
  }

 private:
  fold::SortKeys keys_;
  int64_t size_;
  std::unordered_map<std::string_view, int64_t> counts_;
};

BatchPtr WithoutRowsOf(const BatchPtr& rows, const arrow::RecordBatch& others) {
  return Take(rows, RowBag(others).TakeOut(*rows, false));
}

std::unordered_set<std::string_view> DistinctKeys(const fold::SortKeys& keys) {
  std::unordered_set<std::string_view> distinct;
  for (int32_t row = 0; row < keys.size(); ++row) distinct.insert(keys[row]);
  return distinct;
}

int MostVariedColumn(const arrow::RecordBatch& rows) {
  constexpr int64_t kSampleRows = 1'024;
  std::vector<size_t> counts;
  for (const ArrayPtr& column : rows.columns())
    counts.push_back(DistinctKeys(fold::SortKeys(*column->Slice(0, kSampleRows))).size());
  return static_cast<int>(std::ranges::max_element(counts) - counts.begin());
}

// Finds the stored rows that agree with a row of `wanted` in one column, so that only that column is read.
RowsByFile CandidatesFor(const PreparedWrite& write, const arrow::RecordBatch& wanted) {
  const int column = MostVariedColumn(wanted);
  const fold::SortKeys wanted_keys(*wanted.column(column));
  const std::unordered_set<std::string_view> values = DistinctKeys(wanted_keys);
  const Stream stored = ScanWithIds(write, {wanted.column_name(column)});
  RowsByFile candidates;
  while (const BatchPtr batch = stored.next()) {
    const fold::SortKeys keys(*batch->column(0));
    const auto& ids = static_cast<const arrow::Int64Array&>(*batch->column(1));
    for (int32_t row = 0; row < keys.size(); ++row) {
      if (values.contains(keys[row])) AddRowId(candidates, ids.Value(row));
    }
  }
  return candidates;
}

RowsByFile FindStoredRows(const PreparedWrite& write, const arrow::RecordBatch& wanted) {
  RowsByFile found;
  if (wanted.num_rows() == 0) return found;
  const RowsByFile candidates = CandidatesFor(write, wanted);
  RowBag missing(wanted);
  const Stream rows = ScanRows(write, candidates, wanted.schema()->field_names());
  for (const auto& [file, in_file] : candidates) {
    const std::vector<uint32_t> positions = in_file.Positions();
    for (size_t done = 0; done < positions.size() && !missing.empty();) {
      const BatchPtr batch = rows.next();
      for (const int32_t row : missing.TakeOut(*batch, true)) found[file].Add(positions[done + row]);
      done += batch->num_rows();
    }
  }
  if (missing.empty()) return found;
  throw Error(kRowNotInView,
              fmt::format("`{}` lacks a row that its query gave before", write.definition().name));
}

void WriteNetDifference(PreparedWrite& write, const RowDifference& difference, fold::Counts& counts) {
  const SchemaPtr schema = write.config().schema();
  const BatchPtr all_added = Conform(difference.added, schema);
  const BatchPtr all_removed = Conform(difference.removed, schema);
  const BatchPtr added = WithoutRowsOf(all_added, *all_removed);
  const BatchPtr removed = WithoutRowsOf(all_removed, *all_added);
  RemoveRows(write, FindStoredRows(write, *removed));
  counts.deleted_rows = removed->num_rows();
  std::ranges::move(WritePlainFiles(write, StreamOf(schema, {added}), counts.inserted_rows),
                    std::back_inserter(write.files));
  if (write.has_change_feed() && removed->num_rows() > 0) {
    WriteChangeFiles(write, StreamOf(schema, {removed}), kDeleteChange);
    WriteChangeFiles(write, StreamOf(schema, {added}), kInsertChange);
  }
}

}  // namespace

PreparedWrite PrepareDifference(const TableState& table, const RowDifference& difference) {
  PreparedWrite write(table, "REFRESH", StoredKind::kMaterializedView, table.schema());
  WriteNetDifference(write, difference, write.counts);
  write.counts.events = delta::LiveRowCount(write.files);
  return write;
}

}  // namespace lakefold
