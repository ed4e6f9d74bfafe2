#include "lakefold/base/arrow.h"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>

#include "lakefold/base/bitmap.h"
#include "lakefold/base/error.h"

namespace lakefold {
namespace {

// Views `indices` as an Arrow array in which the negative ones are NULL.
ArrayPtr IndexArray(std::span<const int32_t> indices) {
  const auto length = static_cast<int64_t>(indices.size());
  const int64_t nulls = std::ranges::count_if(indices, [](int32_t index) { return index < 0; });
  const BufferPtr validity =
      nulls > 0 ? BitmapWhere(length, [&](int64_t i) { return indices[i] >= 0; }) : nullptr;
  return std::make_shared<arrow::Int32Array>(length, arrow::Buffer::Wrap(indices.data(), length), validity,
                                             nulls);
}

ArrayPtr TakeAt(const ArrayPtr& values, const ArrayPtr& indices) {
  if (indices->null_count() == indices->length()) {
    return Unwrap(arrow::MakeArrayOfNull(values->type(), indices->length()));
  }
  return Unwrap(arrow::compute::Take(*values, *indices));
}

}  // namespace

void Check(const arrow::Status& status) {
  if (status.ok()) return;
  if (status.IsIOError()) throw Error(kIoError, status.message());
  if (status.IsNotImplemented()) throw Error(kUnsupported, status.message());
  if (status.IsOutOfMemory() || status.IsCapacityError()) throw Error(kLimitExceeded, status.message());
  throw Error(kInvalidData, status.message());
}

ArrayPtr Take(const ArrayPtr& values, std::span<const int32_t> indices) {
  return TakeAt(values, IndexArray(indices));
}

BatchPtr Take(const BatchPtr& batch, std::span<const int32_t> indices) {
  const ArrayPtr index_array = IndexArray(indices);
  arrow::ArrayVector columns;
  for (const ArrayPtr& column : batch->columns()) columns.push_back(TakeAt(column, index_array));
  return arrow::RecordBatch::Make(batch->schema(), index_array->length(), std::move(columns));
}

BatchPtr Filter(const BatchPtr& batch, const ArrayPtr& keep) {
  return Unwrap(arrow::compute::Filter(batch, keep)).record_batch();
}

BatchPtr Concatenate(const SchemaPtr& schema, std::span<const BatchPtr> batches) {
  std::vector<BatchPtr> filled;
  int64_t rows = 0;
  for (const BatchPtr& batch : batches) {
    if (batch->num_rows() > 0) filled.push_back(batch);
    rows += batch->num_rows();
  }
  if (filled.empty()) return Unwrap(arrow::RecordBatch::MakeEmpty(schema));
  arrow::ArrayVector columns;
  for (int column = 0; column < schema->num_fields(); ++column) {
    arrow::ArrayVector parts;
    for (const BatchPtr& batch : filled) parts.push_back(batch->column(column));
    columns.push_back(parts.size() == 1 ? parts[0] : Unwrap(arrow::Concatenate(parts)));
  }
  return arrow::RecordBatch::Make(schema, rows, std::move(columns));
}

int64_t SizeInBytes(const arrow::RecordBatch& batch) {
  return Unwrap(arrow::util::ReferencedBufferSize(batch));
}

}  // namespace lakefold
