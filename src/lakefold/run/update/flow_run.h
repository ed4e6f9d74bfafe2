#pragma once

#include "lakefold/run/update/update.h"
#include "lakefold/table/table.h"

namespace lakefold {

// One flow and where its work goes.
struct FlowTask {
  Update& update;
  InputOpener& opener;
  const Dataset& dataset;
  const Flow& flow;
  const std::string key;  // The table keeps the flow's progress under this key.
  Table& table;
  TableReport& report;
  bool reads_anew =
      false;  // Whether the flow's stream starts again, since it cannot go on from its position.
  std::optional<nlohmann::json> gap;  // If that leaves a gap in a history, this is the event that says so.
};

// Returns a digest that changes whenever the meaning of the flow or its table may have.
std::string DefinitionOf(const FlowTask& task);

// Whether updating the dataset may call a function of the Python process.
bool CallsPython(const Workspace& workspace, const Dataset& dataset);

// Commits, a batch at a time, what has arrived for the flow, and adds that to the report. No batch is applied
// twice: if another run commits for the flow first, this one starts again from that run's progress.
void RunFlow(const FlowTask& task);

// Checks the flow and reports what a run would find, without writing. Returns the columns that its table
// would have, or null if the flow is finished.
SchemaPtr PlanFlow(const FlowTask& task);

}  // namespace lakefold
