#include "lakefold/mirror/idle_positions.h"

#include "lakefold/base/digest.h"
#include "lakefold/base/json_text.h"
#include "lakefold/mirror/roster.h"

namespace lakefold {
namespace {

std::optional<Position> Beyond(const nlohmann::json& entries, const TableName& table, Position committed) {
  const auto entry = entries.find(table.table);
  if (entry == entries.end() || entry->at("after") != Digest(JsonText(committed.value))) return std::nullopt;
  committed.value = committed.value.patch(entry->at("patch"));
  return committed;
}

}  // namespace

IdlePositions::File& IdlePositions::FileOf(const TableName& table) {
  const std::string path = MirrorFile(workspace_, {table.catalog, table.schema}, kFile);
  File& file = files_[path];
  if (file.stored.is_null()) file.stored = ReadMirrorFile(workspace_.storage(), path);
  return file;
}

Position IdlePositions::Latest(const TableName& table, const Position& committed) {
  const std::lock_guard lock(mutex_);
  const File& file = FileOf(table);
  if (std::optional<Position> noted = Beyond(file.noted, table, committed)) return *std::move(noted);
  return Beyond(file.stored, table, committed).value_or(committed);
}

std::optional<Position> IdlePositions::Stored(const TableName& table, const Position& committed) {
  const std::lock_guard lock(mutex_);
  return Beyond(FileOf(table).stored, table, committed);
}

void IdlePositions::Note(const TableName& table, const Position& committed, const Position& reached) {
  nlohmann::json entry = {{"after", Digest(JsonText(committed.value))},
                          {"patch", nlohmann::json::diff(committed.value, reached.value)}};
  const std::lock_guard lock(mutex_);
  FileOf(table).noted[table.table] = std::move(entry);
}

void IdlePositions::Store() {
  const std::lock_guard lock(mutex_);
  for (auto& [path, file] : files_) {
    if (file.noted.empty()) continue;
    nlohmann::json entries = ReadMirrorFile(workspace_.storage(), path);
    entries.update(file.noted);
    if (entries != file.stored) workspace_.storage().Replace(path, JsonText(entries) + '\n');
    file = {std::move(entries)};
  }
}

void IdlePositions::Forget() {
  const std::lock_guard lock(mutex_);
  files_.clear();
}

}  // namespace lakefold
