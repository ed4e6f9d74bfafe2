#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/fold/counts.h"
#include "lakefold/fold/layout.h"
#include "lakefold/fold/origins.h"

namespace lakefold::fold {

// Says which cells a flow's upserts send. Each vector of flags has an entry for every cell of the layout.
struct Sending {
  std::vector<bool> is_absent;       // The source has no such column or field.
  std::vector<bool> ignores_null;    // IGNORE NULL UPDATES applies to the cell.
  std::vector<bool> is_always_sent;  // The cell is sent whatever a COLUMNS TO UPDATE list says.
  bool always_sends_values = false;  // A COLUMNS TO UPDATE list decides only about NULLs.
  std::vector<std::string> dropped;  // Source columns that such a list may name, to no effect.
  std::map<std::string, std::string>
      renamed;  // By a lower-case name in such a list, the column that it means.
};

// This is the newest truncate of a batch. Only type 1 tables use it.
struct Truncate {
  std::string sequence_key;  // Its sequence value, as SortKeys encodes it.
  int64_t arrival = 0;
};

// Holds new events as columns. Those with one key are in arrival order. A column that the flow lacks is null.
struct NewEvents {
  static NewEvents None(const Layout& layout);

  BatchPtr kept;
  ArrayPtr sequence;  // Neither this nor `system_sequence` has NULLs.
  ArrayPtr system_sequence;
  ArrayPtr is_delete;   // A boolean, in which NULL counts as false.
  ArrayPtr sent_names;  // Each event's COLUMNS TO UPDATE list.
  ArrayPtr arrival;     // Each event's place in arrival order, as int64. Only a truncate needs it.
  // Only decoded changes have these two: a number of Filtered as int8, and an EventOrigin. Neither has NULLs.
  ArrayPtr filtered;
  ArrayPtr origin;
};

inline constexpr int kSetCount = 3;

// Holds one T for each of a target's sets of records.
template <typename T>
struct Sets {
  T& operator[](int set) { return set == 0 ? rows : set == 1 ? marks : hidden; }
  const T& operator[](int set) const { return set == 0 ? rows : set == 1 ? marks : hidden; }

  T rows;
  T marks;
  T hidden;
};

// Holds the settings that all slices of a batch share.
struct Rules {
  Sending sending;
  std::string floor_key;  // The sequence value before which nothing is known. Older events are stale.
  std::optional<Truncate> truncate;
  ArrayPtr history_truncates;  // The sequence value of each truncate of a type 2 table, in order; or null.
  // The versions of the snapshots that a history has applied, in order. It may be null if no new event lies
  // before any of them.
  ArrayPtr snapshot_versions;
  bool is_snapshot =
      false;  // Whether the new events are a snapshot's, and so need no record if they change nothing.
  Renewals renewals;
  bool has_new_snapshot = false;      // Whether one of `renewals` is a snapshot that this batch has ended.
  std::vector<FlowId> lasting_flows;  // The target's flows, other than ONCE flows.
  bool reads_feed_twice = false;      // Whether one change may reach the flow through several filters.
  bool takes_back = false;  // Whether the new events are to be forgotten by a history, and not added to it.
  int64_t now_us = 0;
  int64_t forget_deletes_before_us = INT64_MIN;  // Older deletes are forgotten if they end no version.
  bool wants_changes = false;
  // Whether text in sequence values must sort like the numbers or times that it spells.
  bool checks_text_order = false;
  // Gives `count` unused numbers for the identity column. It may be called on any thread.
  std::function<ArrayPtr(int64_t count)> take_numbers;
};

struct Edit {
  std::vector<int32_t> removed;  // Positions among the stored records.
  std::vector<BatchPtr> added;   // The new records, in key order.
};

struct FoldResult {
  Sets<Edit> edits;
  std::vector<BatchPtr> changes;  // The change feed of the rows, if wanted.
  Counts counts;
};

// Works out how `events` change the keys of one slice. Does no I/O. `stored` holds, in any order, every
// record of the keys in `events`; with a truncate, every record of the slice.
//
// Rows that are not what their marks replay to were written by hand or by another engine. For such a key
// the marks are replaced by what the rows say.
[[nodiscard]] FoldResult Fold(const Layout& layout, const Rules& rules, const Sets<BatchPtr>& stored,
                              const NewEvents& events);

// A fate is what a statement does to a row.
enum class Fate : uint8_t { kKept, kRemoved, kAdded };

// Works out the edits of a statement such as UPDATE. `stored.rows` ends with the rows that it adds, and
// `fates` has an entry for every row. Each key's remembered events are replaced by what its rows will say.
[[nodiscard]] FoldResult Restate(const Layout& layout, const Rules& rules, const Sets<BatchPtr>& stored,
                                 const std::vector<Fate>& fates);

// Works out the edits of a history whose records, stored under `former`, are to follow the tracked columns of
// `layout`. The two layouts differ in nothing else. The `dropped` columns no longer tell any two rows apart.
[[nodiscard]] FoldResult Retrack(const Layout& former, const Layout& layout, const Rules& rules,
                                 const Sets<BatchPtr>& stored, std::span<const std::string> dropped = {});

// Gives, as added records, what a target of type 1 has as one of type 2, or the other way round. The layouts
// differ in nothing else. Throws kInvalidHistory for a row of type 1 that has no sequence value.
[[nodiscard]] FoldResult ChangeStoredAs(const Layout& former, const Layout& layout, const Rules& rules,
                                        const Sets<BatchPtr>& stored);

// Returns the events that `stored` stands for, in order. The columns are those of Layout::hidden(), with NULL
// for unsent cells, and then a boolean that is true for a delete.
arrow::ArrayVector RememberedEvents(const Layout& layout, const Sets<BatchPtr>& stored);

}  // namespace lakefold::fold
