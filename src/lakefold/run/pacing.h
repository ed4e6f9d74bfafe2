#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lakefold/base/io/folder_watch.h"
#include "lakefold/connect/waiting_input.h"
#include "lakefold/run/jobs.h"
#include "lakefold/run/run_plan.h"

namespace lakefold {

// Returns the probe's answer, or an empty text if its server gives none.
std::string ActivityOrNothing(const ActivityProbe& probe);

// Decides when the tables of a continuous run that have no trigger interval are due. A table is due as soon
// as input is noticed, but *rests* for a second after a commit, so that steady input makes batches. Input
// that goes unnoticed is found by the look that each job takes anyway.
class Pacing {
 public:
  // All arguments must outlive it. It notices what arrives from now on.
  Pacing(const Workspace& workspace, const RunPlan& plan, std::vector<Job>& jobs);

  // Brings forward the jobs whose input has arrived.
  void NoticeInput();
  // Takes note of a round that began at or after `started_us`, and has just ended.
  void EndRound(int64_t started_us);
  // NoticeInput() should be called again by this time, and whenever the descriptor can be read.
  int64_t next_look_us() const;
  int descriptor() const { return folders_.descriptor(); }

 private:
  // Jobs that move together: those that share a reader, or else one alone. A team that keeps to its intervals
  // lists no jobs.
  struct Team {
    std::vector<Job*> jobs;
    std::set<std::string> folders;
    std::set<size_t> readers;  // The teams that read its tables.
    int64_t rests_until_us = 0;
    bool reads_unwatched_stream = false;
    bool reads_server = false;
  };
  struct ProbedServer {
    ActivityProbe probe;
    std::string activity;
    std::set<size_t> teams;
  };

  void Watch(size_t team, const Dataset& dataset, const Input& input);
  static bool IsRested(const Team& team);
  static void Stir(const Team& team);

  const Workspace& workspace_;
  const std::vector<Job>& jobs_;
  std::vector<Team> teams_;
  std::map<const Dataset*, size_t> team_of_;
  FolderWatch folders_;
  std::map<std::string, ProbedServer> servers_;
  int64_t next_probe_us_ = 0;
};

}  // namespace lakefold
