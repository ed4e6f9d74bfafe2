#include "lakefold/statements/erase/key_filter.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "lakefold/base/types.h"
#include "lakefold/fold/order/sort_keys.h"

namespace lakefold {
namespace {

ArrayPtr TryCast(const ArrayPtr& values, const TypePtr& type, const Evaluator& evaluator) {
  if (values->type()->Equals(type)) return values;
  sql::Expr cast = *sql::CastExpr(sql::ColumnExpr("value"), *type);
  cast.text = "try_cast";
  const BatchPtr batch =
      arrow::RecordBatch::Make(arrow::schema({{"value", values->type()}}), values->length(), {values});
  return Collect(evaluator.Project(StreamOf(batch->schema(), {batch}),
                                   {{std::make_shared<sql::Expr>(cast), "value"}}))
      ->column(0);
}

// Clears the entries of `matches` whose cell is not `value`. A cast that fails gives NULL, which matches
// nothing.
void KeepMatches(const ArrayPtr& cells, const ArrayPtr& value, const Evaluator& evaluator,
                 std::vector<bool>& matches) {
  const fold::SortKeys as_value(*TryCast(cells, value->type(), evaluator));
  const fold::SortKeys as_stored(*cells);
  const fold::SortKeys wanted(*value);
  const fold::SortKeys wanted_as_stored(*TryCast(value, cells->type(), evaluator));
  for (int32_t row = 0; row < as_stored.size(); ++row) {
    const bool is_equal = as_value[row] == wanted[0] || as_stored[row] == wanted_as_stored[0];
    matches[row] = matches[row] && as_stored.IsNull(row) == wanted.IsNull(0) && is_equal;
  }
}

}  // namespace

Stream FilterByKey(const Stream& rows, const BatchPtr& key, const Evaluator& evaluator, bool keeps_others) {
  return Transform(rows, rows.schema, [key, evaluator, keeps_others](const BatchPtr& batch) {
    std::vector<bool> matches(batch->num_rows(), true);
    for (int column = 0; column < key->num_columns(); ++column) {
      KeepMatches(batch->column(FindField(batch->schema()->fields(), key->column_name(column)).value()),
                  key->column(column), evaluator, matches);
    }
    std::vector<int32_t> kept;
    for (int32_t row = 0; row < batch->num_rows(); ++row) {
      if (matches[row] != keeps_others) kept.push_back(row);
    }
    return Take(batch, kept);
  });
}

BatchPtr KeyAsStored(const BatchPtr& key, const arrow::Schema& columns, const Evaluator& evaluator) {
  arrow::FieldVector fields;
  arrow::ArrayVector values;
  for (int index = 0; index < key->num_columns(); ++index) {
    fields.push_back(columns.field(FindField(columns.fields(), key->column_name(index)).value()));
    values.push_back(TryCast(key->column(index), fields.back()->type(), evaluator));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), 1, values);
}

bool HasColumnsOf(const arrow::Schema& columns, const arrow::RecordBatch& key) {
  return std::ranges::all_of(key.schema()->field_names(), [&](const std::string& name) {
    return FindField(columns.fields(), name).has_value();
  });
}

}  // namespace lakefold
