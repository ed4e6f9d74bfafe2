#pragma once

#include <parquet/file_writer.h>

#include <memory>

namespace lakefold::delta {

// Whether a column chunk is followed by its pages' restarts, in a file that has kRestartsFooterKey.
bool TakesRestarts(const parquet::ColumnDescriptor& column, arrow::Compression::type codec,
                   bool has_dictionary);

// Does what parquet::ParquetFileWriter::Open() does, but packs the pages of text with restarts (restarts.h).
// Parquet still encodes all values and metadata. Its own writer merely has no place for another compressor.
std::unique_ptr<parquet::ParquetFileWriter> OpenRestartingFile(
    std::shared_ptr<arrow::io::OutputStream> output, std::shared_ptr<parquet::schema::GroupNode> schema,
    std::shared_ptr<parquet::WriterProperties> properties);

}  // namespace lakefold::delta
