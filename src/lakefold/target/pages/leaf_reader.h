#pragma once

#include <arrow/buffer_builder.h>
#include <arrow/io/type_fwd.h>
#include <parquet/type_fwd.h>

#include <cstdint>
#include <span>
#include <vector>

namespace parquet {
class ColumnChunkMetaData;
}

namespace lakefold::target {

// The rows [begin, end).
struct RowRange {
  int64_t begin = 0;
  int64_t end = 0;
};

// Some rows of one Parquet column, in Parquet's terms.
struct Leaf {
  const parquet::ColumnDescriptor* column = nullptr;
  std::vector<uint16_t> definition_levels;
  std::vector<uint16_t> repetition_levels;  // Empty outside lists and maps.
  int64_t value_count = 0;                  // NULLs have no value.
  arrow::BufferBuilder bytes;               // The values side by side; a byte for each boolean.
  std::vector<int32_t> ends = {0};          // Cuts `bytes`, for byte arrays.
};

// Appends the ascending `ranges` of a column chunk of `rows` rows to `leaf`. It reads only the pages that
// hold them, and decodes only their values. It knows what KeyedWriter writes: a page index, version 1
// pages, and plain or dictionary encoding.
void ReadLeaf(arrow::io::RandomAccessFile& file, const parquet::ColumnChunkMetaData& chunk, int64_t rows,
              std::span<const RowRange> ranges, Leaf& leaf);

}  // namespace lakefold::target
