#include "lakefold/query/open_input.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include <mutex>
#include <set>

#include "lakefold/audit/hidden_events.h"
#include "lakefold/base/describe_row.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/catalog/cut_record.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/catalog/event_log.h"
#include "lakefold/catalog/publishing.h"
#include "lakefold/connect/delta/lost_versions.h"
#include "lakefold/connect/delta/table_options.h"
#include "lakefold/connect/delta/table_source.h"
#include "lakefold/connect/files/lost_files.h"
#include "lakefold/delta/history.h"
#include "lakefold/query/changes/change_states.h"
#include "lakefold/query/columns.h"
#include "lakefold/table/quarantine.h"
#include "lakefold/table/table.h"
#include "lakefold/table/table_state.h"

namespace lakefold {
namespace {

// A source that has one batch, or none if it has no `rows`.
class FixedSource final : public Source {
 public:
  explicit FixedSource(SchemaPtr schema, std::function<Stream()> rows = {})
      : schema_(std::move(schema)), rows_(std::move(rows)) {}

  SchemaPtr schema() const override { return schema_; }
  SchemaPtr hidden_schema() const override { return arrow::schema(arrow::FieldVector()); }
  std::vector<std::string> warnings() const override { return {}; }

  std::optional<SourceBatch> Next() override {
    if (!rows_) return std::nullopt;
    const auto open = [schema = schema_,
                       rows = std::exchange(rows_, {})](const std::vector<std::string>& columns) {
      std::vector<int> positions;
      for (const std::string& column : columns) positions.push_back(schema->GetFieldIndex(column));
      return SelectColumns(rows(), positions);
    };
    return SourceBatch{open, [] { return 1.0; }, [] { return std::vector<std::string>(); }};
  }

 private:
  SchemaPtr schema_;
  std::function<Stream()> rows_;
};

std::unique_ptr<Source> SourceOfRows(const BatchPtr& rows) {
  return std::make_unique<FixedSource>(rows->schema(), [rows] { return StreamOf(rows->schema(), {rows}); });
}

OpenedInput OpenListing(const BatchPtr& rows) {
  std::string listing;
  for (int64_t row = 0; row < rows->num_rows(); ++row) listing += DescribeRow(*rows, row);
  return {SourceOfRows(rows), listing};
}

std::string VersionOf(const delta::Snapshot& snapshot) {
  return fmt::format("{}@{} {}", snapshot.config().metadata().id, snapshot.version(),
                     delta::StampOfCommit(snapshot, snapshot.version()));
}

PathResolver ResolverOf(const Workspace& workspace, const Input& input) {
  return [&](std::string_view path) { return workspace.LocalPath(path, input.reference.span); };
}

// Joins what the flows of a table have noted of the changes that they append.
FeedFacts FactsOfTable(const delta::Snapshot& table) {
  FeedFacts facts;
  for (const auto& [key, flow] : ReadManifest(table).flows) facts.Include(flow.feed);
  const bool has_names = FindField(table.schema()->fields(), decoded::kTable).has_value();
  std::map<std::string, std::string> feed_of_name;
  for (const auto& [feed, name] : facts.tables)
    facts.has_namesakes |=
        feed_of_name.try_emplace(has_names ? name : "", feed + name).first->second != feed + name;
  return facts;
}

}  // namespace

std::optional<int64_t> EarlierVersion(const delta::Snapshot& table, std::string_view version) {
  const std::string prefix = table.config().metadata().id + "@";
  if (!version.starts_with(prefix)) return std::nullopt;
  const size_t space = version.find(' ');
  const std::optional<int64_t> number = ParseInteger(version.substr(prefix.size(), space - prefix.size()));
  if (!number || *number > table.version()) return std::nullopt;
  const std::string stamp = delta::StampOfCommit(table, *number);
  return stamp.empty() || stamp == version.substr(space + 1) ? number : std::nullopt;
}

struct InputOpener::Known {
  const std::vector<TableName> defined;
  const ReadersByInput readers;
  std::mutex mutex;  // It guards all that follows.
  std::map<std::string, delta::Snapshot> snapshots;
  std::set<std::string> written;
  std::map<TableName, SchemaPtr> planned;
  std::optional<CutRecord> cuts;
};

InputOpener::InputOpener(const Workspace& workspace, std::vector<TableName> defined, ReadersByInput readers)
    : workspace_(workspace),
      context_(workspace.context),
      known_(new Known{std::move(defined), std::move(readers)}) {}

Reader* InputOpener::ReaderOf(const Input& input) const {
  const auto reader = known_->readers.find(&input);
  return reader == known_->readers.end() ? nullptr : reader->second.get();
}

void InputOpener::Remember(const delta::Snapshot& snapshot) {
  const std::lock_guard lock(known_->mutex);
  known_->snapshots.insert_or_assign(snapshot.root(), snapshot);
  known_->written.insert(snapshot.root());
}

void InputOpener::ShowWhole(const std::string& path) {
  const std::lock_guard lock(known_->mutex);
  known_->written.insert(path);
}

void InputOpener::Plan(const TableName& name, SchemaPtr schema) {
  const std::lock_guard lock(known_->mutex);
  known_->planned[name] = std::move(schema);
}

SchemaPtr InputOpener::PlannedColumns(const TableName& name) const {
  const std::lock_guard lock(known_->mutex);
  const auto found = known_->planned.find(name);
  return found == known_->planned.end() ? nullptr : found->second;
}

OpenedInput InputOpener::Open(const Input& input, const std::optional<StreamStart>& start) {
  if (input.kind == Input::Kind::kFiles || input.kind == Input::Kind::kFunction) {
    std::optional<StreamStart> shared = start;
    if (shared) shared->reader = ReaderOf(input);
    return {input.function ? input.function->open(context_, CallOf(input), shared)
                           : OpenFiles(context_, FilesOf(input), shared)};
  }
  if (input.kind != Input::Kind::kTable) {
    if (start)
      throw Error(kUnsupported,
                  fmt::format("{} cannot be read as a stream", input.reference.name.ToString()));
    if (input.kind == Input::Kind::kFileList) return OpenFileList(input);
    if (input.kind == Input::Kind::kCuts) return OpenListing(ListCuts(workspace_));
    if (input.kind == Input::Kind::kLastVersion || input.kind == Input::Kind::kCurrentVersion) {
      if (!input.version)
        throw Error(kInvalidDefinition,
                    "only the queries of a snapshot flow itself can ask for its versions");
      return {SourceOfRows(input.version)};
    }
    return input.kind == Input::Kind::kEventLog ? OpenEventLog(input) : OpenHiddenState(input);
  }
  return OpenDeltaTable(input, start);
}

// The cut record is read once, before any table. So a cut that ends later is unfinished for all tables.
OpenedInput InputOpener::OpenDeltaTable(const Input& input, const std::optional<StreamStart>& start) {
  const TableRead read{input.Label(input.names), input.options, input.name.has_value()};
  if (const SchemaPtr planned = input.name ? PlannedColumns(*input.name) : nullptr)
    return {std::make_unique<FixedSource>(PlannedSchema(planned, read))};
  if (const auto& unwritten = workspace_.unwritten_tables;
      !unwritten.empty() && unwritten.contains(WholePath(PathOf(input))))
    return {std::make_unique<FixedSource>(PlannedSchema(unwritten.at(WholePath(PathOf(input))), read))};
  if (const std::lock_guard lock(known_->mutex);
      input.name && !known_->cuts && !known_->written.contains(PathOf(input)))
    known_->cuts.emplace(workspace_);

  delta::Snapshot snapshot = Newest(input);
  const int64_t version = VisibleVersion(input, snapshot, start);
  if (version == CutEntry::kNoVersion)
    return {std::make_unique<FixedSource>(PlannedSchema(snapshot.schema(), read))};
  if (version < snapshot.version())
    snapshot = delta::Snapshot::LoadVersion(workspace_.context, snapshot.root(), version);
  return {OpenTable(snapshot, read, start), VersionOf(snapshot),
          start || !input.options.empty() ? std::nullopt : std::optional(snapshot),
          HoldsChanges(*snapshot.schema()) ? std::optional(FactsOfTable(snapshot)) : std::nullopt};
}

// A query that names a version gets it, and a stream never goes back behind what it has read.
int64_t InputOpener::VisibleVersion(const Input& input, const delta::Snapshot& newest,
                                    const std::optional<StreamStart>& start) {
  {
    const std::lock_guard lock(known_->mutex);
    if (!input.name || known_->written.contains(newest.root())) return newest.version();
  }
  const int64_t version = known_->cuts->VisibleVersion(*input.name, newest);
  if (version == newest.version()) return version;
  const TableOptions options = ParseTableOptions(input.options);
  const std::optional<ReachedVersion> reached =
      start && start->position ? VersionReached(*start->position) : std::nullopt;
  const bool is_past = (reached && reached->version > version) || options.start.version > version;
  return options.end || is_past ? newest.version() : version;
}

std::optional<LostInput> InputOpener::FindLost(const Input& input, const PastReading& past) {
  if (input.kind == Input::Kind::kFiles) return FindLostFiles(context_, FilesOf(input), past);
  if (input.kind == Input::Kind::kFunction) return input.function->find_lost(context_, CallOf(input), past);
  const TableRead read{input.Label(input.names), input.options};
  try {
    return FindLostVersions(*FromLog(Newest(input)), read, past);
  } catch (const Error& error) {
    if (error.code() != kTableNotFound) throw;
    return LostInput{fmt::format("the table `{}` is gone", read.name)};
  }
}

std::string InputOpener::PathOf(const Input& input) const {
  if (input.name && !input.dataset) {
    if (std::optional<std::string> path = FindTableToRead(workspace_, *input.name)) return std::move(*path);
  }
  return input.name ? workspace_.catalog.TablePath(*input.name)
                    : workspace_.LocalPath(input.path, input.reference.span);
}

FileRead InputOpener::FilesOf(const Input& input) const {
  return {input.syntax, input.path, PathOf(input), input.options, ResolverOf(workspace_, input)};
}

FunctionCall InputOpener::CallOf(const Input& input) const {
  return {input.reference.arguments, input.options, ResolverOf(workspace_, input)};
}

std::optional<delta::Snapshot> InputOpener::Newest(const std::string& path) {
  std::unique_lock lock(known_->mutex);
  const auto known = known_->snapshots.find(path);
  std::optional<delta::Snapshot> snapshot =
      known == known_->snapshots.end() ? std::nullopt : std::optional(known->second);
  lock.unlock();
  if (snapshot && !snapshot->Update()) return snapshot;
  if (!snapshot) snapshot = delta::Snapshot::Load(workspace_.context, path);
  lock.lock();
  if (snapshot) known_->snapshots.insert_or_assign(path, *snapshot);
  return snapshot;
}

delta::Snapshot InputOpener::Newest(const Input& input) {
  const std::string path = PathOf(input);
  if (std::optional<delta::Snapshot> snapshot = Newest(path)) return std::move(*snapshot);
  if (!input.name) throw Error(kTableNotFound, fmt::format("there is no Delta table at {}", path));
  if (!input.dataset) throw workspace_.catalog.NotFound(*input.name, input.names, known_->defined);
  throw Error(kTableNotFound, fmt::format("`{}` has not been written yet", input.Label(input.names)))
      .Help("add it to the tables to refresh");
}

OpenedInput InputOpener::OpenHiddenState(const Input& input) {
  const std::string version = VersionOf(Newest(input));
  const auto table =
      std::make_shared<const Table>(context_, TableDefinition{input.Label(input.names), PathOf(input)});
  if (input.kind == Input::Kind::kQuarantine) {
    const auto scan = [table] { return ScanQuarantine(*table); };
    return {std::make_unique<FixedSource>(scan().schema, scan), version};
  }
  const SchemaPtr schema = HiddenEventsSchema(*table);
  if (!schema) {
    throw Error(kTableNotFound, fmt::format("`{}` is not an AUTO CDC target, so it has no hidden events",
                                            table->definition().name));
  }
  return {std::make_unique<FixedSource>(schema, [table] { return ScanHiddenEvents(*table); }), version};
}

OpenedInput InputOpener::OpenEventLog(const Input& input) {
  if (!input.name) throw Error(kInvalidName, "event_log needs a table's name, not its path");
  const BatchPtr events = ReadEventLog(workspace_, *input.name);
  if (events->num_rows() == 0 && !input.dataset) Newest(input);  // Throws unless there is such a table.
  return {SourceOfRows(events), std::to_string(events->num_rows())};
}

OpenedInput InputOpener::OpenFileList(const Input& input) const {
  return OpenListing(DescribeFiles(workspace_.context, FilesOf(input)));
}

}  // namespace lakefold
