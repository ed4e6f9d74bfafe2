#include "lakefold/pipeline/open_tables.h"

#include "lakefold/delta/snapshot.h"

namespace lakefold::pipeline {

std::unique_ptr<target::Table> OpenTables::Take(target::TableDefinition definition) {
  Kept kept = std::move(by_name_[definition.name]);
  const bool is_same = kept.table && kept.table->definition().path == definition.path &&
                       kept.commit_time_us && kept.commit_time_us == CommitTimeUs(*kept.table);
  if (!is_same) return std::make_unique<target::Table>(context_, std::move(definition));
  kept.table->Update();
  return std::move(kept.table);
}

void OpenTables::Keep(std::unique_ptr<target::Table> table) {
  Kept& kept = by_name_[table->definition().name];
  kept.commit_time_us = CommitTimeUs(*table);
  kept.table = std::move(table);
}

// Of the file in the log that holds the table's version.
std::optional<int64_t> OpenTables::CommitTimeUs(const target::Table& table) const {
  const delta::Snapshot& snapshot = *table.snapshot();
  const std::optional<FileInfo> file = context_.storage->Stat(snapshot.log().CommitPath(snapshot.version()));
  return file ? std::optional(file->modified_us) : std::nullopt;
}

}  // namespace lakefold::pipeline
