#include "lakefold/run/update/flow_run.h"

#include <fmt/core.h>

#include <utility>

#include "lakefold/base/digest.h"
#include "lakefold/base/text.h"
#include "lakefold/base/time_units.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/connect/errors.h"
#include "lakefold/delta/protocol/errors.h"
#include "lakefold/formats/errors.h"
#include "lakefold/run/sinks/outbox.h"
#include "lakefold/run/update/claim.h"
#include "lakefold/run/update/errors.h"
#include "lakefold/run/update/flow_batch.h"
#include "lakefold/run/update/flow_keys.h"
#include "lakefold/run/update/flow_repairs.h"
#include "lakefold/run/update/flow_sources.h"
#include "lakefold/run/update/followed_flow.h"
#include "lakefold/run/update/snapshot_run.h"
#include "lakefold/sql/functions/user_function.h"
#include "lakefold/sql/syntax/walk.h"
#include "lakefold/table/properties.h"
#include "lakefold/write/apply_difference.h"

namespace lakefold {
namespace {

constexpr int kMaxLostRaces = 1'000;
constexpr int kMaxVanishedFiles = 3;
constexpr const char* kResyncedAfterGap = "resynced after a gap in the log";

std::string WholeText(const Dataset& dataset, const Flow& flow) {
  return dataset.text + flow.text + (flow.source.query ? TextWithViews(flow.source) : "") +
         (flow.is_ansi ? "" : " without ANSI");
}

Error LookupChanged(const Input& lookup) {
  return Error(kLookupChanged,
               "a lookup has changed, and the stream's earlier rows would see it as it is now")
      .At(lookup.reference.span, "they should keep what they found when they arrived")
      .Help("join in a streaming table of its own, and aggregate STREAM of that table");
}

// Events may be applied again, so an AUTO CDC flow can start its only stream anew, if it has no state. The
// versions of a table that has been made anew start again, though, and would count as old.
bool MayReadAnew(const FlowTask& task, const Error& error) {
  const ErrorCode code = error.code();
  if (code != kDataLoss && code != kSourceReplaced && code != kSourceChanged &&
      code != delta::kChangeFeedMissing)
    return false;
  const FlowProgress& progress = task.table.Progress(task.key);
  if (!task.flow.auto_cdc || task.flow.is_snapshot() || progress.sources.size() != 1 ||
      !progress.retained.empty())
    return false;
  const sql::ExprPtr& sequence = task.flow.auto_cdc->sequence_by;
  return code != kSourceReplaced || !sequence ||
         !ContainsIgnoreCase(sql::ColumnsIn(*sequence), delta::kCommitVersionColumn);
}

int64_t DeliverToSink(const FlowTask& task) {
  return task.dataset.sink ? DeliverOutbox(task.table, *task.update.StateOf(task.dataset).sink) : 0;
}

// Delivers a batch that an earlier run, or another that is still at work, has left in the outbox.
void DeliverLeftBatch(const FlowTask& task) {
  const int64_t rows = DeliverToSink(task);
  task.report.metrics.counts.inserted_rows += rows;
  task.report.batches += rows > 0 ? 1 : 0;
}

// One pass over what has arrived since the flow's committed progress.
class FlowPass {
 public:
  FlowPass(const FlowTask& task, FlowProgress committed)
      : task_(task),
        committed_(std::move(committed)),
        sources_(OpenSources(task, committed_)),
        definition_(DefinitionOf(task)),
        inputs_(task.dataset.is_materialized_view() || task.flow.replaces_where()
                    ? Digest(sources_->Fingerprint())
                    : "") {
    if (committed_.replaces_rows && !task.dataset.is_materialized_view())
      task.report.kind = UpdateKind::kAggregate;
  }

  // Returns false if another run came first.
  bool Run() {
    if (task_.update.StateOf(task_.dataset).requeues && !committed_.quarantined.empty() && !Requeue())
      return false;
    if (!HasWork()) {
      WarnOfAll(task_, sources_->ReasonsToWait());
      return (committed_.definition == definition_ && !Adopts(task_.update, task_.dataset)) ||
             Batch().CommitDefinition();
    }
    do {
      if (!CommitSoundEvents()) return false;
    } while (!task_.update.is_stopping() && sources_->Advance());
    return true;
  }

  SchemaPtr Plan() {
    if (HasWork()) task_.report.outcome = UpdateStatus::kPlanned;
    const FlowBatch batch = Batch();
    task_.report.kind = batch.kind();
    SchemaPtr schema = batch.Plan();
    if (!task_.report.repairs.empty()) task_.report.outcome = UpdateStatus::kPlanned;
    WarnOfAll(task_, sources_->Warnings());
    do {
      task_.report.metrics.new_files += sources_->NewFiles();
    } while (sources_->Advance());
    return schema;
  }

 private:
  bool HasWork() {
    if (sources_->Advance() || task_.flow.once) return true;
    if (task_.flow.replaces_where())
      return !task_.update.continuous || committed_.inputs != inputs_ || !WasRecomputedToday();
    if (!task_.dataset.is_materialized_view())
      return committed_.replaces_rows && committed_.definition != definition_;
    return committed_.definition != definition_ || committed_.inputs != inputs_ ||
           !IsAsRefreshed(task_.table) || (!committed_.deterministic && !WasRecomputedToday());
  }

  // Every run recomputes a view that asks for the time, the date or random values. A continuous run does so
  // at each trigger if the view asks for the time, and otherwise once a day.
  bool WasRecomputedToday() const { return task_.update.StateOf(task_.dataset).recomputed_on_day == Today(); }

  int64_t Today() const { return task_.update.now_us() / kDayUs; }

  // A batch is screened only once it has failed, so the quarantine costs nothing while all is well.
  bool CommitSoundEvents() try { return CommitBatch(); } catch (const Error& error) {
    // A reader that was not asked for its rescued data refuses a value itself. Screening asks for all
    // columns.
    const bool is_refused_by_reader = error.code() == kMalformedRecord && QuarantinesBadEvents(task_.table);
    if (!(MayBeFaultOfEvent(error) || is_refused_by_reader) || sources_->Streams().empty() ||
        !Batch().may_be_screened())
      throw;
    if (!QuarantinesBadEvents(task_.table)) {
      throw error.Note(
          fmt::format("the table property '{}' = 'quarantine' sets such events aside", kOnBadEvent));
    }
    Screening screening = NewScreening();
    screening.ScreenBatch();
    if (screening.bad_events() == 0) throw;
    return CommitBatch(&screening);
  }

  bool Requeue() {
    if (!Batch().may_be_screened())
      throw Error(
          kUnsupported,
          "the flow's query has come to need state, so it cannot take events back from the quarantine");
    Screening screening = NewScreening();
    screening.ScreenStored();
    return CommitBatch(&screening);
  }

  FlowBatch Batch() const { return {task_, *sources_, committed_}; }

  Screening NewScreening() const {
    return {task_.table.context(), *sources_, RowsFolderOf(task_), committed_.quarantined, [this] {
              if (task_.update.is_stopping()) throw Error(kStopped, "the run was told to stop");
              return Batch().Try();
            }};
  }

  bool CommitBatch(Screening* screening = nullptr) {
    const int64_t today = Today();
    FlowBatch batch = Batch();
    task_.report.kind = batch.kind();
    if (task_.dataset.is_materialized_view()) sources_->RefuseIfShort();
    FlowProgress next = committed_;
    if (task_.gap && std::ranges::count(next.events, *task_.gap) == 0) next.events.push_back(*task_.gap);
    next.definition = definition_;
    next.inputs = batch.has_unsplit_join() ? Digest(sources_->Fingerprint()) : inputs_;
    next.finished = task_.flow.once && !sources_->HasMore();
    next.repeats = task_.update.repeat_once;
    if (task_.flow.once && !task_.update.repeat_once) sources_->RememberWholeReads();
    if (batch.has_unsplit_join() && !committed_.inputs.empty() && committed_.inputs != next.inputs)
      throw LookupChanged(*batch.late_lookup());
    std::optional<FlowProgress> reached = batch.Commit(std::move(next), screening);
    if (!reached) return false;
    committed_ = std::move(*reached);

    if (!batch.reads_time_of_day()) task_.update.StateOf(task_.dataset).recomputed_on_day = today;
    WarnOfAll(task_, sources_->Warnings());
    DeliverToSink(task_);
    ReportBatch(task_, batch);
    return true;
  }

  const FlowTask& task_;
  FlowProgress committed_;
  const std::unique_ptr<Sources> sources_;
  const std::string definition_;
  const std::string inputs_;
};

FlowTask WithGap(FlowTask task, const Error& cause) {
  task.gap = GapEvent(task.update.origin(task.dataset, task.flow), task.update.now_us(),
                      task.table.Progress(task.key).time_us, cause);
  task.reads_anew = true;
  return task;
}

bool TryAnew(FlowTask task);

// Returns false if another run came first. Its progress may also be why a file is missing or a log released.
bool TryPass(const FlowTask& task) {
  FlowProgress committed = task.table.Progress(task.key);
  if (task.flow.once && committed.finished && !task.update.repeat_once) return true;
  try {
    if (task.dataset.follows_database() && PassIfIdle(task, committed)) return true;
    return task.flow.is_snapshot() ? RunSnapshots(task, std::move(committed))
                                   : FlowPass(task, std::move(committed)).Run();
  } catch (const Error& error) {
    if (error.code() == kStillWritten) {
      task.update.listener.Warn(error.Note(fmt::format("`{}` waits for a later run", task.report.name)));
      return true;
    }
    if ((error.code() == kFileNotFound || error.code() == kDataLoss) && task.table.Update()) return false;
    if (task.reads_anew || !MayReadAnew(task, error)) throw;
    if (task.dataset.follows_database() && Resyncs(task, error)) return TryAnew(WithGap(task, error));
    if (Adopts(task.update, task.dataset)) return TryAnew(task);
    if (task.dataset.follows_database())
      throw error.Help(fmt::format("--resync {} copies the source again, and keeps the table's history",
                                   task.report.name));
    const std::string help = fmt::format(
        "--adopt {} reads the source anew and keeps the table's rows and history", task.report.name);
    throw error.Help(error.help().empty() ? help : error.help() + "; or, " + help);
  }
}

bool TryAnew(FlowTask task) {
  task.reads_anew = true;
  if (!TryPass(task)) return false;
  NoteRepair(task, task.gap ? kResyncedAfterGap : "source read anew");
  return true;
}

}  // namespace

std::string DefinitionOf(const FlowTask& task) {
  const std::string text = WholeText(task.dataset, task.flow);
  return Digest(text + task.update.workspace.engine.user_functions().FingerprintFor(text));
}

bool CallsPython(const Workspace& workspace, const Dataset& dataset) {
  return std::ranges::any_of(dataset.flows, [&](const Flow& flow) {
    return flow.next_snapshot || (dataset.sink && dataset.sink->function) ||
           !workspace.engine.user_functions().FingerprintFor(WholeText(dataset, flow)).empty();
  });
}

void RunFlow(const FlowTask& task) {
  for (int lost = 0, vanished = 0; lost < kMaxLostRaces; ++lost) {
    try {
      if (task.dataset.is_mirrored()) NoteCommittedPosition(task);
      DeliverLeftBatch(task);
      if (!TryPass(task)) continue;
      if (task.dataset.is_mirrored()) NoteCommittedPosition(task);
      if (std::exchange(task.update.StateOf(task.dataset).recopy, Recopy::kWhenNeeded) == Recopy::kNow)
        NoteRepair(task, "resynced");
      return;
    } catch (const Error& error) {
      // A file may be renamed between its listing and its reading.
      if (error.code() != kFileNotFound || ++vanished > kMaxVanishedFiles) throw;
    }
  }
  throw Error(kConcurrentWrites, fmt::format("other writers committed to `{}` first, {} times in a row",
                                             task.report.name, kMaxLostRaces));
}

SchemaPtr PlanFlow(const FlowTask& task) try {
  FlowProgress committed = task.table.Progress(task.key);
  if (task.flow.once && committed.finished) return nullptr;
  return task.flow.is_snapshot() ? PlanSnapshots(task, std::move(committed))
                                 : FlowPass(task, std::move(committed)).Plan();
} catch (const Error& error) {
  if (task.reads_anew || !task.dataset.follows_database() || !Resyncs(task, error)) throw;
  NoteRepair(task, kResyncedAfterGap);
  return PlanFlow(WithGap(task, error));
}

}  // namespace lakefold
