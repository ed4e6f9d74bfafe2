#pragma once

#include <vector>

#include "lakefold/graph/followed_table.h"
#include "lakefold/mirror/mirror_source.h"
#include "lakefold/mirror/roster.h"

namespace lakefold {

// Brings a roster in line with the `tables` that its source has now. A table keeps the target of its name,
// even if it has been made anew. Otherwise it keeps the target that it had under another name, or joins. If
// this `commits`, targets are renamed and retired in the warehouse.
void UpdateRoster(const Workspace& workspace, const Namespace& schema, const MirrorSource& source,
                  const std::vector<SourceTable>& tables, bool commits, Roster& roster);

}  // namespace lakefold
