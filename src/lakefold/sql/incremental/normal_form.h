#pragma once

#include "lakefold/sql/incremental/leaves.h"

namespace lakefold::sql::incremental {

// `query` with the same result and fewer forms. Views and WITH tables are subqueries, every table is one of
// `leaves`, windows stand where they are used, DISTINCT and UNION are groupings, and the keys of a grouping
// are expressions over its FROM. What is left is UNION ALL, VALUES, joins, generators and SELECTs.
// Throws kNotIncremental for all else.
QueryPtr NormalForm(const QueryPtr& query, const Resolver& resolver, Leaves& leaves);

}  // namespace lakefold::sql::incremental
