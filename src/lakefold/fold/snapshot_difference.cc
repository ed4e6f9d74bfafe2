#include "lakefold/fold/snapshot_difference.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include "lakefold/base/describe_row.h"
#include "lakefold/fold/errors.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/fold/values.h"

namespace lakefold::fold {
namespace {

BatchPtr CurrentRows(const Layout& layout, const BatchPtr& rows) {
  if (!layout.has_history()) return rows;
  const ArrayPtr ends = rows->column(layout.kept_count() + 1);
  if (ends->null_count() == rows->num_rows()) return rows;
  std::vector<int32_t> current;
  for (int32_t row = 0; row < rows->num_rows(); ++row) {
    if (ends->IsNull(row)) current.push_back(row);
  }
  return Take(rows, current);
}

BatchPtr RowsAsOf(const Layout& layout, const BatchPtr& rows, const arrow::Array& as_of) {
  const SortKeys moment(as_of);
  const SortKeys starts(*rows->column(layout.kept_count()));
  const SortKeys ends(*rows->column(layout.kept_count() + 1));
  std::vector<int32_t> covering;
  for (int32_t row = 0; row < starts.size(); ++row) {
    if (starts[row] <= moment[0] && (ends.IsNull(row) || moment[0] < ends[row])) covering.push_back(row);
  }
  return std::ssize(covering) == rows->num_rows() ? rows : Take(rows, covering);
}

struct RowPair {
  int32_t given;
  int32_t stored;
};

// Adds the snapshot rows that differ from their stored rows. Going column by column keeps each in the cache.
void AddChanged(const Layout& layout, const Sending& sending, const BatchPtr& both,
                std::vector<RowPair> pairs, std::vector<int32_t>& changed) {
  Values values(layout, both);
  for (int cell = 0; cell < std::ssize(layout.cells()); ++cell) {
    if (!layout.has_history() && sending.is_absent[cell]) continue;
    std::erase_if(pairs, [&](const RowPair& pair) {
      if (values.CellsEqual(cell, pair.given, pair.stored)) return false;
      changed.push_back(pair.given);
      return true;
    });
  }
}

Error KeyTwiceInSnapshot(const Layout& layout, const BatchPtr& snapshot, int32_t row) {
  return Error(kDuplicateKey, "the snapshot has more than one row where " +
                                  DescribeRow(*Unwrap(snapshot->SelectColumns(layout.key_columns())), row))
      .Help("add the columns that tell such rows apart to KEYS, or keep one of them in the snapshot's query");
}

}  // namespace

SnapshotDifference CompareSnapshot(const Layout& layout, const Sending& sending, const BatchPtr& rows,
                                   const BatchPtr& snapshot, const ArrayPtr& is_skipped,
                                   const SnapshotPlace& place) {
  constexpr int32_t kNone = -1;
  const BatchPtr live = place.as_of ? RowsAsOf(layout, rows, *place.as_of) : CurrentRows(layout, rows);
  const BatchPtr both = Concatenate(layout.shape().kept, std::vector{snapshot, live});
  const SortKeys keys(*both, layout.key_columns());
  const std::vector<int32_t> order = StableOrder(keys);
  const auto* skipped = static_cast<const arrow::BooleanArray*>(is_skipped.get());

  std::vector<int32_t> upserts;
  std::vector<int32_t> deletes;
  std::vector<RowPair> pairs;
  for (auto next = order.begin(); next != order.end();) {
    const int32_t first = *next;
    int32_t given = kNone;
    int32_t stored = kNone;
    int stored_count = 0;
    for (; next != order.end() && CompareKeys(keys[*next], keys[first]) == 0; ++next) {
      if (*next >= snapshot->num_rows()) {
        stored = *next;
        ++stored_count;
      } else if (skipped == nullptr || !(*skipped)[*next].value_or(false)) {
        if (given != kNone) throw KeyTwiceInSnapshot(layout, snapshot, given);
        given = *next;
      }
    }
    if (first >= snapshot->num_rows()) deletes.push_back(first);
    // Another engine may have stored a key twice, which the fold then reports.
    const bool can_compare = stored_count == 1 && place.do_rows_tell;
    if (given != kNone && !can_compare) upserts.push_back(given);
    if (given != kNone && can_compare) pairs.push_back({given, stored});
  }
  AddChanged(layout, sending, both, std::move(pairs), upserts);
  const int64_t upsert_count = std::ssize(upserts);
  upserts.insert(upserts.end(), deletes.begin(), deletes.end());
  return {Take(both, upserts), upsert_count, both->num_rows() - snapshot->num_rows()};
}

}  // namespace lakefold::fold
