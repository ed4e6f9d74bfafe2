#pragma once

#include <vector>

#include "lakefold/fold/fold.h"
#include "lakefold/fold/replay.h"

namespace lakefold::fold {

// A stored record, as read, and its position among those of its set.
struct StoredRow : Version {
  int32_t position = 0;
};
struct StoredMark : Event {  // Without values.
  int32_t position = 0;
};
struct StoredValues {
  Place place;
  ValuesId values = kNoValues;
  int32_t position = 0;
};

// Everything about one key. Each list is in order of place, and then of arrival.
struct KeyRecords {
  int32_t key = 0;  // A row of Slice::keys().
  std::vector<StoredRow> rows;
  std::vector<StoredMark> marks;
  std::vector<StoredValues> hidden;
  std::vector<Event> events;
};

// The fold's input, turned from columns into ids and moments and given out a key at a time.
class Slice {
 public:
  Slice(const Layout& layout, const Rules& rules, const Sets<BatchPtr>& stored, const NewEvents& events,
        Counts& counts);

  Universe& universe() { return universe_; }
  const BatchPtr& keys() const { return keys_; }
  // The stored rows' identity column, or null.
  const ArrayPtr& numbers() const { return numbers_; }
  // When the delete of the mark at `position` was committed.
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
  // Keys and moments are numbered through events, rows, hidden values and marks, and moments go on with
  // the rows' ends and a history's truncates. Values stop before the marks.
  const int32_t rows_from_;
  const int32_t hidden_from_;
  const int32_t marks_from_;
  const int32_t ends_from_;
  const BatchPtr keys_;
  const SortKeys sort_keys_;
  const std::vector<int32_t> order_;
  size_t next_ = 0;
  Universe universe_;
  std::vector<CellSet> sent_;        // By event; empty if all send all.
  arrow::ArrayVector mark_columns_;  // By MarkColumn.
  ArrayPtr numbers_;
};

// The cells that each of `events`, which are the first rows of `values`, sends if it is an upsert.
// Empty if all of them send all.
std::vector<CellSet> SentCells(const Layout& layout, const Sending& sending, const NewEvents& events,
                               Values& values, Counts& counts);

}  // namespace lakefold::fold
