#pragma once

#include <memory>

#include "lakefold/query/sources.h"
#include "lakefold/run/update/flow_run.h"

namespace lakefold {

// Returns the access to the ledger of slots for the stream at `index` of the flow with the key `flow`.
std::shared_ptr<SlotMember> SlotMemberFor(Update& update, const Dataset& dataset, const std::string& flow,
                                          size_t index, const std::string& table_path = {});

// Opens the flow's sources at `progress`. Reading them tells the listener, and ends if the run must stop.
std::unique_ptr<Sources> OpenSources(const FlowTask& task, const FlowProgress& progress);

}  // namespace lakefold
