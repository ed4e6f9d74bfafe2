#include "lakefold/query/look_back.h"

#include <fmt/format.h>

#include <algorithm>

#include "lakefold/base/types.h"
#include "lakefold/sql/syntax/walk.h"
#include "lakefold/sql/values/errors.h"

namespace lakefold {
namespace {

constexpr std::string_view kLookBackPrefix = "__lakefold_expected_";

bool ResolvesIn(const sql::ExprPtr& condition, const SchemaPtr& columns, const Evaluator& evaluator) try {
  const auto is_column = [&](const std::string& name) {
    return FindField(columns->fields(), name).has_value();
  };
  if (!std::ranges::all_of(sql::ColumnsIn(*condition), is_column))
    evaluator.engine.CompileProjector(columns, {{condition}}, evaluator.session);
  return true;
} catch (const Error& error) {
  return error.code() != sql::kUnresolvedColumn;
}

}  // namespace

std::optional<LookBack> PlanLookBack(const sql::QueryPtr& query, const SchemaPtr& result,
                                     const sql::CreateDataset& dataset, const Evaluator& evaluator) {
  if (dataset.expectations.empty()) return std::nullopt;
  const SchemaPtr declared = DeclaredSchema(dataset);
  const SchemaPtr columns = declared ? declared : NameAsDeclared(StreamOf(result, {}), dataset).schema;
  LookBack plan{.dataset = dataset};
  sql::Query step{
      .kind = sql::QueryKind::kStep, .span = query->span, .piped = true, .step = sql::PipeStep::kLookBack};
  for (sql::Expectation& expectation : plan.dataset.expectations) {
    if (ResolvesIn(expectation.condition, columns, evaluator)) continue;
    const Span span = expectation.condition->span;
    const std::string name = fmt::format("{}{}", kLookBackPrefix, step.select.items.size());
    step.select.items.push_back(std::make_shared<sql::Expr>(sql::Expr{.kind = sql::ExprKind::kAlias,
                                                                      .span = span,
                                                                      .args = {expectation.condition},
                                                                      .names = {{{name}, span}}}));
    expectation.condition = sql::ColumnExpr(name, span);
  }
  if (step.select.items.empty()) return std::nullopt;
  const auto inner = std::make_shared<sql::Query>(*query);
  inner->keeps_left_out = true;
  step.select.from = std::make_shared<sql::From>(
      sql::From{.kind = sql::FromKind::kSubquery, .span = query->span, .query = inner});
  plan.query = std::make_shared<sql::Query>(std::move(step));
  return plan;
}

SchemaPtr WithoutLookBack(const SchemaPtr& schema) {
  arrow::FieldVector fields = schema->fields();
  return std::erase_if(fields,
                       [](const FieldPtr& field) { return field->name().starts_with(kLookBackPrefix); }) > 0
             ? arrow::schema(fields)
             : schema;
}

}  // namespace lakefold
