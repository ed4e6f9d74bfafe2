#include "lakefold/write/upkeep/vacuum.h"

#include <algorithm>
#include <set>

#include "lakefold/base/threads/thread_pool.h"
#include "lakefold/delta/commit.h"
#include "lakefold/delta/history.h"
#include "lakefold/delta/protocol/errors.h"
#include "lakefold/iceberg/follow.h"
#include "lakefold/table/commit.h"
#include "lakefold/write/slices/compaction.h"

namespace lakefold {
namespace {

// Returns the version that was current at `time_us`, or else the oldest that the log has.
int64_t OldestVersionSince(const delta::Snapshot& newest, int64_t time_us) try {
  return delta::VersionAsOf(newest, time_us);
} catch (const Error& error) {
  if (error.code() != delta::kVersionNotFound) throw;
  const delta::LogListing log = newest.log().List();
  return log.commits.contains(0) || log.checkpoints.empty() ? 0 : log.checkpoints.begin()->first;
}

// Returns the state files from before `cutoff_us` that a version since then still needs. A file is named by
// an unbroken series of versions, which starts with the first chain of writes that was committed after the
// file was written. So the manifests from the oldest within the retention to the end of the next chain name
// them all. Only the last write of a chain can be other than a compaction.
std::set<std::string> OldStateInUse(const delta::Snapshot& newest, int64_t cutoff_us) {
  std::set<std::string> paths;
  delta::Snapshot snapshot =
      delta::Snapshot::LoadVersion(newest.context(), newest.root(), OldestVersionSince(newest, cutoff_us));
  std::set<std::optional<int64_t>> read;
  for (bool may_be_within_chain = true; snapshot.version() < newest.version();) {
    try {
      const Manifest manifest = ReadManifest(snapshot);
      paths.merge(manifest.Files());
      if (manifest.id) read.insert(manifest.id);
    } catch (...) {
      // Format 1 kept no old manifest, and a shorter retention may have removed one.
      if (CurrentError().code() == kIoError) throw;
    }
    if (read.size() > 1 && !may_be_within_chain) break;
    const delta::Actions next = delta::ReadLoggedCommit(newest, snapshot.version() + 1).actions;
    may_be_within_chain = next.info.operation == kOptimizeOperation;
    snapshot.Advance(next);
  }
  return paths;
}

// RESTORE names old state files again, after a gap in their series of versions.
std::set<std::string> RestoredState(const delta::Snapshot& newest, int64_t cutoff_us) {
  std::set<std::string> paths;
  const int64_t oldest = OldestVersionSince(newest, cutoff_us);
  for (int64_t version = newest.version(); version > oldest; --version) {
    const std::optional<delta::Actions> commit = newest.log().ReadCommit(version);
    if (!commit || commit->info.operation != delta::kRestoreOperation) continue;
    const auto txn = std::ranges::find(commit->txns, kManifestAppId, &delta::Txn::app_id);
    try {
      if (txn != commit->txns.end()) paths.merge(ReadManifest(newest, txn->version).Files());
    } catch (const Error& error) {
      if (error.code() != kFileNotFound) throw;  // A shorter retention may have removed the manifest.
    }
  }
  return paths;
}

// Returns the files of hidden state that no version within the retention needs.
std::vector<std::string> ExpiredState(const TableState& table, const delta::VacuumOptions& options) {
  const int64_t retain_ms =
      options.retain_ms.value_or(table.snapshot()->config().deleted_file_retention_ms());
  const std::string& root = table.definition().path;
  Storage& storage = *table.context().storage;
  std::vector<std::string> folders = {std::string(kStateFolder), std::string(kSumsFolder)};
  for (const FileInfo& flow : storage.List(JoinPath(root, kRetainedFolder))) {
    if (flow.is_folder && !flow.is_link)
      folders.push_back(RetainedFolderOf(std::string(FileName(flow.path))));
  }

  const int64_t cutoff_us = (options.as_of_ms.value_or(table.context().now_ms()) - retain_ms) * 1000;
  const std::set<std::string> in_use = table.manifest().Files();
  std::vector<std::string> paths;
  for (const std::string& folder : folders) {
    for (const FileInfo& file : storage.List(JoinPath(root, folder))) {
      const std::string path = JoinPath(folder, FileName(file.path));
      const bool is_old = retain_ms == 0 || file.modified_us <= cutoff_us;
      if (is_old && !file.is_folder && IsStateFileName(FileName(path)) && !in_use.contains(path))
        paths.push_back(path);
    }
  }
  if (!paths.empty() && retain_ms > 0) {
    std::set<std::string> retained = OldStateInUse(*table.snapshot(), cutoff_us);
    retained.merge(RestoredState(*table.snapshot(), cutoff_us));
    std::erase_if(paths, [&](const std::string& path) { return retained.contains(path); });
  }
  for (std::string& path : paths) path = JoinPath(root, path);
  return paths;
}

}  // namespace

// Without a lock, a file that no commit names may belong to a write in progress. But a writer that loses its
// race writes all its files anew. So once the version after the listing is our own empty commit, the *fence*,
// no commit can name a listed file.
std::vector<std::string> VacuumTable(Table& table, const delta::VacuumOptions& wanted,
                                     const std::function<void()>& check) {
  constexpr int kRemovalsAtOnce = 16;
  std::vector<std::string> paths;
  std::vector<std::string> of_iceberg;
  RepeatUntilWon(table, [&](Turn& turn) {
    const delta::Snapshot& snapshot = *table.snapshot();
    if (check) check();
    delta::VacuumOptions options = wanted;
    options.as_of_ms = wanted.as_of_ms.value_or(table.context().now_ms());
    const int64_t retain_ms = options.retain_ms.value_or(snapshot.config().deleted_file_retention_ms());
    const int64_t cutoff_ms =
        retain_ms == 0 ? std::numeric_limits<int64_t>::max() : *options.as_of_ms - retain_ms;
    std::ranges::move(iceberg::ExpireSnapshots(snapshot, cutoff_ms, options.dry_run),
                      std::back_inserter(of_iceberg));
    paths = ExpiredState(table, options);
    const size_t state_files = paths.size();
    std::ranges::move(delta::Vacuum(snapshot, {options.retain_ms, options.dry_run || !turn.has_lock(),
                                               options.as_of_ms, options.expires_log}),
                      std::back_inserter(paths));
    if (options.dry_run) return true;
    if (!turn.has_lock() && !paths.empty() && !turn.CommitFence("VACUUM START")) return false;
    ThreadPool(kRemovalsAtOnce).ParallelFor(turn.has_lock() ? state_files : paths.size(), [&](size_t i) {
      table.context().storage->Remove(paths[i]);
    });
    if (!turn.has_lock() && options.expires_log) delta::ExpireLog(snapshot);
    return true;
  });
  std::ranges::move(of_iceberg, std::back_inserter(paths));
  return paths;
}

}  // namespace lakefold
