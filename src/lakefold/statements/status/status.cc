#include "lakefold/statements/status/status.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "lakefold/catalog/credentials.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/delta/history.h"
#include "lakefold/statements/status/waiting.h"
#include "lakefold/table/quarantine.h"
#include "lakefold/table/table.h"

namespace lakefold {
namespace {

// With less room than this, a run may not even be able to note that it has failed.
constexpr uintmax_t kLeastFreeBytes = 256 << 10;

void CheckRoomOnDisk(const std::string& folder) {
  std::error_code is_not_local;
  if (std::filesystem::space(folder, is_not_local).available < kLeastFreeBytes && !is_not_local)
    throw Error(kIoError, fmt::format("the disk of {} is full", folder));
}

class StatusReader {
 public:
  StatusReader(const Workspace& workspace, const Pipeline& pipeline, std::optional<int64_t> max_lag_us)
      : workspace_(workspace),
        pipeline_(pipeline),
        max_lag_us_(max_lag_us),
        in_step_us_(ReadInStep(workspace, pipeline.name()).value_or(0)),
        finder_(workspace, pipeline) {}

  // The tables that the dataset reads must have been read before.
  const TableStatus& Read(const Dataset& dataset) {
    TableStatus& status = known_[&dataset] = {pipeline_.defaults().Abbreviate(dataset.PublicName()),
                                              dataset.PublicName().ToString()};
    status.fault = ReadFault(workspace_, status.full_name);
    try {
      Inspect(dataset, status);
    } catch (const Error& error) {
      NoteNewFault(dataset, error, status);
    }
    const auto worsen = [&](bool holds, TableHealth health) {
      if (holds) status.health = std::max(status.health, health);
    };
    for (const Dataset* upstream : dataset.upstream) {
      const auto other = known_.find(upstream);
      if (other == known_.end() || upstream == &dataset) continue;
      if (other->second.lag_us > 0) status.lag_us = std::max(status.lag_us, other->second.lag_us);
      worsen(other->second.health >= TableHealth::kBlocked, TableHealth::kBlocked);
    }
    worsen(!status.waiting.is_empty() || status.lag_us > 0, TableHealth::kWaiting);
    worsen(!status.version, TableHealth::kNew);
    worsen(max_lag_us_ && (status.lag_us > max_lag_us_ || !status.version), TableHealth::kBehind);
    worsen(status.fault && !status.fault->is_over, TableHealth::kFailing);
    return status;
  }

 private:
  void Inspect(const Dataset& dataset, TableStatus& status) {
    const Table table(workspace_.context, {status.name, workspace_.catalog.TablePath(dataset.name)});
    if (const delta::Snapshot* const snapshot = table.snapshot()) {
      status.version = snapshot->version();
      status.committed_us = delta::ReadLoggedCommit(*snapshot, snapshot->version()).timestamp_ms * 1000;
      status.quarantined_events = CountQuarantined(table);
    }
    const bool is_failing = status.fault && !status.fault->is_over;
    const WaitingInput& waiting = status.waiting = finder_.Find(dataset, table, is_failing ? 0 : in_step_us_);
    if (waiting.oldest_us) {
      status.lag_us = std::max<int64_t>(workspace_.context.now_us() - *waiting.oldest_us, 1);
    } else if (waiting.is_empty() && !waiting.is_partly_unknown) {
      status.lag_us = 0;
    }
    CheckRoomOnDisk(table.snapshot() ? table.definition().path : workspace_.catalog.warehouse());
  }

  // A table is not at fault for reading one that no run has written yet.
  void NoteNewFault(const Dataset& dataset, const Error& error, TableStatus& status) const {
    if (error.code() == kInternal) throw Error(error);
    status.waiting.is_partly_unknown |= !status.lag_us;
    const auto is_unwritten = [&](const Dataset* other) {
      return known_.contains(other) && !known_.at(other).version;
    };
    if (error.code() == kTableNotFound && std::ranges::any_of(dataset.upstream, is_unwritten)) return;
    const bool was_failing = status.fault && !status.fault->is_over;
    status.fault = {std::string(error.code().name), WithoutCredentials(error).message(),
                    was_failing ? status.fault->since_us : workspace_.context.now_us()};
  }

  const Workspace& workspace_;
  const Pipeline& pipeline_;
  const std::optional<int64_t> max_lag_us_;
  const int64_t in_step_us_;
  WaitingFinder finder_;
  std::map<const Dataset*, TableStatus> known_;
};

}  // namespace

bool PipelineStatus::is_healthy() const {
  return std::ranges::all_of(tables,
                             [](const TableStatus& table) { return table.health < TableHealth::kBehind; });
}

PipelineStatus ReadStatus(const Workspace& workspace, const Pipeline& pipeline,
                          std::optional<int64_t> max_lag_us) {
  PipelineStatus status{pipeline.name(), workspace.context.now_us()};
  StatusReader reader(workspace, pipeline, max_lag_us);
  for (const Dataset* dataset : pipeline.datasets()) {
    if (dataset->is_view()) continue;
    const WaitingInput& waiting = status.tables.emplace_back(reader.Read(*dataset)).waiting;
    status.held_log_bytes.insert(waiting.held_log_bytes.begin(), waiting.held_log_bytes.end());
  }
  return status;
}

}  // namespace lakefold
