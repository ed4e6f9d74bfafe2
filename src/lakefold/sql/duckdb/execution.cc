#include "lakefold/sql/duckdb/execution.h"

#include <fmt/core.h>

#include "lakefold/sql/duckdb/arrow_bridge.h"
#include "lakefold/sql/duckdb/database.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

std::string WholeSql(const Plan& plan, const std::vector<Plan::Output>& outputs,
                     const std::vector<ScanInput>& inputs) {
  std::vector<std::string> tables;
  for (const ScanInput& input : inputs) tables.push_back(input.ToSql());
  for (const auto& [name, sql, is_read_again] : plan.shared_tables)
    tables.push_back(fmt::format("{} AS {}MATERIALIZED ({})", name, is_read_again ? "" : "NOT ", sql));
  std::vector<std::string> columns;
  for (const Plan::Output& output : outputs)
    columns.push_back(fmt::format("CAST({} AS {})", output.sql_name, StorageType(output.type)));
  return fmt::format("{}{} SELECT {} FROM ({}){}{}", tables.empty() ? "" : "WITH ", Join(tables),
                     Join(columns), plan.sql, plan.order.empty() ? "" : " ORDER BY ", Join(plan.order));
}

void StartStatement(Database& database, const Connection& connection, const std::string& sql,
                    Owned<duckdb_prepared_statement, duckdb_destroy_prepare>& statement,
                    Owned<duckdb_result, duckdb_destroy_result>& result) {
  if (duckdb_prepare(connection.get(), sql.c_str(), statement.address()) != DuckDBSuccess)
    throw database.Explain(duckdb_prepare_error(statement.get()));
  if (duckdb_execute_prepared_streaming(statement.get(), result.address()) != DuckDBSuccess)
    throw database.Explain(duckdb_result_error(result.address()));
}

}  // namespace

std::string ExplainPlan(Database& database, const Plan& plan) {
  std::vector<ScanInput> inputs;
  for (const Scan& scan : plan.scans) inputs.push_back({&scan, {}, &database});
  const Connection connection = database.Connect(plan);
  const std::string sql = "EXPLAIN (FORMAT JSON) " + WholeSql(plan, plan.outputs, inputs);
  Owned<duckdb_prepared_statement, duckdb_destroy_prepare> statement;
  Owned<duckdb_result, duckdb_destroy_result> result;
  StartStatement(database, connection, sql, statement, result);
  const Owned<duckdb_data_chunk, duckdb_destroy_data_chunk> chunk(duckdb_fetch_chunk(result.get()));
  Value steps;
  Vector(duckdb_data_chunk_get_vector(chunk.get(), 1), Kind::kString).Read(0, steps);
  return steps.text();
}

Execution::Execution(std::shared_ptr<Database> database, std::shared_ptr<const Plan> plan,
                     std::vector<Plan::Output> outputs, const std::vector<OpenColumns>& inputs)
    : database_(std::move(database)),
      plan_(std::move(plan)),
      outputs_(std::move(outputs)),
      connection_(database_->Connect(*plan_)),
      watch_(database_->Watch(connection_)) {
  for (size_t i = 0; i < inputs.size(); ++i)
    inputs_.push_back({&plan_->scans[i], inputs[i], database_.get()});
  StartStatement(*database_, connection_, WholeSql(*plan_, outputs_, inputs_), statement_, result_);
}

std::vector<ArrayPtr> Execution::Next(size_t most_rows, size_t most_bytes) {
  std::vector<ArrayGatherer> gatherers;
  for (const Plan::Output& output : outputs_) gatherers.emplace_back(output.type);
  for (size_t rows = 0, bytes = 0; rows < most_rows && bytes < most_bytes && !ended_;) {
    const Owned<duckdb_data_chunk, duckdb_destroy_data_chunk> chunk(duckdb_fetch_chunk(result_.get()));
    if (const char* message = duckdb_result_error(result_.address())) throw database_->Explain(message);
    ended_ = chunk.get() == nullptr;
    if (ended_) break;
    const size_t count = duckdb_data_chunk_get_size(chunk.get());
    rows += count;
    bytes = 0;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      gatherers[i].Append(Vector(duckdb_data_chunk_get_vector(chunk.get(), i), outputs_[i].type), 0, count);
      bytes += gatherers[i].size_bytes();
    }
  }
  std::vector<ArrayPtr> arrays;
  for (ArrayGatherer& gatherer : gatherers) arrays.push_back(std::move(gatherer).Finish());
  return arrays;
}

}  // namespace lakefold::sql
