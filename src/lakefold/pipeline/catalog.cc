#include "lakefold/pipeline/catalog.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>

#include "lakefold/base/text.h"
#include "lakefold/pipeline/errors.h"

namespace lakefold::pipeline {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoredView, query, columns, catalog, schema, comment)

namespace {

constexpr std::string_view kViewFile = "_view.json";
constexpr std::string_view kLocationFile = "_location";
constexpr std::string_view kLogFolder = "_delta_log";

std::vector<std::string> Subfolders(Storage& storage, const std::string& folder) {
  std::vector<std::string> paths;
  for (FileInfo& entry : storage.List(folder)) {
    if (entry.is_folder && FileName(entry.path).find('.') == std::string::npos)
      paths.push_back(std::move(entry.path));
  }
  return paths;
}

// Another writer may have spelt the name with capitals.
std::string FolderInAnyCase(Storage& storage, const std::string& parent, const std::string& name) {
  std::string path = JoinPath(parent, name);
  if (storage.Stat(path)) return path;
  for (const std::string& other : Subfolders(storage, parent)) {
    if (EqualsIgnoreCase(FileName(other), name)) return other;
  }
  return path;
}

}  // namespace

std::string WholePath(const std::string& path) {
  if (path.find("://") != std::string::npos) return path.substr(0, path.find_last_not_of('/') + 1);
  return (std::filesystem::absolute(path) / "").lexically_normal().parent_path();
}

std::string Catalog::FolderOf(const TableName& name) const {
  std::string folder = JoinPath(JoinPath(JoinPath(warehouse_, name.catalog), name.schema), name.table);
  const std::lock_guard lock(mutex_);
  if (in_lower_case_.contains(name) || storage_.Stat(folder)) {
    in_lower_case_.insert(name);
    return folder;
  }
  return FolderInAnyCase(
      storage_, FolderInAnyCase(storage_, FolderInAnyCase(storage_, warehouse_, name.catalog), name.schema),
      name.table);
}

std::optional<std::string> Catalog::ReadEntry(const TableName& name, std::string_view file) const {
  return ReadIfPresent(storage_, JoinPath(FolderOf(name), file));
}

void Catalog::WriteEntry(const TableName& name, std::string_view file, const std::string& text) {
  const std::string path = JoinPath(FolderOf(name), file);
  if (!storage_.PutIfAbsent(path, text)) storage_.Replace(path, text);
}

std::string Catalog::TablePath(const TableName& name) const {
  return ReadEntry(name, kLocationFile).value_or(FolderOf(name));
}

bool Catalog::HasTable(const TableName& name) const {
  return storage_.Stat(JoinPath(TablePath(name), kLogFolder)).has_value();
}

std::optional<StoredView> Catalog::FindView(const TableName& name) const {
  const std::optional<std::string> text = ReadEntry(name, kViewFile);
  if (!text) return std::nullopt;
  try {
    return nlohmann::json::parse(*text).get<StoredView>();
  } catch (const nlohmann::json::exception&) {
    throw Error(kInvalidData, fmt::format("{} is damaged", JoinPath(FolderOf(name), kViewFile)))
        .Help("remove it, and create the view again");
  }
}

std::vector<TableName> Catalog::List() const {
  std::vector<TableName> names = ListFolders();
  std::erase_if(names, [&](const TableName& name) { return !HasTable(name) && !ReadEntry(name, kViewFile); });
  return names;
}

std::vector<TableName> Catalog::ListFolders() const {
  std::vector<TableName> names;
  for (const std::string& catalog : Subfolders(storage_, warehouse_)) {
    for (const std::string& schema : Subfolders(storage_, catalog)) {
      for (const std::string& table : Subfolders(storage_, schema))
        names.push_back({ToLower(FileName(catalog)), ToLower(FileName(schema)), ToLower(FileName(table))});
    }
  }
  std::ranges::sort(names);
  return names;
}

void Catalog::CheckTableCanBeAt(const TableName& name, const std::string& path) const {
  if (ReadEntry(name, kViewFile)) {
    throw Error(kAlreadyExists, fmt::format("`{}` is a view", name.ToString())).Help("DROP VIEW it first");
  }
  if (WholePath(TablePath(name)) != WholePath(path) && HasTable(name)) {
    throw Error(kAlreadyExists,
                fmt::format("`{}` is kept at {}, not at {}", name.ToString(), TablePath(name), path))
        .Help("a table's LOCATION cannot change: move its folder there, or DROP TABLE it first");
  }
}

void Catalog::SetLocation(const TableName& name, const std::string& path) {
  if (WholePath(TablePath(name)) != WholePath(path)) WriteEntry(name, kLocationFile, WholePath(path));
}

void Catalog::PutView(const TableName& name, const StoredView& view) {
  WriteEntry(name, kViewFile, nlohmann::json(view).dump());
}

// The log goes first and from its end, so that a crash leaves no table whose files are missing.
void Catalog::Drop(const TableName& name) {
  const std::string folder = FolderOf(name);
  const std::shared_ptr<void> turn = storage_.Lock(folder);
  RemoveTree(storage_, JoinPath(folder, kLogFolder));
  RemoveTree(storage_, folder);
}

Error Catalog::NotFound(const TableName& name, const Namespace& names, std::vector<TableName> defined) const {
  for (TableName& stored : List()) defined.push_back(std::move(stored));
  return Error(kTableNotFound, fmt::format("there is no table or view `{}`", names.Abbreviate(name)))
      .Note(fmt::format("it would be at {}", TablePath(name)))
      .Help(names.Suggest(name, defined).value_or(""));
}

void RemoveTree(Storage& storage, const std::string& path) {
  std::vector<FileInfo> entries = storage.List(path);
  std::ranges::sort(entries, std::greater(), &FileInfo::path);
  for (const FileInfo& entry : entries) {
    // What a link points to is not ours to remove.
    if (entry.is_folder && !std::filesystem::is_symlink(entry.path)) {
      RemoveTree(storage, entry.path);
    } else {
      storage.Remove(entry.path);
    }
  }
  storage.Remove(path);
}

}  // namespace lakefold::pipeline
