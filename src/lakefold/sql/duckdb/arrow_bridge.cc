#include "lakefold/sql/duckdb/arrow_bridge.h"

#include <arrow/array.h>
#include <arrow/array/data.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include <cstring>
#include <limits>

#include "lakefold/base/error.h"
#include "lakefold/base/variant.h"
#include "lakefold/sql/values/interval.h"
#include "lakefold/sql/values/variant.h"

namespace lakefold::sql {
namespace {

using arrow::bit_util::GetBit;

void AppendBit(std::vector<uint8_t>& bits, int64_t position, bool bit) {
  if (position % 8 == 0) bits.push_back(0);
  bits.back() |= int{bit} << (position % 8);
}

void AppendBytes(std::vector<uint8_t>& bytes, std::string_view more) {
  const auto* const first = reinterpret_cast<const uint8_t*>(more.data());
  bytes.insert(bytes.end(), first, first + more.size());
}

int32_t ToOffset(size_t size) {
  if (size <= std::numeric_limits<int32_t>::max()) return static_cast<int32_t>(size);
  throw Error(kLimitExceeded, "one batch of a column's values takes more than 2 GB");
}

bool HasOffsets(const Type& type) {
  return type.is(Kind::kString) || type.is(Kind::kBinary) ||
         (type.kind() >= Kind::kYearMonth && !type.is(Kind::kStruct));
}

void CopyVariants(const arrow::ArrayData& data, int64_t first, int64_t count, Vector& vector) {
  const ArrayPtr variants = arrow::MakeArray(data.Slice(first, count));
  std::string json;
  for (int64_t row = 0; row < count; ++row, json.clear()) {
    // Under a NULL struct, a variant may be marked as valid and have no bytes.
    const auto& bytes =
        static_cast<const arrow::BinaryArray&>(*static_cast<const arrow::StructArray&>(*variants).field(0));
    if (variants->IsValid(row) && bytes.value_length(row) > 0) AppendVariantAsJson(*variants, row, json);
    json.empty() ? vector.SetNull(row) : vector.SetText(row, json);
  }
}

void CopyValues(const arrow::ArrayData& data, int64_t first, int64_t count, Vector& vector) {
  const Type& type = vector.type();
  if (type.is(Kind::kVariant)) return CopyVariants(data, first, count, vector);
  const int64_t start = data.offset + first;
  if (type.is(Kind::kStruct)) {
    for (size_t i = 0; i < data.child_data.size(); ++i)
      CopyToVector(*data.child_data[i], start, count, vector.children()[i]);
    return;
  }
  const uint8_t* const values = data.buffers[1]->data();
  const int32_t* const offsets = reinterpret_cast<const int32_t*>(values) + (HasOffsets(type) ? start : 0);
  const auto length = [&](int64_t row) { return static_cast<size_t>(offsets[row + 1] - offsets[row]); };
  if (type.is_nested()) {
    for (int64_t row = 0; row < count; ++row)
      vector.Entry(row) = {static_cast<size_t>(offsets[row] - offsets[0]), length(row)};
    vector.AddItems(offsets[count] - offsets[0]);
    CopyToVector(*data.child_data[0], offsets[0], offsets[count] - offsets[0], vector.children()[0]);
  } else if (HasOffsets(type)) {
    const char* const bytes = data.buffers[2] ? data.buffers[2]->data_as<char>() : "";
    for (int64_t row = 0; row < count; ++row) vector.SetText(row, {bytes + offsets[row], length(row)});
  } else if (type.is(Kind::kBoolean)) {
    for (int64_t row = 0; row < count; ++row)
      *vector.cell(row) = static_cast<char>(GetBit(values, start + row));
  } else if (type.is(Kind::kDecimal)) {
    for (int64_t row = 0; row < count; ++row)
      std::memcpy(vector.cell(row), values + (start + row) * sizeof(Int128), vector.width());
  } else {
    std::memcpy(vector.cell(0), values + start * vector.width(), count * vector.width());
  }
}

}  // namespace

void CopyToVector(const arrow::ArrayData& data, int64_t first, int64_t count, Vector& vector) {
  const bool is_void = vector.type().is(Kind::kVoid);
  if (!is_void && count > 0) CopyValues(data, first, count, vector);
  if (!is_void && !data.MayHaveNulls()) return;
  for (int64_t row = 0; row < count; ++row) {
    if (is_void || !GetBit(data.buffers[0]->data(), data.offset + first + row)) vector.SetNull(row);
  }
}

ArrayGatherer::ArrayGatherer(Type type) : type_(std::move(type)) {
  for (const Field& field : type_.fields()) children_.emplace_back(field.type);
}

void ArrayGatherer::Append(const Vector& vector, size_t first, size_t count) {
  const bool is_struct = type_.is(Kind::kStruct);
  const bool same_layout =
      !HasOffsets(type_) && !is_struct && !type_.is(Kind::kBoolean) && !type_.is(Kind::kDecimal);
  if (same_layout) AppendBytes(values_, {vector.cell(first), count * vector.width()});
  for (size_t i = 0; is_struct && i < children_.size(); ++i)
    children_[i].Append(vector.children()[i], first, count);
  for (size_t row = first; row < first + count; ++row, ++length_) {
    AppendBit(validity_, length_, !vector.IsNull(row));
    nulls_ += vector.IsNull(row) ? 1 : 0;
    if (!same_layout && !is_struct) AppendCell(vector, row);
  }
}

void ArrayGatherer::AppendCell(const Vector& vector, size_t row) {
  const bool valid = !vector.IsNull(row);
  if (type_.is(Kind::kBoolean)) return AppendBit(values_, length_, valid && *vector.cell(row) != 0);
  if (type_.is(Kind::kDecimal)) {
    const Int128 number = valid ? vector.Number(row) : 0;
    return AppendBytes(values_, {reinterpret_cast<const char*>(&number), sizeof number});
  }
  if (valid && type_.is_nested()) {
    children_[0].Append(vector.children()[0], vector.Entry(row).offset, vector.Entry(row).length);
  } else if (valid && type_.is_interval()) {
    AppendBytes(values_, FormatInterval(static_cast<int64_t>(vector.Number(row)), type_));
  } else if (valid) {
    AppendBytes(values_, vector.Text(row));
  }
  offsets_.push_back(ToOffset(type_.is_nested() ? children_[0].length_ : values_.size()));
}

size_t ArrayGatherer::size_bytes() const {
  size_t size = values_.size();
  for (const ArrayGatherer& child : children_) size += child.size_bytes();
  return size;
}

std::shared_ptr<arrow::ArrayData> ArrayGatherer::FinishData(const TypePtr& type) {
  if (type_.is(Kind::kVoid)) return arrow::ArrayData::Make(type, length_, {nullptr}, length_);
  arrow::BufferVector buffers = {nulls_ > 0 ? arrow::Buffer::FromVector(std::move(validity_)) : nullptr};
  if (HasOffsets(type_)) buffers.push_back(arrow::Buffer::FromVector(std::move(offsets_)));
  if (values_.empty()) values_.push_back(0);  // Arrow wants an address even for no bytes.
  if (!type_.is_nested()) buffers.push_back(arrow::Buffer::FromVector(std::move(values_)));
  if (type_.is(Kind::kVariant))
    return EncodeVariants(
               arrow::StringArray(arrow::ArrayData::Make(arrow::utf8(), length_, std::move(buffers), nulls_)))
        ->data();
  auto data = arrow::ArrayData::Make(type, length_, std::move(buffers), nulls_);
  for (int i = 0; i < type->num_fields(); ++i)
    data->child_data.push_back(children_[i].FinishData(type->field(i)->type()));
  return data;
}

ArrayPtr ArrayGatherer::Finish() && { return arrow::MakeArray(FinishData(ToArrow(type_))); }

}  // namespace lakefold::sql
