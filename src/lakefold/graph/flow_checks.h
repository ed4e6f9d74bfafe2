#pragma once

#include <string>
#include <vector>

#include "lakefold/graph/pipeline.h"

namespace lakefold {

// These functions check what REPLACE, DEPENDS ON and sinks ask of a pipeline.

// Throws unless `flow` may join the flows that `target`, which messages call `table`, has so far.
void CheckFlowSuitsTarget(const Flow& flow, const Dataset& target, const std::string& table);

// Whether DEPENDS ON names `other`, a flow into `target`.
bool DependsOn(const Flow& flow, const Flow& other, const Dataset& target);
// Puts each of the dataset's flows after those of its own that it depends on.
void OrderOwnFlows(Dataset& dataset);
// Returns the tables, other than its `target`, of the flows that `flow` depends on.
std::vector<const Dataset*> TablesDependedOn(const Flow& flow, const Dataset& target,
                                             const std::vector<Dataset>& datasets);
// Throws if a flow depends on one that a continuous run would never finish.
void CheckDependenciesEnd(const Pipeline& pipeline);

}  // namespace lakefold
