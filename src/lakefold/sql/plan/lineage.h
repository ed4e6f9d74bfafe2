#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/arrow.h"
#include "lakefold/base/error.h"

namespace lakefold::sql {

// How a query uses one reading of a table. `inputs` names the table's visible columns that a value needs.
struct TableUse {
  struct Output {
    std::set<std::string> inputs;
    bool is_computed = false;  // If false, the values are those of some table's column, unchanged.
  };
  struct Filter {
    std::set<std::string> inputs;
    Span span;
  };

  SchemaPtr table;
  std::vector<Output> outputs;  // One for each column of the query's result.
  std::vector<Filter> filters;  // Conditions that decide which of a stream's rows go on.
};

// Splits DuckDB's SQL into its names, keywords and numbers, skipping string literals.
std::vector<std::string_view> WordsOutsideStrings(std::string_view sql);

struct Scan;

// Records, while a query is translated, which columns of DuckDB's SQL each computed column depends on.
class Lineage {
 public:
  // Records that the column `name` depends on the columns in `sql`, besides any recorded for it before.
  void AddColumn(std::string name, std::string sql) { steps_.push_back({std::move(name), std::move(sql)}); }
  void AddFilter(std::string sql, Span span) { steps_.push_back({{}, std::move(sql), std::move(span)}); }

  // `outputs` are columns or expressions of DuckDB's SQL.
  TableUse UseOf(const Scan& scan, std::span<const std::string> outputs) const;

 private:
  struct Step {
    std::string name;  // Empty for a filter.
    std::string sql;
    Span span;
  };

  std::vector<Step> steps_;
};

}  // namespace lakefold::sql
