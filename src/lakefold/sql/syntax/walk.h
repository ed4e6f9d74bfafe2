#pragma once

#include <string>
#include <vector>

#include "lakefold/sql/syntax/query.h"

namespace lakefold::sql {

// The expressions directly inside one, those of its clauses included, but not those of a subquery.
std::vector<ExprPtr> PartsOf(const Expr& expr);
// The first parts of the names of columns in an expression, outside subqueries.
std::vector<std::string> ColumnsIn(const Expr& expr);
// The expressions in a query's own clauses, but not in FROM.
std::vector<ExprPtr> ExpressionsOf(const Query& query);

}  // namespace lakefold::sql
