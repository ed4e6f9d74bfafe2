#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lakefold/base/storage.h"
#include "lakefold/pipeline/table_name.h"

namespace lakefold::pipeline {

struct StoredView {
  std::string query;
  std::vector<std::string> columns;  // New names for the query's columns, if any.
  std::string catalog;               // With `schema`, where its unqualified names are.
  std::string schema;
  std::string comment;

  bool operator==(const StoredView&) const = default;
};

// The warehouse's folders are the catalog. `catalog/schema/name` is a Delta table, whoever wrote it, or holds
// one small file: a view's definition, or the LOCATION of a table that is kept elsewhere.
class Catalog {
 public:
  Catalog(Storage& storage, std::string warehouse) : storage_(storage), warehouse_(std::move(warehouse)) {}

  const std::string& warehouse() const { return warehouse_; }

  // Where the Delta table of this name is, or would be.
  std::string TablePath(const TableName& name) const;
  bool HasTable(const TableName& name) const;
  std::optional<StoredView> FindView(const TableName& name) const;
  // All tables and views, sorted.
  std::vector<TableName> List() const;
  // Those, and every other name that has a folder.
  std::vector<TableName> ListFolders() const;

  // Throws kAlreadyExists if the name is that of a view, or of a table that is not at `path`.
  void CheckTableCanBeAt(const TableName& name, const std::string& path) const;
  void SetLocation(const TableName& name, const std::string& path);
  void PutView(const TableName& name, const StoredView& view);
  // The files of a table at a LOCATION stay.
  void Drop(const TableName& name);

  // The error for a name that is neither here nor among `defined`, with the likeliest one as help.
  Error NotFound(const TableName& name, const Namespace& names, std::vector<TableName> defined = {}) const;

 private:
  std::string FolderOf(const TableName& name) const;
  std::optional<std::string> ReadEntry(const TableName& name, std::string_view file) const;
  void WriteEntry(const TableName& name, std::string_view file, const std::string& text);

  Storage& storage_;
  std::string warehouse_;
  mutable std::mutex mutex_;
  // Folders that were found: in an object store, looking is slow.
  mutable std::set<TableName> in_lower_case_;
};

// Removes `path` with all that is in it.
void RemoveTree(Storage& storage, const std::string& path);

// Absolute, and without a slash at its end.
std::string WholePath(const std::string& path);

}  // namespace lakefold::pipeline
