#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "lakefold/graph/input.h"
#include "lakefold/query/binder.h"
#include "lakefold/sql/syntax/statement.h"
#include "lakefold/statements/session.h"
#include "lakefold/table/table.h"

namespace lakefold {

// What a statement runs in.
struct StatementSession {
  Workspace& workspace;
  Namespace names;
  const StatementOutput& output;
  Configuration settings;
  // The tables that the present statement may have changed, to be published after it.
  std::vector<std::pair<std::optional<TableName>, std::shared_ptr<Table>>> written;

  TableName Qualify(const sql::Name& name) const { return names.Qualify(name.parts, name.span); }
  // Returns what Delta's settings txnAppId and txnVersion ask for: a write with it is made only once.
  std::optional<delta::Txn> txn() const;
  // Whether `name` is delta.`path`, and not a table of a schema called delta.
  bool IsPath(const sql::Name& name) const;
  // Returns the name and path of a table that exists, given by either.
  TableDefinition Locate(const sql::Name& name) const;
  // Opens a table for a statement that writes to it. Throws if this warehouse is a copy that shares it.
  std::shared_ptr<Table> OpenToWrite(const sql::Name& name);
  // Prints rows as RowsFromJson() takes them.
  void Print(std::string_view columns, const nlohmann::json& rows) const;
};

// The inputs of a statement's query, as of now.
class StatementInputs {
 public:
  // A statement that writes a table gives it as `written`, and so sees all of its commits.
  StatementInputs(const StatementSession& session, const sql::QueryPtr& query,
                  const delta::Snapshot* written = nullptr);

  const LinkedQuery& query() const { return query_; }
  Stream Rows() { return binder_.Bind(query_).run(); }
  // Returns the steps by which the query would run, as indented lines.
  std::vector<std::string> Explain();
  sql::Resolver Resolver() { return binder_.ResolverFor(query_); }
  const Evaluator& evaluator() const { return binder_.evaluator(); }
  // Call this once the rows have been read.
  void PrintWarnings() const;

 private:
  const StatementSession& session_;
  InputOpener opener_;
  const LinkedQuery query_;
  const Sources sources_;
  Binder binder_;
};

void Execute(StatementSession& session, const sql::CreateDataset& create);
void Execute(StatementSession& session, const sql::CreateFlow& flow);
void Execute(StatementSession& session, const sql::Drop& drop);
void Execute(StatementSession& session, const sql::ChangeSchema& change);
void Execute(StatementSession& session, const sql::ShowSchemas& show);
void Execute(StatementSession& session, const sql::AlterTable& alter);
void Execute(StatementSession& session, const sql::Restore& restore);
void Execute(StatementSession& session, const sql::Modify& modify);
void Execute(StatementSession& session, const sql::Optimize& optimize);
void Execute(StatementSession& session, const sql::Vacuum& vacuum);
void Execute(StatementSession& session, const sql::ShowTables& show);
void Execute(StatementSession& session, const sql::ShowProperties& show);
void Execute(StatementSession& session, const sql::Describe& describe);

// Whether a name matches the pattern of a SHOW statement, in which `*` is any text and `|` parts choices.
bool MatchesLike(const std::string& patterns, const std::string& name);

// Throws if the table is protected against being dropped.
void CheckDroppable(const StatementSession& session, const sql::Name& name);

}  // namespace lakefold
