#include "lakefold/query/changes/sent_lists.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_nested.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_nested.h>
#include <arrow/record_batch.h>

#include <unordered_map>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/sql/plan/change_state.h"

namespace lakefold {

std::optional<int> SentLists::Find(const arrow::Schema& schema) {
  std::optional<int> index = FindField(schema.fields(), decoded::kSent);
  if (!index) index = FindField(schema.fields(), sql::riders::kSent);
  return index && schema.field(*index)->type()->Equals(ListType(arrow::utf8())) ? index : std::nullopt;
}

std::optional<SentLists> SentLists::Of(const arrow::RecordBatch& batch) {
  const std::optional<int> index = Find(*batch.schema());
  if (!index || batch.column(*index)->null_count() == batch.num_rows()) return std::nullopt;
  const auto column = std::static_pointer_cast<arrow::ListArray>(batch.column(*index));
  const auto& names = static_cast<const arrow::StringArray&>(*column->values());
  SentLists sent{.of_row = std::vector(batch.num_rows(), kWholeRow)};
  std::unordered_map<std::string, int32_t> positions;
  std::string joined;
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    if (column->IsNull(row)) continue;
    const int32_t begin = column->value_offset(row);
    const int32_t end = column->value_offset(row + 1);
    joined.clear();
    for (int32_t name = begin; name < end; ++name) joined.append(names.GetView(name)).push_back('\0');
    const auto [entry, is_new] = positions.try_emplace(joined, sent.lists.size());
    sent.of_row[row] = entry->second;
    if (!is_new) continue;
    std::vector<std::string>& list = sent.lists.emplace_back();
    for (int32_t name = begin; name < end; ++name) list.emplace_back(names.GetView(name));
  }
  return sent;
}

void SentLists::ListValues(const std::string& name, const arrow::Array& cells) {
  std::vector<bool> has_name;
  for (const std::vector<std::string>& list : lists)
    has_name.push_back(list.empty() || ContainsIgnoreCase(list, name));
  std::unordered_map<int32_t, int32_t> longer_lists;
  for (int64_t row = 0; row < cells.length(); ++row) {
    int32_t& position = of_row[row];
    if (position == kWholeRow || has_name[position] || cells.IsNull(row)) continue;
    const auto [longer, is_new] = longer_lists.try_emplace(position, lists.size());
    if (is_new) lists.emplace_back(lists[position]).push_back(name);
    position = longer->second;
  }
}

ArrayPtr SentLists::Cleared(const ArrayPtr& cells, const std::set<int32_t>& positions) const {
  std::vector<int32_t> rows(of_row.size());
  for (int32_t row = 0; row < std::ssize(rows); ++row) rows[row] = positions.contains(of_row[row]) ? -1 : row;
  return Take(cells, rows);
}

BatchPtr SentLists::In(const BatchPtr& batch) const {
  const int index = *Find(*batch->schema());
  const FieldPtr field = batch->schema()->field(index);
  const auto names = std::make_shared<arrow::StringBuilder>();
  arrow::ListBuilder distinct(arrow::default_memory_pool(), names, field->type());
  for (const std::vector<std::string>& list : lists) {
    Check(distinct.Append());
    Check(names->AppendValues(list));
  }
  return Unwrap(batch->SetColumn(index, field, Take(Unwrap(distinct.Finish()), of_row)));
}

}  // namespace lakefold
