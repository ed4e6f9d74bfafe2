#include "lakefold/catalog/table_removal.h"

#include <algorithm>
#include <vector>

#include "lakefold/delta/log.h"
#include "lakefold/delta/own_files.h"
#include "lakefold/iceberg/follow.h"
#include "lakefold/table/flow_progress.h"
#include "lakefold/table/manifest.h"

namespace lakefold {
namespace {

// Files go from the last name to the first, so that the log loses its newest version first.
void RemoveTree(Storage& storage, const std::string& path) {
  std::vector<FileInfo> entries = storage.List(path);
  std::ranges::sort(entries, std::greater(), &FileInfo::path);
  for (const FileInfo& entry : entries)
    entry.is_folder && !entry.is_link ? RemoveTree(storage, entry.path) : storage.Remove(entry.path);
  storage.Remove(path);
}

bool IsInStateFolder(std::string_view inside) {
  const std::string_view top = inside.substr(0, inside.find('/'));
  return top == kStateFolder || top == kRetainedFolder || top == kSumsFolder;
}

// Finds what belongs to a table, apart from its log.
class TableParts {
 public:
  TableParts(Storage& storage, const std::string& root) : context_{&storage}, own_(context_, root) {
    AddFolder(root, "");
  }

  std::vector<std::string> paths;  // A folder comes after what it holds.

 private:
  // Returns whether all that the folder holds is the table's.
  bool AddFolder(const std::string& folder, const std::string& inside) {
    bool has_only_own = true;
    for (const FileInfo& entry : context_.storage->List(folder)) {
      if (inside.empty() && entry.path == LogFolder(folder)) continue;
      const bool is_own = !entry.is_link && IsOwn(entry, inside);
      if (is_own) paths.push_back(entry.path);
      has_only_own = has_only_own && is_own;
    }
    return has_only_own;
  }

  bool IsOwn(const FileInfo& entry, const std::string& parent) {
    std::string_view name = FileName(entry.path);
    const std::string inside = JoinPath(parent, name);
    if (entry.is_folder) {
      return (IsInStateFolder(inside) || own_.HasFolder(inside)) &&
             !context_.storage->Stat(LogFolder(entry.path)) && AddFolder(entry.path, inside);
    }
    if (IsInStateFolder(inside)) return IsStateFileName(name) || name == kLastVacuumFile;
    // Hadoop keeps the checksum of a file `a` in `.a.crc`.
    if (name.starts_with('.') && name.ends_with(".crc")) name = name.substr(1, name.rfind('.') - 1);
    return own_.HasFile(JoinPath(parent, name));
  }

  std::string LogFolder(const std::string& root) const {
    return delta::Log(*context_.storage, root).folder();
  }

  const Context context_;
  delta::OwnFiles own_;
};

}  // namespace

// The log goes before the files, so that a crash leaves no table whose files are missing.
void RemoveTable(Storage& storage, const std::string& root) {
  iceberg::RemoveMetadata(storage, root);
  const TableParts parts(storage, root);
  RemoveTree(storage, delta::Log(storage, root).folder());
  for (const std::string& path : parts.paths) storage.Remove(path);
}

}  // namespace lakefold
