#include "lakefold/run/pacing.h"

#include <algorithm>
#include <limits>

#include "lakefold/connect/database/database.h"
#include "lakefold/connect/functions/table_functions.h"
#include "lakefold/query/open_input.h"

namespace lakefold {
namespace {

constexpr int64_t kRestUs = 1'000'000;
constexpr int64_t kProbeIntervalUs = 100'000;
// A look that found nothing is followed by a rest of so many times its length, so a noisy folder costs
// little.
constexpr int64_t kRestPerVainLook = 4;

// A snapshot in files arrives a file at a time, and to read it at the first would be to read half of it.
bool MayHurry(const Dataset& dataset) {
  const auto reads_whole_files = [](const Flow& flow) {
    return !flow.once && std::ranges::any_of(flow.Leaves(), [&](const Input* input) {
      return input->kind == Input::Kind::kFiles &&
             (flow.is_snapshot() || (!input->stream && !flow.LooksUp(*input)));
    });
  };
  return !dataset.trigger_interval_us && std::ranges::none_of(dataset.flows, reads_whole_files);
}

// Returns the folder in which a path's files arrive.
std::string FolderOfArrivals(const std::string& path) {
  const size_t wildcard = path.find_first_of("*?[{");
  if (wildcard == std::string::npos) return path;
  const size_t slash = path.rfind('/', wildcard);
  return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

ActivityProbe ProbeOf(const Context& context, const TableFunction& function, const FunctionCall& call) {
  if (function.probe != nullptr) return function.probe(context, call);
  return [database = std::shared_ptr(function.database(context, call))] { return database->Activity(); };
}

}  // namespace

std::string ActivityOrNothing(const ActivityProbe& probe) try { return probe(); } catch (const Error& error) {
  if (error.code() == kInternal) throw;
  return "";
}

Pacing::Pacing(const Workspace& workspace, const RunPlan& plan, std::vector<Job>& jobs)
    : workspace_(workspace), jobs_(jobs), teams_(plan.groups.size()) {
  for (size_t job = 0; job < jobs.size(); ++job) {
    if (jobs[job].dataset->is_view()) continue;
    const size_t team = team_of_[jobs[job].dataset] = plan.group_of[job].value_or(teams_.size());
    teams_.resize(std::max(teams_.size(), team + 1));
    teams_[team].jobs.push_back(&jobs[job]);
  }
  for (size_t team = 0; team < teams_.size(); ++team) {
    std::vector<Job*>& members = teams_[team].jobs;
    if (!std::ranges::all_of(members, [](const Job* job) { return MayHurry(*job->dataset); }))
      members.clear();
    for (const Job* job : members) {
      for (const Flow& flow : job->dataset->flows) {
        for (const Input* input : flow.once ? std::vector<const Input*>() : flow.Leaves()) {
          if (!flow.LooksUp(*input)) Watch(team, *job->dataset, *input);
        }
      }
    }
  }
}

// A faulty input is left to its flow, which reports it.
void Pacing::Watch(size_t number, const Dataset& dataset, const Input& input) try {
  Team& team = teams_[number];
  if (input.dataset != &dataset && team_of_.contains(input.dataset)) {
    teams_[team_of_[input.dataset]].readers.insert(number);
  } else if (input.stream && input.function && (input.function->probe || input.function->database)) {
    const FunctionCall call = InputOpener(workspace_).CallOf(input);
    ProbedServer& server = servers_[input.function->SharedSourceOf(call)];
    if (!server.probe) server.probe = ProbeOf(workspace_.context, *input.function, call);
    server.teams.insert(number);
    team.reads_server = true;
  } else if (input.kind == Input::Kind::kFiles || input.kind == Input::Kind::kTable) {
    const std::string path = input.name ? workspace_.catalog.TablePath(*input.name)
                                        : workspace_.LocalPath(input.path, input.reference.span);
    const std::string folder =
        input.kind == Input::Kind::kTable ? JoinPath(path, "_delta_log") : FolderOfArrivals(path);
    team.folders.insert(folder);
    if (!folders_.Add(folder, number)) team.reads_unwatched_stream |= input.stream;
  } else {
    team.reads_unwatched_stream |= input.stream;
  }
} catch (const Error& error) {
  if (error.code() == kInternal) throw;
}

// A job that is down keeps the time of its next try. Its fellows read without it, as they do at their
// intervals.
void Pacing::Stir(const Team& team) {
  for (Job* job : team.jobs) {
    if (!job->is_down) job->due_us = std::min(job->due_us, team.rests_until_us);
  }
}

bool Pacing::IsRested(const Team& team) {
  return team.rests_until_us <= SteadyTimeUs() && !std::ranges::all_of(team.jobs, &Job::is_down);
}

// A server that does not answer counts as active, so that its tables' updates report the fault.
void Pacing::NoticeInput() {
  for (const size_t team : folders_.TakeStirred()) Stir(teams_[team]);
  if (SteadyTimeUs() < next_look_us()) return;
  for (auto& [name, server] : servers_) {
    if (std::ranges::none_of(server.teams, [&](size_t team) { return IsRested(teams_[team]); })) continue;
    const std::string activity = ActivityOrNothing(server.probe);
    if (std::exchange(server.activity, activity) == activity && !activity.empty()) continue;
    for (const size_t team : server.teams) Stir(teams_[team]);
  }
  next_probe_us_ = SteadyTimeUs() + kProbeIntervalUs;
}

int64_t Pacing::next_look_us() const {
  int64_t rested_us = std::numeric_limits<int64_t>::max();
  for (const Team& team : teams_) {
    if (team.reads_server) rested_us = std::min(rested_us, team.rests_until_us);
  }
  return std::max(rested_us, next_probe_us_);
}

void Pacing::EndRound(int64_t started_us) {
  const int64_t now_us = SteadyTimeUs();
  const auto took_part = [&](const Job* job) { return job->looked_us >= started_us; };
  for (size_t number = 0; number < teams_.size(); ++number) {
    Team& team = teams_[number];
    if (std::ranges::none_of(team.jobs, took_part)) continue;
    const bool has_committed = std::ranges::any_of(team.jobs, &Job::has_committed);
    team.rests_until_us =
        started_us + (has_committed || team.reads_server
                          ? kRestUs
                          : std::min(kRestUs, (1 + kRestPerVainLook) * (now_us - started_us)));
    if (has_committed && team.reads_unwatched_stream) Stir(team);
    for (const std::string& folder : team.folders) folders_.Add(folder, number);
  }
  for (const Job& job : jobs_) {
    if (!took_part(&job) || !job.has_committed || !team_of_.contains(job.dataset)) continue;
    for (const size_t reader : teams_[team_of_[job.dataset]].readers) {
      if (std::ranges::none_of(teams_[reader].jobs, took_part)) Stir(teams_[reader]);
    }
  }
}

}  // namespace lakefold
