#include "lakefold/sql/engine.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <numeric>

#include "lakefold/base/types.h"
#include "lakefold/sql/batch_runner.h"
#include "lakefold/sql/binder/edit.h"
#include "lakefold/sql/binder/relation.h"
#include "lakefold/sql/binder/scope.h"
#include "lakefold/sql/duckdb/database.h"
#include "lakefold/sql/duckdb/execution.h"
#include "lakefold/sql/duckdb/plan_text.h"
#include "lakefold/sql/functions/user_function.h"

namespace lakefold::sql {
namespace {

constexpr size_t kBatchRows = size_t{1} << 16;
constexpr size_t kBatchBytes = size_t{32} << 20;

std::shared_ptr<Plan> FinishPlan(Program& program, const Relation& relation) {
  Plan& plan = program.plan();
  arrow::FieldVector fields;
  for (const Column& column : relation.Visible()) {
    plan.outputs.push_back({column.value.sql, column.value.type});
    fields.push_back(arrow::field(column.value.name, ToArrow(column.value.type)));
  }
  const std::array<Type, riders::kColumns.size()> rider_types = {Kind::kInt, Type::Array(Kind::kString),
                                                                 Kind::kString};
  for (size_t i = 0; relation.riders && i < rider_types.size(); ++i) {
    plan.outputs.push_back({relation.riders->columns[i], rider_types[i]});
    fields.push_back(arrow::field(std::string(riders::kColumns[i]), ToArrow(rider_types[i])));
  }
  plan.schema = arrow::schema(std::move(fields));
  plan.sql = relation.sql;
  plan.linear = relation.linear && plan.scans.size() == 1 && !program.reorders;
  plan.filtered = relation.filtered;
  if (plan.reads_stream && !plan.needs_state && program.reorders) plan.order = relation.order;
  return program.shared_plan();
}

}  // namespace

CompiledQuery::CompiledQuery(std::shared_ptr<Database> database, std::shared_ptr<const Plan> plan)
    : database_(std::move(database)), plan_(std::move(plan)) {}

const SchemaPtr& CompiledQuery::schema() const { return plan_->schema; }
bool CompiledQuery::reads_stream() const { return plan_->reads_stream; }
const std::optional<StatefulOperation>& CompiledQuery::needs_state() const { return plan_->needs_state; }
bool CompiledQuery::judges_cells() const { return plan_->judges_cells; }

bool CompiledQuery::deterministic() const { return plan_->deterministic; }

bool CompiledQuery::reads_time_of_day() const { return plan_->reads_time_of_day; }

bool CompiledQuery::is_random() const {
  return std::ranges::any_of(plan_->runners, [](const auto& entry) { return entry.second.is_volatile; });
}

std::vector<TableUse> CompiledQuery::UsesOfTablesWith(std::string_view column) const {
  std::vector<std::string> outputs;
  for (const Plan::Output& output : plan_->outputs) outputs.push_back(output.sql_name);
  std::vector<TableUse> uses;
  for (const Scan& scan : plan_->scans) {
    if (column.empty() || FindField(scan.table.schema->fields(), column))
      uses.push_back(plan_->lineage.UseOf(scan, outputs));
  }
  return uses;
}

std::vector<std::string> CompiledQuery::Explain() const {
  return PlanLines(*plan_, ExplainPlan(*database_, *plan_));
}

Stream CompiledQuery::Run() const {
  if (plan_->linear) {
    const BatchRunner runner(database_, plan_);
    const std::vector<int> used = runner.UsedColumns();
    return Transform(plan_->scans[0].table.open(used), schema(),
                     [=](const BatchPtr& batch) { return runner.Run(batch, used); });
  }
  std::vector<OpenColumns> inputs;
  for (const Scan& scan : plan_->scans) inputs.push_back(scan.table.open);
  auto execution = std::make_shared<Execution>(database_, plan_, plan_->outputs, inputs);
  return {schema(), [execution, schema = schema()]() mutable -> BatchPtr {
            if (!execution) return nullptr;
            const std::vector<ArrayPtr> columns = execution->Next(kBatchRows, kBatchBytes);
            if (execution->ended()) execution.reset();
            return arrow::RecordBatch::Make(schema, columns[0]->length(), columns);
          }};
}

Projector::Projector(const std::shared_ptr<Database>& database, const std::shared_ptr<const Plan>& plan)
    : runner_(std::make_shared<BatchRunner>(database, plan)) {}

const SchemaPtr& Projector::schema() const { return runner_->schema(); }

BatchPtr Projector::Apply(const BatchPtr& batch) const {
  std::vector<int> all(batch->num_columns());
  std::iota(all.begin(), all.end(), 0);
  return runner_->Run(batch, all);
}

Stream Projector::Apply(Stream input) const {
  return Transform(std::move(input), schema(),
                   [self = *this](const BatchPtr& batch) { return self.Apply(batch); });
}

Engine::Engine(const Context& context)
    : database_(std::make_shared<Database>(context)), user_functions_(std::make_shared<UserFunctions>()) {}

std::future<void> Engine::StartAhead() const {
  return std::async(std::launch::async, [database = database_] { database->Connect({}); });
}

void Engine::Interrupt(bool is_interrupted) const { database_->Interrupt(is_interrupted); }

bool Engine::is_interrupted() const { return database_->is_interrupted(); }

CompiledQuery Engine::Compile(const QueryPtr& query, const Resolver& resolver, const Session& session) const {
  Program program(session, user_functions_.get());
  return {database_, FinishPlan(program, BindQuery(*query, {&program, &resolver}))};
}

Projector Engine::CompileProjector(const SchemaPtr& input, const std::vector<Projection>& projections,
                                   const Session& session) const {
  Program program(session, user_functions_.get());
  const Relation rows = ScanTable(program, {.schema = input});
  Scope scope({&program}, rows.columns);
  std::vector<Typed> values;
  for (const auto& [expr, name, type] : projections) {
    Typed value = scope.Bind(*expr);
    if (!name.empty()) value.name = name;
    values.push_back(type ? Assign(program, value, {value.name, FromArrow(*type)}) : value);
  }
  const auto plan = FinishPlan(program, Project(program, rows, values));
  for (size_t i = 0; i < projections.size(); ++i) {
    if (values[i].type.is(Kind::kBoolean))
      plan->outputs[i].match = TextMatch::Of(*projections[i].expr, *input);
  }
  return {database_, plan};
}

CompiledQuery Engine::CompileEdit(const Modify& statement, const EditTarget& target, const Resolver& resolver,
                                  const Session& session) const {
  Program program(session, user_functions_.get());
  return {database_, FinishPlan(program, BindEdit(statement, target, {&program, &resolver}))};
}

}  // namespace lakefold::sql
