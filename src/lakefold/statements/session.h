#pragma once

#include <functional>

#include "lakefold/base/stream.h"
#include "lakefold/catalog/workspace.h"
#include "lakefold/graph/project/project.h"
#include "lakefold/sql/syntax/statement.h"

namespace lakefold {

// Where the results of statements go.
struct StatementOutput {
  std::function<void(const Stream&)> rows;  // It reads them before it returns.
  std::function<void(const Error&)> warning;
};

// Runs the statements of `script` in order, each in its own commit, and throws at the first that fails.
// Nothing runs if any has a syntax error.
void RunStatements(Workspace& workspace, const std::shared_ptr<const SourceFile>& script,
                   const Namespace& names, const Configuration& parameters, const StatementOutput& output);
void RunStatements(Workspace& workspace, const std::vector<sql::Statement>& statements,
                   const Namespace& names, const Configuration& settings, const StatementOutput& output);

}  // namespace lakefold
