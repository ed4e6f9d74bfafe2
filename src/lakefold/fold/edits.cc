#include "lakefold/fold/edits.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>

#include <functional>

#include "lakefold/base/change_types.h"
#include "lakefold/base/types.h"

namespace lakefold::fold {
namespace {

// Walks two lists in order of place, and calls `visit(stored, wanted)` with null for a side that has
// nothing at the place.
template <typename Stored, typename Wanted, typename Visit>
void PairByPlace(const Universe& universe, std::span<const Stored> stored, std::span<const Wanted> wanted,
                 Visit visit) {
  size_t s = 0;
  size_t w = 0;
  while (s < stored.size() || w < wanted.size()) {
    int order = s == stored.size() ? 1 : -1;
    if (s < stored.size() && w < wanted.size()) order = universe.Compare(stored[s].place, wanted[w].place);
    const Stored* old = order <= 0 ? &stored[s++] : nullptr;
    visit(old, order >= 0 ? &wanted[w++] : nullptr);
  }
}

template <typename Records, typename Member>
std::vector<int32_t> Pick(const Records& records, Member member) {
  std::vector<int32_t> picked(records.size());
  std::ranges::transform(records, picked.begin(), member);
  return picked;
}

BatchPtr BatchOf(const SchemaPtr& schema, arrow::ArrayVector columns) {
  const int64_t rows = columns.front()->length();
  return arrow::RecordBatch::Make(schema, rows, std::move(columns));
}

// Has `gather` make a batch of each stretch of the records, as Values::Stretches() cuts them.
template <typename Record, typename Gather>
std::vector<BatchPtr> InStretches(const Values& values, const std::vector<Record>& records,
                                  const Gather& gather) {
  std::vector<BatchPtr> batches;
  std::span rest(records);
  for (const size_t length : values.Stretches(Pick(records, &Record::values))) {
    batches.push_back(gather(rest.first(length)));
    rest = rest.subspan(length);
  }
  return batches;
}

}  // namespace

bool SameRow(Universe& universe, const Version& a, const Version& b) {
  return universe.business.Same(a.end, b.end) && universe.system.Same(a.system_end, b.system_end) &&
         universe.values.Equal(a.values, b.values, kAllCells);
}

void Edits::Record(const KeyRecords& stored, std::span<const Event> events, std::span<const Version> rows) {
  RecordRows(stored.rows, rows);
  RecordMarks(stored, events, rows);
  // A row of type 1 shows all that its upserts have sent, unless they have found no row to change.
  if (layout_.has_history() || !stored.hidden.empty() ||
      std::ranges::count(events, Filtered::kIfPresent, &Event::filtered) > 0)
    RecordHidden(stored.hidden, events, rows);
}

void Edits::RecordRows(std::span<const StoredRow> stored, std::span<const Version> rows) {
  PairByPlace(universe_, stored, rows, [&](const StoredRow* old, const Version* row) {
    if (old && row && SameRow(universe_, *old, *row) && HaveOneNumber(*old, *row)) return;
    if (old) {
      removed_.rows.push_back(old->position);
      NoteChange(*old, row ? Change::kPreimage : Change::kDelete);
    }
    if (row) {
      Version& added = added_rows_.emplace_back(*row);
      if (layout_.has_identity() && added.number == kNoNumber)
        added.number = static_cast<int32_t>(slice_.numbers()->length()) + new_numbers_++;
      NoteChange(added, old ? Change::kPostimage : Change::kInsert);
    }
    if (!old || !row) {
      ++(row ? counts_.inserted_rows : counts_.deleted_rows);
      return;
    }
    ++counts_.updated_rows;
    const auto end = layout_.is_bitemporal() ? &Version::system_end : &Version::end;
    counts_.closed_versions += old->*end == kNever && row->*end != kNever;
  });
}

bool Edits::HaveOneNumber(const Version& a, const Version& b) const {
  const auto* numbers = static_cast<const arrow::Int64Array*>(slice_.numbers().get());
  if (numbers == nullptr) return true;
  return a.number != kNoNumber && b.number != kNoNumber &&
         numbers->Value(a.number) == numbers->Value(b.number);
}

void Edits::NoteChange(const Version& row, Change change) {
  if (!rules_.wants_changes) return;
  changed_rows_.push_back(row);
  changes_.push_back(change);
}

void Edits::RecordMarks(const KeyRecords& stored, std::span<const Event> events,
                        std::span<const Version> rows) {
  PairByPlace(universe_, std::span(stored.marks), events, [&](const StoredMark* old, const Event* event) {
    if (old && event && MayForget(*old, *event, rows)) event = nullptr;
    if (old && event && old->deletes == event->deletes && old->filtered == event->filtered &&
        old->origin == event->origin && universe_.values.sets().Equal(old->sent, event->sent))
      return;
    if (old) removed_.marks.push_back(old->position);
    if (!event) return;
    added_marks_.push_back({stored.key, event->place, event->sent, event->filtered, event->origin});
    if (event->deletes) added_marks_.back().deleted_at_us = rules_.now_us;
  });
}

// Whether `mark` is an expired delete that ends no version. A bitemporal delete shapes later beliefs even
// where it ends no row, so there it is forgotten only if the key has no rows.
bool Edits::MayForget(const StoredMark& mark, const Event& event, std::span<const Version> rows) const {
  if (mark.upserts() || event.upserts() ||
      slice_.DeletedAtUs(mark.position) >= rules_.forget_deletes_before_us) {
    return false;
  }
  if (layout_.is_bitemporal()) return rows.empty();
  const auto after = std::ranges::partition_point(
      rows, [&](const Version& row) { return universe_.Compare(row.place, event.place) < 0; });
  return after == rows.begin() || !universe_.business.Same(after[-1].end, event.place.at);
}

void Edits::RecordHidden(std::span<const StoredValues> stored, std::span<const Event> events,
                         std::span<const Version> rows) {
  Values& values = universe_.values;
  unshown_.clear();
  ShownValues shown_values(layout_, universe_, rows);
  for (const Event& event : events) {
    if (!event.upserts()) continue;
    const ValuesId shown = shown_values.At(event.place);
    if (shown == kNoValues || !values.Equal(shown, event.values, event.sent)) unshown_.push_back(event);
  }
  PairByPlace(universe_, stored, std::span<const Event>(unshown_),
              [&](const StoredValues* old, const Event* event) {
                if (old && event && values.Equal(old->values, event->values, event->sent)) return;
                if (old) removed_.hidden.push_back(old->position);
                if (!event) return;
                added_hidden_.push_back(*event);
                added_hidden_.back().values = values.Overlay(kNoValues, event->values, event->sent);
              });
}

void Edits::Finish(FoldResult& outcome) {
  if (layout_.has_identity())
    numbers_ = Unwrap(arrow::Concatenate({slice_.numbers(), rules_.take_numbers(new_numbers_)}));
  const Values& values = universe_.values;
  const auto rows = [this](std::span<const Version> some) {
    return BatchOf(layout_.rows(), GatherRows(some));
  };
  outcome.edits = {{std::move(removed_.rows), InStretches(values, added_rows_, rows)},
                   {std::move(removed_.marks), {GatherMarks()}},
                   {std::move(removed_.hidden),
                    InStretches(values, added_hidden_, std::bind_front(&Edits::GatherHidden, this))}};
  if (rules_.wants_changes)
    outcome.changes = InStretches(values, changed_rows_, std::bind_front(&Edits::GatherChanges, this));
}

arrow::ArrayVector Edits::GatherRows(std::span<const Version> rows) const {
  arrow::ArrayVector columns = universe_.values.Gather(Pick(rows, &Version::values));
  if (layout_.has_history()) {
    columns.push_back(universe_.business.Gather(Pick(rows, [](const Version& row) { return row.place.at; })));
    columns.push_back(universe_.business.Gather(Pick(rows, &Version::end)));
  }
  if (layout_.is_bitemporal()) {
    columns.push_back(
        universe_.system.Gather(Pick(rows, [](const Version& row) { return row.place.known_at; })));
    columns.push_back(universe_.system.Gather(Pick(rows, &Version::system_end)));
  }
  if (numbers_) columns.push_back(Take(numbers_, Pick(rows, &Version::number)));
  return columns;
}

template <typename Placed>
void Edits::GatherPlaces(std::span<const Placed> records, arrow::ArrayVector& columns) const {
  columns.push_back(universe_.business.Gather(Pick(records, [](const Placed& r) { return r.place.at; })));
  if (!layout_.is_bitemporal()) return;
  columns.push_back(universe_.system.Gather(Pick(records, [](const Placed& r) { return r.place.known_at; })));
}

BatchPtr Edits::GatherMarks() const {
  arrow::ArrayVector columns = Take(slice_.keys(), Pick(added_marks_, &NewMark::key))->columns();
  GatherPlaces(std::span(added_marks_), columns);
  arrow::TimestampBuilder deleted_at(TimestampType(), arrow::default_memory_pool());
  arrow::Int32Builder cell_count;
  arrow::BinaryBuilder unsent;
  arrow::Int8Builder filtered;
  arrow::Int64Builder origin;
  const int64_t count = std::ssize(added_marks_);
  Check(deleted_at.Reserve(count) & cell_count.Reserve(count) & unsent.Reserve(count) &
        filtered.Reserve(count) & origin.Reserve(count));
  CellSets& sets = universe_.values.sets();
  const auto cells = static_cast<int32_t>(layout_.cells().size());
  for (const NewMark& mark : added_marks_) {
    mark.deleted_at_us ? deleted_at.UnsafeAppend(*mark.deleted_at_us) : deleted_at.UnsafeAppendNull();
    mark.sent != kNoCells ? cell_count.UnsafeAppend(cells) : cell_count.UnsafeAppendNull();
    mark.filtered != Filtered::kNo ? filtered.UnsafeAppend(static_cast<int8_t>(mark.filtered))
                                   : filtered.UnsafeAppendNull();
    mark.origin != kNoOrigin ? origin.UnsafeAppend(mark.origin) : origin.UnsafeAppendNull();
    if (mark.sent == kAllCells || mark.sent == kNoCells) {
      unsent.UnsafeAppendNull();
    } else {
      Check(unsent.Append(sets.Bitmap(sets.Difference(kAllCells, mark.sent))));
    }
  }
  columns.insert(columns.end(),
                 {Unwrap(deleted_at.Finish()), Unwrap(cell_count.Finish()), Unwrap(unsent.Finish()),
                  Unwrap(filtered.Finish()), Unwrap(origin.Finish())});
  return BatchOf(layout_.marks(), std::move(columns));
}

BatchPtr Edits::GatherHidden(std::span<const Event> events) const {
  arrow::ArrayVector columns = universe_.values.Gather(Pick(events, &Event::values));
  GatherPlaces(events, columns);
  return BatchOf(layout_.hidden(), std::move(columns));
}

// `rows` must be a part of `changed_rows_`, since their position there finds their change types.
BatchPtr Edits::GatherChanges(std::span<const Version> rows) const {
  const auto changes = std::span(changes_).subspan(rows.data() - changed_rows_.data(), rows.size());
  arrow::StringBuilder names;
  for (const std::string_view name : {kInsertChange, kDeleteChange, kPreimageChange, kPostimageChange})
    Check(names.Append(name));
  arrow::ArrayVector columns = GatherRows(rows);
  columns.push_back(Take(Unwrap(names.Finish()),
                         Pick(changes, [](Change change) { return static_cast<int32_t>(change); })));
  return BatchOf(layout_.changes(), std::move(columns));
}

}  // namespace lakefold::fold
