#include "lakefold/table/commit.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include "lakefold/base/change_types.h"
#include "lakefold/base/uuid.h"
#include "lakefold/delta/commit.h"
#include "lakefold/delta/history.h"
#include "lakefold/delta/scan.h"
#include "lakefold/iceberg/follow.h"
#include "lakefold/table/change_files.h"

namespace lakefold {
namespace {

// Writes change files that delete all old rows and insert all new ones, unless the schema changes.
void DescribeReplacement(const delta::Snapshot* old, PreparedWrite& write) {
  if (!write.has_change_feed() || !old || old->files().empty() ||
      !old->schema()->Equals(write.config().schema()))
    return;
  WriteChangeFiles(write, delta::Scan(*old), kDeleteChange);
  WriteChangeFiles(write, delta::ScanFiles(write.context(), write.root(), write.config(), write.files),
                   kInsertChange);
}

// The commit stands whatever happens here. Its run or statement tries again when it ends, and reports a
// failure.
void UpdateIceberg(const delta::Snapshot& table, bool had_iceberg) try {
  if (table.config().wants_iceberg()) {
    iceberg::Follow(table);
  } else if (had_iceberg) {
    iceberg::RemoveMetadata(*table.context().storage, table.root());
  }
} catch (const Error& error) {
  if (error.code() == kInternal) throw;
}

// Only another version's files can come back with its configuration.
void CheckFilesSuit(const delta::Snapshot& table, const PreparedWrite& write, const delta::Actions& actions) {
  if (table.config() == write.config() || actions.info.operation == delta::kRestoreOperation) return;
  Require(
      !delta::NeedsNewFiles(table.config(), write.config()) || actions.removes.size() == table.files().size(),
      "a commit leaves no file that its columns have outgrown");
}

}  // namespace

Turn::Turn(Table& table)
    : table_(table),
      lock_(table.is_in_draft() ? table.draft_->turn_.lock_
                                : table.context().storage->Lock(table.definition().path)) {
  table.Update();
}

delta::CommitInfo Turn::Describe(const PreparedWrite& write) const {
  delta::CommitInfo info{write.operation_,
                         write.parameters,
                         {{"numTargetRowsInserted", std::to_string(write.counts.inserted_rows)},
                          {"numTargetRowsUpdated", std::to_string(write.counts.updated_rows)},
                          {"numTargetRowsDeleted", std::to_string(write.counts.deleted_rows)}}};
  if (table_.is_being_refreshed_ && table_.rereads_all_input_)
    info.parameters.emplace(delta::kRereadsAllInput, "true");
  if (!table_.cut_of_.empty()) info.parameters.emplace(kCutOfParameter, table_.cut_of_);
  return info;
}

bool Turn::Commit(PreparedWrite write) {
  if (table_.is_in_draft()) {
    table_.draft_->Add(std::move(write));
    return true;
  }
  const Manifest& stored = table_.manifest_;
  Manifest& manifest = write.manifest;
  manifest.table_version = stored.table_version;
  manifest.retained_since = stored.retained_since;
  if (write.replaces_rows_) DescribeReplacement(table_.snapshot(), write);
  delta::Actions actions = write.FileActions(table_);
  if (write.txn) actions.txns.push_back(*write.txn);
  const bool changes_log = write.txn || !actions.adds.empty() || !actions.removes.empty() ||
                           !table_.snapshot() || !(table_.snapshot()->config() == write.config());

  // Once a table has a manifest, each of lakefold's writes brings a new one. Other engines' commits do not.
  if ((changes_log && stored.id) || table_.is_being_refreshed_ || manifest.Format() != stored.Format()) {
    manifest.id = RandomId();
    manifest.table_version = table_.snapshot() ? table_.snapshot()->version() + 1 : 0;
    if (!manifest.retained_since)
      manifest.retained_since = {manifest.table_version, table_.context().now_ms()};
    write.context().storage->Write(JoinPath(write.state_folder(), Manifest::FileName(*manifest.id)),
                                   manifest.Format());
    actions.txns.push_back({kManifestAppId, *manifest.id});
  } else if (!changes_log) {
    return true;
  }
  actions.info = Describe(write);
  if (table_.snapshot()) CheckFilesSuit(*table_.snapshot(), write, actions);
  const bool had_iceberg = table_.snapshot() && table_.snapshot()->config().wants_iceberg();

  std::vector<std::string> staged = write.HandOver();
  if (!delta::TryCommit(table_.context(), write.root(), table_.snapshot_, write.config(),
                        std::move(actions))) {
    for (std::string& path : staged) write.Adopt(std::move(path));
    std::ignore = table_.LoadManifest();
    return false;
  }
  table_.manifest_ = std::move(manifest);
  table_.problem_.reset();
  table_.is_being_refreshed_ = false;
  UpdateIceberg(*table_.snapshot(), had_iceberg);
  return true;
}

bool Turn::Commit(WriteChain chain) {
  Require(chain.base_ == &state(), "a chain starts from the state of the turn that commits it");
  for (PreparedWrite& write : chain.writes_) {
    if (!Commit(std::move(write))) return false;
  }
  return true;
}

bool Turn::CommitFence(std::string_view operation) {
  std::optional<delta::Snapshot> snapshot = table_.snapshot_;
  return delta::TryCommit(table_.context(), table_.definition().path, snapshot, table_.snapshot()->config(),
                          {.info = {std::string(operation)}});
}

Draft::Draft(Table& table)
    : table_(table), turn_(table), base_(static_cast<const TableState&>(table)), chain_(base_) {
  table.draft_ = this;
  table.is_draft_ = true;
}

Draft::~Draft() { End(); }

void Draft::Add(PreparedWrite write) {
  chain_.Add(std::move(write));
  static_cast<TableState&>(table_) = chain_.Result();
  table_.is_draft_ = true;
}

void Draft::End() {
  if (std::exchange(table_.draft_, nullptr) != nullptr) static_cast<TableState&>(table_) = base_;
}

bool Draft::Commit() {
  End();
  return chain_.empty() || turn_.Commit(chain_.Merged());
}

// A file that a write needs may be gone because another writer came first, and VACUUM after it.
void RepeatUntilWon(Table& table, const std::function<bool(Turn&)>& write) {
  constexpr int kMostAttempts = 100;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    try {
      Turn turn(table);
      if (write(turn)) return;
    } catch (const Error& error) {
      if (error.code() != kFileNotFound || !table.Update()) throw;
    }
  }
  throw Error(kLimitExceeded, fmt::format("other engines committed to `{}` first, {} times in a row",
                                          table.definition().name, kMostAttempts));
}

}  // namespace lakefold
