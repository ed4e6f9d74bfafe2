#include "lakefold/table/flow_progress.h"

namespace lakefold {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Position, kind, version, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RetainedColumns, left_out, shown)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(FeedFacts, changed_in_place, unlogged, has_lost_changes,
                                                is_filtered, has_namesakes, tables)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputLineage, key, is_lookup, is_shown, mixes_rows, copies, files)

void to_json(nlohmann::json& json, const SourceProgress& source) {
  json = {{"key", source.key}};
  if (source.position) json["position"] = *source.position;
}

void from_json(const nlohmann::json& json, SourceProgress& source) {
  source.key = json.at("key");
  if (json.contains("position")) source.position = json["position"].get<Position>();
}

namespace {

// Calls `visit` with the stored name and the value of each field.
template <typename Progress, typename Visit>
void ForEachField(Progress& progress, const Visit& visit) {
  visit("name", progress.name);
  visit("repeats", progress.repeats);
  visit("has_skipped_rows", progress.has_skipped_rows);
  visit("query", progress.query);
  visit("batches", progress.batches);
  visit("time_us", progress.time_us);
  visit("finished", progress.finished);
  visit("replaces_rows", progress.replaces_rows);
  visit("deterministic", progress.deterministic);
  visit("definition", progress.definition);
  visit("inputs", progress.inputs);
  visit("success_seen_by", progress.success_seen_by);
  visit("sources", progress.sources);
  visit("seen", progress.seen);
  visit("retained", progress.retained);
  visit("retained_columns", progress.retained_columns);
  visit("versions", progress.versions);
  visit("sums", progress.sums);
  visit("events", progress.events);
}

}  // namespace

void to_json(nlohmann::json& json, const FlowProgress& progress) {
  ForEachField(progress, [&](const char* name, const auto& field) { json[name] = field; });
  if (!progress.json_schemas.empty()) json["json_schemas"] = progress.json_schemas;
  if (!progress.quarantined.empty()) json["quarantined"] = progress.quarantined;
  if (progress.lineage) json["lineage"] = *progress.lineage;
  if (progress.feed != FeedFacts()) json["feed"] = progress.feed;
}

void from_json(const nlohmann::json& json, FlowProgress& progress) {
  ForEachField(progress, [&](const char* name, auto& field) {
    if (json.contains(name)) json[name].get_to(field);
  });
  if (json.contains("json_schemas")) json["json_schemas"].get_to(progress.json_schemas);
  if (json.contains("quarantined")) json["quarantined"].get_to(progress.quarantined);
  if (json.contains("feed")) json["feed"].get_to(progress.feed);
  if (json.contains("lineage")) progress.lineage = json["lineage"].get<std::vector<InputLineage>>();
}

std::string RetainedFolderOf(const std::string& flow) { return JoinPath(kRetainedFolder, flow); }

std::vector<std::string> FlowProgress::RowFiles(const std::string& flow) const {
  std::vector<std::string> paths;
  const auto add = [&](std::string_view folder, const RetainedFiles& by_input) {
    for (const auto& [input, files] : by_input) {
      for (const std::string& file : files) paths.push_back(JoinPath(folder, file));
    }
  };
  add(RetainedFolderOf(flow), retained);
  add(RetainedFolderOf(flow), quarantined);
  add(kSumsFolder, sums);
  return paths;
}

}  // namespace lakefold
