#pragma once

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lakefold/base/error.h"
#include "lakefold/base/text.h"

namespace lakefold {

// A result depends on a cell that an update has left out.
inline constexpr ErrorCode kUnsentCell{"MADE_FROM_UNSENT_CELL"};

// Says what a reader of decoded changes must know of the way that they have come, and their rows do not show.
struct FeedFacts {
  bool operator==(const FeedFacts&) const = default;

  // Adds the facts of more changes with the same columns.
  void Include(const FeedFacts& more) {
    changed_in_place.insert(more.changed_in_place.begin(), more.changed_in_place.end());
    unlogged.insert(more.unlogged.begin(), more.unlogged.end());
    has_lost_changes |= more.has_lost_changes;
    is_filtered |= more.is_filtered;
    has_namesakes |= more.has_namesakes;
    tables.insert(tables.end(), more.tables.begin(), more.tables.end());
  }

  // Both sets have names in lower case.
  std::set<std::string>
      changed_in_place;            // The columns that an update has changed without a delete of the old row.
  std::set<std::string> unlogged;  // The columns that deletes lack.
  bool has_lost_changes = false;   // Whether a filter on cells has dropped changes like any other rows.
  bool is_filtered = false;        // Whether a filter on cells has judged the changes.
  bool has_namesakes =
      false;  // Whether a table has mixed source tables that its `_table` does not tell apart.
  // Each reading of a source table has an entry: a digest of its feed's place, and the table's name.
  std::vector<std::pair<std::string, std::string>> tables;
};

}  // namespace lakefold

// A decoded change source, such as Debezium, gives these four columns after the row's own, in this order.
namespace lakefold::decoded {

// This string column holds kUpsert, kDelete, kTruncate or kSnapshotEnd.
inline constexpr std::string_view kOp = "_op";
// This struct column sorts in the order of the source's log. Its last fields are kNewKey and kChangedAt.
inline constexpr std::string_view kPosition = "_position";
// This array column names the columns that the change sent. NULL means all of them.
inline constexpr std::string_view kSent = "_sent";
// This string column holds the name of the source's table.
inline constexpr std::string_view kTable = "_table";
inline constexpr std::array kColumns = {kOp, kPosition, kSent, kTable};

// Whether a column, named in any letter case, is one of the row's own.
inline bool IsCell(std::string_view column) {
  return std::ranges::none_of(kColumns,
                              [&](std::string_view added) { return EqualsIgnoreCase(added, column); });
}

inline constexpr std::string_view kUpsert = "upsert";
inline constexpr std::string_view kDelete = "delete";
inline constexpr std::string_view kTruncate = "truncate";
// A connector's new snapshot is complete. The row has no cells, and the position of the snapshot's rows.
inline constexpr std::string_view kSnapshotEnd = "snapshot_end";

// A filter marks two kinds of change in kSent. The delete of a row that does not pass has an empty list. An
// update that lacks the filter's cells, and so counts only if its row has passed before, lists this name.
inline constexpr std::string_view kIfPresent = "_if_present";

// A change of key is a delete and an upsert at otherwise equal positions. This boolean field of kPosition is
// true for such an upsert if it has unsent cells, which must then come from the deleted key's row.
inline constexpr std::string_view kNewKey = "new_key";
// This timestamp field of kPosition holds the source's time of the change.
inline constexpr std::string_view kChangedAt = "changed_at";

// This reader option lists key columns, separated by commas, besides those that the source declares.
inline constexpr std::string_view kKeysOption = "keys";
// This reader option lists patterns of the columns to leave out.
inline constexpr std::string_view kExcludedOption = "excludeColumns";

inline constexpr const char* kWholeRowsHelp =
    "have the source log whole rows: REPLICA IDENTITY FULL in PostgreSQL, supplemental logging of all "
    "columns in "
    "Oracle";

}  // namespace lakefold::decoded
