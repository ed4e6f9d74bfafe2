#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/base/row_condition.h"
#include "lakefold/base/stream.h"
#include "lakefold/sql/plan/change_state.h"
#include "lakefold/sql/syntax/query.h"

// What a caller gives the engine to compile a query against.
namespace lakefold::sql {

struct QueryInput;
struct TableChange;

// A table or table function that a query reads and the caller must provide, with its arguments evaluated.
struct TableReference {
  // A table's or function's name as written, `LIVE.` included. ``json.`path` `` has those two parts.
  Name name;
  // This is true for read_files, table_changes and the like. `range` and generators are never references.
  bool is_function = false;
  // A function's unnamed arguments as text. `TABLE(t)` and a bare name give a name that ParseName reads.
  std::vector<std::string> arguments;
  // Options come from `WITH (...)`, `name => value` arguments other than NULL, and a `map(...)` argument.
  std::vector<Option> options;
  bool stream = false;  // Written with STREAM.
  std::optional<int64_t> version;
  std::optional<int64_t> timestamp_us;
  Span span;
};

// Finds what a reference stands for, or throws. It is called each time that a query reads the reference.
using Resolver = std::function<QueryInput(const TableReference&)>;

// Opens a table's rows, with exactly the columns at these ascending positions of its schema, which may be
// none. It is called only when the query runs, from any thread, and perhaps more than once or never.
using OpenColumns = RowOpener<std::vector<int>>;

// What a reference stands for: rows, or a view.
struct QueryInput {
  SchemaPtr schema;
  int hidden_columns = 0;  // The number of columns at the end, such as `_metadata`, that `*` leaves out.
  OpenColumns open;
  // Whether these rows are a stream's: their order is kept, and CompiledQuery::needs_state is about them.
  bool stream = false;
  std::optional<int64_t> rows;  // An estimate of the number of rows, which decides the order of joins.
  std::shared_ptr<const TableChange> change;  // How the table changed, or null. For IncrementalQuery only.
  std::string label;  // If it is set, CompiledQuery tells under this name how the query uses the table.

  // If this is set, the last hidden columns are the riders, and the result of a query without state ends with
  // them.
  std::optional<riders::ChangeInput> changes;

  // A view sets these instead of the fields above. `view_resolver` defaults to the outer query's resolver.
  QueryPtr view;
  std::vector<std::string> view_columns;  // New names for the query's columns, if any.
  Resolver view_resolver;
  std::optional<bool> view_is_ansi;  // By default, a view has the setting of the query that reads it.
};

// What a query means beyond its text, such as the values of current_timestamp() and current_catalog().
struct Session {
  int64_t now_us = 0;  // current_timestamp(), throughout the query.
  std::string catalog = "main";
  std::string schema = "default";
  bool is_ansi = true;                        // The setting spark.sql.ansi.enabled.
  std::map<std::string, TypePtr> json_types;  // What from_json has inferred, by its schemaLocationKey.
};

// An operation whose result over a stream is not the union of its results over the stream's batches.
struct StatefulOperation {
  std::string name;  // As in "GROUP BY", "DISTINCT", "a window function" or "a join of two streams".
  Span span;
  // Whether, for this and every other such operation in the query, more input never takes a result row back.
  bool only_adds_rows = false;
};

// One column of a Projector's result.
struct Projection {
  ExprPtr expr;
  std::string name;  // By default, Spark's name for the expression.
  // If a type is set, the value is converted as for storing in a column of that type, which fails if Spark's
  // ANSI rules forbid it. For everything that CAST allows, use CastExpr.
  TypePtr type;
};

// The table that a statement changes.
struct EditTarget {
  QueryInput table;
  // The hidden column of `table` that identifies a row. It is never NULL, and has any type but a map.
  std::string row_id;
  // `defaults` and `generated` are each empty, or have an expression or a null for each column of the schema.
  std::vector<ExprPtr> defaults;
  std::vector<ExprPtr> generated;
  std::string identity;  // The column that the table numbers itself, or empty.
};

}  // namespace lakefold::sql
