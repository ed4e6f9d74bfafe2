#include "lakefold/iceberg/follow.h"

#include "lakefold/iceberg/edition.h"
#include "lakefold/iceberg/next_edition.h"

namespace lakefold::iceberg {
namespace {

// A table that was put back from a backup may lack the version that an edition shows.
bool Shows(const Edition& edition, const delta::Snapshot& table) {
  return IsOfTable(edition, table) &&
         (edition.delta_version == table.version() ||
          (edition.delta_version > table.version() && table.log().HasVersion(edition.delta_version)));
}

// A writer that loses the race for a number goes on from the winner's edition.
Edition CurrentEdition(const delta::Snapshot& table) {
  Storage& storage = *table.context().storage;
  for (;;) {
    Edition edition = Edition::Newest(storage, table.root());
    if (Shows(edition, table)) return edition;
    edition = NextEdition(table, std::move(edition));
    if (edition.Commit(storage, table.root())) return edition;
  }
}

// Returns the number of the oldest edition that a reader may still be given.
int64_t DropOldSnapshots(const delta::Snapshot& table, int64_t cutoff_ms, bool dry_run) {
  Storage& storage = *table.context().storage;
  for (;;) {
    Edition edition = dry_run ? Edition::Newest(storage, table.root()) : CurrentEdition(table);
    if (edition.metadata.is_null()) return 0;
    const nlohmann::json snapshots = edition.metadata["snapshots"];
    KeepSnapshots(edition.metadata, [&](const nlohmann::json& snapshot) {
      return snapshot == snapshots.back() || snapshot["timestamp-ms"] > cutoff_ms;
    });
    const bool has_dropped = edition.metadata["snapshots"].size() < snapshots.size();
    edition.number += has_dropped ? 1 : 0;
    if (!dry_run && has_dropped && !edition.Commit(storage, table.root())) continue;
    if (!dry_run) edition.Show(storage, table.root());
    return edition.metadata["snapshots"].front()["sequence-number"];
  }
}

}  // namespace

MetadataFile Follow(const delta::Snapshot& table) {
  Edition edition = CurrentEdition(table);
  std::string url = edition.Show(*table.context().storage, table.root());
  return {std::move(url), std::move(edition.metadata)};
}

// A part is named by an unbroken series of editions. So the oldest that stays names all older parts that
// must.
std::vector<std::string> ExpireSnapshots(const delta::Snapshot& table, int64_t cutoff_ms, bool dry_run) {
  Storage& storage = *table.context().storage;
  if (!table.config().wants_iceberg()) {
    if (!dry_run) RemoveMetadata(storage, table.root());
    return {};
  }
  const std::optional<Edition> oldest =
      Edition::Read(storage, table.root(), DropOldSnapshots(table, cutoff_ms, dry_run));
  if (!oldest) return {};
  const std::set<std::string> in_use = oldest->Parts();
  std::vector<std::string> paths;
  for (const auto& [path, number] : FilesOfEditions(storage, table.root())) {
    if (number < oldest->number && !in_use.contains(std::string(FileName(path)))) paths.push_back(path);
  }
  // What readers open goes first.
  std::ranges::reverse(paths);
  if (!dry_run) std::ranges::for_each(paths, std::bind_front(&Storage::Remove, &storage));
  return paths;
}

std::vector<std::string> MissingParts(const delta::Snapshot& table) {
  Storage& storage = *table.context().storage;
  const Edition edition = table.config().wants_iceberg() ? Edition::Newest(storage, table.root()) : Edition();
  std::vector<std::string> paths;
  if (!IsOfTable(edition, table)) return paths;
  for (const std::string& name : edition.Parts())
    paths.push_back(JoinPath(JoinPath(table.root(), kPartsFolder), name));
  std::erase_if(paths, [&](const std::string& path) { return storage.Stat(path).has_value(); });
  return paths;
}

void RemoveMetadata(Storage& storage, const std::string& root) {
  const std::map<std::string, int64_t> files = FilesOfEditions(storage, root);
  if (files.empty()) return;
  storage.Remove(HintPath(root));
  for (auto file = files.rbegin(); file != files.rend(); ++file) storage.Remove(file->first);
  for (const std::string& folder : {JoinPath(root, "metadata"), JoinPath(root, kPartsFolder)}) {
    if (storage.List(folder).empty()) storage.Remove(folder);
  }
}

}  // namespace lakefold::iceberg
