#pragma once

#include <string>
#include <vector>

#include "lakefold/base/stream.h"
#include "lakefold/sql/engine.h"
#include "lakefold/sql/syntax/statement.h"
#include "lakefold/write/edit_rows.h"

namespace lakefold {

// Columns with this prefix are the engine's own.
inline constexpr std::string_view kInternalPrefix = "__lakefold_";

// Adds steps to streams. Their columns are known at once, but nothing is read before a result is pulled.
struct Evaluator {
  const sql::Engine& engine;
  sql::Session session;

  Stream Project(Stream rows, const std::vector<sql::Projection>& projections) const;
};

// Returns the rows of `open()`, which is called when the first of them are pulled.
Stream OpenWhenPulled(SchemaPtr schema, std::function<Stream()> open);

// Gives the first columns these names.
Stream Rename(Stream rows, const std::vector<std::string>& names);

// Returns the columns at `positions`, in that order.
Stream SelectColumns(Stream rows, const std::vector<int>& positions);

// Returns projections that pass each column on unchanged.
std::vector<sql::Projection> PlainColumns(const arrow::Schema& schema);

// Throws unless the columns can be a table's: no name twice, and none that is the engine's.
void CheckColumnNames(const arrow::Schema& schema, const Span& span);

// Returns the error for a name that is not a column of `schema`, which is that of `owner`.
Error UnknownColumn(const std::string& name, const Span& span, const arrow::Schema& schema,
                    std::string_view owner);

// Returns the declared columns, with comments, defaults and generation expressions as Delta's metadata.
// Returns null unless the definition gives their types.
SchemaPtr DeclaredSchema(const sql::CreateDataset& syntax);

// Returns a query's rows under the names that its definition lists. If the query has those names it keeps
// them. If not, a view's list, or a list without types, names its columns by position.
Stream NameAsDeclared(Stream rows, const sql::CreateDataset& syntax);

// Converts columns to their declared types, and adds those that have a default or are generated.
// Throws if there is a column that is not declared. The engine's own columns are passed on, last.
// Any other missing column is added as NULL, unless the rows `are_events`. Those also stay without the
// generated columns in `derived`.
Stream FitToDeclared(Stream rows, const sql::CreateDataset& syntax, const Evaluator& evaluator,
                     bool are_events = false, std::span<const std::string> derived = {});

// Returns a definition with the types, defaults and generation expressions of a table's stored columns.
sql::CreateDataset DeclarationOf(const arrow::Schema& stored);

// Returns a table's rows as the input of a query, with their ids in the hidden column `row_id`.
sql::QueryInput RowsWithIds(const SchemaPtr& schema, const RowScanner& scan, const std::string& row_id);

}  // namespace lakefold
