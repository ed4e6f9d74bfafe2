#include "lakefold/iceberg/columns.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/core.h>

#include "lakefold/base/change_types.h"
#include "lakefold/base/leaves.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"
#include "lakefold/delta/protocol/errors.h"
#include "lakefold/delta/protocol/schema.h"

namespace lakefold::iceberg {
namespace {

using Json = nlohmann::json;

std::string IcebergTypeName(const TypePtr& type) {
  static const std::map<std::string, std::string> other_names = {{"byte", "int"},
                                                                 {"short", "int"},
                                                                 {"integer", "int"},
                                                                 {"timestamp", "timestamptz"},
                                                                 {"timestamp_ntz", "timestamp"}};
  if (IsVariant(*type)) throw Error(delta::kUnsupportedFeature, "Iceberg's format 2 has no VARIANT");
  if (type->id() == arrow::Type::STRUCT) return "struct";
  if (type->num_fields() > 0) return type->id() == arrow::Type::MAP ? "map" : "list";
  const std::string name = delta::PrimitiveName(type);
  return other_names.contains(name) ? other_names.at(name) : name;
}

// Whether Iceberg lets a field go from one type to the other.
bool MayBecome(const std::string& before, const std::string& after) {
  const auto scale = [](const std::string& decimal) { return decimal.substr(decimal.find(',')); };
  if (before.starts_with("decimal") && after.starts_with("decimal"))
    return scale(before) == scale(after) &&
           std::pair(before.size(), before) <= std::pair(after.size(), after);
  return before == after || (before == "int" && after == "long") || (before == "float" && after == "double");
}

const arrow::FieldVector& PartsOf(const arrow::DataType& type) {
  return type.id() == arrow::Type::MAP ? type.field(0)->type()->fields() : type.fields();
}

bool HasType(const FieldPtr& field) {
  const arrow::DataType& type = *field->type();
  return type.id() == arrow::Type::STRUCT ? std::ranges::any_of(type.fields(), HasType)
                                          : type.id() != arrow::Type::NA;
}

// Data files have such a part, and readers go wrong if the schema lacks it.
void RefuseVoidItems(const arrow::Field& field) {
  ChangeLeafTypes(field.type(), [&](const TypePtr& leaf) {
    if (leaf->id() != arrow::Type::NA) return leaf;
    throw Error(delta::kUnsupportedFeature, fmt::format("the items of `{}` have no type", field.name()))
        .Help("a flow's next batch gives them one");
  });
}

struct Numbering {
  const KnownFields& known;
  const bool is_mapped;
  MappedColumns& columns;

  void AddFields(const arrow::FieldVector& logical, const arrow::FieldVector& physical,
                 const Json::json_pointer& path, Json& fields, Json& mapping) {
    for (size_t i = 0; i < logical.size(); ++i) {
      if (!HasType(logical[i])) continue;
      auto [id, type] = Add(*logical[i], *physical[i], path / physical[i]->name(), mapping);
      fields.push_back(
          {{"id", id}, {"name", logical[i]->name()}, {"required", false}, {"type", std::move(type)}});
      if (const auto& metadata = logical[i]->metadata(); metadata && metadata->Contains(delta::kCommentKey))
        fields.back()["doc"] = *metadata->Get(delta::kCommentKey);
    }
  }

  // Returns the field's id and its type.
  std::pair<int, Json> Add(const arrow::Field& logical, const arrow::Field& physical,
                           const Json::json_pointer& path, Json& mapping) {
    const std::string name = IcebergTypeName(logical.type());
    const int id = IdOf(physical, path.to_string(), name);
    columns.ids[path.to_string()] = {id, name};
    mapping.push_back({{"field-id", id}, {"names", Json::array({path.back()})}});
    const arrow::FieldVector& parts = PartsOf(*logical.type());
    if (parts.empty()) return {id, name};
    Json type = {{"type", name}};
    Json& inner = mapping.back()["fields"] = Json::array();
    if (name == "struct") {
      AddFields(parts, physical.type()->fields(), path, type["fields"], inner);
      return {id, type};
    }
    RefuseVoidItems(logical);
    for (size_t i = 0; i < parts.size(); ++i) {
      const std::string step = name == "list" ? "element" : i == 0 ? "key" : "value";
      auto [part_id, part_type] = Add(*parts[i], *PartsOf(*physical.type())[i], path / step, inner);
      type.update({{step + "-id", part_id}, {step, std::move(part_type)}});
      if (step != "key") type[step + "-required"] = false;
    }
    return {id, type};
  }

  int IdOf(const arrow::Field& physical, const std::string& path, const std::string& type) {
    const auto former = known.find(path);
    if (!is_mapped)
      return former != known.end() && MayBecome(former->second.type, type) ? former->second.id
                                                                           : ++columns.last_id;
    if (!physical.metadata())
      throw Error(delta::kUnsupportedFeature,
                  fmt::format("another engine has added {} without an id for Iceberg", path))
          .Help(fmt::format("set the table's {} again", delta::kUniversalFormats));
    const int id = std::stoi(*physical.metadata()->Get(delta::kFieldIdKey));
    columns.last_id = std::max(columns.last_id, id);
    return id;
  }
};

// Spark leaves some columns in data files that the table lacks, and pyiceberg refuses a column without an id.
// These get ids from the range that Iceberg reserves.
void MapHiddenColumns(const delta::TableConfig& config, Json& mapping) {
  const std::map<int, std::optional<std::string>> hidden = {
      {2'147'483'543, std::string(kChangeTypeColumn)},
      {2'147'483'448, "__is_cdc"},
      {2'147'483'540, config.Property("delta.rowTracking.materializedRowIdColumnName")},
      {2'147'483'539, config.Property("delta.rowTracking.materializedRowCommitVersionColumnName")}};
  for (const auto& [id, name] : hidden) {
    if (name && !FindField(config.physical_schema()->fields(), *name))
      mapping.push_back({{"field-id", id}, {"names", Json::array({*name})}});
  }
}

}  // namespace

MappedColumns::MappedColumns(const delta::TableConfig& config, const KnownFields& known, int last_id)
    : last_id(last_id) {
  const arrow::FieldVector& physical = config.physical_schema()->fields();
  Numbering{known, config.column_mapping() != "none", *this}.AddFields(
      config.schema()->fields(), physical, Json::json_pointer(), fields, name_mapping);
  MapHiddenColumns(config, name_mapping);
  extends_known = std::ranges::all_of(known, [&](const auto& former) {
    const auto present = ids.find(former.first);
    return present != ids.end() && present->second.id == former.second.id &&
           MayBecome(former.second.type, present->second.type);
  });
  const auto described = [&](const FieldPtr& field) {
    return PlainColumn{field->name(), ids.at((Json::json_pointer() / field->name()).to_string()).id,
                       field->type()};
  };
  for (const FieldPtr& field : physical) {
    if (HasType(field) && field->type()->num_fields() == 0) plain.push_back(described(field));
  }
  for (const int field : config.partition_fields()) {
    partition_spec.push_back({{"field-id", kFirstPartitionId + std::ssize(partitions)},
                              {"source-id", described(physical[field]).id},
                              {"name", config.schema()->field(field)->name()},
                              {"transform", "identity"}});
    partitions.push_back(described(physical[field]));
  }
}

}  // namespace lakefold::iceberg
