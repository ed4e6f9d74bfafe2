#pragma once

#include <vector>

#include "lakefold/pipeline/input.h"
#include "lakefold/sql/syntax/statement.h"

namespace lakefold::pipeline {

// A warning for each filter of decoded changes that would drop deletes, which may have only their keys.
std::vector<Error> FiltersOfDeletes(const LinkedQuery& query, const sql::AutoCdc& clauses);

}  // namespace lakefold::pipeline
