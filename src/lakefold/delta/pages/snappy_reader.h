#pragma once

#include <parquet/file_reader.h>

#include <memory>

namespace lakefold::delta {

// Does what parquet::ParquetFileReader::Open() does, but unpacks pages in Snappy with SnappyPage, which is
// much faster than the copy of Snappy inside Arrow. Parquet still parses and decodes the pages. The reader
// cannot buffer ahead, so Arrow's `pre_buffer` must be off.
std::unique_ptr<parquet::ParquetFileReader> OpenSnappyReader(
    std::shared_ptr<arrow::io::RandomAccessFile> file, const parquet::ReaderProperties& properties,
    std::shared_ptr<parquet::FileMetaData> footer);

}  // namespace lakefold::delta
