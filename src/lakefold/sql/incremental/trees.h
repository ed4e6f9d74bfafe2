#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/sql/syntax/query.h"

// Making syntax trees from others.
namespace lakefold::sql::incremental {

using Exprs = std::vector<ExprPtr>;
using Queries = std::vector<QueryPtr>;

template <typename Node>
std::shared_ptr<const Node> Share(Node node) {
  return std::make_shared<const Node>(std::move(node));
}

// The expression `pattern`, in which the columns `_0`, `_1` and so on stand for `arguments`.
ExprPtr Filled(std::string_view pattern, const Exprs& arguments = {});
ExprPtr CallExpr(std::string function, Exprs arguments);
ExprPtr Named(ExprPtr value, std::string name);
ExprPtr Unnamed(const ExprPtr& item);
// Null if there are no conditions other than null ones.
ExprPtr AllOf(Exprs conditions);

// Replaces each outermost part for which `replace` gives something. An aggregate's own filter and
// WITHIN GROUP stay as they are.
ExprPtr Replaced(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& replace);

FromPtr Subquery(QueryPtr query, std::string alias = {}, const std::vector<std::string>& columns = {});
FromPtr JoinOf(FromPtr left, JoinKind kind, FromPtr right, ExprPtr condition);
Query SelectOf(Exprs items, FromPtr from, ExprPtr where = nullptr);
QueryPtr WithFrom(Query query, FromPtr from);
// There must be a query or more.
QueryPtr UnionAll(Queries queries);
// The columns of `query`, and no rows.
QueryPtr Emptied(const QueryPtr& query);

// `prefix` with 0, 1 and so on.
std::vector<std::string> NumberedNames(std::string_view prefix, size_t count);
Exprs ColumnExprs(const std::vector<std::string>& names);

}  // namespace lakefold::sql::incremental
