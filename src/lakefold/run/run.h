#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lakefold/catalog/report.h"
#include "lakefold/catalog/workspace.h"
#include "lakefold/graph/pipeline.h"
#include "lakefold/run/update/adoption.h"
#include "lakefold/run/update/column_watch.h"
#include "lakefold/run/update/hosts.h"

namespace lakefold {

struct RunOptions {
  bool dry_run = false;
  // If either of these two lists has a name, only the tables named are updated.
  std::vector<std::string> refresh;
  std::vector<std::string> full_refresh;
  bool full_refresh_all = false;
  bool repeat_once = false;      // ONCE flows run even if they have finished before.
  bool discard_history = false;  // A full refresh goes ahead even if input that the table had read is gone.
  Adoption adoption;
  std::vector<std::string> resync;   // These tables and mirrors are copied again from their databases.
  std::vector<std::string> requeue;  // These tables' flows get their quarantined events again.
  Hosts hosts;
  bool lists_all_faults = false;  // A faulty definition then fails only its own dataset. It needs `dry_run`.
  // If this is set, the run is continuous. It waits for a request to stop, for up to `timeout_us` or until
  // `descriptor` can be read, and returns whether there has been one. Any thread may call it.
  std::function<bool(int64_t timeout_us, int descriptor)> wait_for_stop;

  // If this is set, it gets the pipeline before its first round, and null before that pipeline is destroyed.
  std::function<void(const Pipeline*)> follow_pipeline;

  // RunProject sets these three itself, for a run that may restart.
  bool has_restarted = false;
  ColumnWatch* column_watch = nullptr;
  std::set<TableName> rebuilt;  // The tables whose full refresh was committed before a restart.
};

enum class Refresh { kNone, kIncremental, kFull };

// Returns what a run with these options does to a dataset.
Refresh RefreshOf(const Pipeline& pipeline, const Dataset& dataset, const RunOptions& options);

// Reads the definitions, and updates each table after those that it reads; a failure skips only those that
// read the failed one. A continuous run then updates each as input arrives, or at its trigger interval. It
// goes on until it is told to stop, a FAIL UPDATE expectation is broken, or no table is left that can go on.
// If an input gains a column after Python has asked for its columns, the run *restarts*: it reads the
// definitions again and goes on. Returns false if it ends in failure.
bool RunProject(Workspace& workspace, const Project& project, const RunOptions& options, Listener& listener);

// Reads the definitions as a dry run does, and shows them to `inspect`.
void InspectProject(Workspace& workspace, const Project& project, const Hosts& hosts, Listener& listener,
                    const std::function<void(const Pipeline&)>& inspect);

}  // namespace lakefold
