#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lakefold/sql/syntax/query.h"

namespace lakefold::sql {

// Lists the expressions directly inside `expr`, including those of its clauses but not those of a subquery.
std::vector<ExprPtr> PartsOf(const Expr& expr);
// Lists the conditions that AND joins at the top of `expr`, or else `expr` alone.
std::vector<const Expr*> ConjunctsOf(const Expr& expr);

// Lists the first part of each column's name in `expr`, such as `a` for `a.b`. Subqueries are skipped.
std::vector<std::string> ColumnsIn(const Expr& expr);
// Lists the expressions in a query's own clauses, select items first. Those in FROM are left out.
std::vector<ExprPtr> ExpressionsOf(const Query& query);

// Visits `query` and every query inside it, each with the conditions and arguments in its own FROM.
using QueryVisitor = std::function<void(const Query&, const std::vector<ExprPtr>& in_from)>;
void ForEachQuery(const Query& query, const QueryVisitor& visit);

// These two return a copy in which `replace` has been applied to each query directly inside: the subqueries
// of a FROM, and for a query also its operands and the queries of its WITH. Subqueries in expressions stay.
using QueryReplacer = std::function<QueryPtr(const QueryPtr&)>;
FromPtr WithInnerQueries(const FromPtr& from, const QueryReplacer& replace);
QueryPtr WithInnerQueries(Query query, const QueryReplacer& replace);

}  // namespace lakefold::sql
