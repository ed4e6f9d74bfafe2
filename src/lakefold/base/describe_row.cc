#include "lakefold/base/describe_row.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "lakefold/base/json_text.h"

namespace lakefold {

std::string DescribeRow(const arrow::RecordBatch& batch, int64_t row) {
  std::string text;
  for (int column = 0; column < batch.num_columns(); ++column) {
    const arrow::Array& values = *batch.column(column);
    text += (column > 0 ? " AND " : "") + batch.column_name(column);
    text += values.IsValid(row) ? " = " : " IS NULL";
    if (values.IsValid(row)) AppendJson(values, row, text);
  }
  return text;
}

}  // namespace lakefold
