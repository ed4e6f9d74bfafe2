#include "lakefold/delta/pages/restarting_file.h"

#include <arrow/util/key_value_metadata.h>
#include <parquet/column_writer.h>
#include <parquet/page_index.h>

#include "lakefold/base/arrow.h"
#include "lakefold/delta/pages/restarts.h"

namespace lakefold::delta {
namespace {

using OutputPtr = std::shared_ptr<arrow::io::OutputStream>;

// Passes the pages of one column chunk on to Parquet's writer, and writes their restarts after the chunk.
class RestartingPages final : public parquet::PageWriter {
 public:
  RestartingPages(std::unique_ptr<PageWriter> pages, OutputPtr output, bool has_levels)
      : pages_(std::move(pages)), output_(std::move(output)), has_levels_(has_levels) {}

  void Compress(const arrow::Buffer& page, arrow::ResizableBuffer* out) override {
    PageRestarts& restarts = restarts_.emplace_back();
    if (PackWithRestarts(std::string_view(page), has_levels_, packed_, restarts)) {
      Check(out->Resize(std::ssize(packed_), /*shrink_to_fit=*/false));
      std::ranges::copy(packed_, out->mutable_data());
    } else {
      pages_->Compress(page, out);
    }
    restarts.checksum = restarts.ComputeChecksum();
  }

  void Close(bool has_dictionary, bool fallback) override {
    pages_->Close(has_dictionary, fallback);
    Check(output_->Write(restarts_.data(), static_cast<int64_t>(std::span(restarts_).size_bytes())));
  }

  int64_t WriteDataPage(const parquet::DataPage& page) override { return pages_->WriteDataPage(page); }
  int64_t WriteDictionaryPage(const parquet::DictionaryPage& page) override {
    return pages_->WriteDictionaryPage(page);
  }
  int64_t total_compressed_bytes_written() const override { return pages_->total_compressed_bytes_written(); }
  bool has_compressor() override { return true; }

 private:
  const std::unique_ptr<PageWriter> pages_;
  const OutputPtr output_;
  const bool has_levels_;
  std::string packed_;
  std::vector<PageRestarts> restarts_;
};

// A buffered row group has all its columns open at once. Any other has one at a time.
class RestartingRowGroup final : public parquet::RowGroupWriter::Contents {
 public:
  RestartingRowGroup(OutputPtr output, const parquet::WriterProperties& properties,
                     parquet::RowGroupMetaDataBuilder& metadata, parquet::PageIndexBuilder& index,
                     bool is_buffered)
      : output_(std::move(output)),
        properties_(properties),
        metadata_(metadata),
        index_(index),
        is_buffered_(is_buffered) {
    while (is_buffered && std::ssize(columns_) < metadata.num_columns()) OpenColumn();
  }

  int num_columns() const override { return metadata_.num_columns(); }
  int64_t num_rows() const override { return columns_.empty() ? 0 : columns_.front()->rows_written(); }
  int current_column() const override { return metadata_.current_column(); }
  bool buffered() const override { return is_buffered_; }
  parquet::ColumnWriter* column(int position) override { return columns_.at(position).get(); }

  parquet::ColumnWriter* NextColumn() override {
    CloseColumns();
    return OpenColumn();
  }

  void Close() override {
    if (std::exchange(is_closed_, true)) return;
    CloseColumns();
    metadata_.set_num_rows(num_rows());
    metadata_.Finish(written_bytes_);
  }

  // These four serve a limit on a row group's bytes, which lakefold does not set.
  int64_t total_bytes_written() const override { return written_bytes_; }
  int64_t total_compressed_bytes() const override { return 0; }
  int64_t total_compressed_bytes_written() const override { return 0; }
  parquet::RowGroupWriter::BufferedStats EstimatedBufferedStats() const override { return {}; }

 private:
  parquet::ColumnWriter* OpenColumn() {
    parquet::ColumnChunkMetaDataBuilder* const chunk = metadata_.NextColumnChunk();
    const parquet::ColumnDescriptor& column = *chunk->descr();
    const parquet::ColumnProperties& settings = properties_.column_properties(column.path());
    const int position = current_column();
    std::unique_ptr<parquet::PageWriter> pages = parquet::PageWriter::Open(
        output_, settings.compression(), chunk, -1, -1, properties_.memory_pool(), is_buffered_, nullptr,
        nullptr, properties_.page_checksum_enabled(), index_.GetColumnIndexBuilder(position),
        index_.GetOffsetIndexBuilder(position));
    if (TakesRestarts(column, settings.compression(), settings.dictionary_enabled()))
      pages = std::make_unique<RestartingPages>(std::move(pages), output_, column.max_definition_level() > 0);
    return columns_.emplace_back(parquet::ColumnWriter::Make(chunk, std::move(pages), &properties_)).get();
  }

  // Only the first column is kept, for its count of rows.
  void CloseColumns() {
    for (; closed_columns_ < columns_.size(); ++closed_columns_) {
      Require(columns_[closed_columns_]->rows_written() == num_rows(),
              "a row group's columns have equal lengths");
      written_bytes_ += columns_[closed_columns_]->Close();
      if (closed_columns_ > 0) columns_[closed_columns_].reset();
    }
  }

  const OutputPtr output_;
  const parquet::WriterProperties& properties_;
  parquet::RowGroupMetaDataBuilder& metadata_;
  parquet::PageIndexBuilder& index_;
  const bool is_buffered_;
  std::vector<std::shared_ptr<parquet::ColumnWriter>> columns_;
  size_t closed_columns_ = 0;
  int64_t written_bytes_ = 0;
  bool is_closed_ = false;
};

class RestartingFile final : public parquet::ParquetFileWriter::Contents {
 public:
  RestartingFile(OutputPtr output, std::shared_ptr<parquet::schema::GroupNode> root,
                 std::shared_ptr<parquet::WriterProperties> properties)
      : Contents(std::move(root), arrow::key_value_metadata({std::string(kRestartsFooterKey)}, {"1"})),
        output_(std::move(output)),
        properties_(std::move(properties)),
        footer_(parquet::FileMetaDataBuilder::Make(schema(), properties_)),
        index_(parquet::PageIndexBuilder::Make(schema())) {
    Check(output_->Write("PAR1"));
  }

  parquet::RowGroupWriter* AppendRowGroup() override { return StartRowGroup(false); }
  parquet::RowGroupWriter* AppendBufferedRowGroup() override { return StartRowGroup(true); }
  int64_t num_rows() const override { return rows_; }
  int num_columns() const override { return schema()->num_columns(); }
  int num_row_groups() const override { return row_groups_; }
  const std::shared_ptr<parquet::WriterProperties>& properties() const override { return properties_; }

  void AddKeyValueMetadata(const std::shared_ptr<const arrow::KeyValueMetadata>& more) override {
    key_value_metadata_ = key_value_metadata_->Merge(*more);
  }

  void Close() override {
    if (std::exchange(is_closed_, true)) return;
    EndRowGroup();
    index_->Finish();
    const parquet::PageIndexBuilder::WriteResult places = index_->WriteTo(output_.get());
    footer_->SetIndexLocations(parquet::IndexKind::kColumnIndex, places.column_index_locations);
    footer_->SetIndexLocations(parquet::IndexKind::kOffsetIndex, places.offset_index_locations);
    file_metadata_ = footer_->Finish(key_value_metadata_);
    parquet::WriteFileMetaData(*file_metadata_, output_.get());
  }

 private:
  parquet::RowGroupWriter* StartRowGroup(bool is_buffered) {
    EndRowGroup();
    ++row_groups_;
    index_->AppendRowGroup();
    row_group_ = std::make_unique<parquet::RowGroupWriter>(std::make_unique<RestartingRowGroup>(
        output_, *properties_, *footer_->AppendRowGroup(), *index_, is_buffered));
    return row_group_.get();
  }

  void EndRowGroup() {
    if (!row_group_) return;
    rows_ += row_group_->num_rows();
    std::exchange(row_group_, nullptr)->Close();
  }

  const OutputPtr output_;
  const std::shared_ptr<parquet::WriterProperties> properties_;
  const std::unique_ptr<parquet::FileMetaDataBuilder> footer_;
  const std::unique_ptr<parquet::PageIndexBuilder> index_;
  std::unique_ptr<parquet::RowGroupWriter> row_group_;
  int64_t rows_ = 0;
  int row_groups_ = 0;
  bool is_closed_ = false;
};

}  // namespace

bool TakesRestarts(const parquet::ColumnDescriptor& column, arrow::Compression::type codec,
                   bool has_dictionary) {
  return codec == arrow::Compression::SNAPPY && !has_dictionary &&
         column.physical_type() == parquet::Type::BYTE_ARRAY && column.max_repetition_level() == 0;
}

std::unique_ptr<parquet::ParquetFileWriter> OpenRestartingFile(
    OutputPtr output, std::shared_ptr<parquet::schema::GroupNode> schema,
    std::shared_ptr<parquet::WriterProperties> properties) {
  auto writer = std::make_unique<parquet::ParquetFileWriter>();
  writer->Open(std::make_unique<RestartingFile>(std::move(output), std::move(schema), std::move(properties)));
  return writer;
}

}  // namespace lakefold::delta
