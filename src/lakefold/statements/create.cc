#include <fmt/core.h>

#include <algorithm>

#include "lakefold/catalog/errors.h"
#include "lakefold/catalog/event_log.h"
#include "lakefold/catalog/originals.h"
#include "lakefold/catalog/publishing.h"
#include "lakefold/catalog/slot_note.h"
#include "lakefold/graph/definitions.h"
#include "lakefold/mirror/stored_mirror.h"
#include "lakefold/query/table_definition.h"
#include "lakefold/statements/statements.h"
#include "lakefold/table/commit.h"
#include "lakefold/table/errors.h"
#include "lakefold/table/properties.h"
#include "lakefold/write/append.h"

namespace lakefold {
namespace {

bool IsMadeByPath(const StatementSession& session, const sql::CreateDataset& create) {
  return create.name.parts.back().find('/') != std::string::npos && session.IsPath(create.name);
}

Error AlreadyExists(const StatementSession& session, const sql::CreateDataset& create) {
  return Error(kAlreadyExists, fmt::format("`{}` already exists",
                                           IsMadeByPath(session, create)
                                               ? create.name.parts[1]
                                               : session.names.Abbreviate(session.Qualify(create.name))))
      .At(create.name.span)
      .Help("DROP it first, or write OR REPLACE or IF NOT EXISTS");
}

bool ReadsView(const LinkedQuery& query, const TableName& view) {
  return std::ranges::any_of(
      query.inputs, [&](const Input& input) { return input.name == view || ReadsView(input.view, view); });
}

void CreateView(StatementSession& session, const sql::CreateDataset& create, const TableName& name) {
  Catalog& catalog = session.workspace.catalog;
  if (catalog.HasTable(name)) throw AlreadyExists(session, create).Help("DROP TABLE it first");
  StatementInputs inputs(session, create.query);
  if (ReadsView(inputs.query(), name))
    throw Error(kCircularDependency, "the view would read itself").At(create.name.span);
  if (const std::optional<Span> credential = CredentialOfView(inputs.query())) {
    throw Error(kInvalidStatement, "a stored view cannot hold a password or another secret")
        .At(*credential)
        .Help(kCredentialOfViewHelp);
  }
  StoredView view = DefineView(create, session.names, *NameAsDeclared(inputs.Rows(), create).schema);
  view.is_from_statement = true;
  catalog.PutView(name, view);
}

Stream FirstRows(const StatementSession& session, const sql::CreateDataset& create, const TableState& table,
                 std::optional<StatementInputs>& inputs) {
  if (!create.query) return StreamOf(table.definition().declared_schema, {});
  const Stream named = NameAsDeclared(inputs.emplace(session, create.query, table.snapshot()).Rows(), create);
  CheckColumnNames(*named.schema, create.query->span);
  return FitToDeclared(named, create, inputs->evaluator());
}

// The query is checked before the first turn, because a turn makes the table's folder.
void FillTable(const StatementSession& session, const sql::CreateDataset& create, Table& table) {
  if (!create.query && !table.definition().declared_schema)
    throw Error(kInvalidStatement, "a table needs typed columns or a query");
  std::optional<StatementInputs> inputs;
  std::optional<Stream> rows = FirstRows(session, create, table, inputs);
  table.BeginFullRefresh();
  RepeatUntilWon(table, [&](Turn& turn) {
    if (table.snapshot() && !create.or_replace) throw AlreadyExists(session, create);
    if (!rows) rows = FirstRows(session, create, table, inputs);
    PreparedWrite write = PrepareAppend(table, *std::exchange(rows, std::nullopt), StoredKind::kUnknown);
    write.txn = session.txn();
    return turn.Commit(std::move(write));
  });
  if (inputs) inputs->PrintWarnings();
}

// Without a query, a table that is at the LOCATION already only gets the name.
void CreateTable(StatementSession& session, const sql::CreateDataset& create, const TableName& name) {
  Workspace& workspace = session.workspace;
  Table table(workspace.context, DefineTable(workspace, name, session.names.Abbreviate(name), create));
  if (create.or_replace) {
    CheckStatementMayReplace(workspace, name, table);
    RefuseIfProtected(table, "replaced");
    StoreBatchEvents(workspace, name);
  }
  if (!table.snapshot() || create.or_replace || create.query) FillTable(session, create, table);
  workspace.catalog.SetLocation(name, table.definition().path);
  if (const auto fault = Publish(workspace, name, *table.snapshot())) session.output.warning(*fault);
}

void CreateTableAtPath(StatementSession& session, const sql::CreateDataset& create) {
  const std::string& path = create.name.parts[1];
  Table table(session.workspace.context,
              DefineTableAt(session.workspace.LocalPath(path, create.name.span), path, create));
  if (create.or_replace) RefuseIfProtected(table, "replaced");
  if (!table.snapshot() || !create.if_not_exists) FillTable(session, create, table);
}

// The slot goes first, since nothing would tell of it once the tables are gone.
void DropMirror(StatementSession& session, const sql::Drop& drop) {
  const Workspace& workspace = session.workspace;
  const Namespace schema = AfterUse(session.names, {.name = drop.name});
  const Roster roster = Roster::Read(workspace, schema);
  if (roster.tables.empty() && !drop.if_exists)
    throw Error(kTableNotFound, fmt::format("there is no streaming schema `{}`", drop.name.ToString()))
        .At(drop.name.span);
  std::vector<sql::Name> tables;
  for (const auto& [target, entry] : roster.tables)
    CheckDroppable(session,
                   tables.emplace_back(sql::Name{{schema.catalog, schema.schema, target}, drop.name.span}));
  try {
    DropSlotsOfMirror(workspace, schema, roster);
  } catch (const Error& error) {
    throw error.While("dropping the mirror's replication slot and publications")
        .Note("no table was dropped, and the statement can be run again")
        .Help("give the password in the environment; if the server is gone for good, DROP TABLE each table");
  }
  for (const sql::Name& table : tables) Execute(session, sql::Drop{.if_exists = true, .name = table});
  for (const std::string_view file : {IdlePositions::kFile, Roster::kFile})
    workspace.storage().Remove(MirrorFile(workspace, schema, file));
}

}  // namespace

void Execute(StatementSession& /*session*/, const sql::CreateFlow& /*flow*/) {
  throw Error(kInvalidStatement, "a flow is part of a pipeline").Help("put it in a file for `lakefold run`");
}

void Execute(StatementSession& session, const sql::CreateDataset& create) {
  const bool is_view = create.kind == sql::DatasetKind::kView;
  if ((!is_view && create.kind != sql::DatasetKind::kTable) || create.temporary ||
      !create.expectations.empty()) {
    throw Error(
        kInvalidStatement,
        "streaming tables, materialized and temporary views, and expectations are parts of a pipeline")
        .At(create.name.span)
        .Help("put the statement in a file for `lakefold run`");
  }
  CheckSupported(create);
  if (create.flow) Execute(session, *create.flow);
  if (!is_view && IsMadeByPath(session, create)) return CreateTableAtPath(session, create);
  const TableName name = session.Qualify(create.name);
  const Catalog& catalog = session.workspace.catalog;
  const auto exists = [&] { return catalog.HasTable(name) || catalog.FindView(name); };
  try {
    if (!create.or_replace && exists()) throw AlreadyExists(session, create);
    is_view ? CreateView(session, create, name) : CreateTable(session, create, name);
  } catch (const Error& error) {
    if (!(create.if_not_exists && error.code() == kAlreadyExists && exists())) throw;
  }
}

void Execute(StatementSession& session, const sql::Drop& drop) {
  if (drop.kind == sql::DatasetKind::kStreamingSchema) return DropMirror(session, drop);
  Workspace& workspace = session.workspace;
  const TableName name = session.Qualify(drop.name);
  const bool is_view = workspace.catalog.FindView(name).has_value();
  if (!is_view && !workspace.catalog.HasTable(name)) {
    // A table that is gone from its LOCATION, or whose first copy failed, may still hold a database's log.
    const bool is_table = drop.kind != sql::DatasetKind::kView;
    const bool has_held_log = is_table && WithdrawFromSlots(workspace, name);
    if (is_table && workspace.catalog.HasLocation(name)) return workspace.catalog.Drop(name);
    if (drop.if_exists || has_held_log) return;
    throw workspace.catalog.NotFound(name, session.names).At(drop.name.span);
  }
  if (is_view != (drop.kind == sql::DatasetKind::kView)) {
    throw Error(kInvalidStatement,
                fmt::format("`{}` is a {}", session.names.Abbreviate(name), is_view ? "view" : "table"))
        .At(drop.name.span)
        .Help(is_view ? "write DROP VIEW" : "write DROP TABLE");
  }
  if (!is_view) {
    CheckStatementMayDrop(workspace, name, session.names.Abbreviate(name));
    CheckDroppable(session, drop.name);
    StoreBatchEvents(workspace, name);
    WithdrawFromSlots(workspace, name);
  }
  const std::string path = workspace.catalog.TablePath(name);
  workspace.catalog.Drop(name);
  if (!is_view) Unpublish(workspace, name, path);
}

// A table whose log is damaged tells nothing of its properties, and dropping it is the way to be rid of it.
void CheckDroppable(const StatementSession& session, const sql::Name& name) {
  try {
    RefuseIfProtected(Table(session.workspace.context, session.Locate(name)), "dropped");
  } catch (const Error& error) {
    if (error.code() == kResetNotAllowed || error.code() == kIoError) throw;
  }
}

}  // namespace lakefold
