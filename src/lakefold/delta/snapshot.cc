#include "lakefold/delta/snapshot.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "lakefold/delta/checkpoint.h"
#include "lakefold/delta/protocol/errors.h"
#include "lakefold/delta/protocol/features.h"
#include "lakefold/delta/protocol/paths.h"

namespace lakefold::delta {
namespace {

constexpr int64_t kNewest = std::numeric_limits<int64_t>::max();

// Where a replay of the log starts.
struct Origin {
  int64_t version;
  Actions actions;
};

// Returns the newest readable checkpoint up to `version`, or else the first commit.
std::optional<Origin> FindOrigin(const Log& log, int64_t version, CheckpointPart part) {
  std::optional<Error> failure;
  const auto read = [&](const CheckpointFiles& files) -> std::optional<Origin> {
    if (files.version > version) return std::nullopt;
    try {
      return Origin{files.version, ReadCheckpoint(log, files, part)};
    } catch (...) {
      failure = CurrentError();  // An older checkpoint and more commits give the same state.
      return std::nullopt;
    }
  };
  if (const auto hinted = log.HintedCheckpoint()) {
    if (auto origin = read(*hinted)) return origin;
  }
  const LogListing listing = log.List();
  for (auto found = listing.checkpoints.rbegin(); found != listing.checkpoints.rend(); ++found) {
    if (auto origin = read(found->second)) return origin;
  }
  if (listing.paths.empty()) return std::nullopt;
  if (auto first = log.ReadCommit(0)) return Origin{0, std::move(*first)};
  if (failure) throw Error(*failure);
  if (version != kNewest) return std::nullopt;
  throw Error(kDamagedTable, fmt::format("{} has neither version 0 nor a checkpoint", log.folder()));
}

TableConfig ConfigOf(const std::string& root, const Protocol& protocol, const Metadata& metadata) {
  try {
    return {protocol, metadata};
  } catch (...) {
    throw CurrentError().While("reading the table at " + root);
  }
}

TableConfig FirstConfig(const std::string& root, const Actions& actions) {
  if (actions.protocol && actions.metadata) return ConfigOf(root, *actions.protocol, *actions.metadata);
  throw Error(kDamagedTable, fmt::format("the log of {} has no protocol or no metadata", root));
}

// Applies one commit's file actions, keeping the order that Snapshot::files() promises.
void ApplyFileActions(const Actions& actions, std::vector<AddFile>& files) {
  struct Change {
    const AddFile* add = nullptr;
    const RemoveFile* remove = nullptr;
  };
  std::unordered_map<std::string, Change> changes;  // Writers may encode one path differently.
  for (const AddFile& file : actions.adds) changes[PercentDecode(file.path)].add = &file;
  for (const RemoveFile& file : actions.removes) changes[PercentDecode(file.path)].remove = &file;
  if (changes.empty()) return;

  std::vector<AddFile> kept;
  kept.reserve(files.size() + actions.adds.size());
  std::optional<size_t> compacted_at;
  for (AddFile& file : files) {
    const auto node = changes.extract(PercentDecode(file.path));
    const auto [add, remove] = node ? node.mapped() : Change{};
    if (add) {
      kept.push_back(*add);
    } else if (!remove || remove->deletion_vector != file.deletion_vector) {
      kept.push_back(std::move(file));
    } else if (!remove->data_change && !compacted_at) {
      compacted_at = kept.size();
    }
  }
  const auto first_new = std::ssize(kept);
  for (const AddFile& file : actions.adds) {
    if (changes.erase(PercentDecode(file.path)) > 0) kept.push_back(file);
  }
  if (compacted_at) std::rotate(kept.begin() + *compacted_at, kept.begin() + first_new, kept.end());
  files = std::move(kept);
}

}  // namespace

std::optional<Snapshot> Snapshot::Load(const Context& context, const std::string& root) {
  const auto origin = FindOrigin(Log(*context.storage, root), kNewest, CheckpointPart::kLiveState);
  if (!origin) return std::nullopt;
  Snapshot snapshot(context, root, origin->version, origin->actions);
  snapshot.Update();
  return snapshot;
}

Snapshot Snapshot::LoadVersion(const Context& context, const std::string& root, int64_t version) {
  const Log log(*context.storage, root);
  const Error not_found(kVersionNotFound, fmt::format("the log of {} has no version {}", root, version));
  const auto origin = version < 0 ? std::nullopt : FindOrigin(log, version, CheckpointPart::kLiveState);
  if (!origin) throw Error(not_found);
  Snapshot snapshot(context, root, origin->version, origin->actions);
  while (snapshot.version() < version) {
    const auto commit = log.ReadCommit(snapshot.version() + 1);
    if (!commit) throw Error(not_found);
    snapshot.Advance(*commit);
  }
  return snapshot;
}

Snapshot::Snapshot(const Context& context, std::string root, int64_t version, const Actions& actions)
    : context_(&context), root_(std::move(root)), version_(version), config_(FirstConfig(root_, actions)) {
  Apply(actions);
}

void Snapshot::Advance(const Actions& actions) {
  if (actions.protocol || actions.metadata) {
    config_ = ConfigOf(root_, actions.protocol.value_or(config_.protocol()),
                       actions.metadata.value_or(config_.metadata()));
  }
  Apply(actions);
  ++version_;
}

bool Snapshot::Update() {
  const Log commits = log();
  for (const int64_t before = version_;;) {
    if (const auto commit = commits.ReadCommit(version_ + 1)) {
      Advance(*commit);
    } else if (!commits.HasVersion(version_ + 2)) {
      return version_ != before;
    } else if (!context_->storage->Stat(commits.CommitPath(version_ + 1))) {
      throw Error(kDamagedTable, fmt::format("{} is missing", commits.CommitPath(version_ + 1)));
    }
  }
}

std::optional<int64_t> Snapshot::TxnVersion(const std::string& app_id) const {
  const auto found = txns_.find(app_id);
  return found == txns_.end() ? std::nullopt : std::optional(found->second.version);
}

std::vector<RemoveFile> Snapshot::ReadTombstones() const {
  const Log commits = log();
  const Error gone(kVersionNotFound, fmt::format("the log of {} no longer has version {}", root_, version_));
  auto origin = FindOrigin(commits, version_, CheckpointPart::kTombstones);
  if (!origin) throw Error(gone);
  std::vector<RemoveFile> tombstones = std::move(origin->actions.removes);
  for (int64_t version = origin->version + 1; version <= version_; ++version) {
    auto commit = commits.ReadCommit(version);
    if (!commit) throw Error(gone);
    std::ranges::move(commit->removes, std::back_inserter(tombstones));
  }
  return tombstones;
}

void Snapshot::Apply(const Actions& actions) {
  const auto& shows_commits = context_->shows_catalogs_commits;
  if (config_.protocol().reader_features.contains(kCatalogManaged) &&
      !(shows_commits && shows_commits(root_)))
    throw Error(kUnsupportedFeature,
                fmt::format("{} has the feature `{}`, so its log may lack its newest commits", root_,
                            kCatalogManaged))
        .Help("read it by its name, with --external-catalog unity=URL");
  ApplyFileActions(actions, files_);
  for (const Txn& txn : actions.txns) txns_[txn.app_id] = txn;
  for (const DomainMetadata& domain : actions.domains) {
    domains_[domain.domain] = domain;
    if (domain.removed) domains_.erase(domain.domain);
  }
}

}  // namespace lakefold::delta
