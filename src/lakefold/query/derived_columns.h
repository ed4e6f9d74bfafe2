#pragma once

#include <string>
#include <vector>

#include "lakefold/catalog/workspace.h"
#include "lakefold/graph/pipeline.h"
#include "lakefold/query/columns.h"
#include "lakefold/table/table_state.h"

namespace lakefold {

// Returns the generated columns of an AUTO CDC target that a flow with these clauses cannot work out from an
// event alone.
std::vector<std::string> DerivedColumnNames(const sql::CreateDataset& table, const sql::AutoCdc& clauses);

// Returns those columns for all flows of a dataset, with the function that fills them.
DerivedColumns DerivedColumnsOf(const Dataset& dataset, const Workspace& workspace);

}  // namespace lakefold
