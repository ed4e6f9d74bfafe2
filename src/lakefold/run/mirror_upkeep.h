#pragma once

#include <map>
#include <span>
#include <string>

#include "lakefold/mirror/survey.h"
#include "lakefold/run/jobs.h"
#include "lakefold/run/update/update.h"

namespace lakefold {

// Has the tables that these texts name copied again. A text may also be the name of a mirror.
void AskForResync(Update& update, const std::vector<std::string>& texts);

// Ends a round by storing how far the idle tables have got, and then letting the servers drop the log that no
// table needs. The caller holds the lock of the pipeline's cuts.
void ReleaseLogsOfMirrors(Update& update, std::span<const Job> jobs);

// Looks at the mirrors' sources before each round of a continuous run.
class MirrorWatch {
 public:
  // Puts off the tables of each database in which nothing has happened. Returns whether a source's tables
  // have changed, so that the pipeline must be defined anew.
  bool Look(SourceSurvey& survey, std::span<Job> jobs);

 private:
  struct Seen {
    std::string activity;
    int rounds = 0;  // How many rounds have begun since the database showed that activity.
  };

  std::map<SourceDatabase*, Seen> seen_;
};

}  // namespace lakefold
