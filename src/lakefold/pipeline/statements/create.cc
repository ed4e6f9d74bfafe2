#include <fmt/core.h>

#include <algorithm>

#include "lakefold/pipeline/errors.h"
#include "lakefold/pipeline/event_log.h"
#include "lakefold/pipeline/pipeline.h"
#include "lakefold/pipeline/statements/statements.h"
#include "lakefold/pipeline/table_definition.h"
#include "lakefold/target/append.h"

namespace lakefold::pipeline {
namespace {

Error AlreadyExists(const Session& session, const sql::CreateDataset& create) {
  return Error(kAlreadyExists, fmt::format("`{}` already exists", session.names.Abbreviate(session.Qualify(create.name))))
      .At(create.name.span)
      .Help("DROP it first, or write OR REPLACE or IF NOT EXISTS");
}

bool ReadsView(const LinkedQuery& query, const TableName& view) {
  return std::ranges::any_of(query.inputs, [&](const Input& input) { return input.name == view || ReadsView(input.view, view); });
}

void CreateView(Session& session, const sql::CreateDataset& create, const TableName& name) {
  Catalog& catalog = session.workspace.catalog;
  if (catalog.HasTable(name)) throw AlreadyExists(session, create).Help("DROP TABLE it first");
  StatementInputs inputs(session, create.query);
  if (ReadsView(inputs.query(), name)) throw Error(kCircularDependency, "the view would read itself").At(create.name.span);
  catalog.PutView(name, DefineView(create, session.names, *NameAsDeclared(inputs.Rows(), create).schema));
}

// Returns false if another writer came first.
bool WriteNewTable(Session& session, const sql::CreateDataset& create, target::Table& table) {
  if (!create.query) {
    if (!table.definition().declared_schema) throw Error(kInvalidStatement, "a table needs typed columns or a query");
    return target::Append(table, StreamOf(table.definition().declared_schema, {}), {}).has_value();
  }
  StatementInputs inputs(session, create.query);
  const Stream rows = NameAsDeclared(inputs.Rows(), create);
  CheckColumnNames(*rows.schema, create.query->span);
  const bool won = target::Append(table, FitToDeclared(rows, create, inputs.evaluator()), {}).has_value();
  inputs.PrintWarnings();
  return won;
}

// The table is written as by a full refresh, so that of two that create it at once, one has all its rows.
void CreateTable(Session& session, const sql::CreateDataset& create, const TableName& name) {
  Workspace& workspace = session.workspace;
  target::Table table(workspace.context, DefineTable(workspace, name, session.names.Abbreviate(name), create));
  const bool only_names_location = table.snapshot() && !create.or_replace && !create.query;
  if (table.snapshot() && !create.or_replace && create.query) {
    throw Error(kAlreadyExists, fmt::format("there is already a Delta table at {}", table.definition().path));
  }
  if (!only_names_location) {
    StoreBatchEvents(workspace, name);
    table.BeginFullRefresh();
    while (!WriteNewTable(session, create, table)) {
      if (!create.or_replace) throw AlreadyExists(session, create);
    }
  }
  workspace.catalog.SetLocation(name, table.definition().path);
}

}  // namespace

void Execute(Session& session, const sql::CreateDataset& create) {
  const bool is_view = create.kind == sql::DatasetKind::kView;
  if ((!is_view && create.kind != sql::DatasetKind::kTable) || create.temporary || !create.expectations.empty()) {
    throw Error(kInvalidStatement, "streaming tables, materialized and temporary views, and expectations are parts of a pipeline")
        .At(create.name.span)
        .Help("put the statement in a file for `lakefold run`");
  }
  CheckColumnsSupported(create);
  const TableName name = session.Qualify(create.name);
  const Catalog& catalog = session.workspace.catalog;
  if (!create.or_replace && (catalog.HasTable(name) || catalog.FindView(name))) {
    if (create.if_not_exists) return;
    throw AlreadyExists(session, create);
  }
  is_view ? CreateView(session, create, name) : CreateTable(session, create, name);
}

void Execute(Session& session, const sql::Drop& drop) {
  Workspace& workspace = session.workspace;
  const TableName name = session.Qualify(drop.name);
  const bool is_view = workspace.catalog.FindView(name).has_value();
  if (!is_view && !workspace.catalog.HasTable(name)) {
    if (drop.if_exists) return;
    throw workspace.catalog.NotFound(name, session.names).At(drop.name.span);
  }
  if (is_view != (drop.kind == sql::DatasetKind::kView)) {
    throw Error(kInvalidStatement, fmt::format("`{}` is a {}", session.names.Abbreviate(name), is_view ? "view" : "table"))
        .At(drop.name.span)
        .Help(is_view ? "write DROP VIEW" : "write DROP TABLE");
  }
  if (!is_view) StoreBatchEvents(workspace, name);
  workspace.catalog.Drop(name);
}

}  // namespace lakefold::pipeline
