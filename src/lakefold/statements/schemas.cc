#include <fmt/core.h>

#include <set>

#include "lakefold/catalog/errors.h"
#include "lakefold/graph/definitions.h"
#include "lakefold/statements/statements.h"

namespace lakefold {
namespace {

// A schema is the folder of its tables. This file in it says that it exists even without any.
std::string SchemaMarker(const Workspace& workspace, const Namespace& schema) {
  return JoinPath(workspace.catalog.warehouse(), fmt::format("{}/{}/_schema", schema.catalog, schema.schema));
}

void DropSchema(StatementSession& session, const sql::ChangeSchema& drop, const Namespace& schema) {
  Workspace& workspace = session.workspace;
  std::vector<TableName> names = workspace.catalog.List();
  std::erase_if(names, [&](const TableName& name) {
    return name.catalog != schema.catalog || name.schema != schema.schema;
  });
  if (names.empty() && !drop.if_exists && !workspace.storage().Stat(SchemaMarker(workspace, schema)))
    throw Error(kTableNotFound, fmt::format("there is no schema `{}`", drop.name.ToString()))
        .At(drop.name.span);
  if (!names.empty() && !drop.cascade)
    throw Error(kInvalidStatement, fmt::format("the schema `{}` is not empty, as it has `{}`",
                                               drop.name.ToString(), names.front().table))
        .At(drop.name.span)
        .Help("add CASCADE to drop its tables and views too");
  const auto name_of = [&](const TableName& name) {
    return sql::Name{{name.catalog, name.schema, name.table}, drop.name.span};
  };
  for (const TableName& name : names) {
    if (workspace.catalog.HasTable(name)) CheckDroppable(session, name_of(name));
  }
  Execute(session, sql::Drop{sql::DatasetKind::kStreamingSchema, true, drop.name});
  for (const TableName& name : names)
    Execute(session,
            sql::Drop{workspace.catalog.FindView(name) ? sql::DatasetKind::kView : sql::DatasetKind::kTable,
                      true, name_of(name)});
  workspace.storage().Remove(SchemaMarker(workspace, schema));
}

}  // namespace

void Execute(StatementSession& session, const sql::ChangeSchema& change) {
  const Namespace schema = AfterUse(session.names, {.name = change.name});
  if (change.drops) return DropSchema(session, change, schema);
  WriteIfChanged(session.workspace.storage(), SchemaMarker(session.workspace, schema), "");
}

void Execute(StatementSession& session, const sql::ShowSchemas& show) {
  const Workspace& workspace = session.workspace;
  const std::string catalog =
      AfterUse(session.names, {true, {{show.catalog ? show.catalog->text : session.names.catalog}}}).catalog;
  std::set<std::string> schemas;
  for (const TableName& name : workspace.catalog.List()) {
    if (name.catalog == catalog) schemas.insert(name.schema);
  }
  for (const FileInfo& folder : workspace.storage().List(JoinPath(workspace.catalog.warehouse(), catalog))) {
    const std::string name(FileName(folder.path));
    if (folder.is_folder && workspace.storage().Stat(SchemaMarker(workspace, {catalog, name})))
      schemas.insert(name);
  }
  nlohmann::json rows = nlohmann::json::array();
  for (const std::string& name : schemas) {
    if (MatchesLike(show.like.value_or("*"), name)) rows.push_back(nlohmann::json::array({name}));
  }
  session.Print("databaseName STRING", rows);
}

}  // namespace lakefold
