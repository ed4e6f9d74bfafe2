#pragma once

#include "lakefold/table/errors.h"
#include "lakefold/table/table_state.h"
#include "lakefold/write/slices/cdc_flow.h"

// These checks keep a broken or misdated export out of a table. A property relaxes one only while the table's
// definition has it, so that an exception made for one run does not linger in the stored table.
namespace lakefold {

class PreparedWrite;

// Throws if the snapshot that gave these counts is empty, or deletes more keys than the table allows.
void CheckDeletions(const PreparedWrite& write, const fold::Counts& counts);

// Does the same for the keys that a connector's new snapshot lacks, if the batch has ended one.
void CheckDeletionsOfConnector(const PreparedWrite& write, const fold::Counts& counts);

// Throws kFutureSnapshot if `version` is dated more than a day ahead of the clock.
void CheckNotInFuture(const TableState& table, const ArrayPtr& version);

// Call this before input is passed over as older than the table's last snapshot. Throws kFutureSnapshot if
// that snapshot is dated more than a day ahead of the clock, as the input may then really be the newer.
void CheckLastNotInFuture(const TableState& table);

}  // namespace lakefold
