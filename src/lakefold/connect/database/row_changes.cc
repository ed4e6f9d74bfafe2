#include "lakefold/connect/database/row_changes.h"

#include <algorithm>

#include "lakefold/base/decoded_changes.h"

namespace lakefold {

void RowChanges::Begin(int64_t place, int64_t time_us) {
  position_ = {.place = place, .changed_at_us = time_us};
  arrivals_.Clear();
}

void RowChanges::Insert(const WireRow& row) {
  ++position_.ordinal;
  if (!arrivals_.empty()) arrivals_.Forget(TextOf(row));
  Add(decoded::kUpsert, row);
}

void RowChanges::Update(const WireRow* old, WireRow& row, bool may_share_keys) {
  ++position_.ordinal;
  bool key_changed = is_bag_;
  for (size_t i = 0; old != nullptr && i < row.size(); ++i) {
    const WireCell& before = (*old)[i];
    if (row[i].kind == WireCell::Kind::kNotSent && before.kind == WireCell::Kind::kText) row[i] = before;
    key_changed = key_changed || (rows_.layout().columns[i].is_key && row[i] != before);
  }
  if (old == nullptr) return Add(decoded::kUpsert, row);
  if (key_changed) AddDelete(*old);
  if (key_changed && may_share_keys && !is_bag_) {
    arrivals_.Add(TextOf(row));
  } else if (!arrivals_.empty() && !arrivals_.Update(TextOf(*old), TextOf(row))) {
    return;
  }
  Add(decoded::kUpsert, row,
      key_changed && !is_bag_ && std::ranges::count(row, WireCell::Kind::kNotSent, &WireCell::kind) > 0);
}

void RowChanges::Delete(const WireRow& old) {
  ++position_.ordinal;
  AddDelete(old);
}

void RowChanges::Truncate() {
  ++position_.ordinal;
  Add(decoded::kTruncate, WireRow(rows_.layout().columns.size()));
}

void RowChanges::AddDelete(const WireRow& old) {
  if (arrivals_.empty() || arrivals_.Leave(TextOf(old))) Add(decoded::kDelete, old);
}

RowText RowChanges::TextOf(const WireRow& row) const {
  RowText text;
  for (size_t i = 0; i < row.size(); ++i)
    text.Add(row[i].kind == WireCell::Kind::kText ? std::optional(row[i].text) : std::nullopt,
             rows_.layout().columns[i].is_key);
  return text;
}

void RowChanges::Add(std::string_view op, const WireRow& row, bool new_key) {
  position_.new_key = new_key;
  rows_.Add(op, row, position_);
  ++count_;
}

}  // namespace lakefold
