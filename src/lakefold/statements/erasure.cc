#include "lakefold/statements/erasure.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "lakefold/base/field_index.h"
#include "lakefold/catalog/cut_record.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/catalog/event_log.h"
#include "lakefold/delta/dead_statistics.h"
#include "lakefold/delta/history.h"
#include "lakefold/query/columns.h"
#include "lakefold/sql/incremental/sums.h"
#include "lakefold/table/commit.h"
#include "lakefold/write/apply_difference.h"
#include "lakefold/write/upkeep/vacuum.h"

namespace lakefold {
namespace {

// Has `edit` rewrite some of the files that each flow keeps in its folder, and commits their new names.
void EditStateFiles(Table& table, const std::function<std::string(const std::string& flow)>& folder_of,
                    RetainedFiles FlowProgress::* kept,
                    const std::function<void(StateFolder&, FlowProgress&)>& edit) {
  RepeatUntilWon(table, [&](Turn& turn) {
    PreparedWrite write(table, "MERGE");
    for (auto [flow, progress] : table.manifest().flows) {
      StateFolder folder(table.context(), JoinPath(table.definition().path, folder_of(flow)));
      edit(folder, progress);
      folder.HandOver(progress.*kept, write);
      write.RecordProgress(flow, progress);
    }
    return turn.Commit(std::move(write));
  });
}

// Returns the retained rows of `files`: first the columns that the table shows, under the table's names, and
// then all stored columns, under names that no condition uses.
sql::QueryInput RetainedAsShown(const StateFolder& folder, const StateFolder::Files& files,
                                const SchemaPtr& stored, const RetainedColumns& columns) {
  const FieldIndex index(stored->fields());
  arrow::FieldVector fields;
  std::vector<int> sources;
  for (const auto& [name, source] : columns.shown) {
    const std::optional<int> position = index.Find(source);
    if (!position) continue;
    fields.push_back(stored->field(*position)->WithName(name));
    sources.push_back(*position);
  }
  for (int i = 0; i < stored->num_fields(); ++i) {
    fields.push_back(stored->field(i)->WithName(fmt::format("__lakefold_stored{}", i)));
    sources.push_back(i);
  }
  const auto open = [&folder, files, stored, sources](std::vector<int> positions) {
    for (int& position : positions) position = sources[position];
    return SelectColumns(folder.Read(files, stored), positions);
  };
  // As a stream, the rows keep their order, which decides the row that stands for its duplicates.
  return {.schema = arrow::schema(fields), .open = open, .stream = true};
}

bool HasRows(const Stream& rows) {
  while (const BatchPtr batch = rows.next()) {
    if (batch->num_rows() > 0) return true;
  }
  return false;
}

// Replaces `file` if it has deleted rows. Returns false if the statement needs columns that it lacks.
bool DeleteFromFile(StateFolder& folder, std::string& file, const SchemaPtr& stored,
                    const RetainedColumns& columns, const DeletedRows& deleted) {
  const sql::QueryInput rows = RetainedAsShown(folder, {file}, stored, columns);
  const std::optional<sql::CompiledQuery> gone = deleted.Among(rows);
  if (!gone || !HasRows(gone->Run())) return gone.has_value();
  std::vector<int> positions(stored->num_fields());
  std::iota(positions.begin(), positions.end(), rows.schema->num_fields() - stored->num_fields());
  file = folder.Write(
      Rename(SelectColumns(deleted.LeftOf(rows).value().Run(), positions), stored->field_names()));
  return true;
}

// While a cut is unfinished, queries read an older version of the table. If VACUUM is about to take that
// version's files, the record moves on to the table as it is.
void EndExpiredCut(const Workspace& workspace, const TableName& name, const TableState& table,
                   int64_t retain_ms) {
  CutRecord cuts(workspace);
  const delta::Snapshot& newest = *table.snapshot();
  const int64_t next = cuts.VisibleVersion(name, newest) + 1;
  if (next <= newest.version() &&
      delta::ReadLoggedCommit(newest, next).timestamp_ms <= table.context().now_ms() - retain_ms)
    cuts.Write({{name.ToString(), CutEntry::Of(&newest)}});
}

}  // namespace

Stream DeletedKeys(const DeletedRows& deleted, const SchemaPtr& keys, const std::function<Stream()>& read) {
  const auto open = [read](const std::vector<int>& positions) { return SelectColumns(read(), positions); };
  const std::optional<sql::CompiledQuery> selected = deleted.Among({.schema = keys, .open = open});
  return selected ? selected->Run() : StreamOf(keys, {});
}

bool DeleteRetainedRows(Table& table, const DeletedRows& deleted) {
  bool reaches_all = true;
  const auto delete_rows = [&](StateFolder& folder, FlowProgress& progress) {
    for (auto& [stream, files] : progress.retained) {
      if (stream.starts_with(kMetKeysPrefix)) continue;
      const auto columns = progress.retained_columns.find(stream);
      // A query that does more than remove duplicates, such as a join, still needs its earlier rows.
      if (columns == progress.retained_columns.end() || columns->second.shown.empty()) {
        reaches_all = false;
        continue;
      }
      const SchemaPtr stored = folder.SchemaOf(files);
      for (std::string& file : files)
        reaches_all &= DeleteFromFile(folder, file, stored, columns->second, deleted);
    }
  };
  EditStateFiles(table, RetainedFolderOf, &FlowProgress::retained, delete_rows);
  return reaches_all;
}

void MergePartialSums(const Workspace& workspace, Table& table) {
  const auto merge = [&](StateFolder& folder, FlowProgress& progress) {
    // A view that another writer has changed gets new sums at its next refresh.
    if (progress.sums.empty() || !IsAsRefreshed(table)) return;
    for (auto& [name, files] : progress.sums) {
      if (files.size() < 2) continue;
      const sql::QueryInput sums = folder.Over(files, {folder.SchemaOf(files)});
      files = {folder.Write(sql::incremental::MergedSums(sums, {workspace.engine, {}}))};
    }
  };
  EditStateFiles(
      table, [](const std::string&) { return std::string(kSumsFolder); }, &FlowProgress::sums, merge);
}

std::vector<std::string> VacuumStored(const Workspace& workspace, const std::optional<TableName>& name,
                                      Table& table, const delta::VacuumOptions& options,
                                      const std::function<void()>& check) {
  const int64_t retain_ms =
      options.retain_ms.value_or(table.snapshot()->config().deleted_file_retention_ms());
  std::vector<std::string> paths = VacuumTable(table, options, [&] {
    if (check) check();
    if (!options.dry_run && name) EndExpiredCut(workspace, *name, table, retain_ms);
  });
  if (options.dry_run || retain_ms > 0) return paths;
  delta::ForgetDeadStatistics(*table.snapshot());
  if (name) ForgetErrorMessages(workspace, *name);
  return paths;
}

}  // namespace lakefold
