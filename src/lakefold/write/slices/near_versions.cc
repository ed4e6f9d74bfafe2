#include "lakefold/write/slices/near_versions.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <map>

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
std::vector<VersionWindow> WindowsAround(const std::vector<std::string_view>& events,
                                         const std::vector<int32_t>& borders, const fold::SortKeys& starts,
                                         const fold::SortKeys& ends) {
  const auto start_of = [&](int32_t row) { return starts[row]; };
  std::vector<VersionWindow> windows;
  for (const std::string_view event : events) {
    const auto before = std::ranges::lower_bound(borders, event, {}, start_of);
    const auto after = std::ranges::upper_bound(borders, event, {}, start_of);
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

// Whether a window has a sequence value from `least` to `greatest`.
bool Overlaps(const std::vector<VersionWindow>& windows, const fold::SortKeys& ends, std::string_view least,
              std::string_view greatest) {
  const auto next = std::ranges::upper_bound(windows, greatest, {}, &VersionWindow::begin);
  return next != windows.begin() && (next[-1].last == VersionWindow::kNoRow || least < ends[next[-1].last]);
}

// Returns the records of the stretches that may hold one of the ascending `events`, and of the nearest
// stretch on either side of each event. A window is right for any borders, so these need not be the nearest.
std::vector<RowAddress> RecordsAround(const std::vector<std::string_view>& events,
                                      const std::vector<SequenceStretch>& stretches) {
  // Of the stretches between two events, these have the lowest and the highest values.
  struct Outermost {
    size_t lowest;
    size_t highest;
  };
  std::map<ptrdiff_t, Outermost> by_next_event;
  std::vector<bool> is_chosen(stretches.size(), true);
  for (size_t number = 0; number < stretches.size(); ++number) {
    const std::optional<SequenceBounds>& bounds = stretches[number].bounds;
    if (!bounds) continue;
    const auto next = std::ranges::lower_bound(events, std::string_view(bounds->least));
    if (next != events.end() && *next <= bounds->greatest) continue;
    is_chosen[number] = false;
    Outermost& gap =
        by_next_event.try_emplace(next - events.begin(), Outermost{number, number}).first->second;
    if (bounds->least < stretches[gap.lowest].bounds->least) gap.lowest = number;
    if (bounds->greatest > stretches[gap.highest].bounds->greatest) gap.highest = number;
  }
  for (const auto& [next, gap] : by_next_event) {
    if (next > 0) is_chosen[gap.lowest] = true;
    if (next < std::ssize(events)) is_chosen[gap.highest] = true;
  }
  std::vector<RowAddress> addresses;
  for (size_t number = 0; number < stretches.size(); ++number) {
    if (is_chosen[number]) std::ranges::copy(stretches[number].addresses, std::back_inserter(addresses));
  }
  return addresses;
}

// `column` has the records' sequence values.
std::vector<RowAddress> RecordsWithin(const std::vector<VersionWindow>& windows, const fold::SortKeys& ends,
                                      const std::vector<SequenceStretch>& stretches,
                                      const KeyedReader& reader, int column) {
  std::vector<RowAddress> addresses;
  for (const auto& [records, bounds] : stretches) {
    if (!bounds || Overlaps(windows, ends, bounds->least, bounds->greatest))
      std::ranges::copy(records, std::back_inserter(addresses));
  }
  const fold::SortKeys places(*reader.Read(addresses, {column})->column(0));
  std::vector<RowAddress> within;
  for (int32_t record = 0; record < places.size(); ++record) {
    if (Overlaps(windows, ends, places[record], places[record])) within.push_back(addresses[record]);
  }
  return within;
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
  const fold::SortKeys event_places(*sequences);
  std::vector<std::string_view> events;
  for (const int32_t event : fold::StableOrder(event_places)) events.push_back(event_places[event]);
  fold::Sets<std::vector<SequenceStretch>> stretches;
  for (int set = 0; set < fold::kSetCount; ++set) stretches[set] = readers[set].Stretches(addresses[set]);

  const BatchPtr rows = readers.rows.Read(RecordsAround(events, stretches.rows), {kept, kept + 1});
  const BatchPtr marks = readers.marks.Read(
      RecordsAround(events, stretches.marks),
      {flags - 1, flags + fold::kCellCount, flags + fold::kUnsent, flags + fold::kFiltered});
  const fold::SortKeys starts(*rows->column(0));
  const fold::SortKeys ends(*rows->column(1));
  const std::vector<VersionWindow> windows = WindowsAround(
      events, SelfContainedRows(starts, fold::SortKeys(*marks->column(0)), *marks), starts, ends);
  addresses = {RecordsWithin(windows, ends, stretches.rows, readers.rows, kept),
               RecordsWithin(windows, ends, stretches.marks, readers.marks, flags - 1),
               RecordsWithin(windows, ends, stretches.hidden, readers.hidden, kept)};
  std::vector<int32_t> last_rows;
  for (const VersionWindow& window : windows) {
    if (window.last != VersionWindow::kNoRow) last_rows.push_back(window.last);
  }
  return DeletesAt(layout, any_mark, Take(rows->column(1), last_rows));
}

}  // namespace lakefold
