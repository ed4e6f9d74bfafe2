#include "lakefold/delta/pages/page_header.h"

#include <libdeflate.h>

#include <optional>

#include "lakefold/delta/pages/page_bytes.h"

namespace lakefold::delta {
namespace {

constexpr const char* kDamagedThrift = "a Parquet page's header or index is damaged";

enum ThriftType {
  kThriftTrue = 1,
  kThriftFalse = 2,
  kThriftInt32 = 5,
  kThriftInt64 = 6,
  kThriftBinary = 8,
  kThriftList = 9,
  kThriftStruct = 12
};

// Calls `visit(id, type)` for each field of a struct. It must take the field's value off `bytes`.
template <typename Visit>
void ForEachThriftField(std::string_view& bytes, const Visit& visit) {
  int64_t id = 0;
  while (const auto header = static_cast<uint8_t>(Consume(bytes, 1).front())) {
    id = header >> 4 == 0 ? static_cast<int16_t>(ConsumeSignedVarint(bytes)) : id + (header >> 4);
    visit(id, header & 15);
  }
}

// Returns the length of a list and the type of its items.
std::pair<size_t, int> ConsumeListHeader(std::string_view& bytes) {
  const auto header = static_cast<uint8_t>(Consume(bytes, 1).front());
  const size_t length = header >> 4 == 15 ? ConsumeVarint(bytes) : header >> 4;
  CheckPage(length <= bytes.size(), kDamagedThrift);
  return {length, header & 15};
}

// It knows the types that occur in a page's header and in an offset index.
void SkipThriftValue(std::string_view& bytes, int type, int depth = 0) {
  constexpr int kDeepest = 4;
  CheckPage(depth < kDeepest, kDamagedThrift);
  if (type == kThriftInt32 || type == kThriftInt64) {
    ConsumeVarint(bytes);
  } else if (type == kThriftBinary) {
    Consume(bytes, ConsumeVarint(bytes));
  } else if (type == kThriftStruct) {
    ForEachThriftField(bytes, [&](int64_t /*id*/, int inner) { SkipThriftValue(bytes, inner, depth + 1); });
  } else if (type == kThriftList) {
    for (auto [left, inner] = ConsumeListHeader(bytes); left > 0; --left)
      SkipThriftValue(bytes, inner, depth + 1);
  } else {
    CheckPage(type == kThriftTrue || type == kThriftFalse, kDamagedThrift);
  }
}

// Reads a struct, and returns its integer fields with the ids 1 to `kCount`. `nested` gets all other fields.
template <size_t kCount, typename Nested>
std::array<std::optional<int64_t>, kCount> ConsumeIntegers(std::string_view& bytes, const Nested& nested) {
  std::array<std::optional<int64_t>, kCount> numbers;
  ForEachThriftField(bytes, [&](int64_t id, int type) {
    if (id < 1 || id > std::ssize(numbers) || (type != kThriftInt32 && type != kThriftInt64))
      return nested(id, type);
    numbers[id - 1] = ConsumeSignedVarint(bytes);
  });
  return numbers;
}

int32_t CountOrSize(std::optional<int64_t> number) {
  CheckPage(number >= 0 && number <= INT32_MAX, kDamagedThrift);
  return static_cast<int32_t>(*number);
}

}  // namespace

StoredPage ConsumePage(std::string_view& bytes) {
  constexpr int64_t kDataHeaderId = 5;
  constexpr int64_t kDictionaryHeaderId = 7;
  const auto skip = [&](int64_t /*id*/, int type) { SkipThriftValue(bytes, type); };
  std::array<std::optional<int64_t>, 2> count_and_encoding;
  const auto [type, unpacked, packed, checksum] = ConsumeIntegers<4>(bytes, [&](int64_t id, int field_type) {
    if (field_type != kThriftStruct || (id != kDataHeaderId && id != kDictionaryHeaderId))
      return skip(id, field_type);
    count_and_encoding = ConsumeIntegers<2>(bytes, skip);
  });
  const auto [count, encoding] = count_and_encoding;
  CheckPage(CountOrSize(type) < parquet::PageType::UNDEFINED &&
                CountOrSize(encoding) < parquet::Encoding::UNDEFINED,
            kDamagedThrift);
  const StoredPage page{static_cast<parquet::PageType::type>(*type),
                        static_cast<parquet::Encoding::type>(*encoding), CountOrSize(count),
                        CountOrSize(unpacked), Consume(bytes, CountOrSize(packed))};
  CheckPage(!checksum ||
                static_cast<uint32_t>(*checksum) == libdeflate_crc32(0, page.bytes.data(), page.bytes.size()),
            "a Parquet page fails its CRC checksum");
  return page;
}

// The list of locations is the first field, and nothing after it is needed.
std::vector<parquet::PageLocation> ParseOffsetIndex(std::string_view bytes, int64_t end_row) {
  CheckPage(Consume(bytes, 1).front() == (1 << 4 | kThriftList), kDamagedThrift);
  const size_t count = ConsumeListHeader(bytes).first;
  std::vector<parquet::PageLocation> pages;
  pages.reserve(count);
  while (pages.size() < count && (pages.empty() || pages.back().first_row_index < end_row)) {
    const auto [offset, size, first_row] =
        ConsumeIntegers<3>(bytes, [&](int64_t /*id*/, int type) { SkipThriftValue(bytes, type); });
    pages.push_back({offset.value_or(-1), CountOrSize(size), first_row.value_or(-1)});
  }
  return pages;
}

}  // namespace lakefold::delta
