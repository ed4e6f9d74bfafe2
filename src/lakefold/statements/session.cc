#include "lakefold/statements/session.h"

#include <arrow/record_batch.h>
#include <fmt/core.h>

#include "lakefold/base/secrets.h"
#include "lakefold/base/text.h"
#include "lakefold/catalog/credentials.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/catalog/json_rows.h"
#include "lakefold/catalog/originals.h"
#include "lakefold/catalog/publishing.h"
#include "lakefold/catalog/spark_settings.h"
#include "lakefold/graph/definitions.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/statements/statements.h"

namespace lakefold {
namespace {

void Execute(StatementSession& session, const sql::SelectStatement& select) {
  StatementInputs inputs(session, select.query);
  if (select.is_explained) {
    nlohmann::json rows = nlohmann::json::array();
    for (const std::string& line : inputs.Explain()) rows.push_back({{"plan", Redacted(line)}});
    return session.Print("plan STRING", rows);
  }
  if (select.file && !session.output.file)
    throw Error(kUnsupported, "only `lakefold sql` writes a result to a file");
  select.file ? session.output.file(*select.file, inputs.Rows()) : session.output.rows(inputs.Rows());
  inputs.PrintWarnings();
}

void Execute(StatementSession& session, const sql::Use& use) { session.names = AfterUse(session.names, use); }

void Execute(StatementSession& session, const sql::Set& set) {
  if (!set.value) return;
  KeepCredentials(set.key, *set.value);
  CheckSparkSetting(set.key, *set.value);
  session.settings[set.key] = *set.value;
}

// Has the tables that `resolver` finds go by the names in the query.
sql::Resolver Labelling(const sql::Resolver& resolver) {
  return [resolver](const sql::TableReference& reference) {
    sql::QueryInput input = resolver(reference);
    input.label =
        reference.name.ToString() + (reference.arguments.empty() ? "" : " " + reference.arguments.front());
    if (input.view_resolver) input.view_resolver = Labelling(input.view_resolver);
    return input;
  };
}

void ExecuteAll(StatementSession& session, const std::vector<sql::Statement>& statements) {
  for (const sql::Statement& statement : statements) {
    std::ranges::for_each(statement.warnings, session.output.warning);
    try {
      std::visit([&](const auto& node) { Execute(session, node); }, statement.node);
      for (const auto& [name, table] : std::exchange(session.written, {})) {
        if (const auto fault =
                table->snapshot() ? Publish(session.workspace, name, *table->snapshot()) : std::nullopt)
          session.output.warning(*fault);
      }
    } catch (const Error& error) {
      throw error.span().file ? error : error.At(statement.span, error.label());
    }
  }
}

}  // namespace

std::optional<delta::Txn> StatementSession::txn() const {
  OptionReader options(settings);
  const std::optional<std::string> application = options.Text("spark.databricks.delta.write.txnAppId");
  const std::optional<int64_t> version = options.Integer("spark.databricks.delta.write.txnVersion", 0);
  if (application.has_value() != version.has_value() || application == kManifestAppId)
    throw Error(
        kInvalidOption,
        fmt::format("txnAppId and txnVersion go together, and the first cannot be '{}'", kManifestAppId));
  if (!application) return std::nullopt;
  // A full refresh numbers a sink's batches from 0 again, and those must not be taken for repeats.
  const bool is_batch_id = version == options.Integer("lakefold.sink.batch", 0);
  return delta::Txn{
      is_batch_id ? *application + '/' + options.Text("lakefold.sink.series").value_or("") : *application,
      *version};
}

bool StatementSession::IsPath(const sql::Name& name) const {
  return name.parts.size() == 2 && EqualsIgnoreCase(name.parts[0], "delta") &&
         (name.parts[1].find_first_of("/.") != std::string::npos ||
          !workspace.catalog.HasTable(Qualify(name)));
}

TableDefinition StatementSession::Locate(const sql::Name& name) const {
  if (IsPath(name)) {
    const std::string path = workspace.LocalPath(name.parts[1], name.span);
    if (workspace.storage().Stat(JoinPath(path, "_delta_log"))) return {name.parts[1], path};
    throw Error(kTableNotFound, fmt::format("there is no Delta table at {}", path)).At(name.span);
  }
  const TableName table = Qualify(name);
  if (workspace.catalog.HasTable(table)) return {names.Abbreviate(table), workspace.catalog.TablePath(table)};
  if (!workspace.catalog.FindView(table)) throw workspace.catalog.NotFound(table, names).At(name.span);
  throw Error(kInvalidStatement,
              fmt::format("`{}` is a view, and this statement needs a table", names.Abbreviate(table)))
      .At(name.span);
}

// A table that is given by its path is written whoever keeps it.
std::shared_ptr<Table> StatementSession::OpenToWrite(const sql::Name& name) {
  auto table = std::make_shared<Table>(workspace.context, Locate(name));
  if (!IsPath(name)) CheckStatementMayWrite(workspace, Qualify(name), *table);
  written.emplace_back(IsPath(name) ? std::nullopt : std::optional(Qualify(name)), table);
  return table;
}

void StatementSession::Print(std::string_view columns, const nlohmann::json& rows) const {
  const BatchPtr batch = RowsFromJson(columns, rows);
  output.rows(StreamOf(batch->schema(), {batch}));
}

StatementInputs::StatementInputs(const StatementSession& session, const sql::QueryPtr& query,
                                 const delta::Snapshot* written)
    : session_(session),
      opener_(session.workspace),
      query_(Linker(session.workspace.catalog, nullptr, session.workspace.context.now_us())
                 .Link(query, session.names, Streams::kNone)),
      sources_(opener_, query_, {}, {},
               [&engine = session.workspace.engine](int64_t /*rows*/, double /*fraction*/) {
                 if (engine.is_interrupted()) throw Error(kStopped, "the statement was cancelled");
               }),
      binder_(sources_, {session.workspace.engine,
                         {session.workspace.context.now_us(), session.names.catalog, session.names.schema,
                          IsAnsi(session.settings)}}) {
  if (written != nullptr) opener_.Remember(*written);
}

std::vector<std::string> StatementInputs::Explain() {
  return evaluator().engine.Compile(query_.query, Labelling(Resolver()), evaluator().session).Explain();
}

void StatementInputs::PrintWarnings() const {
  for (const Error& warning : sources_.Warnings()) session_.output.warning(warning);
}

ScriptState::ScriptState(Namespace names, const Configuration& parameters)
    : names(std::move(names)), settings(parameters), substitutions(parameters.begin(), parameters.end()) {
  for (const auto& [key, value] : parameters) CheckSparkSetting(key, value);
  for (const auto& [key, value] : parameters) KeepCredentials(key, value);
}

void RunStatements(Workspace& workspace, const sql::SourcePtr& script, ScriptState& state,
                   const StatementOutput& output) {
  const std::vector<sql::Statement> statements = sql::ParseScript(script, state.substitutions);
  if (statements.empty()) throw Error(kInvalidStatement, "there is no statement to run");
  StatementSession session{workspace, state.names, output, state.settings};
  const std::shared_ptr<void> keeping(nullptr, [&](void*) {
    state.names = std::move(session.names);
    state.settings = std::move(session.settings);
  });
  ExecuteAll(session, statements);
}

void RunStatements(Workspace& workspace, const std::vector<sql::Statement>& statements,
                   const Namespace& names, const Configuration& settings, const StatementOutput& output) {
  StatementSession session{workspace, names, output, settings};
  ExecuteAll(session, statements);
}

}  // namespace lakefold
