#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/base/io/context.h"
#include "lakefold/sql/plan/lineage.h"
#include "lakefold/sql/plan/query_input.h"
#include "lakefold/sql/syntax/text_match.h"
#include "lakefold/sql/values/value.h"

// A plan is what the binder hands to DuckDB, where Spark's types are only storage: dates, timestamps and
// intervals are integers, a map is a list of pairs, and fields are called f0, f1 and so on. None of the
// user's names appears in the SQL.
namespace lakefold::sql {

struct UserFunction;

// A kernel is a scalar function written in C++, which DuckDB's SQL calls by its address.
struct Kernel {
  struct Input {
    Type type;
    std::optional<Value> constant;  // A constant input is kept here, and is not passed in the SQL.
  };

  Value Call(Args args) const;

  std::vector<Input> inputs;
  Type output;
  bool sees_nulls = false;  // If false, a NULL argument gives NULL without a call of `apply`.
  std::function<Value(Args)> apply;
  Span span;
  std::shared_ptr<const UserFunction> user_function;  // If set, it replaces `apply`; no input is constant.
};

// One reading of a table. The last of `column_names` is an extra column, which numbers the rows from 0.
struct Scan {
  QueryInput table;
  std::string name;
  std::vector<std::string> column_names;
};

// A DuckDB function that runs kernels. Each type of result has one, and another for volatile kernels.
struct KernelRunner {
  Type output;
  bool is_volatile = false;
};

struct Plan {
  struct Output {
    std::string sql_name;
    Type type;
    std::optional<TextMatch> match;  // In a linear plan, a way to compute this column without DuckDB.
  };

  // A subquery whose random values all readers must share. The plan and later shared tables read it by name.
  struct SharedTable {
    std::string name;
    std::string sql;
    bool is_read_again = false;
  };

  // A removal of duplicates from a stream, as by DISTINCT.
  struct Deduplication {
    std::string rows;          // The part of the plan's `sql` that gives the rows, duplicates included.
    std::vector<Output> keys;  // Expressions over those rows, which are equal for duplicates.
  };

  std::string sql;
  std::vector<SharedTable> shared_tables;
  std::vector<Output> outputs;
  SchemaPtr schema;
  std::vector<Scan> scans;
  Lineage lineage;
  std::deque<Kernel> kernels;
  std::map<std::string, KernelRunner> runners;
  // The result is sorted by these columns, if any, to restore the order of a stream's rows.
  std::vector<std::string> order;
  // In a linear plan each row comes from its own row of the only scan, in order, so batches can run alone.
  bool linear = false;
  bool filtered = false;
  bool reads_stream = false;
  bool judges_cells = false;  // Whether a condition may make a decoded change depart (change_state.h).
  bool deterministic = true;
  bool reads_time_of_day = false;
  std::optional<StatefulOperation> needs_state;
  int stateful_operations = 0;
  std::optional<Deduplication> deduplication;
  std::shared_ptr<const Plan> origin;  // In a copy of a plan, this keeps the original's kernels alive.
};

// Returns the name of the DuckDB type that holds a Spark type.
std::string StorageType(const Type& type);

}  // namespace lakefold::sql
