#include "lakefold/query/quarantine/trial.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/table/errors.h"

namespace lakefold {
namespace {

// In a partial update, NULL may only mean that the cell was not sent.
bool NeedsValue(const std::string& column, const arrow::Schema& rows, const TableState& table,
                const CdcFlow* cdc) {
  if (cdc != nullptr &&
      (ContainsIgnoreCase(cdc->ignore_nulls, column) || FindField(rows.fields(), kSentColumn)))
    return false;
  const auto refuses_null = [&](const SchemaPtr& schema) {
    const std::optional<int> index = schema ? FindField(schema->fields(), column) : std::nullopt;
    return index && !schema->field(*index)->nullable();
  };
  const TableDefinition& definition = table.definition();
  return definition.not_null_columns.contains(ToLower(column)) ||
         refuses_null(definition.declared_schema ? definition.declared_schema : table.schema());
}

bool HasCells(const arrow::RecordBatch& events, int64_t row) {
  return std::ranges::none_of(std::array{kIsDeleteColumn, kIsTruncateColumn}, [&](std::string_view name) {
    const ArrayPtr flags = events.GetColumnByName(std::string(name));
    return flags && static_cast<const arrow::BooleanArray&>(*flags)[row] == true;
  });
}

}  // namespace

TrialResult TryRows(const Stream& rows, const TableState& table, const CdcFlow* cdc) {
  const BatchPtr all = Collect(rows);
  TrialResult result{all->num_rows()};
  for (int index = 0; index < all->num_columns() && !result.fault; ++index) {
    const std::string& name = all->column_name(index);
    const bool is_sequence = name == kSequenceColumn || name == kSystemSequenceColumn;
    const ArrayPtr values = all->column(index);
    if (values->null_count() == 0 || !(is_sequence || NeedsValue(name, *rows.schema, table, cdc))) continue;
    for (int32_t row = 0; row < all->num_rows(); ++row) {
      if (values->IsNull(row) && (is_sequence || HasCells(*all, row))) result.faulty_rows.push_back(row);
    }
    if (result.faulty_rows.empty()) continue;
    result.fault = name == kSequenceColumn ? Error(kNullSequence, "the event has no sequence value")
                   : is_sequence
                       ? Error(kNullSystemSequence, "the event has no system sequence value")
                       : Error(kNotNullViolation, fmt::format("the event has no value for `{}`", name));
  }
  return result;
}

}  // namespace lakefold
