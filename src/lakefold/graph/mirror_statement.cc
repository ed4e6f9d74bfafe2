#include "lakefold/graph/mirror_statement.h"

#include <fmt/core.h>

#include "lakefold/base/generated_source.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/graph/definitions.h"
#include "lakefold/sql/references.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold {
namespace {

void RefuseInMirror(bool is_given, std::string_view clause, const Span& span) {
  if (!is_given) return;
  throw Error(kInvalidDefinition, fmt::format("a streaming schema cannot have {}", clause))
      .At(span)
      .Help(
          "it takes COMMENT, TBLPROPERTIES, KEYS and STORED AS SCD TYPE 1 or 2; for more, give a table a "
          "flow of its own");
}

// Returns the text of a call like `call`, which reads only this table.
std::string CallFor(const sql::TableReference& call, const FollowedTable& table) {
  std::vector<std::string> arguments;
  for (const std::string& argument : call.arguments)
    arguments.push_back(SqlString(table.database ? table.source.reference : argument));
  for (const auto& [name, value] : table.options)
    arguments.push_back(fmt::format("{} => {}", sql::Quote(name, '`'), SqlString(value)));
  return fmt::format("{}({})", call.name.parts.back(), sql::Join(arguments));
}

}  // namespace

MirrorDefinition DefineMirror(const sql::CreateDataset& syntax, const Namespace& names) {
  const sql::AutoCdc& clauses = *syntax.flow->auto_cdc;
  const Span& span = syntax.name.span;
  RefuseInMirror(!syntax.columns.empty() || !syntax.expectations.empty(), "columns or expectations", span);
  RefuseInMirror(syntax.location || !syntax.partitioned_by.empty() || !syntax.cluster_by.empty(),
                 "LOCATION, PARTITIONED BY or CLUSTER BY", span);
  RefuseInMirror(syntax.temporary || syntax.flow->once || clauses.from_snapshot,
                 "PRIVATE, ONCE or FROM SNAPSHOT", span);
  RefuseInMirror(
      clauses.sequence_by || clauses.system_sequence_by || clauses.delete_when || clauses.truncate_when,
      "SEQUENCE BY or APPLY AS", span);
  RefuseInMirror(
      clauses.columns || clauses.columns_to_update || clauses.ignore_null_updates || clauses.track_history,
      "a clause that lists columns", span);
  RefuseInMirror(clauses.stored_as == sql::Storing::kBitemporal, "STORED AS BITEMPORAL",
                 clauses.stored_as_span);
  RefuseInMirror(!IsPlainRead(*clauses.source), "a query as its source", clauses.source->span);
  return {AfterUse(names, {.name = syntax.name}), names, clauses, span};
}

sql::CreateDataset DefineMirroredTable(const sql::CreateDataset& syntax, const MirrorDefinition& mirror,
                                       const FollowedTable& table) {
  const sql::TableReference call = sql::TableReferences(*mirror.clauses.source).front();
  const auto origin = [span = InUsersText(call.span)](const Span& /*generated*/) { return span; };
  sql::CreateDataset dataset = syntax;
  dataset.kind = sql::DatasetKind::kStreamingTable;
  dataset.name.parts = {mirror.schema.catalog, mirror.schema.schema, table.target};
  dataset.flow->target = dataset.flow->name.emplace(dataset.name);
  dataset.flow->name->parts.back() = kMirrorFlow;

  sql::AutoCdc& clauses = *dataset.flow->auto_cdc;
  clauses.source =
      sql::ParseQuery(MakeGeneratedSource("SELECT * FROM STREAM " + CallFor(call, table), origin));
  clauses.keys_span = call.span;
  clauses.keys = table.KeyNames(call.span);
  return dataset;
}

bool IsPlainRead(const sql::Query& query) {
  const sql::Select& select = query.select;
  if (query.kind != sql::QueryKind::kSelect || !query.with.empty() || query.limit || query.offset ||
      select.distinct || select.where || select.group_by || select.having || select.qualify || !select.from ||
      !select.from->column_aliases.empty())
    return false;
  const bool takes_all = select.items.size() == 1 && select.items[0]->kind == sql::ExprKind::kStar &&
                         select.items[0]->names.empty() && select.items[0]->name.parts.empty();
  const sql::FromKind kind = select.from->kind;
  return takes_all && (kind == sql::FromKind::kSubquery
                           ? IsPlainRead(*select.from->query)
                           : kind == sql::FromKind::kTable || kind == sql::FromKind::kFunction);
}

std::string SqlString(std::string_view text) {
  return "'" + sql::ReplaceAll(sql::ReplaceAll(text, "\\", "\\\\"), "'", "\\'") + "'";
}

}  // namespace lakefold
