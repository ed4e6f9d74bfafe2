#include "lakefold/table/table_state.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/delta/history.h"
#include "lakefold/table/errors.h"

namespace lakefold {
namespace {

std::string_view KindName(StoredKind kind) {
  if (kind == StoredKind::kMaterializedView) return "a materialized view";
  return kind == StoredKind::kAutoCdc ? "an AUTO CDC target" : "a table of appended rows";
}

}  // namespace

const Manifest& TableState::manifest() const {
  static const Manifest none;
  if (is_being_refreshed_) return none;
  if (problem_) throw Error(*problem_);
  return manifest_;
}

const FlowProgress& TableState::Progress(const std::string& flow) const {
  static const FlowProgress none;
  const auto found = manifest().flows.find(flow);
  return found == manifest().flows.end() ? none : found->second;
}

std::vector<std::string> TableState::Seen(const std::string& flow) const {
  return ReadSeen(*context().storage, JoinPath(definition_.path, kStateFolder), Progress(flow).seen);
}

std::vector<std::string> TableState::Erasures() const {
  return ReadSeen(*context().storage, JoinPath(definition_.path, kStateFolder), manifest_.erasures);
}

Manifest ReadManifest(const delta::Snapshot& snapshot) {
  const std::optional<int64_t> id = snapshot.TxnVersion(kManifestAppId);
  return id ? ReadManifest(snapshot, *id) : Manifest();
}

Manifest ReadManifest(const delta::Snapshot& snapshot, int64_t id) {
  const std::string path = JoinPath(JoinPath(snapshot.root(), kStateFolder), Manifest::FileName(id));
  return Manifest::Parse(id, snapshot.context().storage->Read(path));
}

bool IsAsRefreshed(const TableState& table) {
  if (!table.schema() || table.manifest().kind != StoredKind::kMaterializedView) return false;
  for (int64_t version = table.snapshot()->version(); version > table.manifest().table_version; --version) {
    const delta::Actions commit = delta::ReadLoggedCommit(*table.snapshot(), version).actions;
    if (commit.metadata || delta::ChangesRows(commit)) return false;
  }
  return true;
}

void CheckKind(const TableState& table, StoredKind kind) {
  const StoredKind stored = table.manifest().kind;
  if (stored == kind || stored == StoredKind::kUnknown || kind == StoredKind::kUnknown) return;
  throw Error(kTableKindChanged, fmt::format("`{}` is {}, and cannot become {}", table.definition().name,
                                             KindName(stored), KindName(kind)))
      .Help(kFullRefreshHelp);
}

bool HasApplied(const TableState& table, const delta::Txn& txn) {
  if (!table.snapshot()) return false;
  const auto last = table.snapshot()->txns().find(txn.app_id);
  return last != table.snapshot()->txns().end() && last->second.version >= txn.version;
}

}  // namespace lakefold
