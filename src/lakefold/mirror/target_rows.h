#pragma once

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <optional>
#include <vector>

#include "lakefold/base/digest.h"
#include "lakefold/base/stream.h"
#include "lakefold/delta/snapshot.h"
#include "lakefold/table/former_columns.h"
#include "lakefold/table/table_state.h"

namespace lakefold {

// The current rows of a target as of one version, in the shape of the changes that its source gives.
class TargetRows {
 public:
  // `changes` has the columns of those changes, and `cells` names those that the source's table has now.
  TargetRows(const TableState& table, SchemaPtr changes, const std::vector<std::string>& cells);

  const SchemaPtr& schema() const { return changes_; }
  // Returns a bound on the number of rows.
  int64_t most_rows() const;
  Stream Read() const;

  // Digests each row's cells, of changes or of what Read() gives.
  std::vector<WideDigest> DigestCells(const arrow::RecordBatch& rows) const {
    return DigestColumns(rows, compared_);
  }
  static std::vector<WideDigest> DigestColumns(const arrow::RecordBatch& rows,
                                               const std::vector<int>& columns);

 private:
  std::optional<delta::Snapshot> snapshot_;
  SchemaPtr changes_;
  ColumnChanges sources_names_;  // It undoes what ALTER TABLE has renamed.
  std::vector<int> compared_;
};

// Returns the `_op` of each of the changes.
const arrow::StringArray& OpsOf(const arrow::RecordBatch& changes);

}  // namespace lakefold
