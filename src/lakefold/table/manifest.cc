#include "lakefold/table/manifest.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/type.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "lakefold/base/base64.h"
#include "lakefold/base/error.h"
#include "lakefold/base/io/ipc_text.h"
#include "lakefold/base/json_text.h"
#include "lakefold/base/text.h"
#include "lakefold/delta/own_files.h"
#include "lakefold/delta/protocol/deletion_vector.h"
#include "lakefold/table/format1.h"

namespace lakefold::fold {

NLOHMANN_JSON_SERIALIZE_ENUM(StoredAs, {{StoredAs::kScd1, "scd1"},
                                        {StoredAs::kScd2, "scd2"},
                                        {StoredAs::kBitemporal, "bitemporal"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Renewal, origin, takes_unmarked, is_snapshot)

void to_json(nlohmann::json& json, const Renewals& renewals) {
  json = {{"entries", renewals.entries}};
  if (renewals.places) json["places"] = ToIpcText(renewals.places);
}

void from_json(const nlohmann::json& json, Renewals& renewals) {
  renewals = {ValuesIn(json, "places"), json.at("entries")};
}

}  // namespace lakefold::fold

namespace lakefold {

using Json = nlohmann::json;

constexpr int kFormatVersion = 2;

NLOHMANN_JSON_SERIALIZE_ENUM(StoredKind, {{StoredKind::kUnknown, nullptr},
                                          {StoredKind::kAppend, "append"},
                                          {StoredKind::kAutoCdc, "auto_cdc"},
                                          {StoredKind::kMaterializedView, "materialized_view"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RetentionStart, version, time_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Identity, column, start, step, used)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Owner, entry, pipeline, project, has_adopted_rows)

void to_json(Json& json, const KeyOrder& order) {
  json = {{"run", order.run},
          {"first_key", ToBase64(order.first_key)},
          {"last_key", ToBase64(order.last_key)},
          {"row_bytes", order.row_bytes}};
}

void from_json(const Json& json, KeyOrder& order) {
  order = {json.at("run"), FromBase64(json.at("first_key").get<std::string>()),
           FromBase64(json.at("last_key").get<std::string>()), json.at("row_bytes")};
}

void to_json(Json& json, const KeyedFile& keyed) {
  json = {{"file", keyed.file}, {"rows", keyed.file.num_records.value()}};
  if (keyed.order) json["order"] = *keyed.order;
}

void from_json(const Json& json, KeyedFile& keyed) {
  json.at("file").get_to(keyed.file);
  keyed.file.num_records = json.at("rows").get<int64_t>();
  if (json.contains("order")) keyed.order = json.at("order").get<KeyOrder>();
}

void to_json(Json& json, const CdcState& cdc) {
  arrow::FieldVector sequences = {arrow::field("sequence", cdc.sequence_type)};
  if (cdc.system_sequence_type)
    sequences.push_back(arrow::field("system_sequence", cdc.system_sequence_type));
  json = {{"stored_as", cdc.stored_as},
          {"keys", cdc.keys},
          {"key_types", cdc.key_types},
          {"sequences",
           ToBase64(std::string_view(*Unwrap(arrow::ipc::SerializeSchema(arrow::Schema(sequences)))))},
          {"is_tracked", cdc.is_tracked},
          {"cells", cdc.cells},
          {"floor_key", ToBase64(cdc.whole.floor_key)},
          {"snapshot_versions", cdc.snapshot_versions},
          {"has_feed_events", cdc.whole.has_feed_events},
          {"swept_at_us", cdc.swept_at_us},
          {"next_run", cdc.next_run},
          {"row_files", cdc.row_files},
          {"marks", cdc.marks},
          {"hidden", cdc.hidden}};
  if (cdc.whole.snapshot_version) json["snapshot_version"] = ToIpcText(cdc.whole.snapshot_version);
  if (cdc.whole.history_truncates) json["history_truncates"] = ToIpcText(cdc.whole.history_truncates);
  if (cdc.whole.renewals.places) json["renewals"] = cdc.whole.renewals;
}

void from_json(const Json& json, CdcState& cdc) {
  arrow::io::BufferReader message(
      arrow::Buffer::FromString(FromBase64(json.at("sequences").get<std::string>())));
  arrow::ipc::DictionaryMemo no_dictionaries;
  const SchemaPtr sequences = Unwrap(arrow::ipc::ReadSchema(&message, &no_dictionaries));
  cdc.sequence_type = sequences->fields().at(0)->type();
  if (sequences->num_fields() > 1) cdc.system_sequence_type = sequences->field(1)->type();
  cdc.whole.floor_key = FromBase64(json.at("floor_key").get<std::string>());
  cdc.whole.snapshot_version = ValuesIn(json, "snapshot_version");
  cdc.whole.history_truncates = ValuesIn(json, "history_truncates");
  if (json.contains("renewals")) json["renewals"].get_to(cdc.whole.renewals);
  json.at("stored_as").get_to(cdc.stored_as);
  json.at("keys").get_to(cdc.keys);
  json.at("key_types").get_to(cdc.key_types);
  json.at("is_tracked").get_to(cdc.is_tracked);
  json.at("cells").get_to(cdc.cells);
  json.at("snapshot_versions").get_to(cdc.snapshot_versions);
  json.at("has_feed_events").get_to(cdc.whole.has_feed_events);
  json.at("swept_at_us").get_to(cdc.swept_at_us);
  json.at("next_run").get_to(cdc.next_run);
  json.at("row_files").get_to(cdc.row_files);
  json.at("marks").get_to(cdc.marks);
  json.at("hidden").get_to(cdc.hidden);
}

bool IsStateFileName(std::string_view name) {
  return delta::IsWrittenName(name) || delta::IsAroundUuid(name, "seen-", ".bin") || Manifest::IdOfFile(name);
}

std::optional<int64_t> Manifest::IdOfFile(std::string_view name) {
  if (!name.starts_with(kFilePrefix)) return std::nullopt;
  const std::string_view rest = name.substr(kFilePrefix.size());
  const std::optional<int64_t> id = ParseInteger(rest.substr(0, rest.find('.')));
  return id && name == FileName(*id) ? id : std::nullopt;
}

std::string Manifest::FileName(int64_t id) { return fmt::format("{}{}.json", kFilePrefix, id); }

Manifest Manifest::Parse(int64_t id, std::string_view text) {
  Json json = Json::parse(text);
  const int format = json.at("format");
  const std::vector<std::string> needs = json.value("needs", std::vector<std::string>());
  if (format > kFormatVersion || !needs.empty()) {
    throw Error(kUnsupported,
                format > kFormatVersion
                    ? fmt::format("its hidden state has format {}, and this lakefold knows only {}", format,
                                  kFormatVersion)
                    : fmt::format("its hidden state needs `{}`, which this lakefold lacks", needs.front()))
        .Help("upgrade lakefold");
  }
  if (format == 1) UpgradeFormat1(json);

  Manifest manifest{.id = id, .table_version = json.at("table_version"), .kind = json.at("kind")};
  json.at("flows").get_to(manifest.flows);
  if (json.contains("retained_since")) manifest.retained_since = json["retained_since"].get<RetentionStart>();
  if (json.contains("owner")) manifest.owner = json["owner"].get<Owner>();
  if (json.contains("cdc")) manifest.cdc = json["cdc"].get<CdcState>();
  if (json.contains("identity")) manifest.identity = json["identity"].get<Identity>();
  if (json.contains("former_columns")) json["former_columns"].get_to(manifest.former_columns);
  if (json.contains("outbox")) manifest.outbox = {json["outbox"].at("id"), json["outbox"].at("next_batch")};
  if (json.contains("erasures")) json["erasures"].get_to(manifest.erasures);
  if (manifest.cdc && manifest.identity) manifest.cdc->identity_column = manifest.identity->column;
  return manifest;
}

std::string Manifest::Format() const {
  Json json = {{"format", kFormatVersion}, {"table_version", table_version}, {"kind", kind}};
  json["flows"] = flows;
  if (retained_since) json["retained_since"] = *retained_since;
  if (owner) json["owner"] = *owner;
  if (identity) json["identity"] = *identity;
  if (cdc) json["cdc"] = *cdc;
  if (!former_columns.empty()) json["former_columns"] = former_columns;
  if (outbox) json["outbox"] = {{"id", outbox->id}, {"next_batch", outbox->next_batch}};
  if (!erasures.empty()) json["erasures"] = erasures;
  return JsonText(json);
}

std::optional<std::string> Manifest::FindFlow(const std::string& name) const {
  for (const auto& [key, progress] : flows) {
    if ((progress.name.empty() ? key : progress.name) == name) return key;
  }
  return std::nullopt;
}

std::set<std::string> Manifest::Files() const {
  std::set<std::string> paths;
  const auto add = [&](std::string_view name) { paths.insert(JoinPath(kStateFolder, name)); };
  if (id) add(FileName(*id));
  for (const auto& [name, flow] : flows) {
    for (const SeenFile& file : flow.seen) add(file.name);
    for (std::string& path : flow.RowFiles(name)) paths.insert(std::move(path));
  }
  for (const SeenFile& file : erasures) add(file.name);
  if (!cdc) return paths;
  for (const SeenFile& file : cdc->snapshot_versions) add(file.name);
  for (const std::vector<KeyedFile>* files : {&cdc->marks, &cdc->hidden}) {
    for (const KeyedFile& keyed : *files) {
      add(keyed.file.path);
      if (const auto& vector = keyed.file.deletion_vector)
        add(lakefold::FileName(delta::DeletionVectorPath(".", *vector).value()));
    }
  }
  return paths;
}

}  // namespace lakefold
