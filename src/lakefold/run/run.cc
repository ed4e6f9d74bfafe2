#include "lakefold/run/run.h"

#include <algorithm>
#include <limits>
#include <mutex>

#include "lakefold/base/uuid.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/external/external_catalogs.h"
#include "lakefold/graph/definitions.h"
#include "lakefold/run/bookkeeping.h"
#include "lakefold/run/mirror_upkeep.h"
#include "lakefold/run/pacing.h"
#include "lakefold/run/round.h"
#include "lakefold/run/update/errors.h"
#include "lakefold/run/update/full_refresh.h"
#include "lakefold/table/errors.h"

namespace lakefold {
namespace {

constexpr int64_t kShortestPauseUs = 1'000;
constexpr int64_t kPauseAfterFaultUs = 1'000'000;

// Lets the threads of a run call a listener one at a time.
class SerialListener final : public Listener {
 public:
  explicit SerialListener(Listener& inner) : inner_(inner) {}

  void RoundStarted(const std::vector<std::string>& tables) override {
    Call(&Listener::RoundStarted, tables);
  }
  void TableStarted(const std::string& table) override { Call(&Listener::TableStarted, table); }
  void RowsRead(int64_t rows, double fraction_of_batch) override { inner_.RowsRead(rows, fraction_of_batch); }
  void Warn(const Error& warning) override { Call(&Listener::Warn, warning); }
  void TableEnded(const TableReport& report) override { Call(&Listener::TableEnded, report); }
  void RoundEnded(const std::vector<TableReport>& reports) override { Call(&Listener::RoundEnded, reports); }

 private:
  template <typename Argument>
  void Call(void (Listener::*method)(const Argument&), const Argument& argument) {
    const std::lock_guard lock(mutex_);
    (inner_.*method)(argument);
  }

  Listener& inner_;
  std::mutex mutex_;
};

std::vector<const Dataset*> DatasetsOf(const std::vector<Job>& jobs) {
  std::vector<const Dataset*> datasets;
  for (const Job& job : jobs) datasets.push_back(job.dataset);
  return datasets;
}

class Run {
 public:
  Run(Workspace& workspace, const Pipeline& pipeline, const RunOptions& options, Listener& listener,
      EarlyReports early, std::optional<BrokenRound> broken)
      : options_(options),
        broken_(std::move(broken)),
        early_(std::move(early)),
        listener_(listener),
        update_{workspace,
                pipeline,
                listener_,
                options.hosts,
                Uuid::Random().ToString(),
                options.dry_run,
                options.repeat_once,
                options.wait_for_stop != nullptr,
                [&options] { return options.wait_for_stop && options.wait_for_stop(0, -1); },
                options.discard_history,
                options.adoption,
                options.repeat_once || options.dry_run ? nullptr : options.column_watch},
        jobs_(ChooseJobs(pipeline, options)),
        plan_(update_, DatasetsOf(jobs_)),
        started_us_(update_.now_us()),
        bookkeeping_(update_, options.refresh.empty() && options.full_refresh.empty()) {
    CheckFullRefreshes();
    AskForResync(update_, options.resync);
    for (const std::string& text : options.requeue)
      update_.StateOf(*pipeline.FindTarget({}, pipeline.defaults().Parse(text))).requeues = true;
    if (options.follow_pipeline) options.follow_pipeline(&pipeline);
  }

  ~Run() {
    if (options_.follow_pipeline) options_.follow_pipeline(nullptr);
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  // Has a value if the run has ended in order to restart.
  const std::optional<BrokenRound>& broken_round() const { return broken_; }

  std::set<TableName> RebuiltTables() const {
    std::set<TableName> names;
    for (const Job& job : jobs_) {
      if (!job.full_refresh) names.insert(job.dataset->name);
    }
    return names;
  }

  bool Once() {
    RunRound();
    if (!broken_) bookkeeping_.NoteLooks(jobs_);
    events_ = update_.TakeEvents();
    if (!events_.empty()) {
      LogUpdate(started_us_, "RUNNING");
      LogUpdate(update_.now_us(), has_failed_ ? "FAILED" : broken_ ? "CANCELED" : "COMPLETED");
    }
    StoreEvents();
    return !has_failed_;
  }

  // Whether a continuous run has ended because the tables of a mirror's source have changed.
  bool is_outdated() const { return is_outdated_; }

  bool Continuously(SourceSurvey& survey) {
    LogUpdate(started_us_, "RUNNING");
    MirrorWatch watch;
    Pacing pacing(update_.workspace, plan_, jobs_);
    for (bool is_first = true;; is_first = false) {
      pacing.NoticeInput();
      is_outdated_ = !is_first && watch.Look(survey, jobs_);
      if (is_outdated_) break;
      const int64_t started_us = SteadyTimeUs();
      const bool is_due = is_first || NextDueUs() <= started_us;
      const bool has_fault = is_due && !TryRound();
      if (is_due) pacing.EndRound(started_us);
      if (!has_fault && !broken_) bookkeeping_.NoteLooks(jobs_);
      StoreEvents();
      has_failed_ = has_failed_ || IsStuck();
      if (has_failed_ || broken_) break;
      const int64_t pause_us =
          std::max(std::min(NextDueUs(), pacing.next_look_us()) - SteadyTimeUs(), kShortestPauseUs);
      if (has_fault ? options_.wait_for_stop(kPauseAfterFaultUs, -1)
                    : options_.wait_for_stop(pause_us, pacing.descriptor()))
        break;
    }
    LogUpdate(update_.now_us(), has_failed_ ? "FAILED" : "CANCELED");
    StoreEvents();
    return !has_failed_;
  }

 private:
  // No table is rebuilt if one of them may not be. Any other fault is left to that table's own update.
  void CheckFullRefreshes() {
    InputOpener opener(update_.workspace, update_.pipeline.Names());
    for (const Job& job : jobs_) {
      try {
        if (job.full_refresh && !early_.contains(job.dataset->name))
          CheckFullRefresh(update_, opener, *job.dataset);
      } catch (const Error& error) {
        if (error.code() == kInputGone || error.code() == kResetNotAllowed) throw;
      }
    }
  }

  void RunRound() {
    if (!broken_) AnnounceRound();
    Round round(update_, plan_, jobs_, std::exchange(early_, {}),
                std::exchange(broken_, std::nullopt).value_or(BrokenRound()));
    broken_ = round.Run();
    has_failed_ = round.has_failed();
    if (!broken_) bookkeeping_.NoteRound(round.reports());
    if (ExternalCatalogs* const external = update_.workspace.external)
      std::ranges::for_each(external->TakeFaults(), std::bind_front(&Listener::Warn, &listener_));
  }

  // Returns false if the cut record could not be reached. Every table that is not down is then due again.
  bool TryRound() try {
    RunRound();
    return true;
  } catch (const Error& error) {
    if (error.code() != kIoError) throw;
    listener_.Warn(error.While("recording a cut").Note("the run tries again"));
    for (Job& job : jobs_) job.due_us = job.is_down ? job.due_us : 0;
    return false;
  }

  void AnnounceRound() const {
    std::vector<std::string> names;
    for (const Job& job : jobs_) names.push_back(update_.ShortName(*job.dataset));
    update_.listener.RoundStarted(names);
  }

  // Whether every table has a fault that will not pass, or waits for one that has.
  bool IsStuck() const {
    const auto may_go_on = [](const Job& job) {
      return !job.dataset->is_view() && !job.is_stuck && (!job.is_down || job.failures > 0);
    };
    return std::ranges::any_of(jobs_, &Job::is_stuck) && std::ranges::none_of(jobs_, may_go_on);
  }

  int64_t NextDueUs() const {
    int64_t due_us = std::numeric_limits<int64_t>::max();
    for (const Job& job : jobs_) due_us = std::min(due_us, job.due_us);
    return due_us;
  }

  void LogUpdate(int64_t time_us, std::string_view state) {
    events_.push_back(UpdateEvent(update_.origin(), time_us, state));
  }

  void StoreEvents() {
    std::ranges::move(update_.TakeEvents(), std::back_inserter(events_));
    if (!options_.dry_run) StoreStatusEvents(update_.workspace, events_);
    events_.clear();
  }

  const RunOptions& options_;
  std::optional<BrokenRound> broken_;
  EarlyReports early_;
  SerialListener listener_;
  Update update_;
  std::vector<Job> jobs_;
  const RunPlan plan_;
  const int64_t started_us_;
  Bookkeeping bookkeeping_;
  Events events_;  // The events that have not been stored yet.
  bool has_failed_ = false;
  bool is_outdated_ = false;
};

// `guest` is started if the project has Python files.
Definitions DefineProject(Workspace& workspace, const Project& project, const RunOptions& options,
                          Listener& listener, SourceSurvey& survey, std::unique_ptr<PythonHost>& guest) {
  Definitions definitions = ReadDefinitions(project, &survey, options.lists_all_faults);
  if (!project.python_files.empty()) {
    guest = options.hosts.start_python(workspace, project, std::move(definitions), options, listener);
    definitions = guest->Define();
  }
  for (const Error& warning : definitions.warnings) listener.Warn(warning);
  return definitions;
}

void CheckOverriddenFlows(const Project& project, const Pipeline& pipeline) {
  std::set<std::string> replacing;
  for (const Dataset* dataset : pipeline.datasets()) {
    for (const Flow& flow : dataset->flows) replacing.insert(flow.replaces_where() ? flow.name.table : "");
  }
  for (const auto& [flow, condition] : project.replace_where) {
    if (!replacing.contains(flow))
      throw Error(kInvalidDefinition, fmt::format("the pipeline has no flow `{}` with REPLACE WHERE", flow));
  }
}

void CheckDefined(const Pipeline& pipeline) {
  if (pipeline.datasets().empty()) throw Error(kInvalidDefinition, "the pipeline defines no table or view");
}

}  // namespace

bool RunProject(Workspace& workspace, const Project& project, const RunOptions& options, Listener& listener) {
  ColumnWatch column_watch;
  RunOptions current = options;
  current.column_watch = &column_watch;
  for (std::optional<BrokenRound> broken;; column_watch.Restart()) {
    SourceSurvey survey(workspace, project.name, !options.dry_run,
                        std::bind_front(&Listener::Warn, &listener));
    std::unique_ptr<PythonHost> guest;
    const Pipeline pipeline(project, DefineProject(workspace, project, current, listener, survey, guest),
                            workspace.catalog, workspace.context.now_us());
    CheckDefined(pipeline);
    CheckOverriddenFlows(project, pipeline);
    Run run(workspace, pipeline, current, listener, guest ? guest->StartRun(pipeline) : EarlyReports(),
            broken);
    const bool has_succeeded = current.wait_for_stop ? run.Continuously(survey) : run.Once();
    broken = run.broken_round();
    if (!broken && !run.is_outdated()) return has_succeeded;
    if (!broken) current.resync.clear();
    current.rebuilt = run.RebuiltTables();
    current.has_restarted = true;
  }
}

void InspectProject(Workspace& workspace, const Project& project, const Hosts& hosts, Listener& listener,
                    const std::function<void(const Pipeline&)>& inspect) {
  const RunOptions options{.dry_run = true, .hosts = hosts};
  SourceSurvey survey(workspace, project.name, false, std::bind_front(&Listener::Warn, &listener));
  std::unique_ptr<PythonHost> guest;
  const Pipeline pipeline(project, DefineProject(workspace, project, options, listener, survey, guest),
                          workspace.catalog, workspace.context.now_us());
  CheckDefined(pipeline);
  inspect(pipeline);
}

}  // namespace lakefold
