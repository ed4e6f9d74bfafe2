#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lakefold/base/io/context.h"
#include "lakefold/base/stream.h"
#include "lakefold/sql/plan/lineage.h"
#include "lakefold/sql/plan/query_input.h"
#include "lakefold/sql/references.h"

namespace lakefold::sql {

class Database;
struct Modify;
struct Plan;
class UserFunctions;

// A query whose names and types are resolved. It is cheap to copy, and may outlive its Engine.
class CompiledQuery {
 public:
  CompiledQuery(std::shared_ptr<Database> database, std::shared_ptr<const Plan> plan);

  // Every column of the result is nullable, and two columns may share a name.
  const SchemaPtr& schema() const;
  bool reads_stream() const;
  // Whether a condition may find that a decoded change has departed, or is undecided (plan/change_state.h).
  bool judges_cells() const;
  // Returns an operation that combines rows of a stream. There is none if the query only projects, filters,
  // generates, looks up in tables and uses UNION ALL; its rows then come in the order of the streams' rows.
  const std::optional<StatefulOperation>& needs_state() const;
  // A query is deterministic unless it asks for the time or for random values.
  bool deterministic() const;
  bool is_random() const;
  // Whether the query asks for the time and not just the date, or calls a user's function that may do so.
  bool reads_time_of_day() const;
  // Returns how the query uses each table that has `column`, or every table if that is empty, with an entry
  // for each reading of the table.
  std::vector<TableUse> UsesOfTablesWith(std::string_view column) const;
  // Maps each QueryInput::label to the columns that the query reads from that table. This starts DuckDB.
  std::map<std::string, std::set<std::string>> UsedColumns() const;
  // Maps each QueryInput::label to how the query uses that table, for the tables that it reads only once.
  std::map<std::string, TableUse> UsesOfLabelledTables() const;

  // If the only stateful operation is one removal of duplicates, returns a query for the key of each row that
  // reaches it. The original can then follow a stream batch by batch, leaving out the keys seen before.
  std::optional<CompiledQuery> DistinctKeys() const;
  // Returns the same query, except that its removal of duplicates drops every row whose key is in `keys`.
  CompiledQuery WithoutKeys(QueryInput keys) const;

  // Returns the query's steps as lines, each below the step that takes its rows. This starts DuckDB.
  std::vector<std::string> Explain() const;

  // Starts the query, which may be run again. In a linear plan, columns that are only selected bypass DuckDB.
  Stream Run() const;

 private:
  std::shared_ptr<Database> database_;
  std::shared_ptr<const Plan> plan_;
};

// Works out expressions for each row, keeping order. A plain column is passed on as it is, and only the
// columns that other expressions use are looked at. Cheap to copy, and safe to use from several threads.
class Projector {
 public:
  Projector(const std::shared_ptr<Database>& database, const std::shared_ptr<const Plan>& plan);

  const SchemaPtr& schema() const;
  BatchPtr Apply(const BatchPtr& batch) const;
  Stream Apply(Stream input) const;

 private:
  std::shared_ptr<class BatchRunner> runner_;
};

// Compiles Spark SQL without reading rows. DuckDB starts when a query first needs it. This is thread-safe.
class Engine {
 public:
  explicit Engine(const Context& context);

  UserFunctions& user_functions() const { return *user_functions_; }

  // Starts DuckDB on another thread, for a caller with work to do before its first query. If the start fails,
  // that query tries again. The future's destructor waits for the thread.
  [[nodiscard]] std::future<void> StartAhead() const;

  // Each call with true makes the queries that are running fail. Whoever reads rows for a query should give
  // up too, until a call with false.
  void Interrupt(bool is_interrupted) const;
  bool is_interrupted() const;

  CompiledQuery Compile(const QueryPtr& query, const Resolver& resolver, const Session& session) const;

  // Compiles expressions over single rows: aggregates, windows, generators and subqueries are refused.
  Projector CompileProjector(const SchemaPtr& input, const std::vector<Projection>& projections,
                             const Session& session) const;

  // Compiles INSERT, UPDATE, DELETE or MERGE as one query, with a row for each row that the statement
  // touches. Column 0 is the id of the removed row, or NULL. Column 1 is true if there is a new row, and the
  // rest hold that row, as the target's visible columns. Running the query throws kMultipleMatches if a MERGE
  // would change one row twice. The caller must check NOT NULL.
  CompiledQuery CompileEdit(const Modify& statement, const EditTarget& target, const Resolver& resolver,
                            const Session& session) const;

 private:
  std::shared_ptr<Database> database_;
  std::shared_ptr<UserFunctions> user_functions_;
};

}  // namespace lakefold::sql
