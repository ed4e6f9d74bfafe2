#include "lakefold/graph/short_form.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/sql/syntax/parse.h"

namespace lakefold {
namespace {

void RequireDecodedColumns(const sql::AutoCdc& clauses, const arrow::Schema& source, bool has_riders) {
  const bool has_position = FindField(source.fields(), decoded::kPosition).has_value();
  if (!has_position && has_riders) {
    throw Error(kInvalidCdcClause,
                "the flow's query leaves out `_position`, which orders the source's changes")
        .At(clauses.source->span)
        .Help("select _position along with the row; the target does not get it");
  }
  if (!has_position) {
    throw Error(kInvalidCdcClause, "the flow has no SEQUENCE BY")
        .At(clauses.keys_span)
        .Help(
            "name what orders the events of a key: SEQUENCE BY updated_at; if these are decoded changes, "
            "select _op, _position and _sent in every query on their way");
  }
  for (const std::string_view column : {decoded::kOp, decoded::kSent}) {
    if (has_riders || FindField(source.fields(), column)) continue;
    throw Error(kInvalidCdcClause,
                fmt::format("a flow without SEQUENCE BY needs the source's column `{}`", column))
        .At(clauses.source->span)
        .Help("select _op, _position and _sent along with the row");
  }
}

sql::ExprPtr OpIs(std::string_view op, const sql::ExprPtr& or_else) {
  const std::string more = or_else ? fmt::format(" OR ({}\n)", or_else->sql) : "";
  return sql::ParseExpression(
      sql::MakeSource("short form", fmt::format("{} = '{}'{}", decoded::kOp, op, more)));
}

}  // namespace

bool UpdatesSentCells(const sql::AutoCdc& clauses) {
  return clauses.columns_to_update ? EqualsIgnoreCase(clauses.columns_to_update->parts.back(), decoded::kSent)
                                   : IsShortForm(clauses);
}

sql::AutoCdc WithImplied(sql::AutoCdc clauses, const arrow::Schema& source, const ImpliedClauses& implied) {
  const bool has_op = FindField(source.fields(), decoded::kOp).has_value();
  if (has_op && implied.deletes) clauses.delete_when = OpIs(decoded::kDelete, clauses.delete_when);
  if (has_op && implied.truncates) clauses.truncate_when = OpIs(decoded::kTruncate, clauses.truncate_when);
  if (implied.sent_cells && FindField(source.fields(), decoded::kSent))
    clauses.columns_to_update = {{std::string(decoded::kSent)}, clauses.source->span};
  return clauses;
}

sql::AutoCdc SpellOut(const sql::AutoCdc& clauses, const arrow::Schema& source, bool has_riders) {
  RequireDecodedColumns(clauses, source, has_riders);
  const Span& span = clauses.source->span;
  sql::AutoCdc whole = WithImplied(clauses, source, {});
  whole.sequence_by = sql::ColumnExpr(std::string(decoded::kPosition), span);
  if (!whole.columns) whole.columns = {.except = true};
  for (const std::string_view column : decoded::kColumns) {
    if (whole.columns->except && FindField(source.fields(), column))
      whole.columns->names.push_back({{std::string(column)}, span});
  }
  return whole;
}

}  // namespace lakefold
