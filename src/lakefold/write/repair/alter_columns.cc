#include "lakefold/write/repair/alter_columns.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/delta/history.h"
#include "lakefold/delta/scan.h"
#include "lakefold/delta/table_writer.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/table/errors.h"
#include "lakefold/write/erased_keys.h"
#include "lakefold/write/repair/rewrite.h"
#include "lakefold/write/slices/compaction.h"

namespace lakefold {
namespace {

BatchPtr Changed(const BatchPtr& batch, const ColumnChanges& changes, const SchemaPtr& schema) {
  return Conform(RowsAfter(changes, StreamOf(batch->schema(), {batch})).next(), schema);
}

void CheckChange(const TableState& table, const std::string& column, bool drops) {
  const auto refuse = [&](const std::string& reason) {
    throw Error(kCannotAlter, fmt::format("the column `{}` of `{}` cannot be {}: {}", column,
                                          table.definition().name, drops ? "dropped" : "renamed", reason));
  };
  if (const std::optional<CdcState>& cdc = table.manifest().cdc) {
    if (FindField(fold::IntervalFields(cdc->stored_as, arrow::null(), arrow::null()), column))
      refuse("it is an interval of the history");
    if (drops && ContainsIgnoreCase(cdc->keys, column)) refuse("it is a key");
  }
  if (drops && ContainsIgnoreCase(table.snapshot()->config().metadata().partition_columns, column))
    refuse("the table is partitioned by it");
  for (const FieldPtr& other : table.schema()->fields()) {
    const std::string expression =
        other->metadata() ? ToLower(other->metadata()->Get(delta::kGenerationExpressionKey).ValueOr("")) : "";
    const auto is_in_word = [&](size_t at) {
      return at < expression.size() &&
             (std::isalnum(static_cast<unsigned char>(expression[at])) != 0 || expression[at] == '_');
    };
    for (size_t at = 0; (at = expression.find(ToLower(column), at)) != std::string::npos; ++at) {
      if (!is_in_word(at - 1) && !is_in_word(at + column.size()))
        refuse(fmt::format("`{}` is generated from it", other->name()));
    }
  }
}

// Gives the entries of a map by lower-case column their new keys.
template <typename Value>
void ChangeKeys(std::map<std::string, Value>& by_column, const ColumnChanges& changes) {
  for (auto& [column, value] : std::exchange(by_column, {})) {
    if (const std::string name = NameAfter(changes, column); !name.empty())
      by_column[ToLower(name)] = std::move(value);
  }
}

void ChangeManifest(Manifest& manifest, const ColumnChanges& changes) {
  for (auto& [former, present] : manifest.former_columns) present = NameAfter(changes, present);
  for (const auto& [former, present] : changes) {
    manifest.former_columns[ToLower(former)] = present;
    manifest.former_columns.erase(ToLower(present));
  }
  for (auto& [key, progress] : manifest.flows) {
    for (auto& [stream, columns] : progress.retained_columns) ChangeKeys(columns.shown, changes);
    if (!progress.lineage) continue;
    for (InputLineage& input : *progress.lineage) ChangeKeys(input.copies, changes);
  }
  if (manifest.identity) manifest.identity->column = NameAfter(changes, manifest.identity->column);
  if (manifest.identity && manifest.identity->column.empty()) manifest.identity.reset();
  if (!manifest.cdc) return;
  CdcState& cdc = *manifest.cdc;
  cdc.identity_column = manifest.identity ? manifest.identity->column : "";
  for (std::string& key : cdc.keys) key = NameAfter(changes, key);
  ChangeKeys(cdc.is_tracked, changes);
  // Marks know cells by their numbers, so a dropped cell keeps its place, under a name that no column has.
  for (size_t number = 0; number < cdc.cells.size(); ++number) {
    const std::string name = NameAfter(changes, cdc.cells[number].front());
    cdc.cells[number].front() = name.empty() ? fmt::format("__lakefold_dropped_{}", number) : name;
  }
}

// Returns the records after an edit, in key order.
BatchPtr Edited(const BatchPtr& stored, const fold::Edit& edit, std::span<const int> keys) {
  std::vector<BatchPtr> parts = {stored};
  parts.insert(parts.end(), edit.added.begin(), edit.added.end());
  const BatchPtr all = Concatenate(stored->schema(), parts);
  std::vector<bool> is_removed(all->num_rows());
  for (const int32_t position : edit.removed) is_removed[position] = true;
  std::vector<int32_t> order = fold::StableOrder(fold::SortKeys(*all, keys));
  std::erase_if(order, [&](int32_t position) { return is_removed[position]; });
  return Take(all, order);
}

fold::FoldResult ChangeSlice(const ColumnChanges& changes, const fold::Layout& former,
                             const fold::Layout& layout, const fold::Rules& rules,
                             const fold::Sets<BatchPtr>& stored) {
  std::vector<std::string> dropped;
  for (const auto& [column, name] : changes) {
    if (name.empty()) dropped.push_back(column);
  }
  fold::FoldResult result;
  if (former.has_history() && !dropped.empty())
    result = fold::Retrack(former, former, rules, stored, dropped);
  const fold::Sets<SchemaPtr> schemas{layout.rows(), layout.marks(), layout.hidden()};
  const fold::Sets<std::span<const int>> keys{former.key_columns(), former.mark_key_columns(),
                                              former.key_columns()};
  for (int set = 0; set < fold::kSetCount; ++set)
    result.edits[set] = {
        .added = {Changed(Edited(stored[set], result.edits[set], keys[set]), changes, schemas[set])}};
  for (BatchPtr& changed : result.changes) changed = Changed(changed, changes, layout.changes());
  return result;
}

void RewritePlainFiles(const TableState& table, const ColumnChanges& changes, PreparedWrite& write) {
  const Stream rows = Conformed(RowsAfter(changes, delta::Scan(*table.snapshot())), write.config().schema());
  write.files = delta::WriteRows(write.context(), write.root(), write.config(), rows);
}

}  // namespace

WriteChain PrepareColumnChanges(const TableState& table, const ColumnChanges& changes, Depth depth) {
  for (const auto& [column, name] : changes) CheckChange(table, column, name.empty());
  WriteChain chain = depth == Depth::kRows ? PrepareKeyOrder(table) : WriteChain(table);
  PreparedWrite write(chain.Result(), changes.begin()->second.empty() ? "DROP COLUMNS" : "RENAME COLUMN");
  delta::StringMap former_names;
  for (const auto& [column, name] : changes) {
    former_names.emplace(ToLower(column), "");
    if (name.empty()) continue;
    former_names[ToLower(name)] = ToLower(column);
    write.Reconfigure(delta::WithColumnRenamed(write.config(), column, name));
  }
  arrow::FieldVector columns = write.config().schema()->fields();
  std::erase_if(columns, [&](const FieldPtr& column) { return NameAfter(changes, column->name()).empty(); });
  write.Reconfigure(WithColumns(write, columns));
  if (write.config().column_mapping() == "none")
    write.parameters[delta::kFormerColumnNames] = nlohmann::json(former_names).dump();
  ChangeManifest(write.manifest, changes);

  if (depth == Depth::kRows) RenameInErasures(write, table.Erasures(), changes);
  if (depth == Depth::kRows && write.manifest.cdc) {
    write.counts = RewriteTarget(chain.Result(), write, std::bind_front(ChangeSlice, changes), true);
  } else if (depth == Depth::kRows) {
    RewritePlainFiles(table, changes, write);
  }
  chain.Add(std::move(write));
  return chain;
}

PreparedWrite PrepareUnpartitioning(const TableState& table, Depth depth) {
  PreparedWrite write(table, "OPTIMIZE");
  write.Reconfigure(
      delta::Configure(&write.config(), {table.schema()}, write.context().now_ms(), /*replaces_rows=*/true));
  if (depth == Depth::kRows) RewritePlainFiles(table, {}, write);
  return write;
}

}  // namespace lakefold
