#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lakefold/run/run.h"

namespace lakefold {

// Returns microseconds by a clock that never jumps.
int64_t SteadyTimeUs();

// A dataset's place in a run.
struct Job {
  // Takes note of how an update ended, in a round that began at `round_us`, and decides when the next is due.
  // Returns false if it failed, and either the run does not `retry` or a FAIL UPDATE expectation was broken.
  bool Schedule(TableReport& report, int64_t round_us, bool retry);

  // Returns the time after which the table is looked at even if no input has been noticed.
  int64_t interval_us() const;

  const Dataset* dataset;
  bool full_refresh = false;
  int64_t due_us = 0;
  int failures = 0;  // How many updates in a row have failed.
  // Whether it is down for a fault of input or output, and no cut has been recorded without it yet.
  bool may_be_in_outage = false;
  bool is_down = false;        // Whether its last update failed or was skipped.
  bool is_stuck = false;       // Whether it is down for a fault that will not pass by itself.
  int64_t looked_us = 0;       // When it was last updated or found to have no input.
  bool has_committed = false;  // Whether that update has committed anything.
  bool is_compacting = false;  // Whether a compaction waits for its next update.
};

// Returns the jobs for the datasets that a run with these options updates, in the pipeline's order.
std::vector<Job> ChooseJobs(const Pipeline& pipeline, const RunOptions& options);

}  // namespace lakefold
