#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/sql/functions/program.h"

// The binder resolves names and types, and translates to DuckDB's SQL in the same pass. Each step wraps the
// SQL of the one before. Every column has a unique name in that SQL, so none needs a qualifier.
namespace lakefold::sql {

class Scope;

struct Column {
  // A hidden column is not in `*`. Metadata is hidden too, and also passes through a plain SELECT.
  enum class Shown { kVisible, kHidden, kMetadata };

  Typed value;
  std::vector<std::string> qualifier;
  Shown shown = Shown::kVisible;
  std::vector<std::string> marks;  // More qualifiers, from Query::marks.
  size_t inlined_bytes = 0;        // The size of its SQL, with the computed columns in it written out.
};

using Columns = std::vector<Column>;

// Names the columns of a relation's SQL that hold the riders of sql/plan/change_state.h.
struct Riders {
  std::array<std::string, riders::kColumns.size()> columns;
  size_t change_order = 1;  // So many of the relation's `order` columns are equal in the rows of one change.

  const std::string& state() const { return columns[0]; }
  const std::string& sent() const { return columns[1]; }
};

// A translated query, with the columns that the user's names can refer to.
struct Relation {
  Columns Visible() const;
  Typeds Values() const;  // Returns the values of the visible columns.

  std::string sql;  // A whole query in DuckDB's SQL.
  Columns columns;
  // These are further columns of `sql`. Sorting by them puts the rows in the order of their source.
  std::vector<std::string> order;
  bool stream = false;
  bool linear = false;  // The same as Plan::linear.
  bool filtered = false;
  std::optional<size_t> scan;  // In a linear relation, the position of its scan, unless others read that too.
  Columns left_out;  // Further columns of `sql`, which steps of a pipe dropped or replaced, earliest first.
  std::optional<Riders> riders;  // This is set if the rows are decoded changes.
};

// A table of a WITH clause, linked to the tables that were defined before it.
struct Definition {
  const CommonTable* table;
  const Definition* previous;
};

struct Environment {
  Program* program = nullptr;
  const Resolver* resolver = nullptr;  // If this is null, subqueries are refused.
  const Definition* definitions = nullptr;
  Scope* outer = nullptr;
  ExprPtr where;  // While the FROM of a SELECT is bound, this is the WHERE of that SELECT.
};

// Counts one level of the binder's recursion for as long as it lives, and throws if there are too many.
class Descent {
 public:
  Descent(Program& program, const Span& span);
  ~Descent() { --program_.depth; }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;

 private:
  Program& program_;
};

// query.cc
Relation BindQuery(const Query& query, Environment environment);
// Makes a relation of the rows of VALUES, casting the cells of each column to one type.
Relation ValuesOf(Program& program, std::vector<Typeds> rows, const Span& span);

// select.cc
// Binds the clauses of a SELECT after FROM, which gave `input`, and before LIMIT.
Relation BindSelect(const Query& query, const Environment& environment, Relation input);

// pipe.cc
Relation BindStep(const Query& step, const Environment& environment);
// Gives the operands of a set operation the same columns in the same order.
void MatchByName(Program& program, std::vector<Typeds>& rows, const Query& query);

// from.cc
Relation BindFrom(const From& from, const Environment& environment);
bool IsBuiltIn(const From& function);
TableReference MakeReference(Program& program, const From& from);

// shared_rows.cc
// Returns what `bind` gives. If that has random values, later calls with the same `key` get the same values.
Relation BindShared(const std::string& key, const Environment& environment,
                    const std::function<Relation()>& bind);

// join.cc
Relation BindJoin(const From& join, const Environment& environment);
Relation JoinOn(const Environment& environment, const Relation& left, JoinKind kind, const Relation& right,
                const ExprPtr& condition);

// changes.cc has what differs for a relation with riders.
// Notes in the state of each change whether it meets `condition`, in place of filtering.
void Judge(Program& program, Relation& changes, const Typed& condition);
// Returns the SQL of each value, made so that it cannot fail for a change that brings no row.
std::vector<std::string> GuardedSql(Program& program, const Relation& changes, const Typeds& values);
// Returns a join's condition, made to see NULL for the cells that a change without a row need not have.
std::string GuardedJoinCondition(Program& program, const Relation& changes, std::string_view condition);
// Has a delete whose `list` is empty count as a departure, since it stands for no row of the result.
void NoteEmptyDeletes(Program& program, Relation& changes, const std::string& list);

// pivot.cc
Relation BindPivot(const From& pivot, const Environment& environment);
Relation BindUnpivot(const From& unpivot, const Environment& environment);

// relation.cc
Relation OneRow();
Relation ScanTable(Program& program, QueryInput table);
// Makes `SELECT values FROM input clauses`, keeping order and metadata unless the rows are `grouped`.
Relation Project(Program& program, const Relation& input, const Typeds& values, std::string_view clauses = {},
                 bool grouped = false);
// Adds `value` to the SQL of `input` as a new column, and returns it. It is not added to `input.columns`.
Typed AddColumn(Program& program, Relation& input, const Typed& value);
Relation Where(Relation input, const std::string& condition);
// Applies a user's condition to `rows`, whose columns `scope` resolves.
void ApplyFilter(Program& program, Scope& scope, Relation& rows, const Expr& condition);
// Gives `input` a row for each struct in `array`, and returns the struct's fields. With `outer`, an empty or
// NULL array gives a row of NULLs.
Typeds Unnest(Program& program, Relation& input, const Typed& array, bool outer);
// Records in the plan that the operation `name` combines rows of `input`, if that is a stream.
void NoteState(Program& program, const Relation& input, std::string name, const Span& span,
               bool only_adds_rows = false);
// Records in the plan that, of the stream `rows`, only one row goes on for each value of `keys`.
void NoteDeduplication(const Environment& environment, const Relation& rows, const Typeds& keys);
// Records in the lineage that `condition` decides which rows of `input` go on, if that is a stream.
void NoteFilter(Program& program, const Relation& input, const std::string& condition, const Span& span);
// Gives the visible columns new names. It does nothing if `names` is empty.
void Rename(Columns& columns, const std::vector<Identifier>& names);
// Converts a value for storing in a column, matching a struct's fields by name.
Typed Assign(Program& program, const Typed& value, const Field& column);

}  // namespace lakefold::sql
