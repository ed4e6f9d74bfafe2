#pragma once

#include <vector>

#include "lakefold/fold/fold.h"
#include "lakefold/fold/replay.h"

namespace lakefold::fold {

// Each of these three is a record as it was read, with its position among the stored records of its set.
struct StoredRow : Version {
  int32_t position = 0;
};
struct StoredMark : Event {  // A mark has no values until KeyFolder recalls them.
  int32_t position = 0;
};
struct StoredValues {
  Place place;
  ValuesId values = kNoValues;
  int32_t position = 0;
};

// Holds one key's stored records and new events. Each list is in order of place, and then of arrival.
struct KeyRecords {
  int32_t key = 0;  // A row of Slice::keys().
  std::vector<StoredRow> rows;
  std::vector<StoredMark> marks;
  std::vector<StoredValues> hidden;
  std::vector<Event> events;
};

// Turns the fold's input from columns into ids and moments, and gives it out one key at a time.
class Slice {
 public:
  Slice(const Layout& layout, const Rules& rules, const Sets<BatchPtr>& stored, const NewEvents& events,
        Counts& counts);

  Universe& universe() { return universe_; }
  const BatchPtr& keys() const { return keys_; }
  // Returns the stored rows' identity column, or null if the table has none.
  const ArrayPtr& numbers() const { return numbers_; }
  // Returns the time at which the delete of the mark at `position` was committed.
  int64_t DeletedAtUs(int32_t position) const;

  // Fills `records` with the next key in order, leaving out events that a truncate overrules.
  bool NextKey(KeyRecords& records);

 private:
  Place PlaceOf(int32_t item) const;
  StoredRow RowAt(int32_t position) const;
  StoredMark MarkAt(int32_t position);
  void AddEvent(int32_t position, std::vector<Event>& events);
  bool IsTruncated(int32_t event);

  const Layout& layout_;
  const Rules& rules_;
  const NewEvents& events_;
  Counts& counts_;
  // All input shares one numbering: events, then rows, hidden values and marks. These say where each kind
  // starts. Marks have no values. Moments go on after the marks, with the rows' ends, truncates,
  // snapshots and renewals.
  const int32_t rows_from_;
  const int32_t hidden_from_;
  const int32_t marks_from_;
  const int32_t ends_from_;
  const BatchPtr keys_;
  const SortKeys sort_keys_;
  const std::vector<int32_t> order_;
  size_t next_ = 0;
  Universe universe_;
  std::vector<CellSet> sent_;        // The cells that each event sends; empty if every event sends all.
  arrow::ArrayVector mark_columns_;  // The marks' last columns, indexed by MarkColumn.
  ArrayPtr numbers_;
};

// Returns the cells that each of `events` sends if it is an upsert, or an empty vector if every event sends
// all cells. The events must be the first rows of `values`.
std::vector<CellSet> SentCells(const Layout& layout, const Sending& sending, const NewEvents& events,
                               Values& values, Counts& counts);

}  // namespace lakefold::fold
