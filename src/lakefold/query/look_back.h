#pragma once

#include "lakefold/query/columns.h"

namespace lakefold {

// An expectation resolves names as a filter over its dataset's query would. So it may use columns that the
// query renames or does not select, and the aliases of its tables. The query then works that condition out
// itself, as a further column.
struct LookBack {
  sql::QueryPtr query;
  sql::CreateDataset dataset;  // Its expectations test those columns.
};

// Returns nothing if the columns of `result`, as `dataset` declares them, serve all expectations.
std::optional<LookBack> PlanLookBack(const sql::QueryPtr& query, const SchemaPtr& result,
                                     const sql::CreateDataset& dataset, const Evaluator& evaluator);

// Leaves those further columns out.
SchemaPtr WithoutLookBack(const SchemaPtr& schema);

}  // namespace lakefold
