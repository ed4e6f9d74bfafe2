#pragma once

#include <map>
#include <string>

#include "lakefold/run/update/update.h"
#include "lakefold/table/table.h"

// A table keeps a flow's progress under a *key*, which is the name that the flow had at first.
namespace lakefold {

using FlowKeys = std::map<const Flow*, std::string>;

// Returns the key of each of the dataset's flows. A flow with a new name takes the progress of one that is
// gone and had the same query. Throws kFlowRenamed if it is unclear whether a flow is new or renamed, unless
// the table is being adopted, which makes it new.
FlowKeys FindFlowKeys(const Update& update, const Dataset& dataset, const TableState& table);

// Commits the new names of renamed flows, so that they are found after their queries have been edited.
void StoreFlowNames(Table& table, const FlowKeys& keys);

// Returns the text of a query with that of all views that it reads.
std::string TextWithViews(const LinkedQuery& query);

// Notes in the progress of the flow with this key what FindFlowKeys() will look for.
void NameProgress(const Flow& flow, const std::string& key, FlowProgress& progress);

// Throws if a sink that has got nothing yet has a flow that was another sink's, which the pipeline no longer
// has.
void CheckSinkNotRenamed(const Update& update, const Dataset& sink, const TableState& outbox);

}  // namespace lakefold
