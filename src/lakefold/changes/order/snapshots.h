#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lakefold/changes/order/epochs.h"

namespace lakefold {

// Says whether a row of a snapshot is the first or the last of its table.
enum class SnapshotMarker { kNone, kFirst, kLast };

// One snapshot that a connector has taken of one table.
struct TableSnapshot {
  std::string table;
  LogPoint point;  // That of its earliest row. All of its rows count as changed at that time.
  int64_t last_us = 0;
  int64_t rows = 0;
  bool has_first = false;
  bool has_ended = false;
  bool is_announced = false;  // Whether a row has told of its end, or none is needed.
  bool is_stored = false;     // Whether it was known before the latest survey, so that its time is fixed.
  bool has_just_ended = false;
};

// Remembers the snapshots of a feed, other than incremental ones.
class TableSnapshots {
 public:
  void Note(std::string_view table, const LogPoint& point, SnapshotMarker marker);
  // Adds the snapshots of later events, which were noted separately.
  void Include(const TableSnapshots& later);

  // Returns the snapshot that a row belongs to, or null if it is forgotten.
  const TableSnapshot* Find(std::string_view table, const LogPoint& point) const;

  // Returns the places in `list` of the snapshots whose end is yet to be announced. A table's first one needs
  // none. `has_unknown_past` says that events have been read before all that `epochs` knows of.
  std::vector<size_t> DueEnds(const Epochs& epochs, bool has_unknown_past) const;

  std::vector<TableSnapshot> list;

 private:
  void Add(const TableSnapshot& part);
  bool IsWhole(size_t index, bool has_unknown_past) const;
};

void to_json(nlohmann::json& json, const TableSnapshots& snapshots);
void from_json(const nlohmann::json& json, TableSnapshots& snapshots);

}  // namespace lakefold
