#include "lakefold/base/arrow.h"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>
#include <arrow/util/io_util.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <unordered_map>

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

// Does Take() for strings and binaries, which are most of a load's copying. Arrow's kernel takes three times
// as long, because it calls memcpy for each value and waits for each to come from memory.
ArrayPtr TakeTexts(const arrow::BinaryArray& texts, std::span<const int32_t> indices) {
  constexpr int32_t kShortBytes = 32;
  constexpr size_t kPrefetchDistance = 48;
  const int64_t count = std::ssize(indices);
  const int32_t* from = texts.raw_value_offsets();
  const BufferPtr offsets =
      Unwrap(arrow::AllocateBuffer((count + 1) * static_cast<int64_t>(sizeof(int32_t))));
  auto* to = offsets->mutable_data_as<int32_t>();
  int64_t total = 0;
  bool has_nulls = texts.null_count() > 0;
  for (int64_t i = 0; i < count; ++i) {
    const int32_t row = indices[i];
    Require(row < texts.length(), "an index is within its array");
    to[i] = static_cast<int32_t>(total);
    total += row < 0 ? 0 : from[row + 1] - from[row];
    has_nulls |= row < 0;
  }
  if (total > std::numeric_limits<int32_t>::max())
    throw Error(kLimitExceeded, "a column has more than 2 GB in one slice");
  to[count] = static_cast<int32_t>(total);

  const BufferPtr bytes = Unwrap(arrow::AllocateBuffer(total + kShortBytes));
  const uint8_t* source = texts.raw_data();
  uint8_t* target = bytes->mutable_data();
  const int64_t last_short_start = from[texts.length()] - kShortBytes;
  for (size_t i = 0; i < indices.size(); ++i) {
    if (i + kPrefetchDistance < indices.size()) {
      const int64_t ahead = from[std::max(indices[i + kPrefetchDistance], 0)];
      __builtin_prefetch(source + ahead);
      if (ahead <= last_short_start) __builtin_prefetch(source + ahead + kShortBytes - 1);
    }
    const int32_t start = from[std::max(indices[i], 0)];
    const int32_t size = to[i + 1] - to[i];
    if (size <= kShortBytes && start <= last_short_start) {
      std::memcpy(target + to[i], source + start, kShortBytes);  // The next value overwrites the excess.
    } else if (size > 0) {
      std::memcpy(target + to[i], source + start, size);
    }
  }
  const auto is_valid = [&](int64_t i) { return indices[i] >= 0 && texts.IsValid(indices[i]); };
  return arrow::MakeArray(arrow::ArrayData::Make(
      texts.type(), count,
      {has_nulls ? BitmapWhere(count, is_valid) : nullptr, offsets, arrow::SliceBuffer(bytes, 0, total)}));
}

ArrayPtr TakeAt(const ArrayPtr& values, const ArrayPtr& index_array, std::span<const int32_t> indices) {
  if (index_array->null_count() == index_array->length()) {
    return Unwrap(arrow::MakeArrayOfNull(values->type(), index_array->length()));
  }
  if (arrow::is_binary_like(values->type_id()))
    return TakeTexts(static_cast<const arrow::BinaryArray&>(*values), indices);
  return Unwrap(arrow::compute::Take(*values, *index_array));
}

}  // namespace

void Check(const arrow::Status& status) {
  if (status.ok()) return;
  if (arrow::internal::ErrnoFromStatus(status) == ENOENT) throw Error(kFileNotFound, status.message());
  if (status.IsIOError()) throw Error(kIoError, status.message());
  if (status.IsNotImplemented()) throw Error(kUnsupported, status.message());
  if (status.IsOutOfMemory() || status.IsCapacityError()) throw Error(kLimitExceeded, status.message());
  throw Error(kInvalidData, status.message());
}

ArrayPtr Take(const ArrayPtr& values, std::span<const int32_t> indices) {
  return TakeAt(values, IndexArray(indices), indices);
}

BatchPtr Take(const BatchPtr& batch, std::span<const int32_t> indices) {
  const ArrayPtr index_array = IndexArray(indices);
  arrow::ArrayVector columns;
  std::unordered_map<const arrow::ArrayData*, ArrayPtr> taken;  // A column that stands twice is copied once.
  for (const ArrayPtr& column : batch->columns()) {
    ArrayPtr& values = taken[column->data().get()];
    if (!values) values = TakeAt(column, index_array, indices);
    columns.push_back(values);
  }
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

}  // namespace lakefold
