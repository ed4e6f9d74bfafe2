#include "lakefold/delta/commit.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "lakefold/base/uuid.h"
#include "lakefold/delta/checkpoint.h"
#include "lakefold/delta/protocol/errors.h"
#include "lakefold/delta/protocol/features.h"
#include "lakefold/delta/row_tracking.h"

namespace lakefold::delta {
namespace {

// Expiring the log takes a listing of it, so only every so many checkpoints do that.
constexpr int64_t kCheckpointsPerExpiry = 10;

void CheckAppendOnly(const std::string& root, const TableConfig& config, const Actions& actions) {
  if (config.IsEnabled(kAppendOnlyProperty) &&
      std::ranges::any_of(actions.removes, &RemoveFile::data_change)) {
    throw Error(kAppendOnly, fmt::format("the rows of {} cannot be changed or deleted", root))
        .Help(fmt::format("set the table property {} to false", kAppendOnlyProperty));
  }
}

// In-commit timestamps only ever grow, also across the commit that turns them on.
int64_t InCommitTimestamp(const Context& context, const std::optional<Snapshot>& snapshot) {
  if (!snapshot) return context.now_ms();
  const Log log = snapshot->log();
  const auto commit = log.ReadCommit(snapshot->version());
  const auto file = context.storage->Stat(log.CommitPath(snapshot->version()));
  if (!commit || !file) return context.now_ms();
  return std::max(context.now_ms(),
                  commit->info.in_commit_timestamp_ms.value_or(file->modified_us / 1000) + 1);
}

void Complete(const Context& context, const std::optional<Snapshot>& snapshot, const TableConfig& config,
              Actions& actions) {
  if (!snapshot || snapshot->config().protocol() != config.protocol()) actions.protocol = config.protocol();
  if (!snapshot || snapshot->config().metadata() != config.metadata()) actions.metadata = config.metadata();
  if (snapshot) AssignRowIds(*snapshot, config, actions);
  CommitInfo& info = actions.info;
  Require(!info.operation.empty(), "a commit names its operation");
  info.engine = "lakefold";
  info.txn_id = Uuid::Random().ToString();
  info.timestamp_ms = context.now_ms();
  if (!config.IsEnabled(kEnableInCommitTimestamps)) return;
  info.timestamp_ms = info.in_commit_timestamp_ms = InCommitTimestamp(context, snapshot);
  if (snapshot && !snapshot->config().IsEnabled(kEnableInCommitTimestamps)) {
    actions.metadata = config.metadata();
    StringMap& properties = actions.metadata->configuration;
    properties["delta.inCommitTimestampEnablementVersion"] = std::to_string(snapshot->version() + 1);
    properties["delta.inCommitTimestampEnablementTimestamp"] = std::to_string(*info.timestamp_ms);
  }
}

// A log that gains a commit every second is long, and a listing of it is worth while only once a good share
// of it has expired.
bool HasMuchToExpire(const Snapshot& snapshot) {
  constexpr int64_t kShare = 16;
  const Context& context = snapshot.context();
  const auto commit = [&](int64_t version) {
    return context.storage->Stat(snapshot.log().CommitPath(version));
  };
  const int64_t oldest = *std::ranges::partition_point(std::views::iota(int64_t{0}, snapshot.version()),
                                                       [&](int64_t version) { return !commit(version); });
  const std::optional<FileInfo> later = commit(oldest + (snapshot.version() - oldest) / kShare);
  return !later || later->modified_us / 1000 <= context.now_ms() - snapshot.config().log_retention_ms();
}

// Returns false if writing the checkpoint or expiring the log failed. The log is then merely slower to read.
bool CheckpointIfDue(const Snapshot& snapshot, bool has_lost_feature) {
  try {
    const int64_t interval = snapshot.config().checkpoint_interval();
    if (!has_lost_feature && (snapshot.version() == 0 || snapshot.version() % interval != 0)) return true;
    WriteCheckpoint(snapshot);
    if (snapshot.version() / interval % kCheckpointsPerExpiry == 0 && HasMuchToExpire(snapshot))
      ExpireLog(snapshot);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

bool TryCommit(const Context& context, const std::string& root, std::optional<Snapshot>& snapshot,
               const TableConfig& config, Actions actions) {
  if (snapshot) snapshot->config().CheckWritable();
  config.CheckWritable();
  CheckAppendOnly(root, config, actions);
  Complete(context, snapshot, config, actions);

  const Log log(*context.storage, root);
  // If the table was dropped or its log expired meanwhile, the next version is free but not ours to take.
  const bool follows = snapshot ? log.HasVersion(snapshot->version()) : log.List().paths.empty();
  const int64_t version = snapshot ? snapshot->version() + 1 : 0;
  if (!follows || !context.storage->PutIfAbsent(log.CommitPath(version), FormatActions(actions))) {
    snapshot = Snapshot::Load(context, root);
    return false;
  }
  // A checkpoint spares a reader that lacks a dropped feature the commits that used it.
  const bool has_lost_feature =
      snapshot && actions.protocol &&
      !std::ranges::includes(FeaturesOf(*actions.protocol), FeaturesOf(snapshot->config().protocol()));
  if (snapshot) {
    snapshot->Advance(actions);
  } else {
    snapshot.emplace(context, root, 0, actions);
  }
  CheckpointIfDue(*snapshot, has_lost_feature);
  return true;
}

void ExpireLog(const Snapshot& snapshot) {
  const TableConfig& config = snapshot.config();
  if (config.expires_log()) snapshot.log().Expire(snapshot.context().now_ms() - config.log_retention_ms());
}

}  // namespace lakefold::delta
