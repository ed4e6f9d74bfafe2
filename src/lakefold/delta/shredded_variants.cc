#include "lakefold/delta/shredded_variants.h"

#include <arrow/api.h>
#include <fmt/core.h>

#include <map>

#include "lakefold/base/avro/encode.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"

namespace lakefold::delta {
namespace {

using avro::AppendLittleEndian;

template <typename ArrayType>
auto CellOf(const arrow::Array& values, int64_t row) {
  return static_cast<const ArrayType&>(values).GetView(row);
}

std::string PrimitiveHeader(uint8_t type) { return {variant::HeaderOf(variant::kPrimitive, type)}; }

template <typename Number>
std::string Fixed(variant::Primitive type, Number number) {
  std::string bytes = PrimitiveHeader(type);
  AppendLittleEndian(number, bytes);
  return bytes;
}

std::string Sized(variant::Primitive type, std::string_view content) {
  return Fixed(type, static_cast<uint32_t>(content.size())).append(content);
}

std::string TimeValue(const arrow::Array& values, int64_t row) {
  const auto& type = static_cast<const arrow::TimestampType&>(*values.type());
  const bool is_local = type.timezone().empty();
  const auto kind = type.unit() == arrow::TimeUnit::NANO
                        ? (is_local ? variant::kTimestampNtzNanos : variant::kTimestampNanos)
                        : (is_local ? variant::kTimestampNtz : variant::kTimestamp);
  return Fixed(kind, CellOf<arrow::TimestampArray>(values, row));
}

std::string PrimitiveValue(const arrow::Array& values, int64_t row) {
  using namespace variant;  // NOLINT(google-build-using-namespace)
  switch (values.type_id()) {
    case arrow::Type::BOOL:
      return PrimitiveHeader(CellOf<arrow::BooleanArray>(values, row) ? kTrue : kFalse);
    case arrow::Type::INT8:
      return Fixed(kInt8, CellOf<arrow::Int8Array>(values, row));
    case arrow::Type::INT16:
      return Fixed(kInt16, CellOf<arrow::Int16Array>(values, row));
    case arrow::Type::INT32:
      return Fixed(kInt32, CellOf<arrow::Int32Array>(values, row));
    case arrow::Type::INT64:
      return Fixed(kInt64, CellOf<arrow::Int64Array>(values, row));
    case arrow::Type::FLOAT:
      return Fixed(kFloat, CellOf<arrow::FloatArray>(values, row));
    case arrow::Type::DOUBLE:
      return Fixed(kDouble, CellOf<arrow::DoubleArray>(values, row));
    case arrow::Type::DATE32:
      return Fixed(kDate, CellOf<arrow::Date32Array>(values, row));
    case arrow::Type::TIME64:
      return Fixed(kTime, CellOf<arrow::Time64Array>(values, row));
    case arrow::Type::TIMESTAMP:
      return TimeValue(values, row);
    case arrow::Type::STRING:
      return Sized(kString, CellOf<arrow::BinaryArray>(values, row));
    case arrow::Type::BINARY:
      return Sized(kBinary, CellOf<arrow::BinaryArray>(values, row));
    case arrow::Type::FIXED_SIZE_BINARY:
      return PrimitiveHeader(kUuid).append(CellOf<arrow::FixedSizeBinaryArray>(values, row));
    case arrow::Type::DECIMAL128:
      return Fixed(kDecimal16,
                   static_cast<uint8_t>(static_cast<const arrow::DecimalType&>(*values.type()).scale()))
          .append(CellOf<arrow::FixedSizeBinaryArray>(values, row));
    case arrow::Type::EXTENSION:
      return PrimitiveValue(*static_cast<const arrow::ExtensionArray&>(values).storage(), row);
    default:
      throw Error(kInvalidData, "a VARIANT cannot be shredded as " + values.type()->ToString());
  }
}

// Puts the value of one variant together. Its metadata has the keys of the shredded fields too.
class VariantAssembler {
 public:
  explicit VariantAssembler(std::string_view metadata) : metadata_(metadata) {}

  // `group` has `value`, `typed_value` or both. Returns nothing if both are NULL, as for a field that is
  // absent.
  std::optional<std::string> Value(const arrow::Array& group, int64_t row) {
    if (group.type_id() != arrow::Type::STRUCT) variant::Damaged();
    const auto present = [&](const char* name) {
      const ArrayPtr part = static_cast<const arrow::StructArray&>(group).GetFieldByName(name);
      return group.IsValid(row) && part && part->IsValid(row) ? part : nullptr;
    };
    const ArrayPtr plain = present("value");
    const ArrayPtr typed = present("typed_value");
    if (plain && plain->type_id() != arrow::Type::BINARY) variant::Damaged();
    const std::string_view rest = plain ? CellOf<arrow::BinaryArray>(*plain, row) : "";
    if (!typed) return plain ? std::optional<std::string>(rest) : std::nullopt;
    if (typed->type_id() == arrow::Type::STRUCT)
      return Object(static_cast<const arrow::StructArray&>(*typed), row, rest);
    if (typed->type_id() != arrow::Type::LIST) return PrimitiveValue(*typed, row);
    const auto& lists = static_cast<const arrow::ListArray&>(*typed);
    std::vector<std::string> items;
    for (int64_t item = lists.value_offset(row); item < lists.value_offset(row + 1); ++item)
      items.push_back(Value(*lists.values(), item).value_or(PrimitiveHeader(variant::kNull)));
    return variant::Container(variant::kArray, {}, items);
  }

 private:
  std::string Object(const arrow::StructArray& fields, int64_t row, std::string_view rest) {
    std::map<std::string_view, std::pair<uint64_t, std::string>> by_key;
    if (!rest.empty()) {
      for (const auto& [id, value] : variant::ItemsOf(rest))
        by_key[variant::KeyOf(metadata_, id)] = {id, std::string(value)};
    }
    for (int field = 0; field < fields.num_fields(); ++field) {
      const std::string& key = fields.type()->field(field)->name();
      if (std::optional<std::string> value = Value(*fields.field(field), row))
        by_key[key] = {IdOf(key), std::move(*value)};
    }
    std::vector<uint64_t> ids;
    std::vector<std::string> values;
    for (auto& [key, field] : by_key) {
      ids.push_back(field.first);
      values.push_back(std::move(field.second));
    }
    return variant::Container(variant::kObject, ids, values);
  }

  // KeyOf() throws beyond the last key.
  uint64_t IdOf(std::string_view key) {
    while (!ids_.contains(key)) {
      ids_.emplace(variant::KeyOf(metadata_, next_id_), next_id_);
      ++next_id_;
    }
    return ids_.at(key);
  }

  const std::string_view metadata_;
  std::map<std::string_view, uint64_t> ids_;
  uint64_t next_id_ = 0;
};

ArrayPtr WholeVariants(const arrow::StructArray& shredded) {
  const ArrayPtr metadata = shredded.GetFieldByName("metadata");
  if (!metadata || metadata->type_id() != arrow::Type::BINARY) variant::Damaged();
  const auto builder = Unwrap(arrow::MakeBuilder(VariantType()));
  for (int64_t row = 0; row < shredded.length(); ++row) {
    if (shredded.IsNull(row)) {
      Check(builder->AppendNull());
      continue;
    }
    const std::string_view keys = CellOf<arrow::BinaryArray>(*metadata, row);
    const std::string value =
        VariantAssembler(keys).Value(shredded, row).value_or(PrimitiveHeader(variant::kNull));
    Check(static_cast<arrow::StructBuilder&>(*builder).Append());
    Check(static_cast<arrow::BinaryBuilder&>(*builder->child(0)).Append(value));
    Check(static_cast<arrow::BinaryBuilder&>(*builder->child(1)).Append(keys));
  }
  return Unwrap(builder->Finish());
}

}  // namespace

ArrayPtr Unshredded(const ArrayPtr& stored, const TypePtr& wanted) {
  const TypePtr& type = stored->type();
  if (!ContainsVariant(*wanted) || type->id() != wanted->id()) return stored;
  if (IsVariant(*wanted))
    return FindField(type->fields(), "typed_value")
               ? WholeVariants(static_cast<const arrow::StructArray&>(*stored))
               : stored;
  const auto data = stored->data()->Copy();
  arrow::FieldVector fields = type->fields();
  for (size_t child = 0; child < fields.size(); ++child) {
    const std::optional<int> index =
        type->id() == arrow::Type::STRUCT ? FindField(wanted->fields(), fields[child]->name()) : 0;
    if (!index) continue;
    data->child_data[child] =
        Unshredded(arrow::MakeArray(data->child_data[child]), wanted->field(*index)->type())->data();
    fields[child] = fields[child]->WithType(data->child_data[child]->type);
  }
  data->type = type->id() == arrow::Type::STRUCT ? arrow::struct_(fields)
               : type->id() == arrow::Type::MAP  ? std::make_shared<arrow::MapType>(fields[0])
                                                 : arrow::list(fields[0]);
  return arrow::MakeArray(data);
}

}  // namespace lakefold::delta
