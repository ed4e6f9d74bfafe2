#include "lakefold/delta/protocol/actions.h"

#include <nlohmann/json.hpp>

namespace lakefold::delta {
namespace {

using Json = nlohmann::json;

template <typename T>
void SetIfPresent(Json& object, const char* key, const std::optional<T>& value) {
  if (value) object[key] = *value;
}

template <typename T>
void SetIfFilled(Json& object, const char* key, const T& value) {
  if (!value.empty()) object[key] = value;
}

Json FileJson(const FileAction& file, bool data_change, const std::optional<DeletionVector>& vector) {
  Json object;
  object["path"] = file.path;
  object["size"] = file.size_bytes;
  object["dataChange"] = data_change;
  Json& values = object["partitionValues"] = Json::object();
  for (const auto& [name, value] : file.partition_values) values[name] = value.empty() ? Json() : Json(value);
  if (vector) {
    Json& descriptor = object["deletionVector"];
    descriptor["storageType"] = vector->storage_type;
    descriptor["pathOrInlineDv"] = vector->path_or_inline;
    descriptor["sizeInBytes"] = vector->size_bytes;
    descriptor["cardinality"] = vector->cardinality;
    SetIfPresent(descriptor, "offset", vector->offset);
  }
  return object;
}

void SetRowIds(Json& object, const std::optional<RowIds>& ids) {
  if (!ids) return;
  object["baseRowId"] = ids->base;
  object["defaultRowCommitVersion"] = ids->commit_version;
}

Json RemoveJson(const RemoveFile& file) {
  Json object = FileJson(file, file.data_change, file.deletion_vector);
  object["deletionTimestamp"] = file.deleted_ms;
  object["extendedFileMetadata"] = file.size_bytes > 0;
  SetRowIds(object, file.row_ids);
  return object;
}

Json MetadataJson(const Metadata& metadata) {
  Json object = {{"id", metadata.id},
                 {"format", {{"provider", "parquet"}, {"options", Json::object()}}},
                 {"schemaString", metadata.schema_json},
                 {"partitionColumns", metadata.partition_columns},
                 {"configuration", metadata.configuration}};
  SetIfFilled(object, "name", metadata.name);
  SetIfFilled(object, "description", metadata.description);
  SetIfPresent(object, "createdTime", metadata.created_ms);
  return object;
}

Json ProtocolJson(const Protocol& protocol) {
  Json object = {{"minReaderVersion", protocol.min_reader_version},
                 {"minWriterVersion", protocol.min_writer_version}};
  if (protocol.min_reader_version >= 3) object["readerFeatures"] = protocol.reader_features;
  if (protocol.min_writer_version >= 7) object["writerFeatures"] = protocol.writer_features;
  return object;
}

Json TxnJson(const Txn& txn) {
  Json object = {{"appId", txn.app_id}, {"version", txn.version}};
  SetIfPresent(object, "lastUpdated", txn.last_updated_ms);
  return object;
}

Json InfoJson(const CommitInfo& info) {
  Json object = {{"operation", info.operation},
                 {"operationParameters", info.parameters},
                 {"operationMetrics", info.metrics},
                 {"engineInfo", info.engine},
                 {"txnId", info.txn_id}};
  SetIfPresent(object, "timestamp", info.timestamp_ms);
  SetIfPresent(object, "inCommitTimestamp", info.in_commit_timestamp_ms);
  SetIfFilled(object, "tags", info.tags);
  return object;
}

}  // namespace

RemoveFile Removal(const AddFile& file, int64_t now_ms, bool data_change) {
  return {static_cast<const FileAction&>(file), now_ms, data_change, file.deletion_vector, file.row_ids};
}

void to_json(Json& json, const AddFile& file) {
  json = FileJson(file, file.data_change, file.deletion_vector);
  json["modificationTime"] = file.modified_ms;
  SetIfFilled(json, "stats", file.stats);
  SetIfFilled(json, "tags", file.tags);
  SetRowIds(json, file.row_ids);
  SetIfFilled(json, "clusteringProvider", file.clustering_provider);
}

void from_json(const Json& json, AddFile& file) {
  Actions actions;
  ParseActions(R"({"add":)" + json.dump() + "}", actions);
  file = std::move(actions.adds.at(0));
}

std::vector<Json> ToJson(const Actions& actions) {
  std::vector<Json> objects;
  const auto add = [&](const char* kind, Json action) { objects.emplace_back()[kind] = std::move(action); };
  if (!actions.info.operation.empty()) add("commitInfo", InfoJson(actions.info));
  if (actions.protocol) add("protocol", ProtocolJson(*actions.protocol));
  if (actions.metadata) add("metaData", MetadataJson(*actions.metadata));
  for (const Txn& txn : actions.txns) add("txn", TxnJson(txn));
  for (const auto& [domain, configuration, removed] : actions.domains) {
    add("domainMetadata", {{"domain", domain}, {"configuration", configuration}, {"removed", removed}});
  }
  for (const RemoveFile& file : actions.removes) add("remove", RemoveJson(file));
  for (const AddFile& file : actions.adds) add("add", file);
  for (const CdcFile& file : actions.cdcs) add("cdc", FileJson(file, false, std::nullopt));
  return objects;
}

std::string FormatActions(const Actions& actions) {
  std::string lines;
  for (const Json& action : ToJson(actions)) lines.append(action.dump()).push_back('\n');
  return lines;
}

}  // namespace lakefold::delta
