#include "lakefold/keyed/pages/leaf_reader.h"

#include <arrow/io/memory.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/encoding.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>

#include <bit>
#include <limits>

#include "lakefold/base/arrow.h"
#include "lakefold/keyed/pages/run_decoder.h"
#include "lakefold/keyed/pages/snappy_page.h"

namespace lakefold {
namespace {

void CheckFile(bool is_sound, const char* problem) {
  if (!is_sound) throw Error(kInvalidData, problem);
}

std::string_view BytesOf(const parquet::Page& page) {
  return {reinterpret_cast<const char*>(page.data()), static_cast<size_t>(page.size())};
}

// Moves through the data pages of one column chunk, keeping or passing over rows.
class PageCursor {
 public:
  // With `unpacks_snappy`, the pages come as they are stored.
  PageCursor(LeafValues& leaf, bool unpacks_snappy)
      : leaf_(leaf),
        unpacks_snappy_(unpacks_snappy),
        type_(leaf.column->physical_type()),
        width_(type_ == parquet::Type::FIXED_LEN_BYTE_ARRAY ? leaf.column->type_length()
                                                            : parquet::GetTypeByteSize(type_)),
        max_definition_(leaf.column->max_definition_level()) {}

  void SetDictionary(const parquet::DictionaryPage& page) {
    dictionary_bytes_ = BytesOf(page);
    if (unpacks_snappy_) {
      snappy_.Start(BytesOf(page));
      dictionary_bytes_ = snappy_.Prefix(std::string_view::npos);
    }
    std::string_view rest = dictionary_bytes_;
    for (int32_t i = 0; i < page.num_values(); ++i) {
      dictionary_.push_back(type_ == parquet::Type::BYTE_ARRAY ? ConsumeSized(rest) : Consume(rest, width_));
    }
  }

  // Starts on `page`, of which the caller will skip or keep at most the first `rows` rows.
  void Start(const parquet::DataPage& page, int64_t rows) {
    CheckFile(page.num_values() >= rows, "a Parquet page lacks rows");
    values_ = BytesOf(page);
    if (unpacks_snappy_) snappy_.Start(std::exchange(values_, {}));
    if (unpacks_snappy_) values_ = snappy_.Prefix(IsPlainText(page) ? 0 : std::string_view::npos);
    entry_ = 0;
    bit_ = 0;
    repetitions_.clear();
    if (const int max_repetition = leaf_.column->max_repetition_level(); max_repetition > 0) {
      Levels(max_repetition).Read(page.num_values(), [&](uint32_t level, int64_t times) {
        repetitions_.insert(repetitions_.end(), times, level);
      });
    }
    if (max_definition_ > 0) definitions_ = Levels(max_definition_);
    uses_dictionary_ = page.encoding() == parquet::Encoding::RLE_DICTIONARY;
    if (uses_dictionary_) {
      const auto bit_width = static_cast<uint8_t>(Consume(values_, 1).front());
      indices_ = RunDecoder(values_, bit_width);
    } else if (page.encoding() == parquet::Encoding::DELTA_BINARY_PACKED) {
      const auto most = static_cast<int>(repetitions_.empty() ? rows : page.num_values());
      type_ == parquet::Type::INT32 ? UndoDeltas<parquet::Int32Type>(page, most)
                                    : UndoDeltas<parquet::Int64Type>(page, most);
    } else {
      CheckFile(page.encoding() == parquet::Encoding::PLAIN, "a Parquet page has an unexpected encoding");
    }
  }

  void Skip(int64_t rows) {
    const int64_t count = MoveLevels(rows, [](uint32_t, int64_t) {});
    if (uses_dictionary_) {
      indices_.Skip(count);
    } else if (type_ == parquet::Type::BYTE_ARRAY) {
      std::string_view rest = values_;
      for (int64_t i = 0; i < count; ++i) NextSized(rest);
      values_ = rest;
    } else if (type_ == parquet::Type::BOOLEAN) {
      bit_ += count;
    } else {
      Consume(values_, count * width_);
    }
  }

  void Keep(int64_t rows) {
    const auto first_entry = static_cast<int64_t>(entry_);
    const int64_t count = MoveLevels(rows, [&](uint32_t level, int64_t times) {
      CheckFile(level <= max_definition_, "a Parquet page has a level that its column lacks");
      leaf_.definition_levels.insert(leaf_.definition_levels.end(), times, level);
    });
    leaf_.repetition_levels.insert(leaf_.repetition_levels.end(), repetitions_.begin() + first_entry,
                                   repetitions_.begin() + static_cast<int64_t>(entry_));
    leaf_.value_count += count;
    if (uses_dictionary_) {
      indices_.Read(count, [&](uint32_t index, int64_t times) {
        while (times-- > 0) Append(dictionary_.at(index));
      });
    } else if (type_ == parquet::Type::BYTE_ARRAY) {
      for (int64_t i = 0; i < count; ++i) Append(NextSized(values_));
    } else if (type_ == parquet::Type::BOOLEAN) {
      for (const int64_t end = bit_ + count; bit_ < end; ++bit_) {
        Check(leaf_.bytes.Append(1, static_cast<uint8_t>((values_.at(bit_ / 8) >> (bit_ % 8)) & 1)));
      }
    } else {
      Append(Consume(values_, count * width_));
    }
  }

 private:
  // Such a page is unpacked only as far as it is read. Others are small.
  bool IsPlainText(const parquet::DataPage& page) const {
    return type_ == parquet::Type::BYTE_ARRAY && page.encoding() == parquet::Encoding::PLAIN;
  }

  // Does what ConsumeSized() does to `rest`, which ends where the unpacked part of the page does.
  std::string_view NextSized(std::string_view& rest) {
    uint32_t size = 0;
    if (rest.size() < sizeof size) [[unlikely]]
      rest = Extended(rest, sizeof size);
    std::memcpy(&size, rest.data(), sizeof size);
    if (rest.size() - sizeof size < size) [[unlikely]]
      rest = Extended(rest, sizeof size + size);
    const std::string_view value(rest.data() + sizeof size, size);
    rest.remove_prefix(sizeof size + size);
    return value;
  }

  [[gnu::noinline]] std::string_view Extended(std::string_view rest, size_t bytes) {
    constexpr size_t kBytesAhead = 2 << 10;
    if (unpacks_snappy_) {
      const size_t read = snappy_.Prefix(0).size() - rest.size();
      rest = snappy_.Prefix(read + bytes + kBytesAhead).substr(read);
    }
    CheckFile(rest.size() >= bytes, "a Parquet page ends too soon");
    return rest;
  }

  RunDecoder Levels(unsigned max_level) {
    return {NextSized(values_), static_cast<int>(std::bit_width(max_level))};
  }

  // Each value depends on all before it, so the first `most` are decoded and then read as plain ones.
  template <typename Type>
  void UndoDeltas(const parquet::DataPage& page, int most) {
    if (!deltas_) deltas_ = parquet::MakeDecoder(type_, parquet::Encoding::DELTA_BINARY_PACKED, leaf_.column);
    auto& decoder = dynamic_cast<parquet::TypedDecoder<Type>&>(*deltas_);
    decoder.SetData(page.num_values(), reinterpret_cast<const uint8_t*>(values_.data()),
                    static_cast<int>(values_.size()));
    decoded_.resize(std::max<size_t>(decoded_.size(), most));
    const int count = decoder.Decode(reinterpret_cast<typename Type::c_type*>(decoded_.data()), most);
    values_ = {reinterpret_cast<const char*>(decoded_.data()), count * width_};
  }

  // Moves over the levels of `rows` rows, and returns how many values they have.
  template <typename Visit>
  int64_t MoveLevels(int64_t rows, Visit visit) {
    int64_t entries = rows;
    if (!repetitions_.empty()) {
      const size_t first = entry_;
      for (; rows > 0 && entry_ < repetitions_.size(); ++entry_) {
        const bool ends_row = entry_ + 1 == repetitions_.size() || repetitions_[entry_ + 1] == 0;
        if (ends_row) --rows;
      }
      entries = static_cast<int64_t>(entry_ - first);
    }
    int64_t values = 0;
    const auto count = [&](uint32_t level, int64_t times) {
      visit(level, times);
      values += level == max_definition_ ? times : 0;
    };
    max_definition_ > 0 ? definitions_.Read(entries, count) : count(0, entries);
    return values;
  }

  void Append(std::string_view value) {
    if (value.empty() && type_ != parquet::Type::BYTE_ARRAY) return;
    Check(leaf_.bytes.Append(value.data(), std::ssize(value)));
    if (type_ != parquet::Type::BYTE_ARRAY) return;
    if (leaf_.bytes.length() > std::numeric_limits<int32_t>::max()) {
      throw Error(kLimitExceeded, "the versions of one key hold more than 2 GB in one column");
    }
    leaf_.ends.push_back(static_cast<int32_t>(leaf_.bytes.length()));
  }

  LeafValues& leaf_;
  const bool unpacks_snappy_;
  SnappyPage snappy_;
  const parquet::Type::type type_;
  const size_t width_;
  const uint32_t max_definition_;
  std::string dictionary_bytes_;
  std::vector<std::string_view> dictionary_;

  std::vector<uint16_t> repetitions_;
  size_t entry_ = 0;  // The position of the next entry in `repetitions_`.
  RunDecoder definitions_;
  bool uses_dictionary_ = false;
  RunDecoder indices_;
  std::unique_ptr<parquet::Decoder> deltas_;
  std::vector<int64_t> decoded_;
  std::string_view values_;
  int64_t bit_ = 0;  // For booleans, the position of the next bit in `values_`.
};

// Parquet's own reader parses the pages, as if they were a whole chunk, and decompresses all but Snappy's.
std::unique_ptr<parquet::PageReader> OpenPages(arrow::io::RandomAccessFile& file, const ChunkPlan& plan,
                                               const parquet::ColumnDescriptor& column) {
  int64_t size = 0;
  for (const arrow::io::ReadRange& range : plan.bytes) size += range.length;
  const BufferPtr pages = Unwrap(arrow::AllocateBuffer(size));
  int64_t filled = 0;
  for (const auto& [offset, length] : plan.bytes)
    filled += Unwrap(file.ReadAt(offset, length, pages->mutable_data() + filled));
  CheckFile(filled == size, "the Parquet file ends too soon");
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  return parquet::PageReader::Open(
      std::make_shared<arrow::io::BufferReader>(pages), plan.value_count,
      plan.codec == arrow::Compression::SNAPPY ? arrow::Compression::UNCOMPRESSED : plan.codec, properties,
      column);
}

template <typename Page>
std::shared_ptr<Page> NextPage(parquet::PageReader& reader, parquet::PageType::type type) {
  const auto page = reader.NextPage();
  CheckFile(page && page->type() == type, "the Parquet file's pages do not match their index");
  return std::static_pointer_cast<Page>(page);
}

// The pages must follow each other within the chunk, and share out its rows.
void CheckPageIndex(std::span<const parquet::PageLocation> pages, const parquet::ColumnChunkMetaData& chunk,
                    int64_t rows, int64_t file_bytes) {
  constexpr const char* kProblem = "the Parquet file's page index is damaged";
  int64_t end = chunk.has_dictionary_page() ? chunk.dictionary_page_offset() : 0;
  CheckFile(!pages.empty() && pages.front().first_row_index == 0 && end >= 0, kProblem);
  int64_t row = -1;
  for (const parquet::PageLocation& page : pages) {
    CheckFile(page.first_row_index > row && page.first_row_index < rows && page.offset >= end &&
                  page.compressed_page_size > 0 && page.compressed_page_size <= file_bytes - page.offset,
              kProblem);
    row = page.first_row_index;
    end = page.offset + page.compressed_page_size;
  }
}

}  // namespace

ChunkPlan::ChunkPlan(arrow::io::RandomAccessFile& file, const parquet::ColumnChunkMetaData& chunk,
                     int64_t rows, std::span<const RowRange> ranges)
    : ranges(ranges),
      has_dictionary(chunk.has_dictionary_page()),
      value_count(chunk.num_values()),
      codec(chunk.compression()) {
  const auto location = chunk.GetOffsetIndexLocation();
  CheckFile(location.has_value(), "the Parquet file has no page index");
  const BufferPtr stored = Unwrap(file.ReadAt(location->offset, location->length));
  const auto index =
      parquet::OffsetIndex::Make(stored->data(), stored->size(), parquet::default_reader_properties());
  const auto& pages = index->page_locations();
  CheckPageIndex(pages, chunk, rows, Unwrap(file.GetSize()));

  if (has_dictionary)
    bytes.push_back({chunk.dictionary_page_offset(), pages.at(0).offset - chunk.dictionary_page_offset()});
  auto range = ranges.begin();
  for (size_t i = 0; i < pages.size(); ++i) {
    const RowRange page{pages[i].first_row_index, i + 1 < pages.size() ? pages[i + 1].first_row_index : rows};
    while (range != ranges.end() && range->end <= page.begin) ++range;
    if (range == ranges.end() || range->begin >= page.end) continue;
    page_rows.push_back(page);
    if (bytes.empty() || bytes.back().offset + bytes.back().length != pages[i].offset)
      bytes.push_back({pages[i].offset, 0});
    bytes.back().length += pages[i].compressed_page_size;
  }
}

void ReadLeaf(arrow::io::RandomAccessFile& file, const ChunkPlan& plan, LeafValues& leaf) {
  const auto reader = OpenPages(file, plan, *leaf.column);
  PageCursor cursor(leaf, plan.codec == arrow::Compression::SNAPPY);
  if (plan.has_dictionary) {
    cursor.SetDictionary(*NextPage<parquet::DictionaryPage>(*reader, parquet::PageType::DICTIONARY_PAGE));
  }
  const std::span<const RowRange> ranges = plan.ranges;
  auto range = ranges.begin();
  for (const RowRange& rows_of_page : plan.page_rows) {
    const auto page = NextPage<parquet::DataPage>(*reader, parquet::PageType::DATA_PAGE);
    CheckFile(page->num_values() <= plan.value_count, "a Parquet page has more values than its column");
    const auto last =
        std::ranges::lower_bound(range, ranges.end(), rows_of_page.end, {}, &RowRange::begin) - 1;
    cursor.Start(*page, std::min(last->end, rows_of_page.end) - rows_of_page.begin);
    for (int64_t row = rows_of_page.begin; range != ranges.end() && range->begin < rows_of_page.end;
         ++range) {
      const int64_t begin = std::max(range->begin, row);
      cursor.Skip(begin - row);
      row = std::min(range->end, rows_of_page.end);
      cursor.Keep(row - begin);
      if (range->end > rows_of_page.end) break;
    }
  }
}

}  // namespace lakefold
