#include "lakefold/write/slices/near_versions.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <algorithm>

#include "lakefold/fold/order/sort_keys.h"

namespace lakefold {
namespace {

// Covers the sequence values from `begin` up to the end of the row `last`. kNoRow leaves it open.
struct VersionWindow {
  static constexpr int32_t kNoRow = -1;

  std::string_view begin;
  int32_t last = kNoRow;
};

// Returns the rows at whose start the mark is an upsert that sent every cell and needs no earlier row, in
// order. `marks` has their sequence values, and then the columns kCellCount, kUnsent and kFiltered.
std::vector<int32_t> SelfContainedRows(const fold::SortKeys& starts, const fold::SortKeys& places,
                                       const arrow::RecordBatch& marks) {
  const arrow::ArrayVector& columns = marks.columns();
  const std::vector<int32_t> mark_order = fold::StableOrder(places);
  auto mark = mark_order.begin();
  std::vector<int32_t> rows = fold::StableOrder(starts);
  std::erase_if(rows, [&](int32_t row) {
    while (mark != mark_order.end() && fold::CompareKeys(places[*mark], starts[row]) < 0) ++mark;
    return mark == mark_order.end() || fold::CompareKeys(places[*mark], starts[row]) != 0 ||
           columns[1]->IsNull(*mark) || columns[2]->IsValid(*mark) || columns[3]->IsValid(*mark);
  });
  return rows;
}

// Returns the windows in order, joining those that touch.
std::vector<VersionWindow> WindowsAround(const fold::SortKeys& events, const std::vector<int32_t>& borders,
                                         const fold::SortKeys& starts, const fold::SortKeys& ends) {
  const auto start_of = [&](int32_t row) { return starts[row]; };
  std::vector<VersionWindow> windows;
  for (const int32_t event : fold::StableOrder(events)) {
    const auto before = std::ranges::lower_bound(borders, events[event], {}, start_of);
    const auto after = std::ranges::upper_bound(borders, events[event], {}, start_of);
    const VersionWindow window{
        before == borders.begin() ? std::string_view() : starts[before[-1]],
        after == borders.end() || ends.IsNull(*after) ? VersionWindow::kNoRow : *after};
    if (windows.empty() ||
        (windows.back().last != VersionWindow::kNoRow && ends[windows.back().last] < window.begin))
      windows.push_back(window);
    if (windows.back().last != VersionWindow::kNoRow) windows.back().last = window.last;
  }
  return windows;
}

void KeepWithin(const std::vector<VersionWindow>& windows, const fold::SortKeys& ends,
                const fold::SortKeys& places, std::vector<RowAddress>& addresses) {
  int32_t record = 0;
  std::erase_if(addresses, [&](RowAddress /*address*/) {
    const std::string_view place = places[record++];
    const auto next = std::ranges::upper_bound(windows, place, {}, &VersionWindow::begin);
    return next == windows.begin() ||
           (next[-1].last != VersionWindow::kNoRow && place >= ends[next[-1].last]);
  });
}

// `mark` is any of the key's marks. The deletes are dated so that they never expire.
BatchPtr DeletesAt(const fold::Layout& layout, const BatchPtr& mark, const ArrayPtr& sequences) {
  const int64_t count = sequences->length();
  arrow::ArrayVector columns = Take(mark, std::vector<int32_t>(count))->columns();
  const size_t first_flag = columns.size() - fold::kMarkColumnCount;
  columns[first_flag - 1] = sequences;
  for (ArrayPtr& flag : std::span(columns).subspan(first_flag))
    flag = Unwrap(arrow::MakeArrayOfNull(flag->type(), count));
  ArrayPtr& deleted_at = columns[first_flag + fold::kDeletedAt];
  deleted_at =
      Unwrap(arrow::MakeArrayFromScalar(arrow::TimestampScalar(INT64_MAX, deleted_at->type()), count));
  return arrow::RecordBatch::Make(layout.marks(), count, columns);
}

}  // namespace

BatchPtr NarrowToNearVersions(const fold::Layout& layout, const fold::Sets<KeyedReader>& readers,
                              const ArrayPtr& sequences, fold::Sets<std::vector<RowAddress>>& addresses) {
  const int kept = layout.kept_count();
  const int flags = layout.marks()->num_fields() - fold::kMarkColumnCount;
  const BatchPtr any_mark = readers.marks.Read(std::span(addresses.marks).first(1));
  const BatchPtr rows = readers.rows.Read(addresses.rows, {kept, kept + 1});
  const BatchPtr marks = readers.marks.Read(
      addresses.marks, {flags - 1, flags + fold::kCellCount, flags + fold::kUnsent, flags + fold::kFiltered});
  const fold::SortKeys starts(*rows->column(0));
  const fold::SortKeys ends(*rows->column(1));
  const fold::SortKeys mark_places(*marks->column(0));
  const std::vector<VersionWindow> windows =
      WindowsAround(fold::SortKeys(*sequences), SelfContainedRows(starts, mark_places, *marks), starts, ends);
  KeepWithin(windows, ends, fold::SortKeys(*readers.hidden.Read(addresses.hidden, {kept})->column(0)),
             addresses.hidden);
  KeepWithin(windows, ends, mark_places, addresses.marks);
  KeepWithin(windows, ends, starts, addresses.rows);
  std::vector<int32_t> last_rows;
  for (const VersionWindow& window : windows) {
    if (window.last != VersionWindow::kNoRow) last_rows.push_back(window.last);
  }
  return DeletesAt(layout, any_mark, Take(rows->column(1), last_rows));
}

}  // namespace lakefold
