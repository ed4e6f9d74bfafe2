#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "lakefold/connect/database/database.h"
#include "lakefold/graph/pipeline.h"
#include "lakefold/mirror/idle_positions.h"
#include "lakefold/query/open_input.h"
#include "lakefold/table/table_state.h"

namespace lakefold {

// Asks the sources of a pipeline's flows what has arrived since each flow's last batch. It reads no rows and
// changes nothing. A server that has failed once is not asked again.
class WaitingFinder {
 public:
  WaitingFinder(const Workspace& workspace, const Pipeline& pipeline)
      : opener_(workspace, pipeline.Names()), idle_(workspace) {}

  // `in_step_us` is a time up to which the table is known to have read its input, or 0. Throws if a source
  // cannot be reached.
  WaitingInput Find(const Dataset& dataset, const TableState& table, int64_t in_step_us);

 private:
  struct Server {
    std::unique_ptr<SourceDatabase> database;
    std::optional<Error> fault;
  };

  WaitingInput InStream(const Dataset& dataset, const Input& input, const StreamStart& start);
  WaitingInput InWholeInput(const Input& input, const FlowProgress& progress, int64_t read_until_us);
  WaitingInput AtServer(const Input& input, const std::optional<Position>& position);

  InputOpener opener_;
  IdlePositions idle_;
  std::map<std::string, Server> servers_;
};

}  // namespace lakefold
