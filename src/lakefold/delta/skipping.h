#pragma once

#include <map>
#include <string>
#include <vector>

#include "lakefold/base/row_condition.h"
#include "lakefold/delta/pages/leaf_reader.h"
#include "lakefold/delta/parquet_file.h"
#include "lakefold/delta/protocol/table_config.h"

namespace lakefold::delta {

// Uses statistics to find the files, row groups and pages of a table in which no row can meet a condition.
class Skipping {
 public:
  Skipping(const TableConfig& config, RowCondition condition);

  // Judges by the statistics and the partition values in the log.
  bool MayHold(const AddFile& file) const;
  // Judges by the file's footer.
  bool MayHold(const ParquetFile& file, int row_group) const;
  // Returns the rows of a row group, counted from the file's start, that its pages' statistics leave in
  // question. SparseFile must be able to read the file.
  std::vector<RowRange> RowsInQuestion(Storage& storage, const ParquetFile& file, int row_group) const;

 private:
  // Returns the Parquet column that holds a column of the condition, or -1 if its statistics cannot be used.
  int LeafOf(const ParquetFile& file, const std::string& column) const;

  RowCondition condition_;
  std::map<std::string, FieldPtr>
      physical_;  // By their names in the condition, the columns as files have them.
  bool maps_by_id_;
};

}  // namespace lakefold::delta
