#include "lakefold/write/cdc/event_intake.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>

#include <array>
#include <numeric>

#include "lakefold/base/describe_row.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/table/errors.h"
#include "lakefold/write/cdc/key_changes.h"
#include "lakefold/write/slices/cdc_flow.h"

namespace lakefold {
namespace {

// This column numbers events by arrival. The sort is stable, so only ties with another key's events need it.
constexpr std::string_view kArrivalColumn = "__lakefold_arrival";

ArrayPtr ColumnNamed(const BatchPtr& batch, std::string_view name) {
  return batch->GetColumnByName(std::string(name));
}

}  // namespace

void IntakeFindings::Append(const IntakeFindings& later) {
  truncates.insert(truncates.end(), later.truncates.begin(), later.truncates.end());
  if (later.newest_truncate &&
      (!newest_truncate || newest_truncate->sequence_key <= later.newest_truncate->sequence_key))
    newest_truncate = later.newest_truncate;
  renewals.Add(later.renewals);
  moves_rows = moves_rows || later.moves_rows;
}

EventIntake::EventIntake(const fold::Layout& layout, const arrow::Schema& events, std::string table_name,
                         int64_t first_arrival, IntakeFindings& findings)
    : layout_(layout), table_name_(std::move(table_name)), arrived_(first_arrival), findings_(findings) {
  arrow::FieldVector fields = layout.shape().kept->fields();
  const auto add_if = [&](std::string_view present, std::string_view name, const TypePtr& type) {
    if (FindField(events.fields(), present)) fields.push_back(arrow::field(std::string(name), type));
  };
  add_if(kSequenceColumn, kSequenceColumn, layout.shape().sequence_type);
  add_if(kSystemSequenceColumn, kSystemSequenceColumn, layout.shape().system_sequence_type);
  add_if(kIsDeleteColumn, kIsDeleteColumn, arrow::boolean());
  add_if(kSentColumn, kSentColumn, ListType(arrow::utf8()));
  add_if(kFilteredColumn, kFilteredColumn, arrow::int8());
  add_if(kOriginColumn, kOriginColumn, arrow::int64());
  add_if(kIsTruncateColumn, kArrivalColumn, arrow::int64());
  schema_ = arrow::schema(fields);
}

Stream EventIntake::Prepare(const Stream& events) {
  return {schema_, [this, next = events.next]() -> BatchPtr {
            if (const BatchPtr batch = next()) return PrepareBatch(batch);
            ThrowIfMissing();
            return nullptr;
          }};
}

BatchPtr EventIntake::PrepareBatch(const BatchPtr& events) {
  BatchPtr prepared = Conform(events, schema_);
  CountMissing(prepared, kSequenceColumn, missing_sequence_);
  CountMissing(prepared, kSystemSequenceColumn, missing_system_sequence_);
  const ArrayPtr is_truncate = ColumnNamed(events, kIsTruncateColumn);
  if (is_truncate)
    prepared = WithoutTruncates(prepared, Conform(is_truncate, arrow::boolean()),
                                ColumnNamed(events, kRenewsColumn));
  if (const BatchPtr upserts = UpsertsOfNewKeys(Columns(prepared), prepared)) {
    upserts_of_new_keys_.push_back(upserts);
    findings_.moves_rows = true;
  }
  return prepared;
}

void EventIntake::CountMissing(const BatchPtr& events, std::string_view column,
                               MissingValues& missing) const {
  const ArrayPtr values = ColumnNamed(events, column);
  if (!values || values->null_count() == 0) return;
  if (missing.count == 0) {
    int64_t row = 0;
    while (values->IsValid(row)) ++row;
    missing.first_key = DescribeRow(*Unwrap(events->SelectColumns(layout_.key_columns())), row);
  }
  missing.count += values->null_count();
}

void EventIntake::ThrowIfMissing() const {
  const bool is_business = missing_sequence_.count > 0;
  const auto& [count, key] = is_business ? missing_sequence_ : missing_system_sequence_;
  if (count == 0) return;
  throw Error(is_business ? kNullSequence : kNullSystemSequence,
              fmt::format("{} for `{}` {} no {}sequence value", CountOf(count, "event"), table_name_,
                          count == 1 ? "has" : "have", is_business ? "" : "system "))
      .At({}, fmt::format("null where {}{}", key,
                          count == 1 ? "" : ", and in " + CountOf(count - 1, "more row")));
}

void EventIntake::NoteRenewal(const BatchPtr& events, int32_t row, Renews renews) {
  const fold::EventOrigin origin =
      static_cast<const arrow::Int64Array&>(*ColumnNamed(events, kOriginColumn)).Value(row);
  findings_.renewals.Add({Take(ColumnNamed(events, kSequenceColumn), std::array{row}),
                          {{.origin = origin, .is_snapshot = renews == Renews::kBySnapshot}}});
}

BatchPtr EventIntake::WithoutTruncates(const BatchPtr& events, const ArrayPtr& is_truncate,
                                       const ArrayPtr& renews) {
  std::vector<int32_t> truncates;
  std::vector<int32_t> others;
  for (int32_t row = 0; row < events->num_rows(); ++row) {
    if (!static_cast<const arrow::BooleanArray&>(*is_truncate)[row].value_or(false)) {
      others.push_back(row);
      continue;
    }
    const auto kind =
        renews ? static_cast<Renews>(static_cast<const arrow::Int8Array&>(*renews).Value(row)) : Renews::kNo;
    kind == Renews::kNo ? truncates.push_back(row) : NoteRenewal(events, row, kind);
  }
  const ArrayPtr values = Take(ColumnNamed(events, kSequenceColumn), truncates);
  const fold::SortKeys sequences(*values);
  for (int32_t i = 0; i < sequences.size(); ++i)
    findings_.Append({.newest_truncate = {{std::string(sequences[i]), arrived_ + truncates[i]}}});
  if (!truncates.empty()) findings_.truncates.push_back(values);

  std::vector<int64_t> arrivals(events->num_rows());
  std::iota(arrivals.begin(), arrivals.end(), std::exchange(arrived_, arrived_ + events->num_rows()));
  arrow::ArrayVector columns = events->columns();
  columns.back() =
      std::make_shared<arrow::Int64Array>(events->num_rows(), arrow::Buffer::FromVector(std::move(arrivals)));
  const BatchPtr numbered = arrow::RecordBatch::Make(schema_, events->num_rows(), std::move(columns));
  return std::ssize(others) == events->num_rows() ? numbered : Take(numbered, others);
}

fold::NewEvents EventIntake::Columns(const BatchPtr& prepared) const {
  return {Conform(prepared, layout_.shape().kept),      ColumnNamed(prepared, kSequenceColumn),
          ColumnNamed(prepared, kSystemSequenceColumn), ColumnNamed(prepared, kIsDeleteColumn),
          ColumnNamed(prepared, kSentColumn),           ColumnNamed(prepared, kArrivalColumn),
          ColumnNamed(prepared, kFilteredColumn),       ColumnNamed(prepared, kOriginColumn)};
}

}  // namespace lakefold
