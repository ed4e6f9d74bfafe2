#include "lakefold/write/edit_rows.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/types.h"
#include "lakefold/delta/history.h"
#include "lakefold/keyed/parked_rows.h"
#include "lakefold/table/change_files.h"
#include "lakefold/table/errors.h"
#include "lakefold/table/plain_files.h"
#include "lakefold/write/append.h"
#include "lakefold/write/slices/compaction.h"
#include "lakefold/write/slices/slice_runner.h"

namespace lakefold {
namespace {

// A statement's result, by what happens to each row.
struct RowEdits {
  RowEdits(PreparedWrite& write, const Stream& result)
      : identity(write.manifest.identity),
        inserted(write.context(), write.config().schema()),
        postimages(write.context(), write.config().schema()) {
    while (const BatchPtr batch = result.next()) Add(*batch, write.config().schema());
  }

  void Add(const arrow::RecordBatch& batch, const SchemaPtr& schema) {
    const ArrayPtr ids = Conform(batch.column(0), arrow::int64());
    std::vector<int32_t> inserts;
    std::vector<int32_t> updates;
    for (int32_t row = 0; row < batch.num_rows(); ++row) {
      const std::optional<int64_t> id = static_cast<const arrow::Int64Array&>(*ids)[row];
      const bool has_new_row = static_cast<const arrow::BooleanArray&>(*batch.column(1))[row].value_or(false);
      if (has_new_row) (id ? updates : inserts).push_back(row);
      if (!id) continue;
      AddRowId(removed, *id);
      AddRowId(has_new_row ? preimages : deleted, *id);
      ++(has_new_row ? counts.updated_rows : counts.deleted_rows);
    }
    counts.inserted_rows += std::ssize(inserts);
    const BatchPtr rows = Conform(Unwrap(Unwrap(batch.RemoveColumn(0))->RemoveColumn(0)), schema);
    if (!inserts.empty())
      inserted.Add(*(identity ? identity->Number(Take(rows, inserts)) : Take(rows, inserts)));
    if (!updates.empty()) postimages.Add(*Take(rows, updates));
  }

  Stream NewRows() const { return Chain(postimages.Read(), inserted.Read()); }

  std::optional<Identity>& identity;
  RowsByFile deleted;
  RowsByFile preimages;
  RowsByFile removed;  // The union of `deleted` and `preimages`.
  ParkedRows inserted;
  ParkedRows postimages;
  fold::Counts counts;
};

std::vector<std::optional<int64_t>> SortedNumbers(const Stream& rows, const Identity& identity) {
  const BatchPtr all = Collect(Conformed(rows, arrow::schema({{identity.column, arrow::int64()}})));
  const auto& column = static_cast<const arrow::Int64Array&>(*all->columns().front());
  std::vector<std::optional<int64_t>> numbers(column.begin(), column.end());
  std::ranges::sort(numbers);
  return numbers;
}

void CheckNumbersAreKept(const PreparedWrite& write, const RowEdits& edits) {
  if (!edits.identity) return;
  const Identity& identity = *edits.identity;
  const Stream before = ScanRows(write, edits.preimages, {identity.column});
  if (SortedNumbers(before, identity) != SortedNumbers(edits.postimages.Read(), identity))
    RefuseGivenNumbers(identity);
}

fold::Counts EditPlainTable(PreparedWrite& write, const RowEdits& edits) {
  if (write.has_change_feed() && !edits.removed.empty()) {
    const std::vector<std::string> columns = write.config().schema()->field_names();
    WriteChangeFiles(write, ScanRows(write, edits.deleted, columns), kDeleteChange);
    WriteChangeFiles(write, ScanRows(write, edits.preimages, columns), kPreimageChange);
    WriteChangeFiles(write, edits.postimages.Read(), kPostimageChange);
    WriteChangeFiles(write, edits.inserted.Read(), kInsertChange);
  }
  RemoveRows(write, edits.removed);
  int64_t written = 0;
  std::ranges::move(WritePlainFiles(write, edits.NewRows(), written), std::back_inserter(write.files));
  return edits.counts;
}

// Returns the new rows, flagged in a last column, and then the keys of the removed rows.
Stream TouchedKeys(const CdcFiles& files, const RowEdits& edits) {
  const fold::Layout& layout = files.layout();
  const FieldPtr flag = arrow::field("__lakefold_is_new", arrow::boolean());
  const SchemaPtr schema = Unwrap(layout.rows()->AddField(layout.rows()->num_fields(), flag));
  const Stream added = Transform(edits.NewRows(), schema, [=](const BatchPtr& rows) {
    const ArrayPtr all = Unwrap(arrow::MakeArrayFromScalar(arrow::BooleanScalar(true), rows->num_rows()));
    return Conform(Unwrap(rows->AddColumn(0, flag, all)), schema);
  });
  const Stream removed =
      ScanRows(files.write(), edits.removed,
               files.sets.rows.format.columns.Only(files.layout().key_columns()).logical->field_names());
  return Chain(added, Conformed(removed, schema));
}

// Reads the keys from the marks, since every key with a hidden event has one, even if its rows are gone.
Stream ErasedKeys(const CdcFiles& files, const KeySelector& erased) {
  const SchemaPtr keys = files.sets.marks.format.columns.Only(files.layout().mark_key_columns()).logical;
  if (!erased) return StreamOf(keys, {});
  return erased(keys, [&files, keys] {
    return Conformed(files.sets.marks.Reader(files.write().context()).Scan(), keys);
  });
}

fold::Counts EditTarget(PreparedWrite& write, const RowEdits& edits, const KeySelector& erased) {
  CdcFiles files(write);
  const fold::Layout& layout = files.layout();
  const Stream edited = TouchedKeys(files, edits);
  const Sorter touched(write.context(), Chain(edited, Conformed(ErasedKeys(files, erased), edited.schema)),
                       layout.key_columns());
  const SliceFold restate = [&](const fold::Rules& rules, const SliceInput& slice) {
    std::vector<fold::Fate> fates;
    for (const RowAddress& address : slice.addresses.rows) {
      const auto file = edits.removed.find(address.file);
      const bool is_removed = file != edits.removed.end() && file->second.Contains(address.row);
      fates.push_back(is_removed ? fold::Fate::kRemoved : fold::Fate::kKept);
    }
    fold::Sets<BatchPtr> stored = slice.stored;
    stored.rows = Concatenate(
        layout.rows(), std::vector{stored.rows, Filter(slice.records, slice.records->columns().back())});
    fates.resize(stored.rows->num_rows(), fold::Fate::kAdded);
    return fold::Restate(layout, rules, stored, fates);
  };
  return RunSlices(files, touched, {.fold = restate});
}

}  // namespace

WriteChain PrepareEdit(const TableState& table, std::string_view operation, const RowEditor& statement,
                       const KeySelector& erased) {
  if (table.manifest().kind == StoredKind::kMaterializedView && operation != delta::kEraseOperation) {
    throw Error(kReadOnlyTable,
                fmt::format("`{}` is a materialized view or an aggregate, which only its query can change",
                            table.definition().name));
  }
  const bool is_target = table.manifest().cdc.has_value();
  WriteChain chain = PrepareKeyOrder(table);

  PreparedWrite write(chain.Result(), operation);
  const RowEdits edits(write, statement(table.schema(), [&](const std::vector<std::string>& columns) {
                         return ScanWithIds(write, columns);
                       }));
  CheckNumbersAreKept(write, edits);
  write.counts = is_target ? EditTarget(write, edits, erased) : EditPlainTable(write, edits);
  chain.Add(std::move(write));
  return chain;
}

PreparedWrite PrepareEditOfFlow(const TableState& table, const SchemaPtr& incoming, const RowEditor& edit) {
  PreparedWrite write(table, "STREAMING UPDATE", StoredKind::kAppend, PlanAppend(table, incoming));
  const RowEdits edits(write, edit(write.config().schema(), std::bind_front(ScanWithIds, std::cref(write))));
  write.counts = EditPlainTable(write, edits);
  return write;
}

}  // namespace lakefold
