#include "lakefold/delta/vacuum.h"

#include <algorithm>
#include <set>

#include "lakefold/delta/commit.h"
#include "lakefold/delta/deletion_vector.h"
#include "lakefold/delta/features.h"
#include "lakefold/delta/history.h"
#include "lakefold/delta/paths.h"

namespace lakefold::delta {
namespace {

// Files go by their names alone, which are unique: the log may spell a path in many ways.
std::set<std::string, std::less<>> NamesInUse(const Snapshot& table, int64_t cutoff_ms) {
  std::set<std::string, std::less<>> names;
  const auto keep = [&](const auto& file) {
    names.emplace(FileName(PercentDecode(file.path)));
    if (!file.deletion_vector) return;
    if (const auto path = DeletionVectorPath(table.root(), *file.deletion_vector))
      names.emplace(FileName(*path));
  };
  const auto keep_recent = [&](const RemoveFile& file) {
    if (file.deleted_ms > cutoff_ms) keep(file);
  };
  std::ranges::for_each(table.files(), keep);
  std::ranges::for_each(table.ReadTombstones(), keep_recent);
  // Checkpoints keep only the newest tombstones.
  for (const auto& [version, file] : table.log().List().commits) {
    if (file.modified_us / 1000 <= cutoff_ms) continue;
    std::ranges::for_each(ReadLoggedCommit(table, version).actions.removes, keep_recent);
  }
  return names;
}

bool IsHidden(const FileInfo& entry) {
  const std::string_view name = FileName(entry.path);
  if (!entry.is_folder) return name.starts_with('_') || name.starts_with('.');
  if (name == kChangeDataFolder || name.find('=') != std::string_view::npos) return false;
  return name.starts_with('_') || name.starts_with('.') || name == "metadata";  // The last is Iceberg's.
}

struct Sweep {
  Storage& storage;
  std::set<std::string, std::less<>> in_use;
  int64_t cutoff_ms;
  bool dry_run;
  std::vector<std::string> removed;

  // Returns whether the folder is empty afterwards. Those go too, as a partition's name holds its value.
  bool Clean(const std::string& folder) {
    bool emptied = true;
    for (const FileInfo& entry : storage.List(folder)) {
      const bool goes = IsGarbage(entry) && entry.modified_us / 1000 <= cutoff_ms;
      if (goes && !dry_run) storage.Remove(entry.path);
      if (goes && !entry.is_folder) removed.push_back(entry.path);
      emptied &= goes;
    }
    return emptied;
  }

  bool IsGarbage(const FileInfo& entry) {
    if (IsHidden(entry)) return false;
    if (!entry.is_folder) return !in_use.contains(FileName(entry.path));
    const bool other_table = storage.Stat(Log(storage, entry.path).folder()).has_value();
    return !other_table && Clean(entry.path);
  }
};

}  // namespace

std::vector<std::string> Vacuum(const Snapshot& table, const VacuumOptions& options) {
  CheckWriterFeatures(table.config().protocol());
  const Context& context = table.context();
  const int64_t cutoff_ms =
      context.now_ms() - options.retain_ms.value_or(table.config().deleted_file_retention_ms());
  Sweep sweep{*context.storage, NamesInUse(table, cutoff_ms), cutoff_ms, options.dry_run};
  sweep.Clean(table.root());
  if (!options.dry_run) ExpireLog(table);
  std::ranges::sort(sweep.removed);
  return sweep.removed;
}

}  // namespace lakefold::delta
