#include "lakefold/statements/erase/erase_from_table.h"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lakefold/audit/hidden_events.h"
#include "lakefold/audit/key_history.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/delta/history.h"
#include "lakefold/delta/scan.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/query/retained_rows.h"
#include "lakefold/query/sources.h"
#include "lakefold/query/state_folder.h"
#include "lakefold/statements/erase/key_filter.h"
#include "lakefold/table/commit.h"
#include "lakefold/write/cdc/thread_executor.h"
#include "lakefold/write/edit_rows.h"
#include "lakefold/write/erased_keys.h"
#include "lakefold/write/upkeep/maintenance.h"

namespace lakefold {
namespace {

// A replay repeats the columns that flows copy from their inputs, but perhaps not those that they work out.
SchemaPtr RepeatedColumns(const Manifest& manifest, const arrow::Schema& records) {
  std::set<std::string> copied;
  for (const auto& [flow, progress] : manifest.flows) {
    for (const InputLineage& input : progress.lineage.value_or(std::vector<InputLineage>())) {
      for (const auto& [column, source] : input.copies) {
        if (!input.is_lookup) copied.insert(column);
      }
    }
  }
  arrow::FieldVector fields = records.fields();
  std::erase_if(fields, [&](const FieldPtr& field) { return !copied.contains(ToLower(field->name())); });
  return arrow::schema(fields);
}

// A snapshot gives an unchanged row no event, so the key counts as seen up to the last snapshot.
ArrayPtr LastSequence(const CdcState& state, const arrow::RecordBatch& events) {
  arrow::ArrayVector seen = {events.GetColumnByName("__sequence")};
  if (state.whole.snapshot_version) seen.push_back(state.whole.snapshot_version);
  const ArrayPtr sorted = fold::SortedDistinct(Unwrap(arrow::Concatenate(seen)));
  return sorted->null_count() < sorted->length() ? sorted->Slice(sorted->length() - 1) : nullptr;
}

// A key without records is remembered too, since a statement may have deleted it and its input may come
// again.
void Remember(const TableState& table, PreparedWrite& write, const BatchPtr& key, const BatchPtr& records) {
  if (records->num_rows() == 0 && IsErased(table.Erasures(), *key)) return;
  RememberErasure(write, *key, *Conform(records, RepeatedColumns(write.manifest, *records->schema())),
                  write.manifest.cdc ? LastSequence(*write.manifest.cdc, *records) : nullptr);
}

WriteChain PrepareRemoval(const TableState& table, const BatchPtr& key, const Evaluator& evaluator) {
  const BatchPtr records = RecordsOfKey(table, key, evaluator);
  const RowEditor remove = [&](const SchemaPtr& schema, const RowScanner& scan) {
    arrow::FieldVector fields = {arrow::field("__lakefold_id", arrow::int64()),
                                 arrow::field("__lakefold_is_new", arrow::boolean())};
    for (const FieldPtr& field : schema->fields()) fields.push_back(field->WithNullable(true));
    const std::vector<std::string> names = KeyAsStored(key, *schema, evaluator)->schema()->field_names();
    const SchemaPtr edits = arrow::schema(fields);
    return Transform(FilterByKey(scan(names), key, evaluator), edits, [edits](const BatchPtr& rows) {
      return Conform(arrow::RecordBatch::Make(arrow::schema({edits->field(0)}), rows->num_rows(),
                                              {rows->columns().back()}),
                     edits);
    });
  };
  const KeySelector forgotten = [&](const SchemaPtr& keys, const std::function<Stream()>& /*read*/) {
    return StreamOf(keys, {Conform(records, keys)});
  };
  WriteChain chain = PrepareEdit(table, delta::kEraseOperation, remove, forgotten);
  Remember(table, chain.last(), KeyAsStored(key, *table.schema(), evaluator), records);
  return chain;
}

// The rows of a view or a join are retained under names that are known only as those of some input's key.
std::vector<BatchPtr> KeysInRetained(const FlowProgress& progress, const std::string& stream,
                                     const KeysByInput& inputs) {
  std::vector<BatchPtr> keys;
  for (size_t slot = 0; slot < progress.sources.size(); ++slot) {
    const auto found =
        inputs.find(progress.sources[slot].key.substr(0, progress.sources[slot].key.rfind(" #")));
    if (found != inputs.end() &&
        (!stream.starts_with(kSourcePrefix) || stream == fmt::format("{}{}", kSourcePrefix, slot)))
      keys.insert(keys.end(), found->second.begin(), found->second.end());
  }
  return keys;
}

bool FileHasKey(const StateFolder& folder, const std::string& file, const BatchPtr& key,
                const Evaluator& evaluator) {
  const SchemaPtr stored = folder.SchemaOf({file});
  return HasColumnsOf(*stored, *key) &&
         Collect(FilterByKey(folder.Read({file}, stored), key, evaluator))->num_rows() > 0;
}

// Takes the keys out of `kept`, which is the retained rows or the quarantine of the flow. Returns whether any
// row was taken out.
bool EraseKeptRows(PreparedWrite& write, const std::string& flow, const FlowProgress& progress,
                   RetainedFiles& kept, const KeysByInput& inputs, const Evaluator& evaluator) {
  StateFolder folder(write.context(), JoinPath(write.root(), RetainedFolderOf(flow)));
  bool has_changed = false;
  for (auto& [stream, files] : kept) {
    if (stream.starts_with(kMetKeysPrefix)) continue;
    for (const BatchPtr& key : KeysInRetained(progress, stream, inputs)) {
      for (std::string& file : files) {
        if (!FileHasKey(folder, file, key, evaluator)) continue;
        file = folder.Write(FilterByKey(folder.Read({file}, folder.SchemaOf({file})), key, evaluator, true));
        has_changed = true;
      }
    }
  }
  folder.HandOver(kept, write);
  return has_changed;
}

// A view has its rows worked out anew by its next refresh, as its sums and its inputs' old versions are gone.
PreparedWrite PrepareStateRemoval(const TableState& table, const KeysByInput& inputs, bool has_lost_rows,
                                  const Evaluator& evaluator) {
  PreparedWrite write(table, delta::kEraseOperation);
  for (auto& [flow, progress] : write.manifest.flows) {
    const bool has_lost_input = EraseKeptRows(write, flow, progress, progress.retained, inputs, evaluator);
    EraseKeptRows(write, flow, progress, progress.quarantined, inputs, evaluator);
    if (!progress.replaces_rows || (!has_lost_rows && !has_lost_input)) continue;
    progress.sums.clear();
    progress.versions.clear();
    if (has_lost_input) progress.definition = kOutdatedDefinition;
  }
  return write;
}

}  // namespace

BatchPtr RecordsOfKey(const TableState& table, const BatchPtr& key, const Evaluator& evaluator) {
  const SchemaPtr keys = KeySchema(table);
  if (!keys) return Collect(FilterByKey(delta::Scan(*table.snapshot()), key, evaluator));
  const auto is_same = [](const FieldPtr& a, const FieldPtr& b) {
    return EqualsIgnoreCase(a->name(), b->name()) && a->type()->Equals(b->type());
  };
  if (std::ranges::is_permutation(keys->fields(), key->schema()->fields(), is_same))
    return ReadKeyHistory(table, key).events;
  const Stream events = ScanHiddenEvents(table);
  return HasColumnsOf(*events.schema, *key) ? Collect(FilterByKey(events, key, evaluator))
                                            : Concatenate(events.schema, {});
}

QuarantineSearch SearchQuarantine(const TableState& table, const KeysByInput& inputs,
                                  const Evaluator& evaluator) {
  QuarantineSearch search;
  for (const auto& [flow, progress] : table.manifest().flows) {
    const StateFolder folder(table.context(), JoinPath(table.definition().path, RetainedFolderOf(flow)));
    for (const auto& [stream, files] : progress.quarantined) {
      const std::vector<BatchPtr> keys = KeysInRetained(progress, stream, inputs);
      search.has_untraced |= keys.empty();
      for (const BatchPtr& key : keys) {
        for (const std::string& file : files) search.has_key |= FileHasKey(folder, file, key, evaluator);
      }
    }
  }
  return search;
}

int64_t EraseFromTable(Table& table, const std::vector<BatchPtr>& keys, const KeysByInput& inputs,
                       bool is_stale_view, const Evaluator& evaluator) {
  int64_t rows = 0;
  RepeatUntilWon(table, [&](Turn& turn) {
    rows = 0;
    WriteChain chain(turn.state());
    for (const BatchPtr& key : keys) {
      chain.Add(PrepareRemoval(chain.Result(), key, evaluator));
      rows += chain.last().counts.deleted_rows;
    }
    chain.Add(PrepareStateRemoval(chain.Result(), inputs, rows > 0 || is_stale_view, evaluator));
    ThreadExecutor executor;
    chain.Add(PrepareCompaction(chain.Result(), &executor, /*fully=*/true));
    return turn.Commit(chain.Merged(delta::kEraseOperation));
  });
  return rows;
}

}  // namespace lakefold
