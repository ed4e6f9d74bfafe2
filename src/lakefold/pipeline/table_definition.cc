#include "lakefold/pipeline/table_definition.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include "lakefold/base/text.h"
#include "lakefold/pipeline/errors.h"
#include "lakefold/pipeline/flow/columns.h"

namespace lakefold::pipeline {
namespace {

std::vector<std::string> TextsOf(const std::vector<sql::Identifier>& identifiers) {
  std::vector<std::string> texts;
  for (const sql::Identifier& identifier : identifiers) texts.push_back(identifier.text);
  return texts;
}

void DefineIdentity(const sql::ColumnDefinition& column, target::TableDefinition& table) {
  if (table.identity || !column.type || column.type->id() != arrow::Type::INT64) {
    throw Error(kInvalidDefinition, "a table may have one identity column, of type BIGINT")
        .At(column.name.span);
  }
  table.identity = {column.name.text, column.identity->start, column.identity->step};
}

}  // namespace

target::TableDefinition DefineTable(const Workspace& workspace, const TableName& name, std::string label,
                                    const sql::CreateDataset& syntax) {
  target::TableDefinition table{
      .name = std::move(label),
      .path = syntax.location ? workspace.LocalPath(syntax.location->text, syntax.location->span)
                              : workspace.catalog.TablePath(name),
      .declared_schema = DeclaredSchema(syntax),
      .comment = syntax.comment.value_or(""),
      .partition_columns = TextsOf(syntax.partitioned_by)};
  workspace.catalog.CheckTableCanBeAt(name, table.path);
  for (const sql::Option& property : syntax.properties) table.properties[property.key] = property.value;
  for (const sql::ColumnDefinition& column : syntax.columns) {
    if (column.identity) DefineIdentity(column, table);
    if (column.comment) table.column_comments[ToLower(column.name.text)] = *column.comment;
  }
  if (!syntax.cluster_by.empty()) {
    table.properties["lakefold.clusterHint"] = fmt::to_string(fmt::join(TextsOf(syntax.cluster_by), ","));
  }
  return table;
}

StoredView DefineView(const sql::CreateDataset& syntax, const Namespace& names, const arrow::Schema& schema) {
  CheckColumnNames(schema, syntax.name.span);
  return {syntax.query->sql, syntax.columns.empty() ? std::vector<std::string>() : schema.field_names(),
          names.catalog, names.schema, syntax.comment.value_or("")};
}

}  // namespace lakefold::pipeline
