#include "lakefold/fold/slice.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>

#include <algorithm>

#include "lakefold/base/error.h"

namespace lakefold::fold {
namespace {

BatchPtr Selected(const BatchPtr& batch, const std::vector<int>& columns) {
  return Unwrap(batch->SelectColumns(columns));
}

BatchPtr AllKeys(const Layout& layout, const Sets<BatchPtr>& stored, const NewEvents& events) {
  const std::vector<BatchPtr> parts = {
      Selected(events.kept, layout.key_columns()), Selected(stored.rows, layout.key_columns()),
      Selected(stored.hidden, layout.key_columns()), Selected(stored.marks, layout.mark_key_columns())};
  return Concatenate(parts.front()->schema(), parts);
}

BatchPtr AllValues(const Layout& layout, const Sets<BatchPtr>& stored, const NewEvents& events) {
  return Concatenate(layout.shape().kept, std::vector{events.kept, stored.rows, stored.hidden});
}

// `axis` is 0 for business time and 1 for system time.
Timeline AllMoments(const Layout& layout, const Sets<BatchPtr>& stored, const ArrayPtr& events, int axis,
                    const arrow::ArrayVector& more = {}) {
  const auto column = [&](const ArrayPtr& values) {
    return arrow::RecordBatch::Make(arrow::schema({arrow::field("", events->type())}), values->length(),
                                    {values});
  };
  const auto row_bound = [&](int bound) {
    return column(layout.has_history()
                      ? stored.rows->column(layout.kept_count() + 2 * axis + bound)
                      : Unwrap(arrow::MakeArrayOfNull(events->type(), stored.rows->num_rows())));
  };
  std::vector<BatchPtr> parts = {
      column(events), row_bound(0), column(stored.hidden->column(layout.kept_count() + axis)),
      column(stored.marks->column(static_cast<int>(layout.key_columns().size()) + axis)), row_bound(1)};
  for (const ArrayPtr& values : more) {
    if (values) parts.push_back(column(values));
  }
  return Timeline(Concatenate(parts.front()->schema(), parts)->column(0));
}

int32_t RowCount(const BatchPtr& batch) { return static_cast<int32_t>(batch->num_rows()); }

template <typename Record>
void SortByPlace(const Universe& universe, std::vector<Record>& records) {
  const auto is_before = [&](const Record& a, const Record& b) {
    return universe.Compare(a.place, b.place) < 0;
  };
  if (records.size() > 1 && !std::is_sorted(records.begin(), records.end(), is_before)) {
    std::stable_sort(records.begin(), records.end(), is_before);
  }
}

// Whether a string column or field holds only digits, in several lengths. As text, "9" comes after "10".
bool HasDigitsOfSeveralLengths(const arrow::Array& values) {
  if (values.type_id() == arrow::Type::STRUCT) {
    return std::ranges::any_of(static_cast<const arrow::StructArray&>(values).fields(),
                               [](const ArrayPtr& field) { return HasDigitsOfSeveralLengths(*field); });
  }
  if (values.type_id() != arrow::Type::STRING) return false;
  size_t shortest = SIZE_MAX;
  size_t longest = 0;
  for (const std::optional<std::string_view> text : static_cast<const arrow::StringArray&>(values)) {
    if (!text || text->empty()) continue;
    if (!std::ranges::all_of(*text, [](char byte) { return byte >= '0' && byte <= '9'; })) return false;
    shortest = std::min(shortest, text->size());
    longest = std::max(longest, text->size());
  }
  return shortest < longest;
}

int64_t CountNullKeys(const Layout& layout, const arrow::RecordBatch& kept) {
  std::vector<bool> is_null(kept.num_rows());
  for (const int key : layout.key_columns()) {
    const ArrayPtr column = kept.column(key);
    if (column->null_count() == 0) continue;
    for (int64_t row = 0; row < column->length(); ++row) is_null[row] = is_null[row] || column->IsNull(row);
  }
  return std::count(is_null.begin(), is_null.end(), true);
}

}  // namespace

Slice::Slice(const Layout& layout, const Rules& rules, const Sets<BatchPtr>& stored, const NewEvents& events,
             Counts& counts)
    : layout_(layout),
      rules_(rules),
      events_(events),
      counts_(counts),
      rows_from_(RowCount(events.kept)),
      hidden_from_(rows_from_ + RowCount(stored.rows)),
      marks_from_(hidden_from_ + RowCount(stored.hidden)),
      ends_from_(marks_from_ + RowCount(stored.marks)),
      keys_(AllKeys(layout, stored, events)),
      sort_keys_(keys_->columns()),
      order_(StableOrder(sort_keys_)),
      universe_{Values(layout, AllValues(layout, stored, events)),
                AllMoments(layout, stored, events.sequence, 0,
                           {rules.history_truncates, rules.snapshot_versions, rules.renewals.places}),
                layout.is_bitemporal() ? AllMoments(layout, stored, events.system_sequence, 1) : Timeline()},
      sent_(SentCells(layout, rules.sending, events, universe_.values, counts)),
      mark_columns_(stored.marks->columns().end() - kMarkColumnCount, stored.marks->columns().end()),
      numbers_(layout.has_identity() ? stored.rows->columns().back() : nullptr) {
  Moment next = ends_from_ + RowCount(stored.rows);
  const auto number = [&](const ArrayPtr& values, std::vector<Moment>& moments) {
    moments.resize(values ? values->length() : 0);
    for (Moment& moment : moments) moment = next++;
  };
  number(rules.history_truncates, universe_.history_truncates);
  number(rules.snapshot_versions, universe_.snapshot_versions);
  number(rules.renewals.places, universe_.renewals);
  counts.events += rows_from_;
  counts.null_key_events += CountNullKeys(layout, *events.kept);
  counts.has_numbers_as_text =
      counts.has_numbers_as_text ||
      (!rules.checks_text_order && HasDigitsOfSeveralLengths(*universe_.business.values()));
}

int64_t Slice::DeletedAtUs(int32_t position) const {
  return static_cast<const arrow::TimestampArray&>(*mark_columns_[kDeletedAt]).Value(position);
}

bool Slice::NextKey(KeyRecords& records) {
  if (next_ == order_.size()) return false;
  records.key = order_[next_];
  records.rows.clear();
  records.marks.clear();
  records.hidden.clear();
  records.events.clear();
  const std::string_view key = sort_keys_[records.key];
  do {
    const int32_t item = order_[next_++];
    if (item < rows_from_) {
      AddEvent(item, records.events);
    } else if (item < hidden_from_) {
      records.rows.push_back(RowAt(item - rows_from_));
    } else if (item < marks_from_) {
      records.hidden.push_back({PlaceOf(item), item, item - hidden_from_});
    } else {
      records.marks.push_back(MarkAt(item - marks_from_));
    }
  } while (next_ < order_.size() && CompareKeys(sort_keys_[order_[next_]], key) == 0);

  SortByPlace(universe_, records.rows);
  SortByPlace(universe_, records.marks);
  SortByPlace(universe_, records.hidden);
  SortByPlace(universe_, records.events);
  return true;
}

Place Slice::PlaceOf(int32_t item) const {
  return {universe_.business.MomentAt(item),
          layout_.is_bitemporal() ? universe_.system.MomentAt(item) : kNever};
}

StoredRow Slice::RowAt(int32_t position) const {
  const Place end = PlaceOf(ends_from_ + position);
  const int32_t number = numbers_ && numbers_->IsValid(position) ? position : kNoNumber;
  return {{PlaceOf(rows_from_ + position), end.at, end.known_at, rows_from_ + position, number}, position};
}

StoredMark Slice::MarkAt(int32_t position) {
  StoredMark mark{
      {.place = PlaceOf(marks_from_ + position), .deletes = mark_columns_[kDeletedAt]->IsValid(position)},
      position};
  mark.filtered = static_cast<Filtered>(
      static_cast<const arrow::Int8Array&>(*mark_columns_[kFiltered])[position].value_or(0));
  mark.origin = static_cast<const arrow::Int64Array&>(*mark_columns_[kOrigin])[position].value_or(kNoOrigin);
  const auto cell_count = static_cast<const arrow::Int32Array&>(*mark_columns_[kCellCount])[position];
  if (!cell_count) return mark;
  const auto unsent = static_cast<const arrow::BinaryArray&>(*mark_columns_[kUnsent])[position];
  Require(!unsent || std::ssize(*unsent) * 8 >= *cell_count, "a mark's bitmap covers its cells");
  // A cell that is newer than the upsert counts as one that its source lacked.
  const auto was_sent = [&](int cell) {
    if (cell >= *cell_count) return layout_.has_history();
    return !unsent || !arrow::bit_util::GetBit(reinterpret_cast<const uint8_t*>(unsent->data()), cell);
  };
  const bool sent_all = !unsent && *cell_count == std::ssize(layout_.cells());
  mark.sent = sent_all ? kAllCells : universe_.values.sets().Where(was_sent);
  return mark;
}

void Slice::AddEvent(int32_t position, std::vector<Event>& events) {
  if (IsTruncated(position)) return;
  Event event{.place = PlaceOf(position), .is_new = true, .is_of_snapshot = rules_.is_snapshot};
  const auto* is_delete = static_cast<const arrow::BooleanArray*>(events_.is_delete.get());
  event.deletes = is_delete != nullptr && is_delete->Value(position) && is_delete->IsValid(position);
  if (events_.origin) {
    event.filtered =
        static_cast<Filtered>(static_cast<const arrow::Int8Array&>(*events_.filtered).Value(position));
    event.origin = static_cast<const arrow::Int64Array&>(*events_.origin).Value(position);
  }
  if (!event.deletes) {
    event.values = position;
    event.sent = sent_.empty() ? kAllCells : sent_[position];
  }
  events.push_back(event);
}

bool Slice::IsTruncated(int32_t event) {
  if (!rules_.floor_key.empty() && universe_.business.KeyOf(event) < rules_.floor_key) {
    ++counts_.stale_events;
    return true;
  }
  if (!rules_.truncate) return false;
  const int order = universe_.business.KeyOf(event).compare(rules_.truncate->sequence_key);
  return order < 0 || (order == 0 && static_cast<const arrow::Int64Array&>(*events_.arrival).Value(event) <
                                         rules_.truncate->arrival);
}

}  // namespace lakefold::fold
