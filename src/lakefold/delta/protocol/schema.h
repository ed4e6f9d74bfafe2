#pragma once

#include <string>
#include <string_view>

#include "lakefold/base/arrow.h"

// This file helps to convert between Arrow's schemas and the `schemaString` of a table's metadata.
namespace lakefold::delta {

// These keys of field metadata describe column mapping. Only this layer sees them.
inline constexpr std::string_view kColumnIdKey = "delta.columnMapping.id";
inline constexpr std::string_view kPhysicalNameKey = "delta.columnMapping.physicalName";
// This maps the lists' elements and the maps' parts within a field to their ids, by paths such as
// `name.element`.
inline constexpr std::string_view kNestedIdsKey = "delta.columnMapping.nested.ids";
// Arrow keeps a Parquet field's id under this key.
inline constexpr std::string_view kFieldIdKey = "PARQUET:field_id";

enum class Naming {
  kLogical,   // Logical names, with the nullability and the text metadata of top-level fields.
  kUnmapped,  // Logical names alone.
  kMapped,    // Physical names and field ids.
};

SchemaPtr ParseSchema(const std::string& schema_json, Naming naming);

// Describes a column rule that writers must enforce and lakefold does not. Returns empty text if none exists.
std::string UnenforcedColumnRule(const std::string& schema_json);

// Returns Delta's name for a type without children.
std::string PrimitiveName(const TypePtr& type);

// Whether a field's metadata under `key` shows in the logical schema.
bool IsLogicalMetadata(std::string_view key);

}  // namespace lakefold::delta
