#include "lakefold/delta/pages/leaf_reader.h"

#include <arrow/util/compression.h>
#include <parquet/metadata.h>

#include <bit>
#include <limits>

#include "lakefold/base/arrow.h"
#include "lakefold/delta/pages/delta_decoder.h"
#include "lakefold/delta/pages/page_header.h"
#include "lakefold/delta/pages/restarting_file.h"
#include "lakefold/delta/pages/run_decoder.h"
#include "lakefold/delta/pages/snappy_page.h"

namespace lakefold::delta {
namespace {

// Reading so many bytes in vain costs less than another call to the system.
constexpr int64_t kLargestGapBytes = 4 << 10;

// Moves through the data pages of one column chunk, keeping or passing over rows.
class PageCursor {
 public:
  PageCursor(LeafValues& leaf, arrow::Compression::type codec)
      : leaf_(leaf),
        is_snappy_(codec == arrow::Compression::SNAPPY),
        codec_(is_snappy_ ? nullptr : Unwrap(arrow::util::Codec::Create(codec))),
        type_(leaf.column->physical_type()),
        width_(type_ == parquet::Type::FIXED_LEN_BYTE_ARRAY ? leaf.column->type_length()
                                                            : parquet::GetTypeByteSize(type_)),
        max_definition_(leaf.column->max_definition_level()) {}

  void SetDictionary(const StoredPage& page) {
    dictionary_bytes_ = Unpack(page, /*may_wait=*/false);
    std::string_view rest = dictionary_bytes_;
    CheckPage(std::cmp_less_equal(page.value_count, rest.size()), "a Parquet dictionary lacks values");
    dictionary_.resize(page.value_count);
    for (std::string_view& value : dictionary_)
      value = type_ == parquet::Type::BYTE_ARRAY ? ConsumeSized(rest) : Consume(rest, width_);
  }

  // Starts on `page`, of which the caller will skip or keep at most the first `rows` rows. `restarts` may be
  // null.
  void Start(const StoredPage& page, int64_t rows, const PageRestarts* restarts) {
    CheckPage(page.value_count >= rows, "a Parquet page lacks rows");
    encoding_ = page.encoding;
    values_ = Unpack(page, type_ == parquet::Type::BYTE_ARRAY && encoding_ == parquet::Encoding::PLAIN);
    restarts_ = restarts;
    entry_ = 0;
    value_ = 0;
    repetitions_.clear();
    if (const int max_repetition = leaf_.column->max_repetition_level(); max_repetition > 0) {
      Levels(max_repetition).Read(page.value_count, [&](uint32_t level, int64_t times) {
        repetitions_.insert(repetitions_.end(), times, level);
      });
    }
    if (max_definition_ > 0) definitions_ = Levels(max_definition_);
    if (encoding_ == parquet::Encoding::RLE_DICTIONARY) {
      const auto bit_width = static_cast<uint8_t>(Consume(values_, 1).front());
      indices_ = RunDecoder(values_, bit_width);
    } else if (encoding_ != parquet::Encoding::PLAIN) {
      CheckPage(encoding_ == parquet::Encoding::DELTA_BINARY_PACKED &&
                    (type_ == parquet::Type::INT32 || type_ == parquet::Type::INT64),
                "a Parquet page has an unexpected encoding");
      deltas_ = DeltaDecoder(values_);
    }
  }

  void Skip(int64_t rows) {
    const int64_t count = MoveLevels(rows, [](uint32_t, int64_t) {});
    if (encoding_ == parquet::Encoding::RLE_DICTIONARY) {
      indices_.Skip(count);
    } else if (encoding_ == parquet::Encoding::DELTA_BINARY_PACKED) {
      deltas_.Skip(count);
    } else if (type_ == parquet::Type::BYTE_ARRAY) {
      SkipTextsUntil(value_ + count);
    } else if (type_ != parquet::Type::BOOLEAN) {
      Consume(values_, count * width_);
    }
    value_ += count;
  }

  void Keep(int64_t rows) {
    const auto first_entry = static_cast<int64_t>(entry_);
    const int64_t count = MoveLevels(rows, [&](uint32_t level, int64_t times) {
      CheckPage(level <= max_definition_, "a Parquet page has a level that its column lacks");
      std::vector<uint16_t>& levels = leaf_.definition_levels;
      times == 1 ? levels.push_back(level) : levels.resize(levels.size() + times, level);
    });
    if (!repetitions_.empty())
      leaf_.repetition_levels.insert(leaf_.repetition_levels.end(), repetitions_.begin() + first_entry,
                                     repetitions_.begin() + static_cast<int64_t>(entry_));
    leaf_.value_count += count;
    if (encoding_ == parquet::Encoding::RLE_DICTIONARY) {
      indices_.Read(count, [&](uint32_t index, int64_t times) {
        while (times-- > 0) Append(dictionary_.at(index));
      });
    } else if (encoding_ == parquet::Encoding::DELTA_BINARY_PACKED) {
      const auto size = static_cast<int64_t>(count * width_);
      Check(leaf_.bytes.Reserve(size));
      deltas_.Read(count, width_, leaf_.bytes.mutable_data() + leaf_.bytes.length());
      leaf_.bytes.UnsafeAdvance(size);
    } else if (type_ == parquet::Type::BYTE_ARRAY) {
      for (int64_t i = 0; i < count; ++i) Append(NextSized(values_));
    } else if (type_ == parquet::Type::BOOLEAN) {
      for (int64_t bit = value_; bit < value_ + count; ++bit)
        Check(leaf_.bytes.Append(1, static_cast<uint8_t>((values_.at(bit / 8) >> (bit % 8)) & 1)));
    } else {
      Append(Consume(values_, count * width_));
    }
    value_ += count;
  }

 private:
  // If it `may_wait`, a page in Snappy is unpacked only later, as far as it is read.
  std::string_view Unpack(const StoredPage& page, bool may_wait) {
    static_assert(SnappyPage::kReadableBytes >= DeltaDecoder::kSpareBytes);
    if (is_snappy_) {
      snappy_.Start(page.bytes);
      return snappy_.Prefix(may_wait ? 0 : std::string_view::npos);
    }
    if (!codec_) return page.bytes;
    const int64_t room = page.unpacked_bytes + int64_t{DeltaDecoder::kSpareBytes};
    if (!unpacked_ || unpacked_->size() < room) unpacked_ = Unwrap(arrow::AllocateBuffer(room));
    const auto size =
        codec_->Decompress(std::ssize(page.bytes), reinterpret_cast<const uint8_t*>(page.bytes.data()),
                           page.unpacked_bytes, unpacked_->mutable_data());
    CheckPage(size.ValueOr(-1) == page.unpacked_bytes, "a Parquet page cannot be decompressed");
    return std::string_view(*unpacked_).substr(0, page.unpacked_bytes);
  }

  // Moves `values_` on from the value `value_` to the value `wanted`, by a restart if one lies between.
  void SkipTextsUntil(int64_t wanted) {
    int64_t reached = value_;
    const int64_t group = wanted / PageRestarts::kGroupValues;
    const PageRestarts::Restart* const restart = restarts_ != nullptr ? restarts_->Find(group) : nullptr;
    if (restart != nullptr && group * PageRestarts::kGroupValues > reached) {
      const size_t head_bytes = restarts_->restarts.front().unpacked_offset;
      snappy_.Prefix(head_bytes);
      snappy_.SkipTo(*restart);
      reached = group * PageRestarts::kGroupValues;
      const size_t mean_value_bytes = restart->unpacked_offset / reached;
      values_ = snappy_.Prefix(restart->unpacked_offset + (wanted + 1 - reached) * mean_value_bytes)
                    .substr(restart->unpacked_offset);
    }
    std::string_view rest = values_;
    for (; reached < wanted; ++reached) NextSized(rest);
    values_ = rest;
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
    if (is_snappy_) {
      const size_t bytes_ahead = restarts_ != nullptr ? 64 : 2 << 10;
      const size_t read = rest.data() - snappy_.Prefix(0).data();
      rest = snappy_.Prefix(read + bytes + bytes_ahead).substr(read);
    }
    CheckPage(rest.size() >= bytes, "a Parquet page ends too soon");
    return rest;
  }

  RunDecoder Levels(unsigned max_level) {
    return {NextSized(values_), static_cast<int>(std::bit_width(max_level))};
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
  const bool is_snappy_;
  SnappyPage snappy_;
  const std::unique_ptr<arrow::util::Codec> codec_;  // It is null for Snappy, and without compression.
  BufferPtr unpacked_;
  const parquet::Type::type type_;
  const size_t width_;
  const uint32_t max_definition_;
  std::string dictionary_bytes_;
  std::vector<std::string_view> dictionary_;

  std::vector<uint16_t> repetitions_;
  size_t entry_ = 0;  // The position of the next entry in `repetitions_`.
  RunDecoder definitions_;
  parquet::Encoding::type encoding_ = parquet::Encoding::PLAIN;
  RunDecoder indices_;
  DeltaDecoder deltas_;
  std::string_view values_;
  int64_t value_ = 0;  // How many of the page's values have been skipped or kept.
  const PageRestarts* restarts_ = nullptr;
};

void ReadExactly(arrow::io::RandomAccessFile& file, const arrow::io::ReadRange& range, void* out) {
  CheckPage(Unwrap(file.ReadAt(range.offset, range.length, out)) == range.length,
            "the Parquet file ends too soon");
}

// Returns the planned pages side by side, in memory that goes on for as long as DeltaDecoder needs.
BufferPtr ReadPages(arrow::io::RandomAccessFile& file, const ChunkPlan& plan) {
  int64_t size = 0;
  for (const arrow::io::ReadRange& range : plan.bytes) size += range.length;
  const BufferPtr pages = Unwrap(arrow::AllocateBuffer(size + int64_t{DeltaDecoder::kSpareBytes}));
  uint8_t* out = pages->mutable_data();
  for (const arrow::io::ReadRange& range : plan.bytes)
    ReadExactly(file, range, std::exchange(out, out + range.length));
  return arrow::SliceBuffer(pages, 0, size);
}

StoredPage ConsumePageOf(std::string_view& bytes, parquet::PageType::type type) {
  const StoredPage page = ConsumePage(bytes);
  CheckPage(page.type == type, "the Parquet file's pages do not match their index");
  return page;
}

// The pages must follow each other within the chunk, and share out its rows.
void CheckPageIndex(std::span<const parquet::PageLocation> pages, const parquet::ColumnChunkMetaData& chunk,
                    int64_t rows, int64_t file_bytes) {
  constexpr const char* kProblem = "the Parquet file's page index is damaged";
  int64_t end = chunk.has_dictionary_page() ? chunk.dictionary_page_offset() : 0;
  CheckPage(!pages.empty() && pages.front().first_row_index == 0 && end >= 0, kProblem);
  int64_t row = -1;
  for (const parquet::PageLocation& page : pages) {
    CheckPage(page.first_row_index > row && page.first_row_index < rows && page.offset >= end &&
                  page.compressed_page_size > 0 && page.compressed_page_size <= file_bytes - page.offset,
              kProblem);
    row = page.first_row_index;
    end = page.offset + page.compressed_page_size;
  }
}

}  // namespace

ChunkPlan::ChunkPlan(arrow::io::RandomAccessFile& file, const parquet::ColumnDescriptor& column,
                     const parquet::ColumnChunkMetaData& chunk, int64_t rows,
                     std::span<const RowRange> ranges, bool has_restarts)
    : ranges(ranges),
      has_dictionary(chunk.has_dictionary_page()),
      value_count(chunk.num_values()),
      codec(chunk.compression()) {
  const auto location = chunk.GetOffsetIndexLocation();
  CheckPage(location.has_value(), "the Parquet file has no page index");
  const BufferPtr stored = Unwrap(file.ReadAt(location->offset, location->length));
  const std::vector<parquet::PageLocation> all =
      ParseOffsetIndex(std::string_view(*stored), ranges.back().end);
  const int64_t file_bytes = Unwrap(file.GetSize());
  CheckPageIndex(all, chunk, rows, file_bytes);
  if (has_dictionary)
    bytes.push_back({chunk.dictionary_page_offset(), all.front().offset - chunk.dictionary_page_offset()});
  auto range = ranges.begin();
  int64_t first_wanted = 0;
  int64_t earlier_bytes = 0;  // Those of all but the last of `bytes`.
  for (int64_t i = 0; i < std::ssize(all); ++i) {
    const RowRange page{all[i].first_row_index, i + 1 < std::ssize(all) ? all[i + 1].first_row_index : rows};
    while (range != ranges.end() && range->end <= page.begin) ++range;
    if (range == ranges.end() || range->begin >= page.end) continue;
    if (pages.empty()) first_wanted = i;
    if (bytes.empty() || all[i].offset - bytes.back().offset - bytes.back().length > kLargestGapBytes) {
      earlier_bytes += bytes.empty() ? 0 : bytes.back().length;
      bytes.push_back({all[i].offset, 0});
    }
    pages.push_back({page, i - first_wanted, earlier_bytes + all[i].offset - bytes.back().offset});
    bytes.back().length = all[i].offset + all[i].compressed_page_size - bytes.back().offset;
  }
  if (!has_restarts || pages.empty() || !TakesRestarts(column, codec, has_dictionary)) return;
  constexpr auto kEntryBytes = static_cast<int64_t>(sizeof(PageRestarts));
  CheckPage(chunk.total_compressed_size() >= 0 && chunk.total_compressed_size() <= file_bytes,
            "a column lies outside the Parquet file");
  restarts = {all.front().offset + chunk.total_compressed_size() + first_wanted * kEntryBytes,
              (pages.back().number + 1) * kEntryBytes};
}

void ReadLeaf(arrow::io::RandomAccessFile& file, const ChunkPlan& plan, LeafValues& leaf) {
  const BufferPtr stored = ReadPages(file, plan);
  std::vector<PageRestarts> restarts(plan.restarts.length / sizeof(PageRestarts));
  if (!restarts.empty()) ReadExactly(file, plan.restarts, restarts.data());
  std::string_view bytes(*stored);
  PageCursor cursor(leaf, plan.codec);
  if (plan.has_dictionary) cursor.SetDictionary(ConsumePageOf(bytes, parquet::PageType::DICTIONARY_PAGE));
  const std::span<const RowRange> ranges = plan.ranges;
  auto range = ranges.begin();
  for (const auto& [rows_of_page, number, offset] : plan.pages) {
    bytes = std::string_view(*stored).substr(offset);
    const StoredPage page = ConsumePageOf(bytes, parquet::PageType::DATA_PAGE);
    CheckPage(page.value_count <= plan.value_count, "a Parquet page has more values than its column");
    // Restarts only save time, so a page is read without those that are damaged.
    const bool may_restart = !restarts.empty() &&
                             restarts[number].Find(PageRestarts::kHeadGroups) != nullptr &&
                             restarts[number].checksum == restarts[number].ComputeChecksum();
    const auto last =
        std::ranges::lower_bound(range, ranges.end(), rows_of_page.end, {}, &RowRange::begin) - 1;
    cursor.Start(page, std::min(last->end, rows_of_page.end) - rows_of_page.begin,
                 may_restart ? &restarts[number] : nullptr);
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

}  // namespace lakefold::delta
