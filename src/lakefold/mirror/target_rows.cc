#include "lakefold/mirror/target_rows.h"

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/types.h"
#include "lakefold/delta/scan.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/fold/spec.h"

namespace lakefold {

TargetRows::TargetRows(const TableState& table, SchemaPtr changes, const std::vector<std::string>& cells)
    : changes_(std::move(changes)) {
  if (table.schema()) snapshot_ = *table.snapshot();
  const ColumnChanges altered =
      table.schema() ? ChangesOfFormerNames(table, changes_->fields()) : ColumnChanges();
  for (const std::string& cell : cells) {
    const std::string stored = NameAfter(altered, cell);
    if (!stored.empty()) compared_.push_back(changes_->GetFieldIndex(cell));
    if (!stored.empty() && stored != cell) sources_names_[stored] = cell;
  }
}

int64_t TargetRows::most_rows() const { return snapshot_ ? delta::LiveRowCount(snapshot_->files()) : 0; }

Stream TargetRows::Read() const {
  if (!snapshot_) return StreamOf(changes_, {});
  Stream rows = delta::Scan(*snapshot_);
  if (const std::optional<int> end = FindField(rows.schema->fields(), fold::kEndAt)) {
    rows = Transform(rows, rows.schema, [end](const BatchPtr& batch) {
      std::vector<int32_t> open;
      for (int32_t row = 0; row < batch->num_rows(); ++row) {
        if (batch->column(*end)->IsNull(row)) open.push_back(row);
      }
      return std::ssize(open) == batch->num_rows() ? batch : Take(batch, open);
    });
  }
  return Conformed(RowsAfter(sources_names_, rows), changes_);
}

std::vector<WideDigest> TargetRows::DigestColumns(const arrow::RecordBatch& rows,
                                                  const std::vector<int>& columns) {
  std::vector<WideDigest> digests(rows.num_rows());
  if (columns.empty()) return digests;
  const fold::SortKeys keys(rows, columns);
  for (int32_t row = 0; row < keys.size(); ++row) digests[row] = WideDigest::Of(keys[row]);
  return digests;
}

const arrow::StringArray& OpsOf(const arrow::RecordBatch& changes) {
  return static_cast<const arrow::StringArray&>(*changes.GetColumnByName(std::string(decoded::kOp)));
}

}  // namespace lakefold
