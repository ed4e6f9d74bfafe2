#pragma once

#include <memory>
#include <vector>

#include "lakefold/sql/duckdb/scan_function.h"

namespace lakefold::sql {

// An Execution is one run of a plan, which computes some of its output columns.
class Execution {
 public:
  // `inputs` open the plan's scans, in their order.
  Execution(std::shared_ptr<Database> database, std::shared_ptr<const Plan> plan,
            std::vector<Plan::Output> outputs, const std::vector<OpenColumns>& inputs);

  // Returns the outputs of the next rows, up to about `most_rows` and `most_bytes`. There may be no rows.
  std::vector<ArrayPtr> Next(size_t most_rows = SIZE_MAX, size_t most_bytes = SIZE_MAX);
  bool ended() const { return ended_; }

 private:
  std::shared_ptr<Database> database_;
  std::shared_ptr<const Plan> plan_;
  std::vector<Plan::Output> outputs_;
  std::vector<ScanInput> inputs_;
  Connection connection_;
  std::shared_ptr<void> watch_;
  Owned<duckdb_prepared_statement, duckdb_destroy_prepare> statement_;
  Owned<duckdb_result, duckdb_destroy_result> result_;
  bool ended_ = false;
};

// Returns as text the steps by which DuckDB would run the whole plan, with the columns that each scan reads.
std::string ExplainPlan(Database& database, const Plan& plan);

}  // namespace lakefold::sql
