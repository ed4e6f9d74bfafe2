#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <fnmatch.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/delta/history.h"
#include "lakefold/delta/known_readers.h"
#include "lakefold/graph/definitions.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/statements/statements.h"

namespace lakefold {
namespace {

using Rows = nlohmann::json;

constexpr std::string_view kDescribeColumns = "col_name STRING, data_type STRING, comment STRING";

delta::Snapshot NewestSnapshot(const StatementSession& session, const sql::Name& name) {
  const TableDefinition table = session.Locate(name);
  std::optional<delta::Snapshot> snapshot = delta::Snapshot::Load(session.workspace.context, table.path);
  if (!snapshot) throw Error(kTableNotFound, fmt::format("`{}` has no commit", table.name)).At(name.span);
  return std::move(*snapshot);
}

Rows MapValue(const delta::StringMap& map) {
  Rows entries = Rows::array();
  for (const auto& [key, value] : map) entries.push_back(Rows::array({key, value}));
  return entries;
}

Rows TextOrNull(const std::string& text) { return text.empty() ? Rows() : Rows(text); }

std::string LocationOf(const delta::Snapshot& table) { return WholePath(table.root()); }

// Returns the properties as Spark shows them, with the protocol's versions and features.
delta::StringMap ShownProperties(const delta::TableConfig& config) {
  delta::StringMap properties = config.metadata().configuration;
  if (config.wants_iceberg()) properties[std::string(delta::kUniversalFormats)] = "iceberg";
  properties["delta.minReaderVersion"] = std::to_string(config.protocol().min_reader_version);
  properties["delta.minWriterVersion"] = std::to_string(config.protocol().min_writer_version);
  for (const std::string& feature : config.protocol().writer_features)
    properties["delta.feature." + feature] = "supported";
  return properties;
}

Rows ColumnRows(const arrow::Schema& schema) {
  Rows rows;
  for (const FieldPtr& field : schema.fields()) {
    const std::string comment =
        field->metadata() ? field->metadata()->Get(delta::kCommentKey).ValueOr("") : "";
    rows.push_back({field->name(), TypeName(*field->type()), TextOrNull(comment)});
  }
  return rows;
}

void AddSection(Rows& rows, const std::string& title,
                const std::vector<std::pair<std::string, std::string>>& lines) {
  rows.push_back({"# " + title, "", ""});
  for (const auto& [name, value] : lines) {
    if (!value.empty()) rows.push_back({name, value, ""});
  }
}

void DescribeTable(const StatementSession& session, const delta::Snapshot& table, bool extended) {
  Rows rows = ColumnRows(*table.schema());
  const delta::Metadata& metadata = table.config().metadata();
  std::vector<std::pair<std::string, std::string>> partitions;
  for (const std::string& column : metadata.partition_columns) {
    partitions.emplace_back(
        column, TypeName(*table.schema()->field(*FindField(table.schema()->fields(), column))->type()));
  }
  if (!partitions.empty()) AddSection(rows, "Partition Information", partitions);
  if (extended) {
    std::vector<std::string> properties;
    for (const auto& [key, value] : ShownProperties(table.config())) properties.push_back(key + '=' + value);
    AddSection(rows, "Detailed Table Information",
               {{"Comment", metadata.description},
                {"Location", LocationOf(table)},
                {"Provider", "delta"},
                {"Table Properties", fmt::format("[{}]", fmt::join(properties, ","))}});
  }
  session.Print(kDescribeColumns, rows);
}

void DescribeView(const StatementSession& session, const sql::Describe& describe, const StoredView& view) {
  const auto from =
      std::make_shared<sql::From>(sql::From{.span = describe.table.span, .name = describe.table});
  Rows rows = ColumnRows(*StatementInputs(session, sql::SelectAll(from)).Rows().schema);
  if (describe.what == sql::Describe::What::kExtended) {
    AddSection(rows, "Detailed Table Information",
               {{"Type", "VIEW"}, {"Comment", view.comment}, {"View Text", view.query}});
  }
  session.Print(kDescribeColumns, rows);
}

void DescribeDetail(const StatementSession& session, const delta::Snapshot& table, const std::string& name) {
  const delta::Metadata& metadata = table.config().metadata();
  const delta::Protocol& protocol = table.config().protocol();
  int64_t size_bytes = 0;
  for (const delta::AddFile& file : table.files()) size_bytes += file.size_bytes;
  const std::vector<delta::LoggedCommit> last = delta::History(table, 1);
  session.Print(
      R"(format STRING, id STRING, name STRING, description STRING, location STRING, createdAt TIMESTAMP,
                   lastModified TIMESTAMP, partitionColumns ARRAY<STRING>, numFiles BIGINT, sizeInBytes BIGINT,
                   properties MAP<STRING, STRING>, minReaderVersion INT, minWriterVersion INT, tableFeatures ARRAY<STRING>,
                   unreadableBy MAP<STRING, STRING>)",
      Rows::array(
          {{"delta", metadata.id, name, TextOrNull(metadata.description), LocationOf(table),
            metadata.created_ms ? Rows(*metadata.created_ms * 1000) : Rows(),
            last.empty() ? Rows() : Rows(last.front().timestamp_ms * 1000), metadata.partition_columns,
            table.files().size(), size_bytes, MapValue(metadata.configuration), protocol.min_reader_version,
            protocol.min_writer_version, protocol.writer_features, MapValue(delta::ReadersShutOut(table))}}));
}

void DescribeHistory(const StatementSession& session, const delta::Snapshot& table,
                     std::optional<int64_t> limit) {
  Rows rows;
  for (const delta::LoggedCommit& commit : delta::History(table, limit)) {
    const delta::CommitInfo& info = commit.actions.info;
    rows.push_back({commit.version, commit.timestamp_ms * 1000, TextOrNull(info.operation),
                    MapValue(info.parameters), MapValue(info.metrics), TextOrNull(info.engine)});
  }
  session.Print(
      R"(version BIGINT, timestamp TIMESTAMP, operation STRING, operationParameters MAP<STRING, STRING>,
                   operationMetrics MAP<STRING, STRING>, engineInfo STRING)",
      rows);
}

}  // namespace

void Execute(StatementSession& session, const sql::ShowTables& show) {
  const Namespace names = show.schema ? AfterUse(session.names, {.name = *show.schema}) : session.names;
  const TableName here = names.Qualify({"table"});
  Rows rows;
  for (const TableName& name : session.workspace.catalog.List()) {
    if (name.catalog == here.catalog && name.schema == here.schema &&
        MatchesLike(show.like.value_or("*"), name.table)) {
      rows.push_back({name.schema, name.table, false});
    }
  }
  session.Print("database STRING, tableName STRING, isTemporary BOOLEAN", rows);
}

void Execute(StatementSession& session, const sql::ShowProperties& show) {
  delta::StringMap properties = ShownProperties(NewestSnapshot(session, show.table).config());
  if (show.key) {
    const auto found = properties.find(*show.key);
    const std::string absent =
        fmt::format("Table {} does not have property: {}", show.table.ToString(), *show.key);
    properties = {{*show.key, found == properties.end() ? absent : found->second}};
  }
  session.Print("key STRING, value STRING", MapValue(properties));
}

void Execute(StatementSession& session, const sql::Describe& describe) {
  using What = sql::Describe::What;
  if (describe.what == What::kHistory)
    return DescribeHistory(session, NewestSnapshot(session, describe.table), describe.limit);
  const bool is_path = session.IsPath(describe.table);
  if (describe.what == What::kDetail) {
    return DescribeDetail(session, NewestSnapshot(session, describe.table),
                          is_path ? describe.table.parts.back() : session.Qualify(describe.table).ToString());
  }
  const auto view =
      is_path ? std::nullopt : session.workspace.catalog.FindView(session.Qualify(describe.table));
  if (view) return DescribeView(session, describe, *view);
  DescribeTable(session, NewestSnapshot(session, describe.table), describe.what == What::kExtended);
}

bool MatchesLike(const std::string& patterns, const std::string& name) {
  const size_t bar = patterns.find('|');
  return fnmatch(ToLower(Trim(patterns.substr(0, bar))).c_str(), name.c_str(), 0) == 0 ||
         (bar != std::string::npos && MatchesLike(patterns.substr(bar + 1), name));
}

}  // namespace lakefold
