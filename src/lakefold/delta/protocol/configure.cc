// This file implements Configure(), which turns a TableSpec into a table's metadata and protocol.
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "lakefold/base/field_index.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/base/uuid.h"
#include "lakefold/base/variant.h"
#include "lakefold/delta/protocol/errors.h"
#include "lakefold/delta/protocol/features.h"
#include "lakefold/delta/protocol/properties.h"
#include "lakefold/delta/protocol/schema.h"
#include "lakefold/delta/protocol/table_config.h"

namespace lakefold::delta {
namespace {

using Json = nlohmann::json;

constexpr const char* kMaxColumnIdProperty = "delta.columnMapping.maxColumnId";
constexpr const char* kTypeChangesKey = "delta.typeChanges";

// Returns the member `key` of `object`, or JSON's null if it has none or is not an object.
const Json& MemberOf(const Json& object, const std::string& key) {
  static const Json none;
  const auto found = object.find(key);
  return found == object.end() ? none : *found;
}

// Returns the fields of a stored struct by their names in lower case.
std::map<std::string, const Json*> StoredFields(const Json& stored_struct) {
  std::map<std::string, const Json*> fields;
  for (const Json& field : MemberOf(stored_struct, "fields"))
    fields.emplace(ToLower(field.at("name").get_ref<const std::string&>()), &field);
  return fields;
}

// Writes a schema over the stored one, whose fields keep their ids, physical names and type history.
// Throughout, `stored` is the same part of that schema, or null for a new part.
struct SchemaWriter {
  bool keeps_rows;
  bool mapped;
  bool widens_in_place;  // Whether a widening is recorded, so that the files can stay.
  bool for_iceberg;
  int64_t max_column_id;
  std::set<std::string> features;

  Json StructJson(const arrow::FieldVector& fields, const Json& stored, bool top_level) {
    if (fields.empty()) throw Error(kInvalidSchema, "a table or struct needs at least one column");
    std::set<std::string> names;
    Json written = Json::array();
    const std::map<std::string, const Json*> stored_fields = StoredFields(stored);
    const Json none;
    for (const FieldPtr& field : fields) {
      if (!names.insert(ToLower(field->name())).second) {
        throw Error(kInvalidSchema, fmt::format("two columns are called `{}`", field->name()));
      }
      const auto old = stored_fields.find(ToLower(field->name()));
      written.push_back(FieldJson(*field, old == stored_fields.end() ? none : *old->second, top_level));
    }
    return {{"type", "struct"}, {"fields", written}};
  }

  Json FieldJson(const arrow::Field& field, const Json& stored, bool top_level) {
    Json metadata = MemberOf(stored, "metadata");
    if (metadata.is_null()) metadata = Json::object();
    if (top_level) Declare(field, metadata);
    if (mapped && !metadata.contains(kColumnIdKey)) {
      metadata[kColumnIdKey] = ++max_column_id;
      metadata[kPhysicalNameKey] =
          stored.is_null() ? Json("col-" + Uuid::Random().ToString()) : stored["name"];
    }
    Json changes = Json::array();
    const Json type = TypeJson(field.type(), MemberOf(stored, "type"), "", changes);
    if (keeps_rows && widens_in_place) {
      for (const Json& change : changes) metadata[kTypeChangesKey].push_back(change);
    } else if (for_iceberg || (!keeps_rows && (!widens_in_place || !changes.empty()))) {
      metadata.erase(kTypeChangesKey);
    }
    if (metadata.contains(kTypeChangesKey)) features.insert("typeWidening");
    if (mapped && for_iceberg) NumberParts(type, metadata[kPhysicalNameKey], metadata);
    if (!mapped)
      std::erase_if(metadata.get_ref<Json::object_t&>(),
                    [](const auto& entry) { return !IsLogicalMetadata(entry.first); });
    return {{"name", keeps_rows && !stored.is_null() ? stored["name"] : Json(field.name())},
            {"type", type},
            {"nullable", field.nullable() || !top_level},
            {"metadata", metadata}};
  }

  // Iceberg's readers need an id on each part of a list or a map, where Delta's need none.
  void NumberParts(const Json& type, const std::string& path, Json& metadata) {
    for (const std::string step : {"element", "key", "value"}) {
      if (!type.contains(step + "Type")) continue;
      Json& id = metadata[kNestedIdsKey][path + '.' + step];
      if (id.is_null()) id = ++max_column_id;
      NumberParts(type[step + "Type"], path + '.' + step, metadata);
    }
  }

  // Replaces the metadata that users declare.
  void Declare(const arrow::Field& field, Json& metadata) {
    std::erase_if(metadata.get_ref<Json::object_t&>(), [](const auto& entry) {
      return entry.second.is_string() && IsLogicalMetadata(entry.first);
    });
    for (int64_t i = 0; field.metadata() && i < field.metadata()->size(); ++i) {
      const std::string& key = field.metadata()->key(i);
      if (IsLogicalMetadata(key)) metadata[key] = field.metadata()->value(i);
    }
    if (metadata.contains(kGenerationExpressionKey)) features.insert("generatedColumns");
    if (metadata.contains(kDefaultKey)) features.insert("allowColumnDefaults");
    if (!field.nullable()) features.insert("invariants");
  }

  // `path` leads to `type` from the nearest field. `changes` collects that field's type changes.
  Json TypeJson(const TypePtr& type, const Json& stored, const std::string& path, Json& changes) {
    const auto item = [&](const FieldPtr& field, const std::string& step) {
      return TypeJson(field->type(), MemberOf(stored, step + "Type"), path.empty() ? step : path + "." + step,
                      changes);
    };
    switch (type->id()) {
      case arrow::Type::STRUCT:
        return IsVariant(*type) ? PrimitiveJson(type, stored, path, changes)
                                : StructJson(type->fields(), stored, false);
      case arrow::Type::LIST:
        return {{"type", "array"}, {"elementType", item(type->field(0), "element")}, {"containsNull", true}};
      case arrow::Type::MAP:
        return {{"type", "map"},
                {"keyType", item(type->field(0)->type()->field(0), "key")},
                {"valueType", item(type->field(0)->type()->field(1), "value")},
                {"valueContainsNull", true}};
      default:
        return PrimitiveJson(type, stored, path, changes);
    }
  }

  Json PrimitiveJson(const TypePtr& type, const Json& stored, const std::string& path, Json& changes) {
    Json name = PrimitiveName(type);
    if (name == "timestamp_ntz") features.insert("timestampNtz");
    if (name == "variant") features.insert("variantType");
    if (name == "variant" && for_iceberg)
      throw Error(kInvalidSchema, "a table with Iceberg metadata cannot have a VARIANT column")
          .Help(fmt::format("store it as text with to_json, or give the table '{}' = ''", kUniversalFormats));
    if (stored.is_string() && stored != name && stored != "void") {
      changes.push_back({{"fromType", stored}, {"toType", name}});
      if (!path.empty()) changes.back()["fieldPath"] = path;
    }
    return name;
  }
};

// Throws unless the table's files can be read in the new schema.
void CheckEvolution(const arrow::Schema& stored, const arrow::Schema& wanted) {
  const FieldIndex names(wanted.fields());
  for (const FieldPtr& field : stored.fields()) {
    const auto index = names.Find(field->name());
    if (!index) throw Error(kInvalidSchema, fmt::format("the column `{}` cannot be dropped", field->name()));
    const TypePtr& type = wanted.field(*index)->type();
    const TypePtr wider = WiderType(type, field->type());
    if (wider && wider->Equals(type)) continue;
    throw Error(kInvalidSchema, fmt::format("the column `{}` cannot change from {} to {}", field->name(),
                                            TypeName(*field->type()), TypeName(*type)));
  }
}

void CheckColumnMapping(const TableConfig* current, const StringMap& properties) {
  const std::string key(kColumnMappingMode);
  const std::string before = current ? current->column_mapping() : "none";
  const std::string mode = properties.contains(key) ? ToLower(properties.at(key)) : "none";
  if (current && mode != before && (before != "none" || mode != "name")) {
    throw Error(kInvalidProperty, fmt::format("{} cannot change from {} to {}", key, before, mode));
  }
}

// Writes `schema` into `metadata`, and returns the table features that it needs.
std::set<std::string> SetSchema(const arrow::Schema& schema, bool keeps_rows, Metadata& metadata) {
  StringMap& properties = metadata.configuration;
  const auto mode = properties.find(std::string(kColumnMappingMode));
  const auto has = [&](std::string_view key, std::string_view value) {
    const auto found = properties.find(std::string(key));
    return found != properties.end() && EqualsIgnoreCase(found->second, value);
  };
  const bool for_iceberg = has(kStoredUniversalFormats, "iceberg");
  SchemaWriter writer{keeps_rows, mode != properties.end() && !EqualsIgnoreCase(mode->second, "none"),
                      has(kEnableTypeWidening, "true") && !for_iceberg, for_iceberg};
  if (writer.mapped) writer.max_column_id = ParseInteger(properties[kMaxColumnIdProperty]).value_or(0);

  const Json stored = metadata.schema_json.empty() ? Json() : Json::parse(metadata.schema_json);
  const Json written = writer.StructJson(schema.fields(), stored, true);
  if (written != stored) metadata.schema_json = written.dump();
  if (writer.mapped) {
    properties[kMaxColumnIdProperty] = std::to_string(writer.max_column_id);
    writer.features.insert("columnMapping");
  }
  return writer.features;
}

void SetPartitioning(const TableSpec& spec, bool keeps_rows, Metadata& metadata) {
  std::vector<std::string> columns;
  for (const std::string& name : spec.partition_columns) {
    const auto index = FindField(spec.schema->fields(), name);
    const auto refuse = [&](std::string_view reason) {
      return Error(kInvalidSchema, fmt::format("cannot partition by `{}`: {}", name, reason));
    };
    if (!index) throw refuse("there is no such column");
    if (ContainsIgnoreCase(columns, name)) throw refuse("it is listed twice");
    const arrow::DataType& type = *spec.schema->field(*index)->type();
    if (type.num_fields() > 0 || type.id() == arrow::Type::BINARY || type.id() == arrow::Type::NA) {
      throw refuse("its type is " + TypeName(type));
    }
    columns.push_back(spec.schema->field(*index)->name());
    if (std::ssize(columns) == spec.schema->num_fields()) throw refuse("no other column would be left");
  }
  if (!keeps_rows) {
    metadata.partition_columns = columns;
  } else if (!std::ranges::equal(columns, metadata.partition_columns, EqualsIgnoreCase)) {
    throw Error(kInvalidSchema,
                fmt::format("the partition columns cannot change from ({}) to ({})",
                            fmt::join(metadata.partition_columns, ", "), fmt::join(columns, ", ")))
        .Help("keep them; or define a new table that reads this one");
  }
}

// Whether values that files hold as `before` have a wider type in `after`. Files have void only inside lists
// and maps.
bool HasWidened(const arrow::DataType& before, const arrow::DataType& after, bool is_item = false) {
  if (before.num_fields() == 0) return (is_item || before.id() != arrow::Type::NA) && !before.Equals(after);
  const FieldIndex names(after.fields());
  return std::ranges::any_of(before.fields(), [&](const FieldPtr& field) {
    const auto index = names.Find(field->name());
    return index && HasWidened(*field->type(), *after.field(*index)->type(),
                               is_item || before.id() != arrow::Type::STRUCT);
  });
}

bool HasTypeChanges(const TableConfig& config) {
  return config.metadata().schema_json.find(fmt::format(R"("{}":)", kTypeChangesKey)) != std::string::npos;
}

}  // namespace

TableConfig Configure(const TableConfig* current, const TableSpec& spec, int64_t now_ms, bool replaces_rows) {
  if (current) current->CheckWritable();
  const bool keeps_rows = current && !replaces_rows;
  if (keeps_rows) CheckEvolution(*current->schema(), *spec.schema);

  Metadata metadata =
      current ? current->metadata() : Metadata{.id = Uuid::Random().ToString(), .created_ms = now_ms};
  if (!spec.comment.empty()) metadata.description = spec.comment;
  SetProperties(spec.properties, metadata.configuration);
  CheckColumnMapping(current, metadata.configuration);
  std::set<std::string> features = SetSchema(*spec.schema, keeps_rows, metadata);
  SetPartitioning(spec, keeps_rows, metadata);
  features.merge(FeaturesOfProperties(metadata.configuration));

  TableConfig config(WithFeatures(current ? &current->protocol() : nullptr, features), std::move(metadata));
  config.CheckWritable();
  if (config.IsEnabled(kEnableChangeDataFeed) && ClashesWithChangeFeed(*spec.schema)) {
    throw Error(kInvalidSchema,
                fmt::format("a table with a change feed cannot have a column called {}, {} or {}",
                            kChangeTypeColumn, kCommitVersionColumn, kCommitTimestampColumn))
        .Help(fmt::format("rename the column, or set {} to false", kEnableChangeDataFeed));
  }
  return config;
}

TableConfig WithColumnRenamed(const TableConfig& current, const std::string& from, const std::string& to) {
  Metadata metadata = current.metadata();
  Json schema = Json::parse(metadata.schema_json);
  for (Json& field : schema.at("fields")) {
    if (EqualsIgnoreCase(field.at("name").get<std::string>(), from)) field["name"] = to;
  }
  metadata.schema_json = schema.dump();
  std::ranges::replace_if(
      metadata.partition_columns, [&](const std::string& name) { return EqualsIgnoreCase(name, from); }, to);
  return {current.protocol(), std::move(metadata)};
}

bool NeedsNewFiles(const TableConfig& before, const TableConfig& after) {
  const auto is_mapped = [](const TableConfig& config) { return config.column_mapping() != "none"; };
  const auto has_all_ids = [&](const TableConfig& config) {
    return is_mapped(config) && config.wants_iceberg();
  };
  if ((has_all_ids(after) && !has_all_ids(before)) || (is_mapped(before) && !is_mapped(after))) return true;
  if (before.metadata().schema_json == after.metadata().schema_json) return false;
  if (HasTypeChanges(before) && !HasTypeChanges(after)) return true;
  return (!after.IsEnabled(kEnableTypeWidening) || after.wants_iceberg()) &&
         HasWidened(*arrow::struct_(before.schema()->fields()), *arrow::struct_(after.schema()->fields()));
}

TableConfig WithoutFeature(const TableConfig& current, std::string_view feature) {
  Metadata metadata = current.metadata();
  StringMap& properties = metadata.configuration;
  static const std::multimap<std::string_view, std::string_view> prefixes = {
      {"columnMapping", "delta.columnMapping."},  {"inCommitTimestamp", "delta.inCommitTimestampEnablement"},
      {"rowTracking", "delta.enableRowTracking"}, {"rowTracking", "delta.rowTracking"},
      {"v2Checkpoint", "delta.checkpointPolicy"}, {"variantShredding", "delta.enableVariantShredding"}};
  for (auto [prefix, end] = prefixes.equal_range(feature); prefix != end; ++prefix)
    std::erase_if(properties, [&, start = prefix->second](const auto& property) {
      return property.first.starts_with(start);
    });
  if (const std::string key(PropertyOfFeature(feature)); !key.empty()) properties[key] = "false";
  const bool rewrites = feature == "typeWidening" || feature == "columnMapping";
  const std::set<std::string> needed = SetSchema(*current.schema(), !rewrites, metadata);

  std::set<std::string> kept = FeaturesOf(current.protocol());
  kept.erase(std::string(feature));
  kept.erase(fmt::format("{}-preview", feature));
  const Protocol protocol = WithFeatures(nullptr, kept);
  const bool serves_others =
      feature == "domainMetadata" && (kept.contains("rowTracking") || kept.contains("clustering"));
  if (needed.contains(std::string(feature)) || serves_others || HasFeature(protocol, feature))
    throw Error(
        kUnsupportedFeature,
        fmt::format("the feature `{}` cannot be dropped, as the table's columns or other features need it",
                    feature));
  return {protocol, std::move(metadata)};
}

}  // namespace lakefold::delta
