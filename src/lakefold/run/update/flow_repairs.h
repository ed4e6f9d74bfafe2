#pragma once

#include <string>
#include <vector>

#include "lakefold/connect/source.h"
#include "lakefold/query/columns.h"
#include "lakefold/run/update/flow_run.h"
#include "lakefold/table/former_columns.h"
#include "lakefold/table/prepared_write.h"
#include "lakefold/write/erased_keys.h"
#include "lakefold/write/repair/redefine.h"
#include "lakefold/write/slices/cdc_flow.h"

namespace lakefold {

// What must be done to a stored table before it can take an AUTO CDC flow's events.
struct FlowRepair {
  WriteChain writes;        // It is empty if nothing must be done.
  std::string description;  // A phrase for the run's summary.
};

// Prepares the adoption of `table`, its change to the flow's storage type, or its change to the flow's
// tracked columns, whichever is due. `events` has the flow's columns. Throws if history would be lost
// unasked.
FlowRepair PrepareRepair(const FlowTask& task, const TableState& table, const CdcFlow& flow,
                         const SchemaPtr& events, const Evaluator& evaluator, Depth depth);

// Throws if a table that the flow reads has renamed a column that the flow passes on, as its own table would
// otherwise get a second column. `columns` are what the flow now gives.
void CheckRenamedInputs(const FlowTask& task, const FlowProgress& progress, const arrow::Schema& columns);

// Throws if a full refresh has brought back a column that ALTER TABLE had renamed or dropped from the `old`
// table.
void CheckFormerColumnsStayAway(const TableState& old, const arrow::Schema& refreshed);

// Returns the error that the table cannot take the record back, for this reason.
Error CannotTakeBack(const TakenBack& record, const std::string& table, std::string_view reason);

// Warns of the dropped columns and the rows of erased keys that a batch has had.
void WarnOfLeftOut(const FlowTask& task, const ColumnChanges& changes, const ErasedRowCounts& erased_rows);

// Adds a phrase to the repairs in the task's report, unless it is there.
void NoteRepair(const FlowTask& task, const std::string& description);
// Notes in the same way how the `planned` columns differ from the `stored` ones.
void NoteColumnChanges(const FlowTask& task, const arrow::Schema& stored, const arrow::Schema& planned);

// Returns the flow with its columns under the names that `changes` give them.
CdcFlow FlowAfter(const ColumnChanges& changes, CdcFlow flow);

// Warns of each of the columns that is a variant, and that the table stores as a string.
void WarnOfVariantsAsText(const FlowTask& task, const arrow::Schema& columns);

}  // namespace lakefold
