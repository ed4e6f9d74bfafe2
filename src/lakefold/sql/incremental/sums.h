#pragma once

#include "lakefold/sql/incremental/leaves.h"
#include "lakefold/sql/incremental_query.h"

namespace lakefold::sql::incremental {

// `query`, which is in normal form, with each grouping whose aggregates are all sums, counts and averages
// reading a table of partial sums in the place of its FROM. `keep` provides those, inner ones first.
QueryPtr OverSums(const QueryPtr& query, Leaves& leaves, const SumKeeper& keep);

}  // namespace lakefold::sql::incremental
