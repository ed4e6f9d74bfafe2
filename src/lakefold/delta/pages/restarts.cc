#include "lakefold/delta/pages/restarts.h"

#include <arrow/util/ubsan.h>
#include <libdeflate.h>

#include <bit>

#include "lakefold/delta/pages/page_bytes.h"

namespace lakefold::delta {
namespace {

// Even a page that does not shrink then has offsets of 16 bits.
constexpr size_t kLargestPageBytes = 62 << 10;
constexpr size_t kSmallestPageBytes = 1 << 10;

// Writes Snappy's elements for successive stretches of a page. It finds repeats through a table that has, for
// the hash of five bytes, the last place where those were seen.
class SnappyPacker {
 public:
  SnappyPacker(std::string_view page, char* out) : page_(page), out_(out) {
    size_t size = page.size();
    for (; size >= 0x80; size >>= 7) *out_++ = static_cast<char>(size | 0x80);
    *out_++ = static_cast<char>(size);
  }

  char* out() const { return out_; }

  void PackHead(size_t end) {
    Pack(0, end, end);
    head_places_ = places_;
    head_end_ = end;
  }

  void PackGroup(size_t begin, size_t end) {
    Pack(begin, end, head_end_);
    places_ = head_places_;
  }

 private:
  static constexpr int kHashBits = 11;
  static constexpr size_t kShortestCopy = 4;
  static constexpr size_t kLongestCopy = 64;
  static constexpr size_t kWordBytes = sizeof(uint64_t);

  uint64_t WordAt(size_t at) const {
    return arrow::util::SafeLoadAs<uint64_t>(reinterpret_cast<const uint8_t*>(page_.data()) + at);
  }

  // Returns how many bytes from `at` on repeat those from `earlier` on, up to `most`.
  size_t RepeatLength(size_t earlier, size_t at, size_t most) const {
    size_t length = 0;
    for (; length < most && at + length + kWordBytes <= page_.size(); length += kWordBytes) {
      if (const uint64_t differing = WordAt(earlier + length) ^ WordAt(at + length))
        return std::min(most, length + std::countr_zero(differing) / 8);
    }
    return std::min(most, length);
  }

  // A copy from before `head_end` must also end there.
  void Pack(size_t begin, size_t end, size_t head_end) {
    char* out = out_;
    size_t unwritten = begin;
    const size_t last_start = std::min(end - std::min(end, kShortestCopy), page_.size() - kWordBytes);
    for (size_t at = std::max<size_t>(begin, 1); at <= last_start;) {
      const uint64_t word = WordAt(at);
      uint16_t& place = places_[(word << 24) * 0x9E3779B97F4A7C15 >> (64 - kHashBits)];
      const size_t earlier = std::exchange(place, static_cast<uint16_t>(at));
      if (static_cast<uint32_t>(WordAt(earlier) ^ word) != 0) {
        at += 1 + (at - unwritten) / 32;  // Bytes that do not repeat are passed ever faster.
        continue;
      }
      const size_t room = std::min({kLongestCopy, end - at, earlier < head_end ? head_end - earlier : end});
      const size_t length = RepeatLength(earlier, at, room);
      if (length < kShortestCopy) {
        ++at;
        continue;
      }
      out = WriteCopy(WriteLiteral(out, unwritten, at), at - earlier, length);
      unwritten = at += length;
    }
    out_ = WriteLiteral(out, unwritten, end);
  }

  char* WriteLiteral(char* out, size_t begin, size_t end) const {
    constexpr size_t kChunkBytes = 16;
    constexpr size_t kLongestInTag = 60;
    constexpr char kTagOfTwoLengthBytes = static_cast<char>(61 << 2);
    const size_t length = end - begin;
    if (length <= kChunkBytes && begin + kChunkBytes <= page_.size()) [[likely]] {
      *out = static_cast<char>((length - 1) << 2);
      std::memcpy(out + 1, page_.data() + begin, kChunkBytes);
      return out + length + (length > 0 ? 1 : 0);
    }
    if (length == 0) return out;
    *out++ = length <= kLongestInTag ? static_cast<char>((length - 1) << 2) : kTagOfTwoLengthBytes;
    if (length > kLongestInTag) {
      arrow::util::SafeStore(out, static_cast<uint16_t>(length - 1));
      out += sizeof(uint16_t);
    }
    return std::copy_n(page_.data() + begin, length, out);
  }

  // A near and short copy takes two bytes, and any other three.
  static char* WriteCopy(char* out, size_t offset, size_t length) {
    const bool is_short = length < 12 && offset < 2048;
    *out = static_cast<char>(is_short ? 1 | (length - 4) << 2 | offset >> 8 << 5 : 2 | (length - 1) << 2);
    arrow::util::SafeStore(out + 1, static_cast<uint16_t>(offset));
    return out + (is_short ? 2 : 3);
  }

  const std::string_view page_;
  char* out_;
  size_t head_end_ = 0;
  std::array<uint16_t, 1 << kHashBits> places_{};
  std::array<uint16_t, 1 << kHashBits> head_places_{};
};

// Passes up to `count` byte arrays, and returns the offset in `page` at which `rest` then starts.
size_t PassValues(std::string_view page, std::string_view& rest, int count) {
  for (; count > 0 && !rest.empty(); --count) ConsumeSized(rest);
  return page.size() - rest.size();
}

}  // namespace

uint32_t PageRestarts::ComputeChecksum() const {
  return libdeflate_crc32(0, restarts.data(), sizeof restarts);
}

bool PackWithRestarts(std::string_view page, bool has_levels, std::string& packed, PageRestarts& restarts) {
  if (page.size() < kSmallestPageBytes || page.size() > kLargestPageBytes) return false;
  packed.resize(2 * page.size());
  SnappyPacker packer(page, packed.data());
  std::string_view rest = page;
  size_t begin =
      PassValues(page, rest, (has_levels ? 1 : 0) + PageRestarts::kHeadGroups * PageRestarts::kGroupValues);
  packer.PackHead(begin);
  for (PageRestarts::Restart& restart : restarts.restarts) {
    if (rest.empty()) break;
    restart = {static_cast<uint16_t>(packer.out() - packed.data()), static_cast<uint16_t>(begin)};
    const bool is_last = &restart == &restarts.restarts.back();
    const size_t end = PassValues(page, rest, is_last ? INT32_MAX : PageRestarts::kGroupValues);
    packer.PackGroup(std::exchange(begin, end), end);
  }
  packed.resize(packer.out() - packed.data());
  Require(packed.size() <= UINT16_MAX, "packing adds little to a page");
  return true;
}

}  // namespace lakefold::delta
