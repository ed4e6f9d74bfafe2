#include "lakefold/mirror/survey.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "lakefold/catalog/cut_record.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/connect/errors.h"
#include "lakefold/connect/functions/table_functions.h"
#include "lakefold/graph/change_keys.h"
#include "lakefold/graph/pipeline.h"
#include "lakefold/mirror/roster_update.h"
#include "lakefold/table/table.h"

namespace lakefold {
namespace {

std::string DescribeListing(const std::vector<SourceTable>& tables) {
  std::string text;
  for (const SourceTable& table : tables)
    text += fmt::format("{} {} {} {} {}\n", table.qualified, table.id, table.keys, table.why_not_logged,
                        table.logs_whole_rows);
  return text;
}

bool IsSameSchema(const Namespace& a, const Namespace& b) {
  return a.catalog == b.catalog && a.schema == b.schema;
}

Input CallOfMirror(const Workspace& workspace, const MirrorDefinition& mirror) {
  const LinkedQuery query = Linker(workspace.catalog, nullptr, workspace.context.now_us())
                                .Link(mirror.clauses.source, mirror.names, Streams::kAsWritten);
  if (query.inputs.size() == 1 && query.inputs[0].stream && query.inputs[0].reference.is_function &&
      IsDecoder(query.inputs[0]))
    return query.inputs[0];
  throw Error(kInvalidDefinition, "a streaming schema needs a stream of a database, or of a feed of changes")
      .At(mirror.clauses.source->span)
      .Help(
          "write STREAM, and read_postgres, read_mysql, or read_kafka or read_files with a format such as "
          "'debezium'");
}

std::vector<std::string> StoredKeys(const Workspace& workspace, const Dataset& target) {
  const Table table(workspace.context, {target.name.table, workspace.catalog.TablePath(target.name)});
  return table.manifest().cdc ? table.manifest().cdc->keys : std::vector<std::string>();
}

// What goes wrong here is reported by the table's own update.
void TryToPrepare(SourceDatabase& database, const SourceTable& table) try {
  database.Prepare(table);
} catch (const Error& error) {
  if (error.code() == kInternal) throw;
}

}  // namespace

std::vector<FollowedTable> SourceSurvey::TablesOf(const MirrorDefinition& definition) try {
  if (std::ranges::any_of(mirrors_, [&](const Mirror& other) {
        return IsSameSchema(other.definition.schema, definition.schema);
      }))
    throw Error(kDuplicateDefinition,
                fmt::format("the streaming schema `{}` is defined twice", definition.schema.schema))
        .At(definition.span);
  Mirror& mirror = mirrors_.emplace_back(Mirror{definition,
                                                {workspace_, CallOfMirror(workspace_, definition)},
                                                Roster::Read(workspace_, definition.schema)});
  try {
    Review(mirror);
  } catch (const Error& error) {
    // The tables that are known then fail by themselves, and the rest of the pipeline goes on.
    if (error.code() != kIoError || mirror.roster.tables.empty()) throw;
  }

  std::vector<FollowedTable> tables;
  for (auto [target, entry] : mirror.roster.tables) {
    if (entry.is_retired) continue;
    if (entry.source.keys.empty() && !entry.is_bag) {
      for (const sql::Name& key : definition.clauses.keys) entry.source.keys.push_back(key.parts.back());
    }
    tables.emplace_back(mirror.source.FollowInMirror(entry)).target = target;
  }
  return tables;
} catch (const Error& error) {
  throw error.span().file ? error : error.At(definition.clauses.source->span);
}

void SourceSurvey::Review(Mirror& mirror) {
  const Namespace& schema = mirror.definition.schema;
  const std::shared_ptr<SourceDatabase>& database = mirror.source.database();
  std::vector<SourceTable> tables = mirror.source.List(mirror.roster.feed);
  const std::vector<SourceTable> named = tables;
  std::erase_if(tables,
                [&](const SourceTable& table) { return !mirror.source.choice().Takes(table.qualified); });
  if (database) CheckSetup(mirror, tables);
  if (tables.empty() && mirror.roster.tables.empty())
    throw Error(kPathNotFound,
                fmt::format("the source has no table for the streaming schema `{}`", schema.schema))
        .Help("check the pattern, the name of the database, and what the user may read");
  mirror.source.CheckPatterns(named, mirror.roster.matched_patterns);

  const std::shared_ptr<void> turn = commits_ ? LockCuts(workspace_, pipeline_) : nullptr;
  mirror.roster.tables = Roster::Read(workspace_, schema).tables;
  std::set<std::string> prepared;
  for (const auto& [target, entry] : mirror.roster.tables)
    prepared.insert(entry.source.id + entry.source.why_not_logged);
  UpdateRoster(workspace_, schema, mirror.source, tables, commits_, mirror.roster);
  mirror.listing = DescribeListing(named);
  if (!commits_) return;
  if (database) mirror.roster.function = mirror.source.call().function->name;
  if (database) mirror.roster.connection = database->Login().connection;
  mirror.roster.Write(workspace_, schema);

  // Tables that are published before the first of them is copied can share one snapshot.
  for (const auto& [target, entry] : mirror.roster.tables) {
    if (database && !entry.is_retired && !prepared.contains(entry.source.id + entry.source.why_not_logged))
      TryToPrepare(*database, entry.source);
  }
}

// Once a mirror has tables, what one of them lacks must not stop the others.
void SourceSurvey::CheckSetup(const Mirror& mirror, const std::vector<SourceTable>& tables) const {
  std::set<std::string> copied;
  for (const auto& [target, entry] : mirror.roster.tables) {
    if (workspace_.catalog.HasTable(mirror.definition.schema.Qualify({target})))
      copied.insert(entry.source.id);
  }
  std::vector<SourceTable> joining;
  std::ranges::copy_if(tables, std::back_inserter(joining),
                       [&](const SourceTable& table) { return !copied.contains(table.id); });
  const std::vector<std::string> statements =
      mirror.source.database()->MissingStatements(mirror.source.choice(), joining);
  if (statements.empty()) return;
  if (copied.empty()) throw SetupMissing(statements);
  warn_(SetupMissing(statements).At(mirror.definition.span));
}

// A feed is not read through for the keys of a table that has them already.
FollowedTable SourceSurvey::TableOf(const Input& input, const Dataset& target) try {
  const MirrorSource source(workspace_, input);
  SourceTable table{.keys = StoredKeys(workspace_, target)};
  const bool is_stored_bag = table.keys == std::vector{std::string(kRowIdColumn)};
  if (source.database()) {
    try {
      table = source.database()->FindTable(input.reference.arguments.front());
    } catch (const Error& error) {
      if (table.keys.empty() || error.code() == kInternal) throw;
    }
    return source.Follow(table, is_stored_bag || table.keys.empty());
  }
  FeedListing feed;
  const std::vector<SourceTable> listed = table.keys.empty() ? source.List(feed) : std::vector{table};
  const bool agree = !listed.empty() && std::ranges::all_of(listed, [&](const SourceTable& other) {
    return other.keys == listed.front().keys;
  });
  return source.Follow(agree ? listed.front() : SourceTable(), false);
} catch (const Error& error) {
  throw error.span().file ? error : error.At(input.reference.span);
}

bool SourceSurvey::HasChanged(const Namespace& schema) try {
  Mirror& mirror = *std::ranges::find_if(
      mirrors_, [&](const Mirror& other) { return IsSameSchema(other.definition.schema, schema); });
  return DescribeListing(mirror.source.List(mirror.roster.feed)) != mirror.listing;
} catch (const Error& error) {
  if (error.code() == kInternal) throw;
  return false;
}

}  // namespace lakefold
