#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "lakefold/catalog/cut_record.h"
#include "lakefold/run/jobs.h"
#include "lakefold/run/run_plan.h"

namespace lakefold {

// What has been done of a round in which the run restarted, for the new run to finish.
struct BrokenRound {
  std::vector<TableReport> ended;
  std::vector<TableReport> unreported;  // The work done so far on tables that will be updated again.
};

// One pass over a run's datasets, which updates each that is due, side by side unless they wait for each
// other. It opens its inputs anew, and so sees what others have done to them. The listener hears of the
// tables in the pipeline's order.
class Round {
 public:
  // `early` has the reports of tables that are up to date already, as Python has read their rows.
  Round(Update& update, const RunPlan& plan, std::vector<Job>& jobs, EarlyReports early, BrokenRound so_far);

  // Returns what is left of the round if the run must restart.
  std::optional<BrokenRound> Run();

  // Whether a table has failed in a way that ends the run.
  bool has_failed() const;
  const std::vector<TableReport>& reports() const { return so_far_.ended; }

 private:
  // What has become of a job in this round.
  struct Attempt {
    std::optional<TableReport> report;  // There is none if the job was not due.
    bool was_reported = false;          // The listener heard of it before a restart.
    bool has_ended = false;
    bool ends_run = false;  // It failed in a way that ends the run.
  };

  [[nodiscard]] std::shared_ptr<void> BeginCuts();
  bool UpdateIfDue(size_t job, int64_t memory_bytes, bool alone);
  const Job* DownUpstream(const Job& job) const;
  void NoteOutcome(size_t job, TableReport report);
  void EndCut(const CutGroup& group, int64_t memory_bytes);
  bool ReadOnTogether(const CutGroup& group, int64_t memory_bytes);
  bool EndReading(const CutGroup& group) const;
  CutEntry EntryOf(const Job& job);
  void ShowOldestRunning();
  void ReportEnded();
  BrokenRound Break();

  Update& update_;
  const RunPlan& plan_;
  std::vector<Job>& jobs_;
  const EarlyReports early_;
  BrokenRound so_far_;
  const int64_t started_us_ = SteadyTimeUs();
  InputOpener opener_;
  std::map<const Dataset*, const Job*> job_of_;
  std::vector<Attempt> attempts_;  // By job.

  // Only the thread that calls Run() uses these three.
  std::set<size_t> running_;
  std::set<size_t> ended_groups_;
  size_t next_to_report_ = 0;
};

}  // namespace lakefold
