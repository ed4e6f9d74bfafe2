#include "lakefold/run/update/adopt_rows.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/delta/scan.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/run/update/claim.h"
#include "lakefold/run/update/errors.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/sql/syntax/walk.h"
#include "lakefold/table/plain_files.h"
#include "lakefold/table/schema_plan.h"
#include "lakefold/write/cdc/apply_changes.h"
#include "lakefold/write/cdc/thread_executor.h"
#include "lakefold/write/repair/alter_columns.h"

namespace lakefold {
namespace {

constexpr std::string_view kDbtPrefix = "dbt_";

ColumnChanges IntervalsOfDbt(const arrow::FieldVector& columns) {
  if (FindField(columns, fold::kStartAt) || !FindField(columns, "dbt_valid_from") ||
      !FindField(columns, "dbt_valid_to"))
    return {};
  return {{"dbt_valid_from", std::string(fold::kStartAt)}, {"dbt_valid_to", std::string(fold::kEndAt)}};
}

// The flow's events leave NULL in the columns that they lack.
PreparedWrite PrepareNullableColumns(const TableState& table, const arrow::Schema& events) {
  PreparedWrite write(table, "CHANGE COLUMN");
  arrow::FieldVector columns = table.schema()->fields();
  for (FieldPtr& column : columns) {
    if (!FindField(events.fields(), column->name())) column = column->WithNullable(true);
  }
  write.Reconfigure(delta::Configure(&write.config(), {arrow::schema(columns)}, write.context().now_ms()));
  return write;
}

// Other tools end current versions in the year 9999, and dbt may keep a row for the time in which a key is
// deleted. Returns a query for the history without those habits, and the condition of the rows that it
// changes, if any may.
std::optional<std::pair<std::string, std::string>> WithoutOtherToolsHabits(
    const arrow::FieldVector& columns) {
  const std::optional<int> end = FindField(columns, fold::kEndAt);
  if (!end || !arrow::is_temporal(columns[*end]->type()->id())) return std::nullopt;
  const std::string is_gap =
      FindField(columns, "dbt_is_deleted") ? "try_cast(dbt_is_deleted AS BOOLEAN) IS TRUE" : "false";
  const std::string is_endless = "year(__END_AT) = 9999";
  return std::pair(fmt::format("FROM history |> WHERE NOT ({}) |> SET __END_AT = if({}, NULL, __END_AT)",
                               is_gap, is_endless),
                   fmt::format("{} OR {}", is_gap, is_endless));
}

PreparedWrite PreparePlainIntervals(const TableState& table, const Evaluator& evaluator) {
  PreparedWrite write(table, "UPDATE");
  const auto habits = WithoutOtherToolsHabits(table.schema()->fields());
  if (!habits) return write;
  const auto resolve = [&](const sql::TableReference& /*history*/) {
    return sql::QueryInput{.schema = table.schema(), .open = [&](const std::vector<int>& positions) {
                             return SelectColumns(delta::Scan(*table.snapshot()), positions);
                           }};
  };
  const auto run = [&](const std::string& text) {
    return evaluator.engine
        .Compile(sql::ParseQuery(sql::MakeSource("adoption", text)), resolve, evaluator.session)
        .Run();
  };
  if (Collect(run(fmt::format("SELECT 1 FROM history WHERE {} LIMIT 1", habits->second)))->num_rows() == 0)
    return write;
  write.counts.deleted_rows = delta::LiveRowCount(std::exchange(write.files, {}));
  write.files = WritePlainFiles(write, run(habits->first), write.counts.inserted_rows);
  return write;
}

// A value of a plain type is written without quotes, and a struct as in SQL.
sql::ExprPtr GivenSequence(const std::string& text, const arrow::DataType& type) {
  return sql::CastExpr(type.num_fields() > 0
                           ? sql::ParseExpression(sql::MakeSource("--adopt", text))
                           : std::make_shared<sql::Expr>(sql::Expr{.text = text, .type = sql::Kind::kString}),
                       type);
}

std::string SortKeyOf(const sql::ExprPtr& value, const TypePtr& type, const Evaluator& evaluator) try {
  const BatchPtr row = arrow::RecordBatch::Make(arrow::schema({{"unused", arrow::int8()}}), 1,
                                                {Unwrap(arrow::MakeArrayOfNull(arrow::int8(), 1))});
  return std::string(fold::SortKeys(
      *Collect(evaluator.Project(StreamOf(row->schema(), {row}), {{value, "value", type}}))->column(0))[0]);
} catch (const Error& error) {
  throw error.While("reading the sequence value that --adopt gives")
      .Help(fmt::format("give a value of the type {}", TypeName(*type)));
}

// Returns null if the flow starts with its source's whole state, which is newer than any row.
sql::ExprPtr SequenceOfRows(const FlowTask& task, const arrow::FieldVector& columns) {
  const sql::ExprPtr& sequence = task.flow.auto_cdc->sequence_by;
  const auto is_kept = [&](const std::string& name) { return FindField(columns, name).has_value(); };
  if (sequence && std::ranges::all_of(sql::ColumnsIn(*sequence), is_kept)) return sequence;
  if (task.flow.is_snapshot() ||
      (!sequence && std::ranges::any_of(task.flow.source.Leaves(), [](const Input* input) {
        return input->function && input->function->starts_with_copy;
      })))
    return nullptr;
  throw Error(
      kAdoptionNeedsSequence,
      fmt::format("`{}` does not keep the flow's sequence, so an old event could overwrite a newer row",
                  task.report.name))
      .Help(fmt::format("give the sequence value that all its rows have reached, as in --adopt {}@VALUE",
                        task.report.name));
}

// Gives each of the table's rows as an event that repeats it.
Stream RowsAsEvents(const TableState& table, const sql::Projection& sequence, const Evaluator& evaluator) {
  const TableDefinition& definition = table.definition();
  std::vector<sql::Projection> projections = PlainColumns(*table.schema());
  std::erase_if(projections, [&](const sql::Projection& column) {
    return (definition.identity && EqualsIgnoreCase(column.name, definition.identity->column)) ||
           (definition.declared_schema && !FindField(definition.declared_schema->fields(), column.name));
  });
  projections.push_back(sequence);
  return evaluator.Project(delta::Scan(*table.snapshot()), projections);
}

}  // namespace

WriteChain PrepareAdoption(const FlowTask& task, const TableState& table, const CdcFlow& flow,
                           const SchemaPtr& events, const Evaluator& evaluator, Depth depth) {
  const bool is_history = flow.stored_as != fold::StoredAs::kScd1;
  WriteChain chain(table);
  if (!table.snapshot()->config().metadata().partition_columns.empty())
    chain.Add(PrepareUnpartitioning(table, depth));
  const ColumnChanges intervals = is_history ? IntervalsOfDbt(table.schema()->fields()) : ColumnChanges();
  if (!intervals.empty()) chain.Add(PrepareColumnChanges(chain.Result(), intervals, depth));

  chain.Add(PrepareNullableColumns(chain.Result(), *events));
  if (is_history && depth == Depth::kRows) chain.Add(PreparePlainIntervals(chain.Result(), evaluator));

  const TableState fitted = chain.Result();
  ThreadExecutor executor;
  WriteChain begun = PrepareChanges(fitted, flow, StreamOf(events, {}), executor);
  CdcState& state = *begun.last().manifest.cdc;
  const TypePtr type = state.sequence_type;
  const std::optional<std::string>& given = AdoptionOf(task.update, task.dataset)->sequence;
  sql::ExprPtr sequence = given ? GivenSequence(*given, *type) : nullptr;
  if (given) state.whole.floor_key = SortKeyOf(sequence, type, evaluator);
  if (!given && !is_history) sequence = SequenceOfRows(task, table.schema()->fields());
  // dbt gives each version values of its own in these columns, which must not make a repeated row a change.
  for (const std::string& column : fitted.schema()->field_names()) {
    if (is_history && ToLower(column).starts_with(kDbtPrefix))
      state.is_tracked.emplace(ToLower(column), false);
  }
  chain.Add(std::move(begun));

  if (sequence && !is_history && depth == Depth::kRows) {
    const Stream rows = RowsAsEvents(fitted, {sequence, std::string(kSequenceColumn), type}, evaluator);
    chain.Add(PrepareChanges(chain.Result(), {.keys = flow.keys}, rows, executor));
  }
  return {table, chain.Merged("ADOPT")};
}

}  // namespace lakefold
