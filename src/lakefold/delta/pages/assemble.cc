// An entry of a Parquet column has a definition level, the number of nullable fields and lists on its
// path that are present and not empty, and a repetition level, the depth of the list that it continues.

#include "lakefold/delta/pages/assemble.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/util/decimal.h>
#include <arrow/util/ubsan.h>
#include <parquet/schema.h>

#include "lakefold/base/bitmap.h"
#include "lakefold/base/leaves.h"

namespace lakefold::delta {
namespace {

// Says where a field stands in the nesting.
struct Depth {
  int lists = 0;    // How many lists enclose the field.
  int exists = 0;   // The definition level from which the innermost of those lists has an item.
  int defined = 0;  // The definition level from which the field is not NULL.

  bool StartsValue(const LeafValues& leaf, size_t entry) const {
    return leaf.definition_levels[entry] >= exists &&
           (leaf.repetition_levels.empty() || leaf.repetition_levels[entry] <= lists);
  }
};

template <typename To, typename Convert>
BufferPtr Converted(const LeafValues& leaf, int width, Convert convert) {
  const BufferPtr buffer = Unwrap(arrow::AllocateBuffer(leaf.value_count * static_cast<int64_t>(sizeof(To))));
  for (int64_t i = 0; i < leaf.value_count; ++i) {
    buffer->mutable_data_as<To>()[i] = static_cast<To>(convert(leaf.bytes.data() + i * width));
  }
  return buffer;
}

BufferPtr Decimals(const LeafValues& leaf) {
  using arrow::Decimal128;
  const parquet::Type::type type = leaf.column->physical_type();
  if (type == parquet::Type::INT32) return Converted<Decimal128>(leaf, 4, arrow::util::SafeLoadAs<int32_t>);
  if (type == parquet::Type::INT64) return Converted<Decimal128>(leaf, 8, arrow::util::SafeLoadAs<int64_t>);
  const int width = leaf.column->type_length();
  return Converted<Decimal128>(
      leaf, width, [&](const uint8_t* bytes) { return Unwrap(Decimal128::FromBigEndian(bytes, width)); });
}

// Returns the buffers of a leaf's values, without NULLs.
arrow::BufferVector ValueBuffers(arrow::Type::type type, LeafValues& leaf) {
  switch (type) {
    case arrow::Type::BOOL:
      return {nullptr, BitmapWhere(leaf.value_count, [&](int64_t i) { return leaf.bytes.data()[i] != 0; })};
    case arrow::Type::INT8:
      return {nullptr, Converted<int8_t>(leaf, 4, arrow::util::SafeLoadAs<int32_t>)};
    case arrow::Type::INT16:
      return {nullptr, Converted<int16_t>(leaf, 4, arrow::util::SafeLoadAs<int32_t>)};
    case arrow::Type::DECIMAL128:
      return {nullptr, Decimals(leaf)};
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return {nullptr, arrow::Buffer::FromVector(std::move(leaf.ends)), Unwrap(leaf.bytes.Finish(false))};
    default:
      return {nullptr, Unwrap(leaf.bytes.Finish(false))};
  }
}

ArrayPtr AssembleValues(const TypePtr& type, LeafValues& leaf, Depth depth) {
  const auto values = [&] {
    return arrow::MakeArray(
        arrow::ArrayData::Make(type, leaf.value_count, ValueBuffers(type->id(), leaf), 0));
  };
  if (leaf.value_count == std::ssize(leaf.definition_levels) && type->id() != arrow::Type::NA)
    return values();
  std::vector<int32_t> indices;
  int32_t next = 0;
  for (const int level : leaf.definition_levels) {
    if (level >= depth.exists) indices.push_back(level >= depth.defined ? next++ : -1);
  }
  return next == 0 ? Unwrap(arrow::MakeArrayOfNull(type, std::ssize(indices))) : Take(values(), indices);
}

ArrayPtr AssembleField(const arrow::Field& field, std::span<LeafValues> leaves, Depth depth) {
  const TypePtr& type = field.type();
  depth.defined += field.nullable() ? 1 : 0;
  if (type->num_fields() == 0) return AssembleValues(type, leaves.front(), depth);

  const bool is_list = type->id() != arrow::Type::STRUCT;  // A map is a list of structs.
  const Depth inner = is_list ? Depth{depth.lists + 1, depth.defined + 1, depth.defined + 1} : depth;
  const LeafValues& leaf = leaves.front();
  std::vector<bool> is_valid;
  std::vector<int32_t> offsets;
  int32_t items = 0;
  for (size_t entry = 0; entry < leaf.definition_levels.size(); ++entry) {
    if (depth.StartsValue(leaf, entry)) {
      is_valid.push_back(leaf.definition_levels[entry] >= depth.defined);
      offsets.push_back(items);
    }
    items += inner.StartsValue(leaf, entry) ? 1 : 0;
  }
  offsets.push_back(items);

  auto data = arrow::ArrayData::Make(type, std::ssize(is_valid), {nullptr}, 0);
  if (std::find(is_valid.begin(), is_valid.end(), false) != is_valid.end()) {
    data->buffers[0] = BitmapWhere(data->length, [&](int64_t i) -> bool { return is_valid[i]; });
    data->null_count = arrow::kUnknownNullCount;
  }
  if (is_list) data->buffers.push_back(arrow::Buffer::FromVector(std::move(offsets)));
  for (const FieldPtr& child : type->fields()) {
    const size_t count = CountLeaves(*child->type());
    data->child_data.push_back(AssembleField(*child, leaves.first(count), inner)->data());
    leaves = leaves.subspan(count);
  }
  return arrow::MakeArray(data);
}

}  // namespace

ArrayPtr Assemble(const arrow::Field& field, std::span<LeafValues> leaves) {
  return AssembleField(field, leaves, {});
}

}  // namespace lakefold::delta
