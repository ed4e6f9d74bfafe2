#pragma once

#include <optional>
#include <string>

#include "lakefold/base/io/position.h"
#include "lakefold/catalog/workspace.h"
#include "lakefold/mirror/idle_positions.h"
#include "lakefold/mirror/roster.h"

namespace lakefold {

// These functions change what a warehouse has of a mirror. The caller holds the lock of the pipeline's cuts.

// Returns the position that a mirror's table has committed, if it exists and can be read.
std::optional<Position> CommittedPosition(const Workspace& workspace, const TableName& table);

// Gives a mirror's table another name, with its history and its place in the log. Returns false if the name
// is taken or the storage cannot rename. It may be called again after a kill.
bool MoveMirroredTable(const Workspace& workspace, IdlePositions& idle, const TableName& from,
                       const TableName& to);

// Has a table that leaves its mirror stop holding the database's log.
void RetireMirroredTable(const Workspace& workspace, IdlePositions& idle, SourceDatabase& database,
                         const TableName& table);

// Drops the replication slots of a mirror that is being dropped, unless other tables read them.
void DropSlotsOfMirror(const Workspace& workspace, const Namespace& schema, const Roster& roster);

}  // namespace lakefold
