#include "lakefold/base/types.h"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/util/bitmap_ops.h>
#include <fmt/format.h>

#include <algorithm>

#include "lakefold/base/error.h"
#include "lakefold/base/field_index.h"
#include "lakefold/base/text.h"
#include "lakefold/base/variant.h"

namespace lakefold {
namespace {

using arrow::Type;

const TypePtr& MapKey(const arrow::DataType& map) { return map.field(0)->type()->field(0)->type(); }
const TypePtr& MapValue(const arrow::DataType& map) { return map.field(0)->type()->field(1)->type(); }

// Whether Delta's type widening allows a change from `from` to `to`, which are types without children.
bool Widens(const arrow::DataType& from, const arrow::DataType& to) {
  const bool from_integer = arrow::is_signed_integer(from.id());
  if (arrow::is_signed_integer(to.id())) return from_integer && from.bit_width() < to.bit_width();
  if (to.id() == Type::DOUBLE) return from.id() == Type::FLOAT || (from_integer && from.bit_width() <= 32);
  if (to.id() == Type::DECIMAL128) {
    const auto& wide = static_cast<const arrow::DecimalType&>(to);
    const int whole_digits = wide.precision() - wide.scale();
    if (from_integer) return whole_digits >= (from.id() == Type::INT64 ? 20 : 10);
    if (from.id() != Type::DECIMAL128) return false;
    const auto& narrow = static_cast<const arrow::DecimalType&>(from);
    return wide.scale() >= narrow.scale() && whole_digits >= narrow.precision() - narrow.scale();
  }
  return from.id() == Type::DATE32 && to.Equals(TimestampNtzType());
}

TypePtr WiderStruct(const arrow::DataType& stored, const arrow::DataType& incoming) {
  arrow::FieldVector fields = stored.fields();
  FieldIndex names(fields);
  for (const FieldPtr& field : incoming.fields()) {
    if (const auto index = names.Find(field->name())) {
      const TypePtr wider = WiderType(fields[*index]->type(), field->type());
      if (!wider) return nullptr;
      fields[*index] = fields[*index]->WithType(wider);
    } else {
      fields.push_back(field);
      names.Append(field->name());
    }
  }
  return arrow::struct_(fields);
}

arrow::ArrayVector ConformByName(const arrow::FieldVector& names, const arrow::ArrayVector& columns,
                                 int64_t length, const arrow::FieldVector& wanted) {
  arrow::ArrayVector conformed;
  std::optional<FieldIndex> by_name;
  for (const FieldPtr& field : wanted) {
    const size_t position = conformed.size();
    const bool in_place = position < names.size() && names[position]->name() == field->name();
    if (!in_place && !by_name) by_name.emplace(names);
    const auto index = in_place ? std::optional<int>(position) : by_name->Find(field->name());
    conformed.push_back(index ? Conform(columns[*index], field->type())
                              : Unwrap(arrow::MakeArrayOfNull(field->type(), length)));
  }
  return conformed;
}

ArrayPtr ConformStruct(const arrow::StructArray& values, const TypePtr& type) {
  const auto children =
      ConformByName(values.type()->fields(), values.fields(), values.length(), type->fields());
  BufferPtr validity;
  if (values.null_count() > 0) {
    validity = Unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(), values.null_bitmap_data(),
                                                  values.offset(), values.length()));
  }
  return std::make_shared<arrow::StructArray>(type, values.length(), children, validity, values.null_count());
}

ArrayPtr VariantsAsText(const arrow::Array& variants) {
  arrow::StringBuilder texts;
  std::string json;
  for (int64_t row = 0; row < variants.length(); ++row, json.clear()) {
    if (variants.IsValid(row)) AppendVariantAsJson(variants, row, json);
    Check(variants.IsValid(row) ? texts.Append(json) : texts.AppendNull());
  }
  return Unwrap(texts.Finish());
}

// Conforms a list or a map, which share a layout: the offsets stay, and only the items are converted.
ArrayPtr ConformItems(const arrow::ListArray& values, const TypePtr& type) {
  auto items = values.values()->data();
  if (type->id() == Type::MAP) {  // The names of a map's key and value mean nothing.
    items = items->Copy();
    items->type = MapType(MapKey(*values.type()), MapValue(*values.type()))->field(0)->type();
  }
  auto data = values.data()->Copy();
  data->type = type;
  data->child_data = {Conform(arrow::MakeArray(items), type->field(0)->type())->data()};
  return arrow::MakeArray(data);
}

}  // namespace

TypePtr TimestampType() { return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"); }
TypePtr TimestampNtzType() { return arrow::timestamp(arrow::TimeUnit::MICRO); }
TypePtr ListType(const TypePtr& element) { return arrow::list(arrow::field("element", element)); }
TypePtr MapType(const TypePtr& key, const TypePtr& value) { return arrow::map(key, value); }

TypePtr CanonicalType(const TypePtr& type) {
  if (IsVariant(*type)) return VariantType();
  const Type::type id = type->id();
  if (arrow::is_decimal(id)) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(*type);
    if (decimal.precision() <= 38) return arrow::decimal128(decimal.precision(), decimal.scale());
  }
  if (arrow::is_signed_integer(id) || id == Type::NA || id == Type::BOOL || id == Type::DOUBLE) return type;
  if (arrow::is_string(id) || id == Type::STRING_VIEW) return arrow::utf8();
  if (arrow::is_binary(id) || id == Type::BINARY_VIEW || id == Type::FIXED_SIZE_BINARY)
    return arrow::binary();
  switch (id) {
    case Type::UINT8:
      return arrow::int16();
    case Type::UINT16:
      return arrow::int32();
    case Type::UINT32:
      return arrow::int64();
    case Type::UINT64:
      return arrow::decimal128(20, 0);
    case Type::HALF_FLOAT:
    case Type::FLOAT:
      return arrow::float32();
    case Type::DATE32:
    case Type::DATE64:
      return arrow::date32();
    case Type::TIMESTAMP:
      return static_cast<const arrow::TimestampType&>(*type).timezone().empty() ? TimestampNtzType()
                                                                                : TimestampType();
    case Type::LIST:
    case Type::LARGE_LIST:
    case Type::FIXED_SIZE_LIST:
      return ListType(CanonicalType(type->field(0)->type()));
    case Type::MAP:
      return MapType(CanonicalType(MapKey(*type)), CanonicalType(MapValue(*type)));
    case Type::STRUCT: {
      arrow::FieldVector fields;
      for (const FieldPtr& field : type->fields()) {
        fields.push_back(arrow::field(field->name(), CanonicalType(field->type())));
      }
      return arrow::struct_(fields);
    }
    case Type::DICTIONARY:
      return CanonicalType(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case Type::EXTENSION:
      return CanonicalType(static_cast<const arrow::ExtensionType&>(*type).storage_type());
    default:
      throw Error(kUnsupported, fmt::format("Delta has no type for {}", type->ToString()));
  }
}

std::string TypeName(const arrow::DataType& type) {
  if (IsVariant(type)) return "variant";
  switch (type.id()) {
    case Type::NA:
      return "void";
    case Type::BOOL:
      return "boolean";
    case Type::INT8:
      return "tinyint";
    case Type::INT16:
      return "smallint";
    case Type::INT32:
      return "int";
    case Type::INT64:
      return "bigint";
    case Type::DATE32:
      return "date";
    case Type::TIMESTAMP:
      return type.Equals(TimestampNtzType()) ? "timestamp_ntz" : "timestamp";
    case Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return fmt::format("decimal({},{})", decimal.precision(), decimal.scale());
    }
    case Type::LIST:
      return fmt::format("array<{}>", TypeName(*type.field(0)->type()));
    case Type::MAP:
      return fmt::format("map<{},{}>", TypeName(*MapKey(type)), TypeName(*MapValue(type)));
    case Type::STRUCT: {
      std::vector<std::string> fields;
      for (const FieldPtr& field : type.fields())
        fields.push_back(field->name() + ":" + TypeName(*field->type()));
      return fmt::format("struct<{}>", fmt::join(fields, ","));
    }
    default:
      return type.ToString();  // Arrow and Spark agree on float, double, string and binary.
  }
}

std::optional<int> FindField(const arrow::FieldVector& fields, std::string_view name) {
  for (size_t i = 0; i < fields.size(); ++i) {
    if (EqualsIgnoreCase(fields[i]->name(), name)) return static_cast<int>(i);
  }
  return std::nullopt;
}

TypePtr WiderType(const TypePtr& stored, const TypePtr& incoming) {
  if (incoming->id() == Type::NA || stored->Equals(incoming) || Widens(*incoming, *stored)) return stored;
  if (stored->id() == Type::NA || Widens(*stored, *incoming)) return incoming;
  if (stored->id() == Type::STRING && IsVariant(*incoming)) return stored;
  if (stored->id() != incoming->id() || IsVariant(*stored)) return nullptr;
  if (stored->id() == Type::STRUCT) return WiderStruct(*stored, *incoming);
  if (stored->id() == Type::LIST) {
    const TypePtr element = WiderType(stored->field(0)->type(), incoming->field(0)->type());
    return element ? ListType(element) : nullptr;
  }
  if (stored->id() == Type::MAP) {
    const TypePtr key = WiderType(MapKey(*stored), MapKey(*incoming));
    const TypePtr value = WiderType(MapValue(*stored), MapValue(*incoming));
    return key && value ? MapType(key, value) : nullptr;
  }
  return nullptr;
}

bool HoldsWithoutLoss(const TypePtr& type, const TypePtr& old) {
  if (old->id() != type->id() || !arrow::is_nested(type->id()))
    return old->id() == Type::NA || old->Equals(type) || Widens(*old, *type);
  if (type->id() != Type::STRUCT) return HoldsWithoutLoss(type->field(0)->type(), old->field(0)->type());
  const FieldIndex names(type->fields());
  return std::ranges::all_of(old->fields(), [&](const FieldPtr& field) {
    const auto index = names.Find(field->name());
    return !index || HoldsWithoutLoss(type->field(*index)->type(), field->type());
  });
}

ArrayPtr Conform(const ArrayPtr& values, const TypePtr& type) {
  const Type::type id = values->type_id();
  if (values->type()->Equals(type)) return values;
  if (values->null_count() == values->length()) return Unwrap(arrow::MakeArrayOfNull(type, values->length()));
  if (id == Type::EXTENSION)
    return Conform(static_cast<const arrow::ExtensionArray&>(*values).storage(), type);
  if (type->id() == Type::STRING && IsVariant(*values->type())) return VariantsAsText(*values);
  if (IsVariant(*type) && FindField(values->type()->fields(), "typed_value"))
    throw Error(kUnsupported, "a VARIANT that has been shredded can be read only from a Delta table");
  if (id == type->id() && id == Type::STRUCT) {
    return ConformStruct(static_cast<const arrow::StructArray&>(*values), type);
  }
  if (id == type->id() && (id == Type::LIST || id == Type::MAP)) {
    return ConformItems(static_cast<const arrow::ListArray&>(*values), type);
  }
  return Unwrap(arrow::compute::Cast(*values, type));
}

BatchPtr Conform(const BatchPtr& batch, const SchemaPtr& schema) {
  if (batch->schema() == schema) return batch;
  return arrow::RecordBatch::Make(
      schema, batch->num_rows(),
      ConformByName(batch->schema()->fields(), batch->columns(), batch->num_rows(), schema->fields()));
}

}  // namespace lakefold
