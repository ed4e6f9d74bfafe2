#include "lakefold/changes/order/snapshots.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace lakefold {
namespace {

// A snapshot that is interrupted never ends, so only the latest few of those are remembered.
constexpr int64_t kMostUnended = 8;

// An idle database gives a new snapshot the same position, and only the time tells the two apart.
bool BelongsTo(const TableSnapshot& snapshot, std::string_view table, const LogPoint& point) {
  return snapshot.point.position == point.position && snapshot.table == table &&
         (!snapshot.has_ended || point.time_us <= snapshot.last_us);
}

}  // namespace

void TableSnapshots::Note(std::string_view table, const LogPoint& point, SnapshotMarker marker) {
  if (marker == SnapshotMarker::kNone && !list.empty() && !list.back().has_ended &&
      BelongsTo(list.back(), table, point) && point.time_us >= list.back().last_us) {
    list.back().last_us = point.time_us;
    ++list.back().rows;
    return;
  }
  Add({std::string(table), point, point.time_us, 1, marker == SnapshotMarker::kFirst,
       marker == SnapshotMarker::kLast});
}

void TableSnapshots::Include(const TableSnapshots& later) {
  for (const TableSnapshot& part : later.list) Add(part);
}

void TableSnapshots::Add(const TableSnapshot& part) {
  const auto known = std::ranges::find_if(
      list, [&](const TableSnapshot& own) { return BelongsTo(own, part.table, part.point); });
  if (known == list.end()) {
    const auto is_unended = [&](const TableSnapshot& own) {
      return !own.has_ended && own.table == part.table;
    };
    if (std::ranges::count_if(list, is_unended) >= kMostUnended)
      list.erase(std::ranges::find_if(list, is_unended));
    list.push_back(part);
    list.back().has_just_ended = part.has_ended;
    return;
  }
  const auto times = [](const LogPoint& point) { return std::pair(point.time_us, point.emitted_us); };
  if (!known->is_stored && times(part.point) < times(known->point)) known->point = part.point;
  if (!known->has_ended) {
    known->last_us = part.has_ended ? part.last_us : std::max(known->last_us, part.last_us);
    known->has_ended = known->has_just_ended = part.has_ended;
  }
  known->rows += part.rows;
  known->has_first = known->has_first || part.has_first;
}

const TableSnapshot* TableSnapshots::Find(std::string_view table, const LogPoint& point) const {
  const auto found =
      std::ranges::find_if(list, [&](const TableSnapshot& own) { return BelongsTo(own, table, point); });
  return found == list.end() ? nullptr : &*found;
}

// Old connectors mark no first row, and a table's only row is marked as its last. But if a source gave each
// row a position of its own, its last one must not pass for the whole table.
bool TableSnapshots::IsWhole(size_t index, bool has_unknown_past) const {
  const TableSnapshot& snapshot = list[index];
  if (!snapshot.has_ended || snapshot.has_first) return snapshot.has_ended;
  if (snapshot.rows > 1) return !has_unknown_past;
  return index == 0 || list[index - 1].has_ended || list[index - 1].table != snapshot.table;
}

std::vector<size_t> TableSnapshots::DueEnds(const Epochs& epochs, bool has_unknown_past) const {
  std::vector<size_t> due;
  for (size_t index = 0; index < list.size(); ++index) {
    const TableSnapshot& snapshot = list[index];
    if (snapshot.is_announced || !IsWhole(index, has_unknown_past)) continue;
    const auto is_earlier = [&](const TableSnapshot& other) {
      return other.table == snapshot.table && other.point.time_us < snapshot.point.time_us;
    };
    if (has_unknown_past || epochs.HasEventBefore(snapshot.point) || std::ranges::any_of(list, is_earlier))
      due.push_back(index);
  }
  return due;
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableSnapshot, table, point, last_us, rows, has_first, has_ended,
                                   is_announced)

void to_json(nlohmann::json& json, const TableSnapshots& snapshots) { json = snapshots.list; }

void from_json(const nlohmann::json& json, TableSnapshots& snapshots) {
  json.get_to(snapshots.list);
  for (TableSnapshot& snapshot : snapshots.list) snapshot.is_stored = true;
}

}  // namespace lakefold
