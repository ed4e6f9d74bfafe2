#pragma once

#include <string>
#include <vector>

#include "lakefold/sql/plan/plan.h"

namespace lakefold::sql {

// Puts the result of ExplainPlan() in the user's terms: a line for each step, with its inputs indented below
// it. A table goes by its label. Steps that only work out columns are left out.
std::vector<std::string> PlanLines(const Plan& plan, const std::string& explained);

}  // namespace lakefold::sql
