#pragma once

#include "lakefold/delta/snapshot.h"

namespace lakefold::delta {

// If the table has row tracking, gives the new files of the commit after `table` their row ids, and moves the
// high-water mark. Rows that are written anew get new ids, which the protocol allows if the commit says so.
void AssignRowIds(const Snapshot& table, const TableConfig& config, Actions& actions);

}  // namespace lakefold::delta
