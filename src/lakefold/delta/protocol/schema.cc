#include "lakefold/delta/protocol/schema.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"
#include "lakefold/delta/protocol/errors.h"

namespace lakefold::delta {
namespace {

using Json = nlohmann::json;

// Arrow's Parquet reader cannot read a schema that is nested more deeply than this.
constexpr int kMaxSchemaDepth = 100;

const std::vector<std::pair<std::string_view, TypePtr>>& PrimitiveTypes() {
  static const std::vector<std::pair<std::string_view, TypePtr>> types = {
      {"string", arrow::utf8()},    {"long", arrow::int64()},       {"integer", arrow::int32()},
      {"short", arrow::int16()},    {"byte", arrow::int8()},        {"float", arrow::float32()},
      {"double", arrow::float64()}, {"boolean", arrow::boolean()},  {"binary", arrow::binary()},
      {"date", arrow::date32()},    {"timestamp", TimestampType()}, {"timestamp_ntz", TimestampNtzType()},
      {"void", arrow::null()},      {"variant", VariantType()}};
  return types;
}

TypePtr ParsePrimitive(std::string_view name) {
  for (const auto& [known, type] : PrimitiveTypes()) {
    if (known == name) return type;
  }
  constexpr std::string_view kDecimal = "decimal(";
  if (const size_t comma = name.find(','); name.starts_with(kDecimal) && name.ends_with(')')) {
    const auto precision = ParseInteger(Trim(name.substr(kDecimal.size(), comma - kDecimal.size())));
    const auto scale = ParseInteger(Trim(name.substr(comma + 1, name.size() - comma - 2)));
    if (precision && scale) return Unwrap(arrow::Decimal128Type::Make(*precision, *scale));
  }
  throw Error(kUnsupportedFeature, fmt::format("lakefold lacks the column type `{}`", name));
}

Json MetadataOf(const Json& field) {
  const auto found = field.find("metadata");
  return found != field.end() && found->is_object() ? *found : Json::object();
}

TypePtr ParseType(const Json& type, Naming naming, int depth);

FieldPtr WithId(const FieldPtr& field, const Json& id) {
  return field->WithMetadata(arrow::key_value_metadata({std::string(kFieldIdKey)}, {id.dump()}));
}

TypePtr WithNestedIds(const TypePtr& type, const std::string& path, const Json& ids) {
  const auto numbered = [&](const FieldPtr& part, const std::string& step) {
    const FieldPtr inner = part->WithType(WithNestedIds(part->type(), path + step, ids));
    return ids.contains(path + step) ? WithId(inner, ids[path + step]) : inner;
  };
  if (type->id() == arrow::Type::LIST) return arrow::list(numbered(type->field(0), ".element"));
  if (type->id() != arrow::Type::MAP) return type;
  const auto& map = static_cast<const arrow::MapType&>(*type);
  return std::make_shared<arrow::MapType>(numbered(map.key_field(), ".key"),
                                          numbered(map.item_field(), ".value"));
}

FieldPtr ParseField(const Json& field, Naming naming, int depth) {
  const TypePtr type = ParseType(field.at("type"), naming, depth);
  if (naming != Naming::kMapped) return arrow::field(field.at("name"), type);
  const Json& metadata = field.at("metadata");
  const std::string name = metadata.at(kPhysicalNameKey);
  const TypePtr numbered =
      metadata.contains(kNestedIdsKey) ? WithNestedIds(type, name, metadata[kNestedIdsKey]) : type;
  return WithId(arrow::field(name, numbered), metadata.at(kColumnIdKey));
}

TypePtr ParseType(const Json& type, Naming naming, int depth) {
  if (type.is_string()) return ParsePrimitive(type.get_ref<const std::string&>());
  if (++depth > kMaxSchemaDepth) {
    throw Error(kLimitExceeded, fmt::format("a column is nested more than {} deep", kMaxSchemaDepth));
  }
  const std::string kind = type.at("type");
  if (kind == "array") return ListType(ParseType(type.at("elementType"), naming, depth));
  if (kind == "map") {
    return MapType(ParseType(type.at("keyType"), naming, depth),
                   ParseType(type.at("valueType"), naming, depth));
  }
  if (kind != "struct") return ParsePrimitive(kind);
  arrow::FieldVector fields;
  for (const Json& field : type.at("fields")) fields.push_back(ParseField(field, naming, depth));
  return arrow::struct_(fields);
}

FieldPtr WithDeclarations(const FieldPtr& field, const Json& declared) {
  const auto kept = std::make_shared<arrow::KeyValueMetadata>();
  const Json metadata = MetadataOf(declared);
  for (const auto& [key, value] : metadata.items()) {
    if (value.is_string() && IsLogicalMetadata(key)) kept->Append(key, value);
  }
  return arrow::field(field->name(), field->type(), declared.value("nullable", true),
                      kept->size() > 0 ? kept : nullptr);
}

// Describes the first rule in `type` that lakefold does not enforce. `path` is empty for the table itself.
std::string UnenforcedRule(const Json& type, const std::string& path) {
  if (!type.is_object()) return "";
  if (!type.value("containsNull", true) || !type.value("valueContainsNull", true)) {
    return fmt::format("NOT NULL on the items of `{}`", path);
  }
  for (const char* part : {"elementType", "keyType", "valueType"}) {
    if (std::string rule = UnenforcedRule(type.value(part, Json()), path); !rule.empty()) return rule;
  }
  for (const Json& field : type.value("fields", Json::array())) {
    const std::string name = (path.empty() ? "" : path + ".") + field.at("name").get<std::string>();
    const Json metadata = MetadataOf(field);
    if (metadata.contains("delta.invariants")) return fmt::format("the invariant on `{}`", name);
    if (metadata.contains("delta.identity.start")) return fmt::format("the identity column `{}`", name);
    if (!path.empty() && !field.value("nullable", true))
      return fmt::format("NOT NULL on the field `{}`", name);
    if (std::string rule = UnenforcedRule(field.at("type"), name); !rule.empty()) return rule;
  }
  return "";
}

}  // namespace

SchemaPtr ParseSchema(const std::string& schema_json, Naming naming) try {
  const Json schema = Json::parse(schema_json);
  arrow::FieldVector fields;
  for (const Json& declared : schema.at("fields")) {
    const FieldPtr field = ParseField(declared, naming, 0);
    fields.push_back(naming == Naming::kLogical ? WithDeclarations(field, declared) : field);
  }
  return arrow::schema(fields);
} catch (const Json::exception& error) {
  throw Error(kDamagedTable, fmt::format("the schema is not valid: {}", error.what()));
}

std::string UnenforcedColumnRule(const std::string& schema_json) {
  return UnenforcedRule(Json::parse(schema_json), "");
}

std::string PrimitiveName(const TypePtr& type) {
  for (const auto& [name, known] : PrimitiveTypes()) {
    if (known->Equals(type)) return std::string(name);
  }
  Require(type->id() == arrow::Type::DECIMAL128, "a column has one of the canonical types");
  return TypeName(*type);
}

bool IsLogicalMetadata(std::string_view key) {
  return !key.starts_with("delta.columnMapping.") && key != kFieldIdKey;
}

}  // namespace lakefold::delta
