#include "lakefold/write/cluster/messages.h"

#include <arrow/record_batch.h>
#include <arrow/util/string.h>
#include <nlohmann/json.hpp>

#include "lakefold/base/base64.h"
#include "lakefold/base/io/absolute_path.h"
#include "lakefold/base/io/ipc_text.h"

namespace lakefold::fold {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counts, events, inserted_rows, updated_rows, deleted_rows, closed_versions,
                                   stale_events, tied_events, null_key_events, unknown_sent_names,
                                   first_unknown_sent_name, has_numbers_as_text, snapshot_rows, live_keys,
                                   missing_keys)

}  // namespace lakefold::fold

namespace lakefold {
namespace {

delta::Actions ActionsIn(const nlohmann::json& text) {
  delta::Actions actions;
  delta::ParseActions(text.get<std::string>(), actions);
  return actions;
}

}  // namespace

// `stored_as` is left out, because a task takes it from the manifest.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CdcFlow, keys, tracked, tracks_all_except, ignore_nulls, always_sent,
                                   dropped, is_decoded, checks_text_order, lasting_flows, reads_feed_twice,
                                   is_sole_feed)

std::string KeyToHex(std::string_view key) { return arrow::HexEncode(key); }

std::string KeyFromHex(std::string_view hex) {
  std::string key(hex.size() / 2, '\0');
  Check(arrow::ParseHexValues(hex, reinterpret_cast<uint8_t*>(key.data())));
  return key;
}

void to_json(nlohmann::json& json, const KeyRange& range) {
  json = nlohmann::json::array({KeyToHex(range.begin)});
  if (range.end) json.push_back(KeyToHex(*range.end));
}

void from_json(const nlohmann::json& json, KeyRange& range) {
  range.begin = KeyFromHex(json.at(0).get<std::string>());
  if (json.size() > 1) range.end = KeyFromHex(json[1].get<std::string>());
}

void to_json(nlohmann::json& json, const KeySample& sample) {
  json = nlohmann::json::array({KeyToHex(sample.key), sample.rows, sample.bytes});
}

void from_json(const nlohmann::json& json, KeySample& sample) {
  sample = {KeyFromHex(json.at(0).get<std::string>()), json.at(1), json.at(2)};
}

void to_json(nlohmann::json& json, const PartResult& result) {
  json = {{"counts", result.counts}};
  if (result.changes) json["changes"] = delta::FormatActions({.cdcs = {*result.changes}});
  for (int set = 0; set < fold::kSetCount; ++set) {
    nlohmann::json& edit = json["sets"][set] = {{"removed", nlohmann::json::array()}};
    if (result.added[set]) edit["added"] = *result.added[set];
    for (const auto& [file, rows] : result.removed[set])
      edit["removed"].push_back({file, ToBase64(rows.Serialize())});
  }
}

void from_json(const nlohmann::json& json, PartResult& result) {
  json.at("counts").get_to(result.counts);
  if (json.contains("changes")) result.changes = ActionsIn(json["changes"]).cdcs.at(0);
  for (int set = 0; set < fold::kSetCount; ++set) {
    const nlohmann::json& edit = json.at("sets").at(set);
    if (edit.contains("added")) result.added[set] = edit["added"].get<KeyedFile>();
    for (const nlohmann::json& file : edit.at("removed"))
      result.removed[set][file.at(0)] = delta::RowSet::Deserialize(FromBase64(file.at(1).get<std::string>()));
  }
}

void to_json(nlohmann::json& json, const IntakeFindings& findings) {
  json = {{"moves_rows", findings.moves_rows},
          {"renewals", findings.renewals},
          {"truncates", nlohmann::json::array()}};
  for (const ArrayPtr& values : findings.truncates) json["truncates"].push_back(ToIpcText(values));
  if (const auto& newest = findings.newest_truncate)
    json["newest"] = {KeyToHex(newest->sequence_key), newest->arrival};
}

void from_json(const nlohmann::json& json, IntakeFindings& findings) {
  findings.moves_rows = json.at("moves_rows");
  json.at("renewals").get_to(findings.renewals);
  for (const std::string text : json.at("truncates"))
    findings.truncates.push_back(FromIpcText(text)->column(0));
  if (json.contains("newest"))
    findings.newest_truncate = {KeyFromHex(json["newest"].at(0).get<std::string>()), json["newest"].at(1)};
}

nlohmann::json DescribeBatch(const CdcBatch& batch) {
  nlohmann::json json = {
      {"flow", batch.flow()}, {"events", ToIpcText(batch.events())}, {"findings", batch.findings}};
  if (batch.snapshot_version()) json["version"] = ToIpcText(batch.snapshot_version());
  return json;
}

std::unique_ptr<CdcBatch> BatchFromDescription(const nlohmann::json& json) {
  const CdcFlow flow = json.at("flow");
  const SchemaPtr events = FromIpcText(json.at("events").get<std::string>())->schema();
  const ArrayPtr version = ValuesIn(json, "version");
  std::unique_ptr<CdcBatch> batch =
      version ? MakeSnapshotBatch(flow, events, {version}) : MakeEventBatch(flow, events);
  json.at("findings").get_to(batch->findings);
  return batch;
}

nlohmann::json DescribeWrite(const PreparedWrite& write, bool with_files) {
  Manifest manifest = write.manifest;
  manifest.flows.clear();
  delta::Actions actions{.protocol = write.config().protocol(), .metadata = write.config().metadata()};
  if (with_files) {
    actions.adds = write.files;
  } else {
    manifest.cdc->row_files.clear();
    manifest.cdc->marks.clear();
    manifest.cdc->hidden.clear();
  }
  return {{"name", write.definition().name},
          {"path", AbsolutePath(write.root())},
          {"actions", delta::FormatActions(actions)},
          {"manifest", manifest.Format()}};
}

PreparedWrite WriteFromDescription(const Context& context, const nlohmann::json& description) {
  delta::Actions actions = ActionsIn(description.at("actions"));
  return {TableState(context, {description.at("name"), description.at("path")}),
          {actions.protocol.value(), actions.metadata.value()},
          std::move(actions.adds),
          Manifest::Parse(0, description.at("manifest").get<std::string>())};
}

}  // namespace lakefold
