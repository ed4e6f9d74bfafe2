#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/catalog/health.h"
#include "lakefold/connect/waiting_input.h"
#include "lakefold/graph/pipeline.h"

namespace lakefold {

// The states are in order of their weight.
enum class TableHealth {
  kCurrent,  // Nothing waits.
  kWaiting,  // Some input waits.
  kNew,      // No run has written the table yet.
  kBehind,   // Its lag is more than the user allows.
  kBlocked,  // A table that it reads is failing.
  kFailing,  // Its last update failed, or its next is sure to.
};

struct TableStatus {
  std::string name;  // The name, as short as the pipeline's catalog and schema allow.
  std::string full_name;
  TableHealth health = TableHealth::kCurrent;
  std::optional<int64_t> version;  // This and `committed_us` describe the last commit, if there is one.
  std::optional<int64_t> committed_us;
  WaitingInput waiting;
  // The *lag* is the age of the oldest input that waits for the table, or for a table that it reads.
  std::optional<int64_t> lag_us;
  int64_t quarantined_events = 0;
  std::optional<TableFault> fault;  // The last fault, which may be over.
};

struct PipelineStatus {
  bool is_healthy() const;

  std::string name;
  int64_t time_us = 0;
  std::vector<TableStatus> tables;
  std::map<std::string, int64_t>
      held_log_bytes;  // By replication slot, the log that its server keeps for it.
};

// Looks at each of the pipeline's tables and at its sources, and changes nothing. With `max_lag_us`, a table
// is also behind if it has never been written.
PipelineStatus ReadStatus(const Workspace& workspace, const Pipeline& pipeline,
                          std::optional<int64_t> max_lag_us = std::nullopt);

}  // namespace lakefold
