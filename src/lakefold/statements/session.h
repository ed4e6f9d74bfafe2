#pragma once

#include <functional>

#include "lakefold/base/stream.h"
#include "lakefold/catalog/workspace.h"
#include "lakefold/graph/project/project.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/sql/syntax/statement.h"

namespace lakefold {

// Where the results of statements go.
struct StatementOutput {
  std::function<void(const Stream&)> rows;  // It reads them before it returns.
  std::function<void(const Error&)> warning;
  // This takes the rows of COPY ... TO. Without it, that statement is refused.
  std::function<void(const std::string& path, const Stream&)> file;
};

// What USE and SET leave for later statements.
struct ScriptState {
  // `parameters` are the settings from the command line.
  ScriptState(Namespace names, const Configuration& parameters);

  Namespace names;
  Configuration settings;
  sql::Parameters substitutions;
};

// Runs the statements of `script` in order, each in its own commit, and throws at the first that fails.
// Nothing runs if any has a syntax error.
void RunStatements(Workspace& workspace, const sql::SourcePtr& script, ScriptState& state,
                   const StatementOutput& output);
void RunStatements(Workspace& workspace, const std::vector<sql::Statement>& statements,
                   const Namespace& names, const Configuration& settings, const StatementOutput& output);

}  // namespace lakefold
