#pragma once

#include <parquet/type_fwd.h>

#include <span>
#include <string>
#include <vector>

#include "lakefold/base/arrow.h"
#include "lakefold/base/io/storage.h"
#include "lakefold/delta/pages/leaf_reader.h"

namespace lakefold::delta {

// This key of a footer holds the file's key index. Only files that KeyedWriter wrote have it.
inline constexpr std::string_view kKeyIndexFooterKey = "lakefold.keyIndex";

// Reads chosen rows of a Parquet file that KeyedWriter wrote, at a cost that follows their number.
// Arrow's reader cannot: it decodes whole row groups.
class SparseFile {
 public:
  // The footer is read unless it is given.
  SparseFile(Storage& storage, const std::string& path,
             std::shared_ptr<parquet::FileMetaData> footer = nullptr);

  // Whether the file's pages are such that this class can read them.
  static bool CanRead(const parquet::FileMetaData& footer);

  int64_t rows() const;
  bool HasFooter(std::string_view key) const;
  // Returns the value of `key` in the footer's key-value metadata, or throws if it is absent.
  std::string Footer(std::string_view key) const;

  // Reads the rows in `ranges`, which ascend without overlap. Columns are matched to `wanted` as by Conform.
  BatchPtr Read(const SchemaPtr& wanted, std::span<const RowRange> ranges) const;

 private:
  std::vector<ChunkPlan> PlanLeaf(arrow::io::RandomAccessFile& file, int leaf,
                                  const std::vector<std::vector<RowRange>>& by_group) const;

  Storage& storage_;
  std::string path_;  // The file is open only during a read, so a table may have any number of files.
  std::shared_ptr<parquet::FileMetaData> metadata_;
  SchemaPtr schema_;
  std::vector<int> first_leaves_;    // Each field's first Parquet column, and then the column count.
  std::vector<int64_t> first_rows_;  // Each row group's first row, and then the row count.
};

}  // namespace lakefold::delta
