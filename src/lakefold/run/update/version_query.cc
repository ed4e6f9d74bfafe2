#include "lakefold/run/update/version_query.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include "lakefold/base/text.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/query/binder.h"

namespace lakefold {
namespace {

BatchPtr NoVersion(const FieldPtr& column) { return Concatenate(arrow::schema({column}), {}); }

std::string WrittenName(const sql::Query& query) {
  if (!query.operands.empty()) return WrittenName(*query.operands.front());
  const sql::Expr* item = query.select.items.empty() ? nullptr : query.select.items.front().get();
  if (item && item->kind == sql::ExprKind::kAlias) return item->names.front().parts.back();
  return item && item->kind == sql::ExprKind::kColumn ? item->name.parts.back() : "version";
}

// Unless `runs`, the query is only bound, and the result has its columns and no rows.
BatchPtr ResultOf(const FlowTask& task, const LinkedQuery& query, const BatchPtr& last, bool runs) {
  const LinkedQuery given = WithVersion(query, last);
  const Sources sources(task.opener, given);
  Binder binder(sources, {task.update.workspace.engine, task.flow.SessionAt(task.update.now_us())});
  const BoundQuery bound = binder.Bind(given);
  if (bound.schema->num_fields() != 1) {
    throw Error(kInvalidCdcClause, "the WITH VERSION query must give one column")
        .At(query.query->span, "this gives " + CountOf(bound.schema->num_fields(), "column"))
        .Help("make one of several with struct(a, b)");
  }
  return runs ? Collect(bound.run()) : Concatenate(bound.schema, {});
}

// last_snapshot_version() has the column of the query that calls it. Conditions, where it is mostly called,
// do not affect that column and are left out. Elsewhere it stands as an untyped NULL, if there is no `last`.
FieldPtr VersionColumn(const FlowTask& task, const ArrayPtr& last) {
  LinkedQuery unconditional = task.flow.version;
  sql::Query query = *unconditional.query;
  query.select.where = query.select.having = query.select.qualify = nullptr;
  const FieldPtr guess = arrow::field(WrittenName(query), last ? last->type() : arrow::null());
  unconditional.query = std::make_shared<sql::Query>(std::move(query));
  const FieldPtr column = ResultOf(task, unconditional, NoVersion(guess), false)->schema()->field(0);
  return last ? column->WithType(last->type()) : column;
}

}  // namespace

BatchPtr AskVersionQuery(const FlowTask& task, const ArrayPtr& last) {
  const FieldPtr column = VersionColumn(task, last);
  const BatchPtr known =
      last ? arrow::RecordBatch::Make(arrow::schema({column}), 1, {last}) : NoVersion(column);
  const BatchPtr result = ResultOf(task, task.flow.version, known, true);
  if (result->num_rows() > 1) {
    throw Error(kInvalidCdcClause, "the WITH VERSION query must give at most one row")
        .At(task.flow.version.query->span, "this gave " + CountOf(result->num_rows(), "row"))
        .Help("take the oldest version with ORDER BY and LIMIT 1");
  }
  return result->column(0)->null_count() > 0 ? result->Slice(0, 0) : result;
}

LinkedQuery WithVersion(LinkedQuery query, const BatchPtr& version) {
  for (Input& input : query.inputs) {
    if (input.kind == Input::Kind::kLastVersion || input.kind == Input::Kind::kCurrentVersion)
      input.version = version;
  }
  return query;
}

}  // namespace lakefold
