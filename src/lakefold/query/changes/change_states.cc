#include "lakefold/query/changes/change_states.h"

#include <arrow/api.h>

#include <algorithm>
#include <optional>
#include <string_view>

#include "lakefold/base/change_types.h"
#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/types.h"
#include "lakefold/fold/spec.h"
#include "lakefold/query/changes/sent_lists.h"
#include "lakefold/sql/plan/change_state.h"

namespace lakefold {
namespace {

namespace riders = sql::riders;

std::shared_ptr<arrow::StringArray> TextColumn(const arrow::RecordBatch& batch, std::string_view name) {
  const std::optional<int> index = FindField(batch.schema()->fields(), name);
  return index ? std::dynamic_pointer_cast<arrow::StringArray>(batch.column(*index)) : nullptr;
}

bool HasAnyState(const arrow::RecordBatch& changes, int32_t bits) {
  return std::ranges::any_of(StatesOf(changes), [bits](int32_t state) { return (state & bits) != 0; });
}

BatchPtr WithOp(const BatchPtr& changes, int32_t bits, std::string_view op) {
  const auto ops = TextColumn(*changes, decoded::kOp);
  if (!ops || !HasAnyState(*changes, bits)) return changes;
  const std::span<const int32_t> states = StatesOf(*changes);
  arrow::StringBuilder builder;
  for (int64_t row = 0; row < ops->length(); ++row)
    Check(builder.AppendOrNull((states[row] & bits) != 0 ? op : (*ops)[row]));
  const int index = *FindField(changes->schema()->fields(), decoded::kOp);
  return Unwrap(changes->SetColumn(index, changes->schema()->field(index), Unwrap(builder.Finish())));
}

int32_t StateOf(std::string_view op, const std::vector<std::string>* sent, bool is_filtered) {
  if (op == decoded::kDelete) return sent != nullptr && sent->empty() ? riders::kDeparted : riders::kDelete;
  if (op == decoded::kTruncate) return riders::kTruncate;
  if (op == decoded::kSnapshotEnd) return riders::kSnapshotEnd;
  if (sent == nullptr) return 0;
  if (std::ranges::count(*sent, decoded::kIfPresent) > 0) return riders::kUndecided;
  return is_filtered ? riders::kPassed : 0;
}

// The rows of a view have riders already, which know more than its columns.
ArrayPtr StateRider(const arrow::RecordBatch& changes, const RiderSource& source) {
  constexpr int32_t kBits = (1 << riders::kInputShift) - 1;
  std::vector<int32_t> states(changes.num_rows(), source.number << riders::kInputShift);
  if (HasRiders(*changes.schema())) {
    for (size_t row = 0; const int32_t known : StatesOf(changes)) states[row++] |= known & kBits;
  } else {
    const auto ops = TextColumn(changes, decoded::kOp);
    const std::optional<SentLists> sent = SentLists::Of(changes);
    for (size_t row = 0; row < states.size(); ++row) {
      const bool has_list = sent && sent->of_row[row] != SentLists::kWholeRow;
      states[row] |= StateOf(ops->GetView(static_cast<int64_t>(row)),
                             has_list ? &sent->lists[sent->of_row[row]] : nullptr, source.is_filtered);
    }
  }
  return std::make_shared<arrow::Int32Array>(changes.num_rows(),
                                             arrow::Buffer::FromVector(std::move(states)));
}

ArrayPtr FeedRider(const arrow::RecordBatch& changes, const std::string& feed) {
  const auto tables = TextColumn(changes, HasRiders(*changes.schema()) ? riders::kFeed : decoded::kTable);
  if (tables && feed.empty()) return tables;
  arrow::StringBuilder names;
  for (int64_t row = 0; row < changes.num_rows(); ++row)
    Check(names.Append(std::string(tables ? tables->GetView(row) : "") + feed));
  return Unwrap(names.Finish());
}

BatchPtr WithMarkedLists(const BatchPtr& changes) {
  if (!FindField(changes->schema()->fields(), decoded::kSent) || !SentLists::Find(*changes->schema()))
    return changes;
  SentLists sent = SentLists::Of(*changes).value_or(
      SentLists{.of_row = std::vector(changes->num_rows(), SentLists::kWholeRow)});
  if (sent.lists.empty() && !HasAnyState(*changes, riders::kDeparted)) return changes;
  // The lists come twice, without the mark and then with it, and an empty one comes last.
  const auto count = static_cast<int32_t>(sent.lists.size());
  sent.lists.resize(2 * sent.lists.size() + 1);
  for (int32_t list = 0; list < count; ++list) {
    std::erase(sent.lists[list], decoded::kIfPresent);
    (sent.lists[count + list] = sent.lists[list]).emplace_back(decoded::kIfPresent);
  }
  for (size_t row = 0; const int32_t state : StatesOf(*changes)) {
    int32_t& list = sent.of_row[row++];
    if ((state & riders::kDeparted) != 0) list = 2 * count;
    if (IsConditional(state) && list != SentLists::kWholeRow) list += count;
  }
  return sent.In(changes);
}

}  // namespace

bool HoldsChanges(const arrow::Schema& schema) {
  const arrow::FieldVector& fields = schema.fields();
  const std::optional<int> op = FindField(fields, decoded::kOp);
  const std::optional<int> position = FindField(fields, decoded::kPosition);
  return op && position && fields[*op]->type()->id() == arrow::Type::STRING &&
         FindField(fields[*position]->type()->fields(), decoded::kNewKey) &&
         !FindField(fields, kChangeTypeColumn) && !FindField(fields, fold::kStartAt);
}

bool HasRiders(const arrow::Schema& schema) { return schema.GetFieldIndex(std::string(riders::kState)) >= 0; }

SchemaPtr SchemaWithoutRiders(const SchemaPtr& schema) {
  arrow::FieldVector fields = schema->fields();
  std::erase_if(
      fields, [](const FieldPtr& field) { return std::ranges::count(riders::kColumns, field->name()) > 0; });
  return arrow::schema(fields);
}

SchemaPtr SchemaWithRiders(const SchemaPtr& schema) {
  arrow::FieldVector fields = SchemaWithoutRiders(schema)->fields();
  fields.insert(fields.end(), {arrow::field(std::string(riders::kState), arrow::int32()),
                               arrow::field(std::string(riders::kSent), ListType(arrow::utf8())),
                               arrow::field(std::string(riders::kFeed), arrow::utf8())});
  return arrow::schema(fields);
}

BatchPtr WithRiders(const BatchPtr& changes, const RiderSource& source) {
  const std::optional<int> sent = SentLists::Find(*changes->schema());
  arrow::ArrayVector columns = changes->columns();
  columns.resize(SchemaWithoutRiders(changes->schema())->num_fields());
  columns.insert(columns.end(),
                 {StateRider(*changes, source),
                  sent ? changes->column(*sent)
                       : Unwrap(arrow::MakeArrayOfNull(ListType(arrow::utf8()), changes->num_rows())),
                  FeedRider(*changes, source.feed)});
  const BatchPtr ridden =
      arrow::RecordBatch::Make(SchemaWithRiders(changes->schema()), changes->num_rows(), std::move(columns));
  return WithOp(ridden, riders::kSnapshotEnd, decoded::kDelete);
}

BatchPtr WithoutRiders(const BatchPtr& changes) {
  const BatchPtr marked = WithMarkedLists(WithOp(changes, riders::kSnapshotEnd, decoded::kSnapshotEnd));
  const SchemaPtr schema = SchemaWithoutRiders(changes->schema());
  arrow::ArrayVector columns = marked->columns();
  columns.resize(schema->num_fields());
  return arrow::RecordBatch::Make(schema, changes->num_rows(), std::move(columns));
}

std::span<const int32_t> StatesOf(const arrow::RecordBatch& changes) {
  const int index = changes.schema()->GetFieldIndex(std::string(riders::kState));
  return {changes.column_data(index)->GetValues<int32_t>(1), static_cast<size_t>(changes.num_rows())};
}

bool IsConditional(int32_t state) {
  return (state & (riders::kUndecided | riders::kPassed | riders::kNoRow)) == riders::kUndecided;
}

BatchPtr Blanked(const BatchPtr& changes, std::span<const int> columns, int32_t bits) {
  if (columns.empty() || !HasAnyState(*changes, bits)) return changes;
  std::vector<int32_t> rows;
  for (const int32_t state : StatesOf(*changes))
    rows.push_back((state & bits) != 0 ? -1 : static_cast<int32_t>(rows.size()));
  arrow::ArrayVector arrays = changes->columns();
  for (const int column : columns) {
    if (arrays[column]->null_count() < changes->num_rows()) arrays[column] = Take(arrays[column], rows);
  }
  return arrow::RecordBatch::Make(changes->schema(), changes->num_rows(), std::move(arrays));
}

BatchPtr WithDeparturesAsDeletes(const BatchPtr& changes) {
  return WithOp(changes, riders::kDeparted, decoded::kDelete);
}

}  // namespace lakefold
