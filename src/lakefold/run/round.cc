#include "lakefold/run/round.h"

#include <algorithm>

#include "lakefold/catalog/errors.h"
#include "lakefold/run/mirror_upkeep.h"
#include "lakefold/run/update/auto_vacuum.h"
#include "lakefold/run/update/errors.h"

namespace lakefold {
namespace {

// A table that needs a new copy in every pass must not hold its cut up for ever.
constexpr int kMostExtraPasses = 2;
// A mirror must never show half of a transaction, so it tries harder, and then waits for its next round.
constexpr int kMostExtraPassesOfMirror = 10;

// Adds the work of an earlier update of the same table to its `report`.
void AddEarlier(const TableReport& earlier, TableReport& report) {
  report.elapsed_us += earlier.elapsed_us;
  report.repairs.insert(report.repairs.begin(), earlier.repairs.begin(), earlier.repairs.end());
  if (earlier.batches == 0 && earlier.outcome != UpdateStatus::kUpdated) return;
  report.batches += earlier.batches;
  report.metrics += earlier.metrics;
  report.full_refresh = report.full_refresh || earlier.full_refresh;
  if (report.outcome == UpdateStatus::kCurrent) report.outcome = UpdateStatus::kUpdated;
}

bool MayHaveLackedMemory(const TableReport& report) {
  return std::ranges::any_of(report.errors, [](const Error& error) {
    return error.code() == kLimitExceeded || error.code() == kRecomputeRefused;
  });
}

}  // namespace

Round::Round(Update& update, const RunPlan& plan, std::vector<Job>& jobs, EarlyReports early,
             BrokenRound so_far)
    : update_(update),
      plan_(plan),
      jobs_(jobs),
      early_(std::move(early)),
      so_far_(std::move(so_far)),
      opener_(update.workspace, update.pipeline.Names(), plan.readers),
      attempts_(jobs.size()) {
  for (size_t job = 0; job < jobs.size(); ++job) {
    const TableName& name = jobs[job].dataset->name;
    job_of_[jobs[job].dataset] = &jobs[job];
    if (const auto ended = std::ranges::find(so_far_.ended, name.ToString(), &TableReport::full_name);
        ended != so_far_.ended.end()) {
      attempts_[job].was_reported = true;
      attempts_[job].ends_run = !jobs[job].Schedule(*ended, started_us_, update.continuous);
    }
  }
}

bool Round::has_failed() const { return std::ranges::any_of(attempts_, &Attempt::ends_run); }

std::optional<BrokenRound> Round::Run() {
  std::vector<ScheduledTask> steps = plan_.steps;
  for (size_t group = 0; group < plan_.groups.size(); ++group) {
    steps[group].run = [this, group](int64_t memory_bytes, bool /*alone*/) {
      EndCut(plan_.groups[group], memory_bytes);
      return true;
    };
  }
  for (size_t job = 0; job < jobs_.size(); ++job)
    steps[plan_.StepOf(job)].run = std::bind_front(&Round::UpdateIfDue, this, job);

  const std::shared_ptr<void> turn = update_.dry_run ? nullptr : BeginCuts();
  const auto starting = [&](size_t step) {
    if (step >= plan_.StepOf(0)) running_.insert(step - plan_.StepOf(0));
    ShowOldestRunning();
  };
  const auto ended = [&](size_t step) {
    if (update_.must_restart) return;
    if (step < plan_.StepOf(0)) {
      ended_groups_.insert(step);
    } else {
      running_.erase(step - plan_.StepOf(0));
      attempts_[step - plan_.StepOf(0)].has_ended = true;
    }
    ReportEnded();
    ShowOldestRunning();
  };
  Scheduler(update_.workspace.context, plan_.table_memory_bytes, plan_.most_tables_at_once)
      .Run(steps, {starting, ended});
  if (update_.must_restart) return Break();

  if (!update_.dry_run) ReleaseLogsOfMirrors(update_, jobs_);
  std::vector<const Dataset*> tables;
  for (size_t job = 0; job < jobs_.size(); ++job) {
    if (attempts_[job].report && !jobs_[job].is_down && !jobs_[job].dataset->is_view())
      tables.push_back(jobs_[job].dataset);
  }
  if (!update_.dry_run) VacuumWhereDue(update_, tables);
  update_.listener.RoundEnded(so_far_.ended);
  return std::nullopt;
}

// Queries pass over a commit only if the record lists its table, so a table joins it before its first cut,
// and again if it has been dropped. A table that is now updated by itself leaves the record, which shows
// whatever a killed run had committed. Returns the pipeline's lock, if the round needs it.
std::shared_ptr<void> Round::BeginCuts() {
  const Workspace& workspace = update_.workspace;
  const auto is_in_cut = [&](const Job& job) { return update_.StateOf(*job.dataset).is_in_cut; };
  if (std::ranges::none_of(jobs_, is_in_cut)) {
    const CutRecord record(workspace);
    if (std::ranges::none_of(jobs_, [&](const Job& job) { return record.Has(job.dataset->name); }))
      return nullptr;
  }
  std::shared_ptr<void> turn = LockCuts(workspace, update_.pipeline.name());
  update_.idle.Forget();
  CutRecord record(workspace);
  CutRecord::Changes changes;
  for (const Job& job : jobs_) {
    const TableName& name = job.dataset->name;
    if (job.dataset->is_view() || job.due_us > started_us_) continue;
    if (!is_in_cut(job)) {
      changes[name.ToString()] = std::nullopt;
    } else if (!record.Has(name) || (record.HasVersionOf(name) && !workspace.catalog.HasTable(name))) {
      changes[name.ToString()] = EntryOf(job);
    }
  }
  record.Write(changes);
  return turn;
}

bool Round::UpdateIfDue(size_t index, int64_t memory_bytes, bool alone) {
  Job& job = jobs_[index];
  Attempt& attempt = attempts_[index];
  const Job* const down = DownUpstream(job);
  const bool is_due = job.is_down && job.failures == 0 ? down == nullptr : job.due_us <= started_us_;
  if (attempt.was_reported || !is_due || update_.is_stopping() || update_.must_restart) return true;

  DatasetState& state = update_.StateOf(*job.dataset);
  state.context.memory_limit_bytes = memory_bytes;
  const auto early = early_.find(job.dataset->name);
  TableReport report = down != nullptr ? SkipDataset(update_, *job.dataset, *down->dataset)
                       : early != early_.end()
                           ? early->second
                           : UpdateDataset(update_, opener_, *job.dataset,
                                           job.full_refresh ? Pass::kFullRefresh : Pass::kAllFlows);
  if (alone || !MayHaveLackedMemory(report)) {
    NoteOutcome(index, std::move(report));
    return true;
  }
  state.events.clear();
  job.full_refresh = job.full_refresh && report.batches == 0;
  attempt.report = std::move(report);
  return false;
}

const Job* Round::DownUpstream(const Job& job) const {
  for (const Dataset* upstream : job.dataset->upstream) {
    if (const auto other = job_of_.find(upstream); other != job_of_.end() && other->second->is_down)
      return other->second;
  }
  return nullptr;
}

// An update that a restart has cut short is not over, so its job stays as it is.
void Round::NoteOutcome(size_t job, TableReport report) {
  std::optional<TableReport>& kept = attempts_[job].report;
  if (kept) AddEarlier(*kept, report);
  kept = std::move(report);
  jobs_[job].is_compacting = update_.StateOf(*jobs_[job].dataset).compactor.is_busy();
  attempts_[job].ends_run =
      !update_.must_restart && !jobs_[job].Schedule(*kept, started_us_, update_.continuous);
}

// Records the group's cut, unless its source is away: the tables then stand wherever they lost it, as after a
// kill, and queries go on seeing the cut before.
void Round::EndCut(const CutGroup& group, int64_t memory_bytes) {
  if (!update_.StateOf(*jobs_[group.members.front()].dataset).is_in_cut) {
    EndReading(group);
    return;
  }
  const bool may_be_shown = ReadOnTogether(group, memory_bytes);
  for (const std::shared_ptr<Reader>& reader : group.readers) reader->set_catching_up(false);
  if (!may_be_shown && !update_.is_stopping() && !update_.must_restart) {
    return update_.listener.Warn(
        Error(kIrregularInput,
              "the mirror's tables keep needing new copies, so queries go on seeing them as they were")
            .Note("the next run goes on from here"));
  }
  const auto took_part = [&](size_t member) { return attempts_[member].report.has_value(); };
  const bool is_outage =
      std::ranges::all_of(group.members, [&](size_t member) { return jobs_[member].is_down; }) &&
      std::ranges::any_of(group.members, [&](size_t member) { return jobs_[member].may_be_in_outage; });
  if (update_.is_stopping() || update_.must_restart || is_outage ||
      std::ranges::none_of(group.members, took_part))
    return;

  CutRecord::Changes changes;
  for (const size_t member : group.members) {
    changes[jobs_[member].dataset->name.ToString()] = EntryOf(jobs_[member]);
    jobs_[member].may_be_in_outage = false;
  }
  CutRecord(update_.workspace).Write(changes);
}

// Tables that do not stand at one place, as after a first copy of each, read on to a new end. A table that
// has lost its input or output tries again with them, which shows whether the fault is its own or the
// source's. Returns whether the cut may be shown.
bool Round::ReadOnTogether(const CutGroup& group, int64_t memory_bytes) {
  const auto any_member = [&](const auto& is_such) {
    return std::ranges::any_of(group.members, [&](size_t member) { return is_such(jobs_[member]); });
  };
  const bool has_early = any_member([&](const Job& job) { return early_.contains(job.dataset->name); });
  for (int pass = 0;; ++pass) {
    const bool stand_together = EndReading(group) && !(has_early && pass == 0);
    const bool is_even =
        stand_together && (pass >= kMostExtraPasses || !any_member(std::mem_fn(&Job::may_be_in_outage)));
    if (is_even || !any_member([](const Job& job) { return !job.is_down; })) return true;
    const bool is_mirror = any_member([](const Job& job) { return job.dataset->is_mirrored(); });
    if (pass == (is_mirror ? kMostExtraPassesOfMirror : kMostExtraPasses)) return !is_mirror;
    for (const std::shared_ptr<Reader>& reader : group.readers) reader->set_catching_up(true);
    for (const size_t member : group.members) {
      const Job& job = jobs_[member];
      if ((job.is_down && !job.may_be_in_outage) || update_.is_stopping() || update_.must_restart) continue;
      update_.StateOf(*job.dataset).context.memory_limit_bytes = memory_bytes;
      const Pass work = !job.is_down       ? Pass::kStreams
                        : job.full_refresh ? Pass::kFullRefresh
                                           : Pass::kAllFlows;
      NoteOutcome(member, UpdateDataset(update_, opener_, *job.dataset, work));
    }
  }
}

// Ends the readers' cut, and returns whether the members that are not down stand at one place in their
// source. They do not if only some of them were due, as after a failure.
bool Round::EndReading(const CutGroup& group) const {
  bool is_even = true;
  for (const std::shared_ptr<Reader>& reader : group.readers) is_even = reader->EndCut() && is_even;
  std::set<bool> were_updated;
  for (const size_t member : group.members) {
    if (!jobs_[member].is_down)
      were_updated.insert(attempts_[member].report || attempts_[member].was_reported);
  }
  return is_even && were_updated.size() < 2;
}

// A table whose log cannot be read fails in its own update, and must not fail the others.
CutEntry Round::EntryOf(const Job& job) try {
  const std::optional<delta::Snapshot> snapshot =
      opener_.Newest(update_.workspace.catalog.TablePath(job.dataset->name));
  return CutEntry::Of(snapshot ? &*snapshot : nullptr, job.is_down);
} catch (const Error& error) {
  if (error.code() == kIoError || error.code() == kInternal) throw;
  return {.id = "unknown", .is_behind = true};
}

void Round::ShowOldestRunning() {
  const Dataset* const oldest = running_.empty() ? nullptr : jobs_[*running_.begin()].dataset;
  if (oldest != nullptr && update_.shown.exchange(oldest) != oldest)
    update_.listener.TableStarted(update_.ShortName(*oldest));
}

// A table's update has ended when its rows are shown, which for a member of a group is at the end of the cut.
void Round::ReportEnded() {
  for (; next_to_report_ < jobs_.size(); ++next_to_report_) {
    const Attempt& attempt = attempts_[next_to_report_];
    const std::optional<size_t>& group = plan_.group_of[next_to_report_];
    if (!attempt.has_ended || (group && !ended_groups_.contains(*group))) return;
    if (!attempt.report || attempt.was_reported) continue;
    TableReport& report = so_far_.ended.emplace_back(*attempt.report);
    for (const TableReport& earlier : so_far_.unreported) {
      if (earlier.full_name == report.full_name) AddEarlier(earlier, report);
    }
    update_.listener.TableEnded(report);
    update_.shown = nullptr;
  }
}

BrokenRound Round::Break() {
  for (size_t job = next_to_report_; job < jobs_.size(); ++job) {
    const auto early = early_.find(jobs_[job].dataset->name);
    if (!attempts_[job].report && early != early_.end()) attempts_[job].report = early->second;
    if (!attempts_[job].report) continue;
    jobs_[job].full_refresh = jobs_[job].full_refresh && attempts_[job].report->batches == 0;
    so_far_.unreported.push_back(std::move(*attempts_[job].report));
  }
  // The new run meets each unreported failure again, and is told of the others.
  for (Attempt& attempt : attempts_) attempt.ends_run = false;
  return std::move(so_far_);
}

}  // namespace lakefold
