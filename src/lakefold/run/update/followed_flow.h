#pragma once

#include <optional>
#include <vector>

#include "lakefold/query/sources.h"
#include "lakefold/run/update/flow_run.h"

namespace lakefold {

// These functions serve the flow of a dataset that follows a table of a database (Dataset::follows_database).

// Returns where the flow's stream goes on, which in a mirror may be past the `committed` progress.
std::vector<SourceProgress> LatestSources(const FlowTask& task, const FlowProgress& committed);

// Has the flow's stream fitted to its table.
void FitStreamsToTable(const FlowTask& task, const FlowProgress& committed, StreamOwner& owner);

// Moves a mirror's table to the end of the cut without opening its stream, if it has no changes until then.
// Returns whether it has done so.
bool PassIfIdle(const FlowTask& task, const FlowProgress& committed);

// Whether the flow makes good what `error` says it has lost with a new copy. A mirror does so by itself,
// unless it has been pointed at another database.
bool Resyncs(const FlowTask& task, const Error& error);

// Notes in the dataset's state where its table stands.
void NoteCommittedPosition(const FlowTask& task);

}  // namespace lakefold
