#include "lakefold/run/update/auto_vacuum.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/catalog/originals.h"
#include "lakefold/catalog/publishing.h"
#include "lakefold/connect/delta/table_source.h"
#include "lakefold/delta/history.h"
#include "lakefold/write/upkeep/vacuum.h"

namespace lakefold {
namespace {

// Vacuuming reads all commits within the retention, so it is done only a few times in that period.
constexpr int64_t kVacuumsPerRetention = 4;
// The pause after a vacuum is at least this many times as long as it took, however short the retention.
constexpr int64_t kPausePerVacuumTime = 20;
// The clock that dates files is coarser than the one that dates commits.
constexpr int64_t kClockSlackMs = 1'000;

struct LastVacuum {
  int64_t time_ms = 0;
  int64_t took_ms = 0;
  // While the table stays at this version, it has no file left that could expire.
  int64_t clean_version = -1;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LastVacuum, time_ms, took_ms, clean_version)

std::string LastVacuumPath(const TableState& table) {
  return JoinPath(JoinPath(table.definition().path, kStateFolder), kLastVacuumFile);
}

LastVacuum ReadLastVacuum(const TableState& table) try {
  const std::optional<std::string> text = ReadIfPresent(*table.context().storage, LastVacuumPath(table));
  return text ? nlohmann::json::parse(*text).get<LastVacuum>() : LastVacuum();
} catch (const nlohmann::json::exception&) {
  return {};
}

// Returns the progress of every flow in the warehouse that may read on. It skips tables that do not open.
std::vector<FlowProgress> UnfinishedFlows(const Workspace& workspace) {
  std::vector<FlowProgress> flows;
  for (const TableName& name : workspace.catalog.List()) {
    try {
      const Table table(workspace.context, {name.table, workspace.catalog.TablePath(name)});
      for (const auto& [flow, progress] : table.manifest().flows) {
        if (progress.MayReadOn())
          flows.push_back({.sources = progress.sources, .versions = progress.versions});
      }
    } catch (const Error& error) {
      if (error.code() == kIoError) throw;
    }
  }
  return flows;
}

// Returns the oldest version of the table from which one of the flows has yet to read on.
int64_t OldestVersionInUse(const delta::Snapshot& table, const std::vector<FlowProgress>& flows) {
  int64_t oldest = table.version();
  for (const FlowProgress& flow : flows) {
    for (const SourceProgress& source : flow.sources) {
      const std::optional<ReachedVersion> reached =
          source.position ? VersionReached(*source.position) : std::nullopt;
      if (reached && reached->table_id == table.config().metadata().id)
        oldest = std::min(oldest, reached->version);
    }
    for (const std::string& version : flow.versions)
      oldest = std::min(oldest, EarlierVersion(table, version).value_or(oldest));
  }
  return oldest;
}

int64_t RetentionWithReadersMs(const delta::Snapshot& table, const std::vector<FlowProgress>& flows,
                               int64_t now_ms) {
  const int64_t own_ms = table.config().deleted_file_retention_ms();
  const int64_t oldest = OldestVersionInUse(table, flows);
  if (oldest == table.version()) return own_ms;
  for (const int64_t version : {oldest, oldest + 1}) {
    if (const std::optional<FileInfo> commit = table.context().storage->Stat(table.log().CommitPath(version)))
      return std::max(own_ms, now_ms - commit->modified_us / 1000 + kClockSlackMs);
  }
  return std::max(own_ms, table.config().log_retention_ms());
}

void VacuumAndNote(Table& table, const std::vector<FlowProgress>& flows) {
  const Context& context = table.context();
  LastVacuum last{context.now_ms()};
  const int64_t version = table.snapshot()->version();
  const int64_t retain_ms = RetentionWithReadersMs(*table.snapshot(), flows, last.time_ms);
  const bool leaves_nothing =
      delta::ReadLoggedCommit(*table.snapshot(), version).timestamp_ms <= last.time_ms - retain_ms;
  VacuumTable(table, {.retain_ms = retain_ms, .as_of_ms = last.time_ms, .expires_log = false});
  last.took_ms = std::max<int64_t>(context.now_ms() - last.time_ms, 0);
  if (leaves_nothing) last.clean_version = version;
  context.storage->Replace(LastVacuumPath(table), nlohmann::json(last).dump());
}

}  // namespace

// Format 1 was never vacuumed unasked, so a table's old versions get a whole retention from its upgrade on.
bool IsVacuumDue(const TableState& table) {
  const Manifest* const manifest = ManifestIfSound(table);
  if (manifest == nullptr || !manifest->retained_since) return false;
  const int64_t now_ms = table.context().now_ms();
  const int64_t retain_ms = table.snapshot()->config().deleted_file_retention_ms();
  if (now_ms - manifest->retained_since->time_ms < retain_ms) return false;
  const LastVacuum last = ReadLastVacuum(table);
  const int64_t pause_ms = std::max(retain_ms / kVacuumsPerRetention, last.took_ms * kPausePerVacuumTime);
  return last.clean_version != table.snapshot()->version() && std::abs(now_ms - last.time_ms) >= pause_ms;
}

void VacuumWhereDue(Update& update, std::span<const Dataset* const> tables) {
  const Workspace& workspace = update.workspace;
  std::optional<std::vector<FlowProgress>> flows;
  for (const Dataset* dataset : tables) {
    if (update.is_stopping() || !std::exchange(update.StateOf(*dataset).may_need_vacuum, false)) continue;
    try {
      Table table(workspace.context,
                  {update.ShortName(*dataset), workspace.catalog.TablePath(dataset->name)});
      if (!IsVacuumDue(table)) continue;
      if (!flows) flows = UnfinishedFlows(workspace);
      VacuumAndNote(table, *flows);
      if (const auto fault = Publish(workspace, dataset->name, *table.snapshot()))
        update.listener.Warn(*fault);
    } catch (...) {
      const Error error = CurrentError();
      if (error.code() == kInternal) throw;
      update.listener.Warn(
          error.While(fmt::format("removing the expired files of `{}`", update.ShortName(*dataset)))
              .Note("its rows are committed; the next run tries again"));
    }
  }
}

}  // namespace lakefold
