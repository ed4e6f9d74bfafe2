#include "lakefold/catalog/event_log.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "lakefold/base/digest.h"
#include "lakefold/base/json_text.h"
#include "lakefold/base/secrets.h"
#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/uuid.h"
#include "lakefold/catalog/credentials.h"
#include "lakefold/catalog/health.h"
#include "lakefold/catalog/json_rows.h"
#include "lakefold/table/flow_progress.h"
#include "lakefold/table/table.h"

namespace lakefold {
namespace {

using Event = nlohmann::json;

constexpr std::string_view kEventColumns = R"(
  id STRING, sequence BIGINT,
  origin STRUCT<pipeline_name: STRING, update_id: STRING, flow_name: STRING, dataset_name: STRING, batch_id: BIGINT>,
  timestamp TIMESTAMP, message STRING, level STRING,
  error STRUCT<fatal: BOOLEAN, exceptions: ARRAY<STRUCT<class_name: STRING, message: STRING>>>,
  details STRING, event_type STRING)";

std::string EventsFolder(const Workspace& workspace) {
  return JoinPath(workspace.catalog.warehouse(), ".events");
}

Event MakeEvent(const Origin& origin, int64_t time_us, const std::string& type, const Event& details,
                std::string message) {
  Event event = {{"id", Uuid::Random().ToString()},
                 {"origin", {{"pipeline_name", origin.pipeline}, {"update_id", origin.update_id}}},
                 {"timestamp", time_us},
                 {"message", std::move(message)},
                 {"level", "INFO"},
                 {"details", JsonText({{type, details}})},
                 {"event_type", type}};
  if (!origin.flow.empty())
    event["origin"].update({{"flow_name", origin.flow}, {"dataset_name", origin.dataset}});
  return event;
}

Event MetricsDetails(UpdateKind kind, const fold::Counts& counts) {
  if (kind == UpdateKind::kAppend) return {{"num_output_rows", counts.inserted_rows}};
  if (kind == UpdateKind::kAggregate || kind == UpdateKind::kMaterializedView)
    return {{"num_output_rows", counts.events}};
  return {{"num_upserted_rows", counts.inserted_rows + counts.updated_rows},
          {"num_deleted_rows", counts.deleted_rows},
          {"num_stale_events", counts.stale_events},
          {"num_tied_events", counts.tied_events}};
}

Event QualityDetails(const Metrics& metrics) {
  Event quality = {{"dropped_records", metrics.dropped_rows}};
  if (metrics.quarantined_events > 0) quality["quarantined_records"] = metrics.quarantined_events;
  for (const ExpectationCount& count : metrics.expectations) {
    quality["expectations"].push_back({{"name", count.name},
                                       {"dataset", count.dataset},
                                       {"passed_records", count.passed},
                                       {"failed_records", count.failed}});
  }
  return quality;
}

// Returns a file's path and text. It is named after its first event, so storing it again does nothing.
std::pair<std::string, std::string> EventsFile(const Workspace& workspace, const Events& events) {
  const Event& first = events.front();
  return {JoinPath(EventsFolder(workspace), fmt::format("{}-{}-{}.json", first["timestamp"].get<int64_t>(),
                                                        first["id"].get<std::string>(), events.size())),
          JsonText(events) + '\n'};
}

// Returns no events for a file that has been pruned meanwhile, or that a power cut has damaged.
Event ReadEventsFile(Storage& storage, const std::string& path) {
  const Event stored =
      Event::parse(ReadIfPresent(storage, path).value_or(""), nullptr, /*allow_exceptions=*/false);
  return stored.is_array() ? stored : Event::array();
}

// A table that cannot be opened has nothing to tell, and says so itself when it is used.
std::vector<Events> CommittedEvents(const Workspace& workspace, const TableName& name) {
  std::vector<Events> by_flow;
  try {
    const Table table(workspace.context, {name.ToString(), workspace.catalog.TablePath(name)});
    for (const auto& [flow, progress] : table.manifest().flows) by_flow.push_back(progress.events);
  } catch (const Error& error) {
    if (error.code() == kIoError) throw;
  }
  return by_flow;
}

// Tables are read before the folder, so an event that leaves a table meanwhile is found in the folder.
std::map<std::string, Event> AllEventsById(const Workspace& workspace) {
  std::map<std::string, Event> events;
  for (const TableName& name : workspace.catalog.List()) {
    for (const Events& flow : CommittedEvents(workspace, name)) {
      for (const Event& event : flow) events.emplace(event.at("id"), event);
    }
  }
  for (const FileInfo& file : workspace.storage().List(EventsFolder(workspace))) {
    if (!file.path.ends_with(".json")) continue;
    for (const Event& event : ReadEventsFile(workspace.storage(), file.path))
      events.emplace(event.at("id"), event);
  }
  return events;
}

}  // namespace

Events BatchEvents(const Origin& origin, int64_t batch_id, int64_t started_us, int64_t time_us,
                   UpdateKind kind, const Metrics& metrics) {
  std::vector<Event> events;
  if (const std::optional<RefreshWay>& refresh = metrics.refresh) {
    const std::string reason = Redacted(refresh->reason);
    const Event technique = {{"maintenance_type", "MAINTENANCE_TYPE_" + refresh->technique},
                             {"is_chosen", true},
                             {"reason", reason}};
    events.push_back(MakeEvent(origin, time_us - 1, "planning_information",
                               {{"technique_information", Event::array({technique})}},
                               fmt::format("Flow '{}' has been planned to be executed as {}: {}.",
                                           origin.flow, refresh->technique, reason)));
  }
  const Event details = {{"status", "RUNNING"},
                         {"duration_ms", std::max<int64_t>((time_us - started_us) / 1000, 1)},
                         {"metrics", MetricsDetails(kind, metrics.counts)},
                         {"data_quality", QualityDetails(metrics)}};
  events.push_back(MakeEvent(origin, time_us, "flow_progress", details,
                             fmt::format("Completed a batch of flow '{}'.", origin.flow)));
  events.back()["level"] = "METRICS";
  for (Event& event : events) event["origin"]["batch_id"] = batch_id;
  return events;
}

nlohmann::json FlowEvent(const Origin& origin, int64_t time_us, std::string_view status, const Error* error) {
  Event event = MakeEvent(origin, time_us, "flow_progress", {{"status", status}},
                          fmt::format("Flow '{}' is {}.", origin.flow, status));
  if (status == "SKIPPED") event["level"] = "WARN";
  if (error != nullptr) {
    const std::string message = WithoutCredentials(*error).message();
    const Event exception = {{"class_name", error->code().name}, {"message", message}};
    event.update({{"level", "ERROR"},
                  {"message", fmt::format("Flow '{}' has FAILED: {}", origin.flow, message)},
                  {"error", {{"fatal", true}, {"exceptions", Event::array({exception})}}}});
  }
  return event;
}

nlohmann::json GapEvent(const Origin& origin, int64_t time_us, int64_t since_us, const Error& cause) {
  const std::string reason = WithoutCredentials(cause).message();
  Event event = MakeEvent(
      origin, time_us, "source_gap",
      {{"after", FormatTimestamp(since_us)}, {"until", FormatTimestamp(time_us)}, {"reason", reason}},
      fmt::format("Flow '{}' has copied its table again: {}", origin.flow, reason));
  event["level"] = "WARN";
  return event;
}

nlohmann::json UpdateEvent(const Origin& origin, int64_t time_us, std::string_view state) {
  Event event = MakeEvent(origin, time_us, "update_progress", {{"state", state}},
                          fmt::format("Update {} is {}.", origin.update_id, state));
  if (state == "FAILED") event["level"] = "ERROR";
  return event;
}

void StoreBatchEvents(const Workspace& workspace, const Events& events) {
  if (events.empty()) return;
  const auto [path, text] = EventsFile(workspace, events);
  std::ignore = workspace.storage().PutIfAbsent(path, text);
}

void StoreBatchEvents(const Workspace& workspace, const TableName& table) {
  for (const Events& events : CommittedEvents(workspace, table)) StoreBatchEvents(workspace, events);
}

void StoreStatusEvents(const Workspace& workspace, const Events& events) {
  if (events.empty()) return;
  const auto [path, text] = EventsFile(workspace, events);
  try {
    workspace.storage().Replace(path, text);
  } catch (const Error& error) {
    if (error.code() == kInternal) throw;
  }
}

// A file's name starts with the time of its first event, so only files that may have expired are read.
void PruneEvents(const Workspace& workspace, const std::string& pipeline, int64_t retention_us) {
  constexpr int64_t kPrunesPerRetention = 16;
  Storage& storage = workspace.storage();
  const int64_t now_us = workspace.context.now_us();
  const std::string mark = JoinPath(EventsFolder(workspace), Digest(pipeline) + ".pruned");
  const std::optional<int64_t> due_us = ParseInteger(ReadIfPresent(storage, mark).value_or(""));
  if (due_us && now_us < *due_us && *due_us <= now_us + retention_us) return;
  const bool is_due = due_us && *due_us <= now_us;
  const auto has_expired = [&](const Event& event) {
    return event.at("timestamp").get<int64_t>() < now_us - retention_us &&
           event.at("origin").at("pipeline_name") == pipeline && event.at("event_type") != "source_gap";
  };
  for (const FileInfo& file : is_due ? storage.List(EventsFolder(workspace)) : std::vector<FileInfo>()) {
    const std::string_view name = FileName(file.path);
    if (name.ends_with(".json") &&
        ParseInteger(name.substr(0, name.find('-'))).value_or(now_us) < now_us - retention_us &&
        std::ranges::all_of(ReadEventsFile(storage, file.path), has_expired))
      storage.Remove(file.path);
  }
  storage.Replace(mark,
                  std::to_string(now_us + (is_due ? retention_us / kPrunesPerRetention : retention_us)));
}

void ForgetErrorMessages(const Workspace& workspace, const TableName& table) {
  std::set<std::string> other_tables;
  for (const TableName& name : workspace.catalog.List()) other_tables.insert(name.ToString());
  other_tables.erase(table.ToString());
  ForgetFaultMessage(workspace, table.ToString());
  for (const FileInfo& file : workspace.storage().List(EventsFolder(workspace))) {
    if (!file.path.ends_with(".json")) continue;
    const Event stored = ReadEventsFile(workspace.storage(), file.path);
    Event events = stored;
    for (Event& event : events) {
      if (!event.contains("error") || other_tables.contains(event.at("origin").value("dataset_name", "")))
        continue;
      event["message"] = fmt::format("Flow '{}' has FAILED.", event["origin"].value("flow_name", ""));
      for (Event& exception : event["error"]["exceptions"]) exception["message"] = "erased by VACUUM";
    }
    if (events != stored) workspace.storage().Replace(file.path, JsonText(events) + '\n');
  }
}

Events ReadAllEvents(const Workspace& workspace) {
  Events events;
  for (auto& [id, event] : AllEventsById(workspace)) events.push_back(std::move(event));
  std::ranges::stable_sort(events, {},
                           [](const Event& event) { return event.at("timestamp").get<int64_t>(); });
  return events;
}

BatchPtr ReadEventLog(const Workspace& workspace, const TableName& table) {
  const Events all = ReadAllEvents(workspace);
  std::set<std::string> pipelines;
  for (const Event& event : all) {
    if (event.at("origin").value("dataset_name", "") == table.ToString())
      pipelines.insert(event["origin"].at("pipeline_name"));
  }
  Event rows;
  for (const Event& event : all) {
    if (!pipelines.contains(event["origin"].at("pipeline_name"))) continue;
    rows.push_back(event);
    rows.back()["sequence"] = rows.size();
  }
  return RowsFromJson(kEventColumns, rows);
}

}  // namespace lakefold
