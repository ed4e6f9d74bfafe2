#pragma once

#include "lakefold/query/quarantine/screening.h"
#include "lakefold/table/table_state.h"
#include "lakefold/write/slices/cdc_flow.h"

namespace lakefold {

// Reads the rows that a flow would write to `table`, and finds those that lack a sequence value or a value
// for a NOT NULL column. `cdc` is null unless they are the events of AUTO CDC.
TrialResult TryRows(const Stream& rows, const TableState& table, const CdcFlow* cdc);

}  // namespace lakefold
