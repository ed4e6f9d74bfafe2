#pragma once

#include <arrow/buffer_builder.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/type_fwd.h>
#include <parquet/type_fwd.h>

#include <cstdint>
#include <span>
#include <vector>

namespace parquet {
class ColumnChunkMetaData;
}

namespace lakefold::delta {

// Covers the rows [begin, end).
struct RowRange {
  int64_t begin = 0;
  int64_t end = 0;
};

// Holds some rows of one Parquet column, as Parquet's levels and values.
struct LeafValues {
  const parquet::ColumnDescriptor* column = nullptr;
  std::vector<uint16_t> definition_levels;
  std::vector<uint16_t> repetition_levels;  // Empty outside lists and maps.
  int64_t value_count = 0;                  // NULLs have no value.
  arrow::BufferBuilder bytes;               // The values side by side; a byte for each boolean.
  std::vector<int32_t> ends = {0};          // For byte arrays, a 0 and then the end of each in `bytes`.
};

// Lists the rows to read from one column chunk, and the pages that hold them.
struct ChunkPlan {
  // Reads the chunk's page index. `ranges` must not be empty, and must ascend within the chunk's `rows` rows.
  // `has_restarts` says whether the file has kRestartsFooterKey.
  ChunkPlan(arrow::io::RandomAccessFile& file, const parquet::ColumnDescriptor& column,
            const parquet::ColumnChunkMetaData& chunk, int64_t rows, std::span<const RowRange> ranges,
            bool has_restarts);

  std::span<const RowRange> ranges;
  struct Page {
    RowRange rows;
    int64_t number = 0;  // It counts from the first wanted page.
    int64_t offset = 0;  // Where it starts among the bytes that are read.
  };
  std::vector<Page> pages;
  arrow::io::ReadRange restarts{};  // Where those of the first wanted page to the last are, if there are any.
  std::vector<arrow::io::ReadRange> bytes;  // These cover the dictionary, if any, and the wanted pages.
  bool has_dictionary;
  int64_t value_count;
  arrow::Compression::type codec;
};

// Appends the planned rows to `leaf`, decoding only their values. It knows what KeyedWriter writes:
// version 1 pages, in plain, dictionary or integer delta encoding. Throws kInvalidData for a damaged page.
void ReadLeaf(arrow::io::RandomAccessFile& file, const ChunkPlan& plan, LeafValues& leaf);

}  // namespace lakefold::delta
