#include <arrow/type.h>
#include <fmt/core.h>

#include "lakefold/base/types.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/catalog/originals.h"
#include "lakefold/catalog/publishing.h"
#include "lakefold/delta/scan.h"
#include "lakefold/run/sinks/sink.h"
#include "lakefold/table/commit.h"
#include "lakefold/table/errors.h"
#include "lakefold/write/append.h"
#include "lakefold/write/cdc/thread_executor.h"
#include "lakefold/write/slices/rewriting.h"
#include "lakefold/write/upkeep/maintenance.h"

namespace lakefold {
namespace {

// Each commit has a `txn` action with the outbox's id and the batch's number, so a batch lands only once.
class DeltaSink final : public Sink {
 public:
  DeltaSink(Workspace& workspace, const Pipeline& pipeline, const Dataset& dataset)
      : workspace_(workspace), span_(dataset.span()) {
    OptionReader options(dataset.sink->options);
    const std::optional<std::string> path = options.Text("path");
    const std::optional<std::string> name = options.Text("tableName");
    if (path.has_value() == name.has_value())
      throw Error(kInvalidOption, "a Delta sink needs either the option path or the option tableName");
    merges_schema_ = options.Flag("mergeSchema").value_or(false);
    options.Text("checkpointLocation");
    warnings = options.Warnings();
    if (name) name_ = dataset.names.Parse(*name);
    if (name && (pipeline.FindStored(*name_) || workspace.catalog.FindView(*name_)))
      throw Error(
          kInvalidDefinition,
          fmt::format("a sink cannot write to `{}`, which is a view or a table of this pipeline", *name))
          .Help("give the sink another table, or make that streaming table the flow's target");
    definition_ = {name ? dataset.names.Abbreviate(*name_) : *path,
                   name ? workspace.catalog.TablePath(*name_) : workspace.LocalPath(*path, span_)};
  }

  void Check(const SchemaPtr& columns) const override {
    const Table table(workspace_.context, definition_);
    PlanAppend(table, Fitted(table, StreamOf(columns, {})).schema);
  }

  void Deliver(const TableState& outbox) override {
    const OutboxState& state = *outbox.manifest().outbox;
    const delta::Txn txn{"lakefold-sink-" + state.id, state.next_batch};
    Table table(outbox.context(), definition_);
    if (name_) CheckStatementMayWrite(workspace_, *name_, table);
    RepeatUntilWon(table, [&](Turn& turn) {
      if (HasApplied(table, txn)) return true;
      const Stream rows = Fitted(table, delta::Scan(*outbox.snapshot()));
      WriteChain chain = PrepareWidening(table, table.manifest().kind, PlanAppend(table, rows.schema));
      chain.Add(PrepareDelivery(chain.Result(), rows));
      chain.last().txn = txn;
      if (!turn.Commit(std::move(chain))) return false;
      ThreadExecutor executor;
      if (const std::optional<Error> fault = TidyUp(turn, &executor)) warnings.push_back(fault->message());
      return true;
    });
    if (const std::optional<Error> fault = Publish(workspace_, name_, *table.snapshot()))
      warnings.push_back(fault->message());
  }

 private:
  // A table that exists gets the rows as from an INSERT by name: cast to its types, and with its defaults.
  Stream Fitted(const TableState& table, const Stream& rows) const {
    if (!table.schema()) return rows;
    sql::CreateDataset stored = DeclarationOf(*table.schema());
    const std::string identity = table.manifest().identity.value_or(Identity()).column;
    std::erase_if(stored.columns,
                  [&](const sql::ColumnDefinition& column) { return column.name.text == identity; });
    for (const FieldPtr& field : rows.schema->fields()) {
      const auto is_same = [&](const sql::ColumnDefinition& column) {
        return EqualsIgnoreCase(column.name.text, field->name());
      };
      const auto column = std::ranges::find_if(stored.columns, is_same);
      if (column == stored.columns.end() && !merges_schema_)
        throw Error(kUndeclaredColumn,
                    fmt::format("the sink's table `{}` has no column `{}`", definition_.name, field->name()))
            .At(span_)
            .Help("leave the column out, or give the sink the option mergeSchema");
      if (column == stored.columns.end()) {
        stored.columns.push_back({{field->name()}, field->type()});
      } else if (merges_schema_ && field->type()->num_fields() > 0 &&
                 WiderType(column->type, field->type())) {
        column->type = WiderType(column->type, field->type());
      }
    }
    return FitToDeclared(rows, stored, {workspace_.engine, {workspace_.context.now_us()}});
  }

  Workspace& workspace_;
  const Span span_;
  std::optional<TableName> name_;
  TableDefinition definition_;
  bool merges_schema_ = false;
};

}  // namespace

std::unique_ptr<Sink> OpenDeltaSink(Workspace& workspace, const Pipeline& pipeline, const Dataset& dataset) {
  return std::make_unique<DeltaSink>(workspace, pipeline, dataset);
}

}  // namespace lakefold
