#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lakefold/base/error.h"
#include "lakefold/fold/counts.h"
#include "lakefold/sql/syntax/statement.h"

namespace lakefold {

using sql::OnViolation;

struct ExpectationCount {
  std::string name;
  std::string dataset;
  OnViolation action = OnViolation::kWarn;
  int64_t passed = 0;
  int64_t failed = 0;
};

// How a view got its rows.
struct RefreshWay {
  std::string technique;  // As in "ROW_BASED" and "COMPLETE_RECOMPUTE".
  std::string reason;
  bool is_first = false;
};

// What one batch did, or several together.
struct Metrics {
  int64_t new_files = 0;
  fold::Counts counts;
  int64_t dropped_rows = 0;
  int64_t quarantined_events = 0;
  std::vector<ExpectationCount> expectations;
  std::optional<RefreshWay> refresh;  // How the last batch refreshed a view.

  Metrics& operator+=(const Metrics& other);
};

// How a table gets its rows.
enum class UpdateKind { kAppend, kAggregate, kMaterializedView, kScd1, kScd2, kBitemporal, kView, kSink };

enum class UpdateStatus {
  kUpdated,
  kCurrent,  // There was nothing to do.
  kFailed,
  kSkipped,  // A table that it reads failed.
  kPlanned,  // A dry run found work to do.
};

// How a run with a cluster used it for one table.
struct ClusterUse {
  int64_t tasks = 0;
  std::set<std::string> executors;
  std::map<std::string, std::string> driver_flows;  // By flow, why it stayed on the driver.
};

// What a run did to one table, or what a dry run would do.
struct TableReport {
  std::string name;  // The name, as short as the pipeline's catalog and schema allow.
  std::string full_name;
  UpdateKind kind = UpdateKind::kAppend;
  std::vector<std::string> inputs;  // The tables and paths that it reads.
  UpdateStatus outcome = UpdateStatus::kCurrent;
  bool full_refresh = false;
  std::vector<std::string> repairs;  // What an edited definition, or --adopt, does to the stored table.
  std::string
      why_compared;  // If the table is kept by comparing copies, and not through a log, this says why.
  int64_t batches = 0;
  Metrics metrics;
  ClusterUse cluster;
  std::vector<Error> errors;  // One for each flow that failed.
  std::string waits_for;      // The input that failed, or that a dry run would have had to write first.
  int64_t elapsed_us = 0;
  std::optional<int64_t> retry_in_us;  // The wait until a continuous run tries the failed table again.
};

// Follows a run. A continuous run is a series of rounds; any other has one.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual void RoundStarted(const std::vector<std::string>& tables) = 0;
  virtual void TableStarted(const std::string& table) = 0;
  virtual void RowsRead(int64_t rows, double fraction_of_batch) = 0;  // Any thread may call it.
  virtual void Warn(const Error& warning) = 0;
  virtual void TableEnded(const TableReport& report) = 0;
  virtual void RoundEnded(const std::vector<TableReport>& reports) = 0;
};

}  // namespace lakefold
