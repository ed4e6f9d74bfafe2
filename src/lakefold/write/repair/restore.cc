#include "lakefold/write/repair/restore.h"

#include <arrow/type.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/delta/change_feed.h"
#include "lakefold/delta/protocol/deletion_vector.h"
#include "lakefold/delta/protocol/features.h"
#include "lakefold/delta/protocol/paths.h"
#include "lakefold/table/errors.h"
#include "lakefold/table/properties.h"
#include "lakefold/write/repair/net_changes.h"

namespace lakefold {
namespace {

Error CannotRestore(const TableState& earlier, const std::string& reason) {
  return Error(kCannotRestore, fmt::format("`{}` cannot be restored to version {}: {}",
                                           earlier.definition().name, earlier.snapshot()->version(), reason))
      .Note(
          "an old version is kept for the table's delta.deletedFileRetentionDuration, unless VACUUM or an "
          "erasure removes it");
}

const Manifest& ManifestToRestore(const TableState& earlier) try {
  return earlier.manifest();
} catch (const Error& error) {
  throw CannotRestore(earlier, error.code() == kDamagedState ? "its hidden state is gone" : error.message());
}

void CheckFilesPresent(const TableState& table, const TableState& earlier,
                       std::span<const delta::AddFile> returning) {
  const std::string& root = table.definition().path;
  std::vector<std::string> paths;
  for (const delta::AddFile& file : returning) {
    paths.push_back(delta::ResolvePath(root, file.path));
    const auto vector =
        file.deletion_vector ? delta::DeletionVectorPath(root, *file.deletion_vector) : std::nullopt;
    if (vector) paths.push_back(*vector);
  }
  const std::set<std::string> in_use = table.manifest().Files();
  for (const std::string& path : earlier.manifest().Files()) {
    if (!in_use.contains(path)) paths.push_back(JoinPath(root, path));
  }
  table.context().ParallelFor(paths.size(), [&](size_t index) {
    if (!table.context().storage->Stat(paths[index])) throw CannotRestore(earlier, paths[index] + " is gone");
  });
}

std::set<std::string> DigestsOfErasedKeys(const TableState& table) {
  std::set<std::string> digests;
  for (const std::string& text : table.Erasures()) digests.insert(nlohmann::json::parse(text).at("key"));
  return digests;
}

// The owner stays, and identity numbers that have been given out are not given again.
void KeepPresent(const Manifest& present, Manifest& restored) {
  if (present.owner) restored.owner = present.owner;
  if (present.identity && restored.identity)
    restored.identity->used = std::max(present.identity->used, restored.identity->used);
  if (restored.kind != StoredKind::kMaterializedView) return;
  for (auto& [key, progress] : restored.flows) {
    progress.inputs.clear();
    progress.versions.clear();
  }
}

delta::TableConfig RestoredConfig(const TableState& table, const TableState& earlier) {
  delta::Metadata metadata = earlier.snapshot()->config().metadata();
  // These properties describe the log or protect the table, whatever its rows are.
  for (const auto& [key, value] : table.snapshot()->config().metadata().configuration) {
    if (EqualsIgnoreCase(key, kResetAllowed) || key.starts_with("delta.inCommitTimestamp") ||
        key == delta::kEnableInCommitTimestamps || key == "delta.columnMapping.maxColumnId")
      metadata.configuration[key] = value;
  }
  const delta::TableConfig& present = table.snapshot()->config();
  const delta::TableConfig& restored = earlier.snapshot()->config();
  if (restored.column_mapping() != "none" && present.column_mapping() == "none")
    throw CannotRestore(earlier, "its column mapping has been dropped since");
  return {delta::WithFeatures(&present.protocol(), delta::FeaturesOf(restored.protocol())),
          std::move(metadata)};
}

// Returns the names that the earlier version's columns have now, where those differ.
delta::StringMap PresentNames(const TableState& table, const TableState& earlier) {
  delta::StringMap names;
  if (table.snapshot()->config().metadata().schema_json ==
      earlier.snapshot()->config().metadata().schema_json)
    return names;
  for (const std::string& column : earlier.schema()->field_names()) names[ToLower(column)] = ToLower(column);
  for (int64_t version = earlier.snapshot()->version() + 1; version <= table.snapshot()->version();
       ++version) {
    const delta::StringMap former =
        delta::FormerColumnNames(delta::ReadLoggedCommit(*table.snapshot(), version).actions.info);
    for (auto& [column, name] : names) {
      const auto renamed = std::ranges::find(former, name, &delta::StringMap::value_type::second);
      if (!name.empty() && (renamed != former.end() || former.contains(name)))
        name = renamed != former.end() ? renamed->first : "";
    }
  }
  std::erase_if(names, [](const auto& entry) { return entry.first == entry.second; });
  return names;
}

// Returns the positions of the columns by which a row stays the same row through an update.
std::vector<int> IdentityOfRows(const PreparedWrite& write) {
  std::vector<std::string> names = write.config().schema()->field_names();
  if (const std::optional<CdcState>& cdc = write.manifest.cdc) {
    names = cdc->keys;
    if (cdc->stored_as != fold::StoredAs::kScd1) names.emplace_back(fold::kStartAt);
    if (cdc->stored_as == fold::StoredAs::kBitemporal) names.emplace_back(fold::kSystemStartAt);
  }
  std::vector<int> positions;
  for (const std::string& name : names)
    positions.push_back(FindField(write.config().schema()->fields(), name).value());
  return positions;
}

// Whether the present rows can be read as rows of the earlier version.
bool AreComparable(const TableState& table, const TableState& earlier) {
  const auto stored_as = [](const TableState& state) {
    return state.manifest().cdc ? std::optional(state.manifest().cdc->stored_as) : std::nullopt;
  };
  return (!table.manifest().cdc || stored_as(table) == stored_as(earlier)) &&
         table.snapshot()->config().metadata().partition_columns ==
             earlier.snapshot()->config().metadata().partition_columns &&
         HoldsWithoutLoss(arrow::struct_(earlier.schema()->fields()),
                          arrow::struct_(table.schema()->fields()));
}

}  // namespace

PreparedWrite PrepareRestore(const TableState& table, int64_t version) {
  const Context& context = table.context();
  const Table earlier(table.definition(),
                      delta::Snapshot::LoadVersion(context, table.definition().path, version));
  PreparedWrite write(table, delta::kRestoreOperation);
  write.manifest = ManifestToRestore(earlier);
  if (!std::ranges::includes(DigestsOfErasedKeys(earlier), DigestsOfErasedKeys(table)))
    throw CannotRestore(earlier, "a key has been erased since, and would come back");
  KeepPresent(table.manifest(), write.manifest);
  write.Reconfigure(RestoredConfig(table, earlier));
  write.files = earlier.snapshot()->files();
  write.parameters["version"] = std::to_string(version);
  if (const delta::StringMap names = PresentNames(table, earlier); !names.empty())
    write.parameters[delta::kFormerColumnNames] = nlohmann::json(names).dump();

  delta::Actions actions = write.FileActions(table);
  CheckFilesPresent(table, earlier, actions.adds);
  if (!AreComparable(table, earlier)) {
    write.counts.inserted_rows = delta::LiveRowCount(write.files);
    write.counts.deleted_rows = delta::LiveRowCount(table.snapshot()->files());
    return write;
  }
  for (delta::AddFile& file : actions.adds) file.data_change = true;
  for (delta::RemoveFile& file : actions.removes) file.data_change = true;
  actions.info.parameters = write.parameters;
  const delta::ChangeFeed by_files(context, write.root(), write.config(), {{.actions = std::move(actions)}});
  write.counts = WriteNetChanges(write, by_files.Read(), IdentityOfRows(write));
  return write;
}

}  // namespace lakefold
