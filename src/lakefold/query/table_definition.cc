#include "lakefold/query/table_definition.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include "lakefold/base/secrets.h"
#include "lakefold/base/text.h"
#include "lakefold/catalog/credentials.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/graph/pipeline.h"
#include "lakefold/query/columns.h"
#include "lakefold/table/properties.h"

namespace lakefold {
namespace {

std::vector<std::string> TextsOf(const std::vector<sql::Identifier>& identifiers) {
  std::vector<std::string> texts;
  for (const sql::Identifier& identifier : identifiers) texts.push_back(identifier.text);
  return texts;
}

void DefineIdentity(const sql::ColumnDefinition& column, TableDefinition& table) {
  if (table.identity || !column.type || column.type->id() != arrow::Type::INT64) {
    throw Error(kInvalidDefinition, "a table may have one identity column, of type BIGINT")
        .At(column.name.span);
  }
  table.identity = {column.name.text, column.identity->start, column.identity->step};
}

void RefuseSecretInColumn(const sql::ColumnDefinition& column) {
  for (const sql::ExprPtr& expr : {column.default_value, column.generated}) {
    if (!expr || !QuotesSecret(expr->sql)) continue;
    throw Error(kInvalidDefinition,
                fmt::format("the expression of `{}` holds a secret, which would be stored with the table",
                            column.name.text))
        .At(expr->span)
        .Help("work the column out in the flow's query");
  }
}

}  // namespace

// The properties that lakefold and Delta act on hold no credentials, so those stay as they are.
std::string StorableProperty(const sql::Option& property) {
  for (const std::string_view prefix : {"delta.", "pipelines.", "lakefold."}) {
    if (ToLower(property.key).starts_with(prefix)) return property.value;
  }
  return KeepCredentials(property.key, property.value) ? Redacted(property.value)
                                                       : StorableText(property.value);
}

TableDefinition DefineTable(const Workspace& workspace, const TableName& name, std::string label,
                            const sql::CreateDataset& syntax, bool may_relocate) {
  TableDefinition table =
      DefineTableAt(syntax.location ? workspace.LocalPath(syntax.location->text, syntax.location->span)
                                    : workspace.catalog.TablePath(name),
                    std::move(label), syntax);
  workspace.catalog.CheckTableCanBeAt(name, table.path, may_relocate);
  return table;
}

TableDefinition DefineTableAt(std::string path, std::string label, const sql::CreateDataset& syntax) {
  TableDefinition table{.name = std::move(label),
                        .path = std::move(path),
                        .declared_schema = DeclaredSchema(syntax),
                        .comment = StorableText(syntax.comment.value_or("")),
                        .partition_columns = TextsOf(syntax.partitioned_by)};
  for (const sql::ColumnDefinition& column : syntax.overrides) {
    if (column.not_null) table.not_null_columns.insert(ToLower(column.name.text));
    if (column.comment) table.column_comments[ToLower(column.name.text)] = StorableText(*column.comment);
  }
  for (const sql::Option& property : syntax.properties)
    table.properties[CheckProperty(property.key, property.value)] = StorableProperty(property);
  for (const sql::ColumnDefinition& column : syntax.columns) {
    RefuseSecretInColumn(column);
    if (column.identity) DefineIdentity(column, table);
    if (column.comment) table.column_comments[ToLower(column.name.text)] = StorableText(*column.comment);
  }
  if (!syntax.cluster_by.empty()) {
    table.properties["lakefold.clusterHint"] = fmt::to_string(fmt::join(TextsOf(syntax.cluster_by), ","));
  }
  return table;
}

StoredView DefineView(const sql::CreateDataset& syntax, const Namespace& names, const arrow::Schema& schema) {
  CheckColumnNames(schema, syntax.name.span);
  return {WithoutCommentedCredentials(syntax.query->sql),
          syntax.columns.empty() ? std::vector<std::string>() : schema.field_names(), names.catalog,
          names.schema, StorableText(syntax.comment.value_or(""))};
}

std::optional<Span> CredentialOfView(const LinkedQuery& query) {
  for (const Input& input : query.inputs) {
    if (KeepCredentials(input.reference)) return input.reference.span;
    if (input.dataset && input.dataset->is_view() && CredentialOfView(input.view))
      return input.reference.span;
  }
  return QuotesSecret(query.query->sql) ? std::optional(query.query->span) : std::nullopt;
}

}  // namespace lakefold
