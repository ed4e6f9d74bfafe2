#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lakefold/base/arrow.h"

// Each Spark type has exactly one Arrow type here, and all data between layers has those types:
// null (void), boolean, int8 to int64, float32, float64, decimal128, utf8, binary, date32, TimestampType(),
// TimestampNtzType(), VariantType(), struct, ListType() and MapType(). Nested fields are nullable, except for
// map keys and the parts of a variant.
namespace lakefold {

TypePtr TimestampType();
TypePtr TimestampNtzType();
TypePtr ListType(const TypePtr& element);
TypePtr MapType(const TypePtr& key, const TypePtr& value);

// Maps any Arrow type to the one of lakefold's types that holds its values, as Spark would read it from
// Parquet. Throws kUnsupported if there is none.
TypePtr CanonicalType(const TypePtr& type);

// Returns Spark's name of a type, as in `struct<id:bigint,tags:array<string>>`.
std::string TypeName(const arrow::DataType& type);

// Returns the index of the field called `name` in any letter case.
std::optional<int> FindField(const arrow::FieldVector& fields, std::string_view name);

// Returns a type that holds the values of both types, if one widens to the other by Delta's rules or structs
// gain fields, and otherwise null. Fields keep the spelling and order of `stored`. A stored STRING
// holds a VARIANT as its JSON.
TypePtr WiderType(const TypePtr& stored, const TypePtr& incoming);

// Whether `old` is `type` or widens to it, at every depth. Structs may have gained or lost fields.
bool HoldsWithoutLoss(const TypePtr& type, const TypePtr& old);

// Converts to `type` without losing a value, or throws. Struct fields and columns are matched by name
// in any case: missing ones become NULL and others are left out. Costs nothing where types agree.
ArrayPtr Conform(const ArrayPtr& values, const TypePtr& type);
BatchPtr Conform(const BatchPtr& batch, const SchemaPtr& schema);

}  // namespace lakefold
