#include "lakefold/base/describe_row.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

namespace lakefold {

std::string DescribeRow(const arrow::RecordBatch& batch, int64_t row) {
  std::string text;
  for (int column = 0; column < batch.num_columns(); ++column) {
    const auto value = Unwrap(batch.column(column)->GetScalar(row));
    const std::string quote = value->type->id() == arrow::Type::STRING ? "'" : "";
    text += (column > 0 ? " AND " : "") + batch.column_name(column);
    text += value->is_valid ? " = " + quote + value->ToString() + quote : " IS NULL";
  }
  return text;
}

}  // namespace lakefold
