#include "lakefold/delta/pages/snappy_reader.h"

#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/metadata.h>

#include "lakefold/base/arrow.h"
#include "lakefold/delta/pages/page_bytes.h"
#include "lakefold/delta/pages/snappy_page.h"

namespace lakefold::delta {
namespace {

using InputPtr = std::shared_ptr<arrow::io::RandomAccessFile>;

// Unpacks the pages of a reader that takes them to be uncompressed. Each is valid until the next is read.
class UnpackedPages final : public parquet::PageReader {
 public:
  explicit UnpackedPages(std::unique_ptr<PageReader> stored) : stored_(std::move(stored)) {}

  std::shared_ptr<parquet::Page> NextPage() override {
    const std::shared_ptr<parquet::Page> page = stored_->NextPage();
    if (!page) return nullptr;
    if (page->type() == parquet::PageType::DATA_PAGE_V2) return UnpackSecondVersion(page);
    const auto bytes = std::make_shared<arrow::Buffer>(Unpack(std::string_view(*page->buffer())));
    if (page->type() == parquet::PageType::DICTIONARY_PAGE) {
      const auto& words = static_cast<const parquet::DictionaryPage&>(*page);
      return std::make_shared<parquet::DictionaryPage>(bytes, words.num_values(), words.encoding());
    }
    const auto& data = static_cast<const parquet::DataPageV1&>(*page);
    CheckSize(data, bytes->size());
    return std::make_shared<parquet::DataPageV1>(bytes, data.num_values(), data.encoding(),
                                                 data.definition_level_encoding(),
                                                 data.repetition_level_encoding(), bytes->size());
  }

  void set_max_page_header_size(uint32_t size) override { stored_->set_max_page_header_size(size); }

 private:
  static void CheckSize(const parquet::DataPage& page, int64_t unpacked_bytes) {
    CheckPage(page.uncompressed_size() == unpacked_bytes, "a Parquet page is not of the size that it states");
  }

  // Some writers store nothing at all for no bytes.
  std::string_view Unpack(std::string_view packed) {
    if (packed.empty()) return packed;
    snappy_.Start(packed);
    return snappy_.Prefix(std::string_view::npos);
  }

  // Such a page starts with its levels, which are never compressed.
  std::shared_ptr<parquet::Page> UnpackSecondVersion(const std::shared_ptr<parquet::Page>& page) {
    const auto& data = static_cast<const parquet::DataPageV2&>(*page);
    if (!data.is_compressed()) return page;
    std::string_view rest(*page->buffer());
    joined_ =
        Consume(rest, int64_t{data.repetition_levels_byte_length()} + data.definition_levels_byte_length());
    joined_ += Unpack(rest);
    CheckSize(data, std::ssize(joined_));
    return std::make_shared<parquet::DataPageV2>(std::make_shared<arrow::Buffer>(std::string_view(joined_)),
                                                 data.num_values(), data.num_nulls(), data.num_rows(),
                                                 data.encoding(), data.definition_levels_byte_length(),
                                                 data.repetition_levels_byte_length(), std::ssize(joined_));
  }

  const std::unique_ptr<PageReader> stored_;
  SnappyPage snappy_;
  std::string joined_;
};

class SnappyRowGroup final : public parquet::RowGroupReader::Contents {
 public:
  SnappyRowGroup(std::shared_ptr<parquet::RowGroupReader> usual, InputPtr file,
                 parquet::ReaderProperties properties)
      : usual_(std::move(usual)), file_(std::move(file)), properties_(std::move(properties)) {}

  std::unique_ptr<parquet::PageReader> GetColumnPageReader(int column) override {
    const auto chunk = metadata()->ColumnChunk(column);
    if (chunk->compression() != arrow::Compression::SNAPPY || chunk->crypto_metadata())
      return usual_->GetColumnPageReader(column);
    // Some writers give the offset 0 for a dictionary that they lack.
    const int64_t dictionary = chunk->has_dictionary_page() ? chunk->dictionary_page_offset() : 0;
    const int64_t start =
        dictionary > 0 ? std::min(dictionary, chunk->data_page_offset()) : chunk->data_page_offset();
    const int64_t length = chunk->total_compressed_size();
    CheckPage(start >= 0 && length >= 0 && length <= Unwrap(file_->GetSize()) - start,
              "a column lies outside the Parquet file");
    return std::make_unique<UnpackedPages>(parquet::PageReader::Open(
        properties_.GetStream(file_, start, length), chunk->num_values(), arrow::Compression::UNCOMPRESSED,
        properties_, *metadata()->schema()->Column(column)));
  }

  const parquet::RowGroupMetaData* metadata() const override { return usual_->metadata(); }
  const parquet::ReaderProperties* properties() const override { return &properties_; }

 private:
  const std::shared_ptr<parquet::RowGroupReader> usual_;
  const InputPtr file_;
  parquet::ReaderProperties properties_;
};

class SnappyFile final : public parquet::ParquetFileReader::Contents {
 public:
  SnappyFile(InputPtr file, const parquet::ReaderProperties& properties,
             std::shared_ptr<parquet::FileMetaData> footer)
      : usual_(Contents::Open(file, properties, std::move(footer))),
        file_(std::move(file)),
        properties_(properties) {}

  std::shared_ptr<parquet::RowGroupReader> GetRowGroup(int number) override {
    return std::make_shared<parquet::RowGroupReader>(
        std::make_unique<SnappyRowGroup>(usual_->GetRowGroup(number), file_, properties_));
  }

  void Close() override { usual_->Close(); }
  std::shared_ptr<parquet::FileMetaData> metadata() const override { return usual_->metadata(); }
  std::shared_ptr<parquet::PageIndexReader> GetPageIndexReader() override {
    return usual_->GetPageIndexReader();
  }
  parquet::BloomFilterReader& GetBloomFilterReader() override { return usual_->GetBloomFilterReader(); }

 private:
  const std::unique_ptr<Contents> usual_;
  const InputPtr file_;
  const parquet::ReaderProperties properties_;
};

}  // namespace

std::unique_ptr<parquet::ParquetFileReader> OpenSnappyReader(InputPtr file,
                                                             const parquet::ReaderProperties& properties,
                                                             std::shared_ptr<parquet::FileMetaData> footer) {
  // Parquet's own reader makes up for the faults of these early writers.
  using Version = parquet::ApplicationVersion;
  const Version& writer = footer->writer_version();
  if (writer.VersionLt(Version::PARQUET_816_FIXED_VERSION()) ||
      writer.VersionLt(Version::PARQUET_CPP_10353_FIXED_VERSION()))
    return parquet::ParquetFileReader::Open(std::move(file), properties, std::move(footer));
  auto reader = std::make_unique<parquet::ParquetFileReader>();
  reader->Open(std::make_unique<SnappyFile>(std::move(file), properties, std::move(footer)));
  return reader;
}

}  // namespace lakefold::delta
