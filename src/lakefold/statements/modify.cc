#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "lakefold/catalog/errors.h"
#include "lakefold/delta/snapshot.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/statements/erasure.h"
#include "lakefold/statements/statements.h"
#include "lakefold/table/manifest.h"
#include "lakefold/table/properties.h"
#include "lakefold/write/cdc/thread_executor.h"
#include "lakefold/write/edit_rows.h"
#include "lakefold/write/upkeep/maintenance.h"

namespace lakefold {
namespace {

using Verb = sql::Modify::Verb;

constexpr double kMaxRetainHours = 1e6;

// Returns a query that has all the parts of a statement that can read other tables.
sql::QueryPtr AllThatItReads(const sql::Modify& modify) {
  sql::Query query;
  std::vector<sql::ExprPtr>& items = query.select.items;
  const auto add = [&](const sql::ExprPtr& condition, const std::vector<sql::Assignment>& assignments) {
    if (condition) items.push_back(condition);
    for (const sql::Assignment& assignment : assignments) items.push_back(assignment.value);
  };
  add(modify.condition, modify.assignments);
  for (const sql::MergeClause& clause : modify.clauses) add(clause.condition, clause.assignments);
  if (modify.query)
    items.push_back(
        std::make_shared<sql::Expr>(sql::Expr{.kind = sql::ExprKind::kExists, .query = modify.query}));
  query.select.from = modify.source;
  query.with = modify.with;
  return std::make_shared<sql::Query>(std::move(query));
}

sql::EditTarget EditTargetOf(const Table& table, const SchemaPtr& schema, const RowScanner& scan) {
  const std::string row_id = fmt::format("{}row_id", kInternalPrefix);
  sql::EditTarget target{.table = RowsWithIds(schema, scan, row_id),
                         .row_id = row_id,
                         .identity = table.manifest().identity.value_or(Identity()).column};
  for (const sql::ColumnDefinition& column : DeclarationOf(*target.table.schema).columns) {
    target.defaults.push_back(column.default_value);
    target.generated.push_back(column.generated);
  }
  return target;
}

std::string_view OperationOf(Verb verb) {
  if (verb == Verb::kInsert) return "WRITE";
  if (verb == Verb::kUpdate) return "UPDATE";
  return verb == Verb::kDelete ? "DELETE" : "MERGE";
}

// Counts what a statement does to its rows. The table's own counts pair rows by their identity instead.
struct EditCounts {
  int64_t updated = 0;
  int64_t deleted = 0;
  int64_t inserted = 0;

  BatchPtr Count(const BatchPtr& edits) {
    const int64_t only_added = edits->column(0)->null_count();
    const int64_t added = static_cast<const arrow::BooleanArray&>(*edits->column(1)).true_count();
    inserted += only_added;
    updated += added - only_added;
    deleted += edits->num_rows() - added;
    return edits;
  }
};

void PrintCounts(const StatementSession& session, Verb verb, const EditCounts& counts) {
  using nlohmann::json;
  const int64_t affected = counts.updated + counts.deleted + counts.inserted;
  if (verb == Verb::kInsert) {
    session.Print("num_affected_rows BIGINT, num_inserted_rows BIGINT",
                  json::array({{counts.inserted, counts.inserted}}));
  } else if (verb == Verb::kMerge) {
    session.Print(
        "num_affected_rows BIGINT, num_updated_rows BIGINT, num_deleted_rows BIGINT, num_inserted_rows "
        "BIGINT",
        json::array({{affected, counts.updated, counts.deleted, counts.inserted}}));
  } else {
    session.Print("num_affected_rows BIGINT", json::array({json::array({affected})}));
  }
}

}  // namespace

// The inputs are opened within the turn, so a statement that reads its own table sees the rows that it edits.
void Execute(StatementSession& session, const sql::Modify& modify) {
  const std::shared_ptr<Table> table = session.OpenToWrite(modify.table);
  if (modify.overwrite || (modify.verb == Verb::kDelete && !modify.condition))
    RefuseIfProtected(*table, "emptied");
  std::optional<StatementInputs> inputs;
  EditCounts counts;
  const bool deletes = DeletedRows::AreAnyIn(modify);
  const KeySelector erased = [&](const SchemaPtr& keys, const std::function<Stream()>& read) {
    return DeletedKeys({modify, *inputs}, keys, read);
  };
  const RowEditor edit = [&](const SchemaPtr& schema, const RowScanner& scan) {
    counts = {};
    const Evaluator& evaluator =
        inputs.emplace(session, AllThatItReads(modify), table->snapshot()).evaluator();
    const Stream edits =
        evaluator.engine
            .CompileEdit(modify, EditTargetOf(*table, schema, scan), inputs->Resolver(), evaluator.session)
            .Run();
    return Transform(edits, edits.schema, [&](const BatchPtr& batch) { return counts.Count(batch); });
  };
  RepeatUntilWon(*table, [&](Turn& turn) {
    if (session.txn() && HasApplied(*table, *session.txn())) return true;
    WriteChain writes = PrepareEdit(*table, OperationOf(modify.verb), edit, deletes ? erased : nullptr);
    writes.last().txn = session.txn();
    const bool changes_rows = writes.last().counts.changed_rows() > 0;
    if (!turn.Commit(std::move(writes))) return false;
    ThreadExecutor executor;
    if (const std::optional<Error> warning = changes_rows ? TidyUp(turn, &executor) : std::nullopt)
      session.output.warning(*warning);
    return true;
  });
  if (inputs && deletes && !DeleteRetainedRows(*table, {modify, *inputs}) && counts.deleted > 0) {
    session.output.warning(
        Error(kRowsStayInState, fmt::format("the input of the deleted rows stays in the stream state of `{}`",
                                            table->definition().name))
            .Help("`lakefold erase` takes a key out of a stream's source and state"));
  }
  if (inputs) inputs->PrintWarnings();
  PrintCounts(session, modify.verb, counts);
}

void Execute(StatementSession& session, const sql::Optimize& optimize) {
  const std::shared_ptr<Table> table = session.OpenToWrite(optimize.table);
  MergePartialSums(session.workspace, *table);
  const OptimizeResult result = Optimize(*table);
  session.Print(
      "path STRING, metrics STRUCT<numFilesAdded: BIGINT, numFilesRemoved: BIGINT>",
      nlohmann::json::array({{table->definition().path, {result.added_files, result.removed_files}}}));
}

void Execute(StatementSession& session, const sql::Vacuum& vacuum) {
  const std::shared_ptr<Table> table = session.OpenToWrite(vacuum.table);
  delta::VacuumOptions options{.dry_run = vacuum.dry_run};
  if (vacuum.retain_hours)
    options.retain_ms = static_cast<int64_t>(std::min(*vacuum.retain_hours, kMaxRetainHours) * 3'600'000);
  const std::vector<std::string> paths =
      VacuumStored(session.workspace,
                   session.IsPath(vacuum.table) ? std::nullopt : std::optional(session.Qualify(vacuum.table)),
                   *table, options);
  nlohmann::json rows;
  for (const std::string& path : paths) rows.push_back(nlohmann::json::array({path}));
  if (vacuum.dry_run) return session.Print("path STRING", rows);
  session.Print("path STRING, num_removed_files BIGINT",
                nlohmann::json::array({{table->definition().path, paths.size()}}));
}

}  // namespace lakefold
