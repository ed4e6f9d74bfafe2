#pragma once

#include "lakefold/connect/source.h"
#include "lakefold/table/table.h"

namespace lakefold {

// Renames the target's columns as the stream's table has renamed its own, and returns those renames. It may
// be called again after a kill. Throws kDataLoss if a new name is still that of another column, as after a
// swap.
Renamings FollowRenamedColumns(Table& table, const Source& stream);

}  // namespace lakefold
