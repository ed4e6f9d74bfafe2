#pragma once

#include "lakefold/query/columns.h"
#include "lakefold/table/prepared_write.h"

namespace lakefold {

// Throws unless the clause of a flow with REPLACE suits rows with these columns.
void CheckReplacing(const sql::Replacing& clause, const SchemaPtr& columns, const Evaluator& evaluator);

// Prepares the write of such a flow. With USING, each key ends with all of its rows that have the greatest
// sequence value. With WHERE, the `rows` that meet the condition replace the stored ones that do.
PreparedWrite PrepareReplacing(const TableState& table, const Stream& rows, const sql::Replacing& clause,
                               const Evaluator& evaluator);

}  // namespace lakefold
