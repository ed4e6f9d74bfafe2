#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "lakefold/graph/followed_table.h"
#include "lakefold/mirror/mirror_source.h"
#include "lakefold/mirror/roster.h"

namespace lakefold {

// Asks a pipeline's sources which tables they have, while the pipeline is being defined.
class SourceSurvey final : public SourceCatalog {
 public:
  using Warner = std::function<void(const Error&)>;

  // If it `commits`, the survey also records what it finds, renames tables, and readies the server for new
  // ones. Otherwise it changes nothing. The workspace must outlive it.
  SourceSurvey(const Workspace& workspace, std::string pipeline, bool commits, Warner warn)
      : workspace_(workspace), pipeline_(std::move(pipeline)), commits_(commits), warn_(std::move(warn)) {}

  std::vector<FollowedTable> TablesOf(const MirrorDefinition& mirror) override;
  FollowedTable TableOf(const Input& input, const Dataset& target) override;

  // Whether the source of the mirror in `schema` now has other tables or keys. If it is away, it has not.
  bool HasChanged(const Namespace& schema);

 private:
  struct Mirror {
    MirrorDefinition definition;
    MirrorSource source;
    Roster roster;
    std::string listing;  // A text that describes the tables that the source had.
  };

  void Review(Mirror& mirror);
  void CheckSetup(const Mirror& mirror, const std::vector<SourceTable>& tables) const;

  const Workspace& workspace_;
  const std::string pipeline_;
  const bool commits_;
  const Warner warn_;
  std::deque<Mirror> mirrors_;
};

}  // namespace lakefold
