#include "lakefold/run/update/flow_repairs.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "lakefold/base/field_index.h"
#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"
#include "lakefold/catalog/originals.h"
#include "lakefold/query/sources.h"
#include "lakefold/run/update/adopt_rows.h"
#include "lakefold/run/update/claim.h"
#include "lakefold/run/update/errors.h"
#include "lakefold/table/errors.h"
#include "lakefold/table/properties.h"
#include "lakefold/write/slices/cdc_plan.h"

namespace lakefold {
namespace {

bool ClauseTracks(const sql::AutoCdc& clauses, const std::string& column) {
  if (!clauses.track_history) return true;
  const auto names_it = [&](const sql::Name& name) { return EqualsIgnoreCase(name.parts.back(), column); };
  return std::ranges::any_of(clauses.track_history->names, names_it) != clauses.track_history->except;
}

// If flows disagree about a column, each would undo the other's change. So it is left to fail as a conflict.
FlowRepair Retrack(const FlowTask& task, const TableState& table, std::map<std::string, bool> changes,
                   Depth depth) {
  const std::map<std::string, bool>& stored = table.manifest().cdc->is_tracked;
  std::erase_if(changes, [&](const auto& change) {
    const auto disagrees = [&](const Flow& other) {
      return !other.once &&
             ClauseTracks(*other.auto_cdc, change.first) != ClauseTracks(*task.flow.auto_cdc, change.first);
    };
    return !stored.contains(change.first) || stored.at(change.first) == change.second ||
           std::ranges::any_of(task.dataset.flows, disagrees);
  });
  if (changes.empty()) return {WriteChain(table)};
  std::vector<std::string> phrases;
  for (const auto& [column, is_tracked] : changes)
    phrases.push_back((is_tracked ? "with " : "without ") + column);
  return {PrepareRetracking(table, changes, depth),
          fmt::format("history retracked {}", fmt::join(phrases, " and "))};
}

void CheckMayDiscardHistory(const FlowTask& task, const TableState& table) {
  RefuseIfProtected(table, "changed to type 1");
  if (task.update.discards_history) return;
  throw Error(kStoredAsChanged,
              fmt::format("`{}` is a history, and as SCD TYPE 1 it would keep only its current rows",
                          task.report.name))
      .Help("write STORED AS SCD TYPE 2 to keep the history, or run with --discard-history to give it up");
}

}  // namespace

FlowRepair PrepareRepair(const FlowTask& task, const TableState& table, const CdcFlow& flow,
                         const SchemaPtr& events, const Evaluator& evaluator, Depth depth) {
  using enum fold::StoredAs;
  const std::optional<CdcState>& stored = table.manifest().cdc;
  if (!stored && table.schema() && !table.snapshot()->files().empty() && Adopts(task.update, task.dataset))
    return {PrepareAdoption(task, table, flow, events, evaluator, depth), "adopted"};
  if (const AdoptedTable* adopted = AdoptionOf(task.update, task.dataset);
      stored && adopted && adopted->sequence && task.report.repairs.empty()) {
    task.update.listener.Warn(
        Error(kIgnored,
              fmt::format("`{}` is a target already, so the value after @ has no effect", task.report.name))
            .Help("to change it, RESTORE the version before the adoption"));
  }
  // A call that writes to a table by its path has no definition that was edited, only arguments that differ.
  if (!stored || task.update.adoption.ignores_owners) return {WriteChain(table)};
  if (stored->stored_as == flow.stored_as)
    return flow.stored_as == kScd1 ? FlowRepair{WriteChain(table)}
                                   : Retrack(task, table, TrackedColumns(flow, *events), depth);
  if (stored->stored_as == kBitemporal || flow.stored_as == kBitemporal) return {WriteChain(table)};
  if (flow.stored_as == kScd1) CheckMayDiscardHistory(task, table);
  return {PrepareStoredAs(table, flow.stored_as, TrackedColumns(flow, *events), depth),
          flow.stored_as == kScd1 ? "history discarded for type 1" : "history begun from type 1"};
}

void CheckRenamedInputs(const FlowTask& task, const FlowProgress& progress, const arrow::Schema& columns) {
  if (!progress.lineage || progress.replaces_rows) return;
  const FieldIndex given(columns.fields());
  const Workspace& workspace = task.update.workspace;
  for (const Input* input : task.flow.source.Leaves()) {
    const auto lineage = std::ranges::find(*progress.lineage, StreamKey(*input), &InputLineage::key);
    if (!input->name || lineage == progress.lineage->end()) continue;
    std::optional<Table> source;
    for (const auto& [column, copied] : lineage->copies) {
      if (given.Find(column)) continue;
      if (!source)
        source.emplace(workspace.context, TableDefinition{input->Label(input->names),
                                                          workspace.catalog.TablePath(*input->name)});
      const Manifest* const manifest = ManifestIfSound(*source);
      const std::string present = manifest ? NameAfter(manifest->former_columns, copied) : copied;
      if (!given.Find(present) || FindField(task.table.schema()->fields(), present) ||
          EqualsIgnoreCase(present, copied))
        continue;
      throw Error(kFlowChanged,
                  fmt::format("`{}` has renamed `{}` to `{}`, and `{}` would get that as a new column",
                              source->definition().name, copied, present, task.report.name))
          .Help(fmt::format("run ALTER TABLE {} RENAME COLUMN {} TO {}", task.report.name, column, present));
    }
  }
}

void CheckFormerColumnsStayAway(const TableState& old, const arrow::Schema& refreshed) {
  if (!ManifestIfSound(old)) return;
  for (const auto& [column, present] : ChangesOfFormerNames(old, refreshed.fields())) {
    throw Error(
        kFlowChanged,
        fmt::format("a full refresh of `{}` would bring back the column `{}`, which ALTER TABLE has {}",
                    old.definition().name, column, present.empty() ? "dropped" : "renamed"))
        .Help("make that change in the pipeline too; or add --discard-history to get the pipeline's columns");
  }
}

Error CannotTakeBack(const TakenBack& record, const std::string& table, std::string_view reason) {
  return Error(kCutRecordApplied,
               fmt::format(
                   "the last record of {} was cut short when it was read, and `{}` cannot take it back: {}",
                   record.path, table, reason))
      .Help(fmt::format(
          "RESTORE TABLE {0} TO TIMESTAMP AS OF '{1}', and the file is read again; or put the row right "
          "with a statement, and run --adopt {0}",
          table, FormatTimestamp(record.modified_us)));
}

void WarnOfLeftOut(const FlowTask& task, const ColumnChanges& changes, const ErasedRowCounts& erased_rows) {
  const std::string& table = task.report.name;
  const auto warn = [&](const Error& warning) { task.update.listener.Warn(warning.At(task.flow.span)); };
  for (const auto& [former, present] : changes) {
    if (!present.empty()) continue;
    warn(Error(kIgnored,
               fmt::format("the flow's column `{}` is left out, as it was dropped from `{}`", former, table))
             .Help("leave it out of the flow too, or bring it back with ALTER TABLE ... ADD COLUMN"));
  }
  if (const int64_t count = erased_rows.left_out; count > 0)
    warn(Error(kErasedKey, fmt::format("`{}` has left out {} that would bring an erased key back", table,
                                       CountOf(count, "row"))));
  if (const int64_t count = erased_rows.kept; count > 0) {
    warn(Error(kErasedKey,
               fmt::format("`{}` has taken {} of a key that was erased", table, CountOf(count, "new row")))
             .Help("delete the key in its source, and run `lakefold erase` again"));
  }
}

void NoteRepair(const FlowTask& task, const std::string& description) {
  if (std::ranges::count(task.report.repairs, description) == 0) task.report.repairs.push_back(description);
}

void NoteColumnChanges(const FlowTask& task, const arrow::Schema& stored, const arrow::Schema& planned) {
  const FieldIndex names(stored.fields());
  for (const FieldPtr& column : planned.fields()) {
    const std::optional<int> index = names.Find(column->name());
    if (column->name() == fold::kStartAt || column->name() == fold::kEndAt) continue;
    if (!index) NoteRepair(task, fmt::format("column {} added", column->name()));
    if (index && !stored.field(*index)->type()->Equals(column->type()))
      NoteRepair(task, fmt::format("column {} changed to {}", column->name(), TypeName(*column->type())));
  }
}

CdcFlow FlowAfter(const ColumnChanges& changes, CdcFlow flow) {
  for (std::vector<std::string>* names : {&flow.keys, &flow.tracked, &flow.ignore_nulls, &flow.always_sent}) {
    for (std::string& name : *names) name = NameAfter(changes, name);
    std::erase(*names, "");
  }
  for (const auto& [former, present] : changes) {
    if (present.empty()) {
      flow.dropped.push_back(former);
    } else {
      flow.renamed[ToLower(former)] = present;
    }
  }
  return flow;
}

void WarnOfVariantsAsText(const FlowTask& task, const arrow::Schema& columns) {
  const SchemaPtr stored = task.table.schema();
  for (const FieldPtr& column : columns.fields()) {
    const std::optional<int> index = stored && ContainsVariant(*column->type())
                                         ? FindField(stored->fields(), column->name())
                                         : std::nullopt;
    if (!index || ContainsVariant(*stored->field(*index)->type()) || task.dataset.is_materialized_view() ||
        task.dataset.sink)
      continue;
    task.update.listener.Warn(
        Error(kIgnored, fmt::format("`{}` stores the variant `{}` as a string, whose JSON has quotes",
                                    task.report.name, column->name()))
            .At(task.flow.span)
            .Help(fmt::format("read it with parse_json(), or make the table anew with --full-refresh {}",
                              task.report.name)));
  }
}

}  // namespace lakefold
