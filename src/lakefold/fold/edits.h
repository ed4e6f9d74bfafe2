#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "lakefold/fold/slice.h"

namespace lakefold::fold {

// Collects, key by key, the difference between what is stored and what should be.
class Edits {
 public:
  Edits(const Layout& layout, const Rules& rules, Slice& slice, Counts& counts)
      : layout_(layout), rules_(rules), slice_(slice), universe_(slice.universe()), counts_(counts) {}

  // Records the edits after which the key of `stored` remembers `events` and shows `rows`.
  void Record(const KeyRecords& stored, std::span<const Event> events, std::span<const Version> rows);

  // Gathers the added records, and the change feed if it is wanted.
  void Finish(FoldResult& outcome);

 private:
  enum class Change : int32_t { kInsert, kDelete, kPreimage, kPostimage };

  struct NewMark {
    int32_t key;
    Place place;
    CellSet sent;
    Filtered filtered;
    EventOrigin origin;
    std::optional<int64_t> deleted_at_us;
  };

  void RecordRows(std::span<const StoredRow> stored, std::span<const Version> rows);
  void RecordMarks(const KeyRecords& stored, std::span<const Event> events, std::span<const Version> rows);
  void RecordHidden(std::span<const StoredValues> stored, std::span<const Event> events,
                    std::span<const Version> rows);
  bool HaveOneNumber(const Version& a, const Version& b) const;
  void NoteChange(const Version& row, Change change);
  bool MayForget(const StoredMark& mark, const Event& event, std::span<const Version> rows) const;

  arrow::ArrayVector GatherRows(std::span<const Version> rows) const;
  BatchPtr GatherMarks() const;
  BatchPtr GatherHidden(std::span<const Event> events) const;
  BatchPtr GatherChanges(std::span<const Version> rows) const;
  template <typename Placed>
  void GatherPlaces(std::span<const Placed> records, arrow::ArrayVector& columns) const;

  const Layout& layout_;
  const Rules& rules_;
  Slice& slice_;
  Universe& universe_;
  Counts& counts_;
  Sets<std::vector<int32_t>> removed_;
  std::vector<Version> added_rows_;
  std::vector<NewMark> added_marks_;
  std::vector<Event> added_hidden_;
  std::vector<Version> changed_rows_;
  std::vector<Change> changes_;
  std::vector<Event> unshown_;  // The current key's upserts whose values no row shows.
  int32_t new_numbers_ = 0;
  ArrayPtr numbers_;  // After Finish(), the identity numbers of the stored rows and then the new ones.
};

// Whether two rows at one place have the same ends and values.
bool SameRow(Universe& universe, const Version& a, const Version& b);

// Finds the row that may show an upsert's values: the key's only row in type 1, the version that covers the
// upsert in type 2, and a row that the upsert starts in a bitemporal table. Ask about upserts in order.
template <typename Row>
class ShownValues {
 public:
  ShownValues(const Layout& layout, const Universe& universe, std::span<const Row> rows)
      : layout_(layout), universe_(universe), rows_(rows) {}

  // Returns the values of the row for the upsert at `place`, or kNoValues if there is no such row.
  ValuesId At(Place place) {
    if (!layout_.has_history()) return rows_.empty() ? kNoValues : rows_.front().values;
    while (started_ < rows_.size() && universe_.Compare(rows_[started_].place, place) <= 0) ++started_;
    if (started_ == 0) return kNoValues;
    const Row& row = rows_[started_ - 1];
    const bool shows = layout_.is_bitemporal()
                           ? universe_.Compare(row.place, place) == 0
                           : row.end == kNever || universe_.business.Compare(place.at, row.end) < 0;
    return shows ? row.values : kNoValues;
  }

 private:
  const Layout& layout_;
  const Universe& universe_;
  std::span<const Row> rows_;
  size_t started_ = 0;
};

}  // namespace lakefold::fold
