#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>

#include "lakefold/base/threads/thread_pool.h"
#include "lakefold/catalog/event_log.h"
#include "lakefold/graph/pipeline.h"
#include "lakefold/mirror/followed_source.h"
#include "lakefold/mirror/idle_positions.h"
#include "lakefold/mirror/slot_ledger.h"
#include "lakefold/query/open_input.h"
#include "lakefold/query/sources.h"
#include "lakefold/run/sinks/sink.h"
#include "lakefold/run/update/adoption.h"
#include "lakefold/run/update/batch_clock.h"
#include "lakefold/run/update/column_watch.h"
#include "lakefold/run/update/hosts.h"
#include "lakefold/run/update/kept_table.h"
#include "lakefold/table/flow_progress.h"
#include "lakefold/write/upkeep/compactor.h"

namespace lakefold {

// What a run knows of one dataset. Only the thread that is updating the dataset uses it.
struct DatasetState {
  Context context;  // It has the share of the memory limit that the current update of the dataset may use.
  bool is_in_cut = false;  // Whether its commits are shown together with those of other tables.
  bool has_been_adopted = false;
  // This says whether all that the table has read is still there, once a full refresh has asked.
  std::optional<bool> has_all_input;
  // The check for a full refresh has taken these from the snapshot function ahead of the flow, oldest first.
  std::deque<VersionedSnapshot> snapshots_asked;
  // This says, by flow, where streams with replication slots stood before a full refresh.
  std::map<std::string, std::vector<SourceProgress>> former_sources;
  std::optional<int64_t> recomputed_on_day;  // When a view with the date or random values was computed.
  std::optional<std::string> snapshot_read;  // The fingerprint of the last snapshot that it read.
  bool may_need_vacuum = true;
  bool requeues = false;  // Whether its next update first gives its flows their quarantined events again.
  // A full refresh tells its streams of its batches only once it has committed them all.
  std::vector<Acknowledgement> acknowledgements;
  KeptTable table;
  Compactor compactor;         // Only a continuous run uses it.
  std::shared_ptr<Sink> sink;  // It is opened at the first update of an outbox.
  Recopy recopy =
      Recopy::kWhenNeeded;  // It is reset once the table that the dataset follows has been copied.
  std::optional<Position> committed_position;  // Where the stream of a mirror's table stood when last seen.
  std::optional<TableDifference> difference;   // What Recopy::kToCompare has found.
  Events events;                               // The events that have not been stored yet.
};

// What all tables share in one run of a pipeline, which Databricks calls an update.
struct Update {
  Workspace& workspace;
  const Pipeline& pipeline;
  Listener& listener;
  const Hosts& hosts;
  const std::string id;
  const bool dry_run;
  const bool repeat_once;
  const bool continuous;
  const std::function<bool()> is_stopping;  // Any thread may ask.
  bool discards_history = false;            // A full refresh need not find all that its table has read.
  Adoption adoption;
  ColumnWatch* column_watch = nullptr;  // It is null if the run cannot restart.
  // This is set when a flow has stopped because Python's functions must see a new column first.
  std::atomic<bool> must_restart = false;
  std::atomic<const Dataset*> shown = nullptr;  // If set, the listener hears only of this dataset's rows.
  BatchClock clock{workspace, pipeline};
  IdlePositions idle{workspace};
  SlotLedger slots{workspace, idle};
  ThreadPool compacting{Compactor::kAtOnce};
  std::map<const Dataset*, DatasetState> states = FirstStates();

  DatasetState& StateOf(const Dataset& dataset) { return states.at(&dataset); }
  std::map<const Dataset*, DatasetState> FirstStates() const;
  // Takes the events of all datasets that have not been stored yet.
  Events TakeEvents();

  int64_t now_us() const { return workspace.context.now_us(); }
  std::string ShortName(const Dataset& dataset) const {
    return pipeline.defaults().Abbreviate(dataset.PublicName());
  }
  Origin origin() const { return {pipeline.name(), id}; }
  Origin origin(const Dataset& dataset, const Flow& flow) const {
    return {pipeline.name(), id, flow.name.ToString(), dataset.name.ToString()};
  }
};

// What an update of a table does.
enum class Pass {
  kAllFlows,
  kFullRefresh,
  kStreams,  // It runs only the flows that follow streams, to bring the table to the end of a cut.
};

// Brings a table up to date, or publishes a view; in a dry run, only checks that. Failures are in the report.
// Different datasets may be updated at the same time, unless one reads the other.
TableReport UpdateDataset(Update& update, const InputOpener& opener, const Dataset& dataset, Pass pass);

// Reports and logs that a dataset is skipped, because it reads `failed`.
TableReport SkipDataset(Update& update, const Dataset& dataset, const Dataset& failed);

}  // namespace lakefold
