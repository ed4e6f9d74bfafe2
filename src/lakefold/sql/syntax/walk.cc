#include "lakefold/sql/syntax/walk.h"

#include <algorithm>
#include <iterator>

namespace lakefold::sql {
namespace {

void AddAll(std::vector<ExprPtr>& all, const std::vector<ExprPtr>& more) {
  for (const ExprPtr& expr : more) {
    if (expr) all.push_back(expr);
  }
}

void AddKeys(std::vector<ExprPtr>& all, const std::vector<SortKey>& keys) {
  for (const SortKey& key : keys) all.push_back(key.expr);
}

void AddWindow(std::vector<ExprPtr>& all, const Window& window) {
  AddAll(all, window.partition_by);
  AddKeys(all, window.order_by);
}

void WalkFrom(const From& from, const QueryVisitor& visit, std::vector<ExprPtr>& in_from) {
  if (from.left) WalkFrom(*from.left, visit, in_from);
  if (from.right) WalkFrom(*from.right, visit, in_from);
  if (from.query) ForEachQuery(*from.query, visit);
  AddAll(in_from, {from.condition});
  AddAll(in_from, from.args);
  AddAll(in_from, from.values);
  if (from.pivot_keys) AddAll(in_from, *from.pivot_keys);
  for (const Identifier& column : from.columns)
    in_from.push_back(std::make_shared<const Expr>(Expr{.kind = ExprKind::kColumn, .name = {{column.text}}}));
}

void WalkSubqueries(const std::vector<ExprPtr>& exprs, const QueryVisitor& visit) {
  for (const ExprPtr& expr : exprs) {
    if (expr->query) ForEachQuery(*expr->query, visit);
    WalkSubqueries(PartsOf(*expr), visit);
  }
}

}  // namespace

std::vector<ExprPtr> PartsOf(const Expr& expr) {
  std::vector<ExprPtr> parts = expr.args;
  if (!expr.clauses) return parts;
  AddAll(parts, {expr.clauses->filter});
  AddKeys(parts, expr.clauses->within_group);
  if (expr.clauses->over) AddWindow(parts, *expr.clauses->over);
  return parts;
}

std::vector<const Expr*> ConjunctsOf(const Expr& expr) {
  if (expr.kind != ExprKind::kOperator || expr.text != "and") return {&expr};
  std::vector<const Expr*> conjuncts;
  for (const ExprPtr& operand : expr.args)
    std::ranges::copy(ConjunctsOf(*operand), std::back_inserter(conjuncts));
  return conjuncts;
}

std::vector<std::string> ColumnsIn(const Expr& expr) {
  std::vector<std::string> columns;
  if (expr.kind == ExprKind::kColumn) columns.push_back(expr.name.parts.front());
  for (const ExprPtr& part : PartsOf(expr)) std::ranges::move(ColumnsIn(*part), std::back_inserter(columns));
  return columns;
}

std::vector<ExprPtr> ExpressionsOf(const Query& query) {
  const Select& select = query.select;
  std::vector<ExprPtr> all = select.items;
  AddAll(all, {select.where, select.having, select.qualify, query.limit, query.offset});
  if (select.group_by) AddAll(all, select.group_by->keys);
  for (const NamedWindow& named : select.windows) AddWindow(all, named.window);
  for (const auto& row : query.rows) AddAll(all, row);
  AddKeys(all, query.order_by);
  return all;
}

void ForEachQuery(const Query& query, const QueryVisitor& visit) {
  for (const CommonTable& table : query.with) ForEachQuery(*table.query, visit);
  for (const QueryPtr& operand : query.operands) ForEachQuery(*operand, visit);
  std::vector<ExprPtr> in_from;
  if (query.select.from) WalkFrom(*query.select.from, visit, in_from);
  WalkSubqueries(in_from, visit);
  WalkSubqueries(ExpressionsOf(query), visit);
  visit(query, in_from);
}

FromPtr WithInnerQueries(const FromPtr& from, const QueryReplacer& replace) {
  if (!from) return nullptr;
  From copy = *from;
  if (copy.query) copy.query = replace(copy.query);
  copy.left = WithInnerQueries(copy.left, replace);
  copy.right = WithInnerQueries(copy.right, replace);
  return std::make_shared<From>(std::move(copy));
}

QueryPtr WithInnerQueries(Query query, const QueryReplacer& replace) {
  for (CommonTable& common : query.with) common.query = replace(common.query);
  for (QueryPtr& operand : query.operands) operand = replace(operand);
  query.select.from = WithInnerQueries(query.select.from, replace);
  return std::make_shared<Query>(std::move(query));
}

}  // namespace lakefold::sql
