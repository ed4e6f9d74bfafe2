#include "lakefold/delta/pages/snappy_page.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "lakefold/delta/pages/page_bytes.h"

namespace lakefold::delta {
namespace {

// The low two bits of an element's tag are 0 for literal bytes, and otherwise tell the width of a copy's
// offset.
constexpr std::array<uint32_t, 4> kOffsetBytes = {0, 1, 2, 4};
constexpr size_t kLongestShortLiteral = 60;
constexpr size_t kLongestCopy = 64;
// A copy of this fixed size is one instruction, so short elements are copied with some bytes too many.
constexpr size_t kChunkBytes = 16;
constexpr size_t kSpareBytes = kLongestCopy + 2 * kChunkBytes;
static_assert(kSpareBytes >= SnappyPage::kReadableBytes);

void CheckSnappy(bool is_sound) { CheckPage(is_sound, "a Parquet page is not valid Snappy"); }

size_t LengthOfTag(uint32_t tag) { return (tag & 3) == 1 ? 4 + (tag >> 2 & 7) : 1 + (tag >> 2); }

// By its tag, a copy's length in the low byte, and the high bits of its offset above that. It is 0 for a
// literal and for a copy with an offset of four bytes.
constexpr auto kCopies = [] {
  std::array<uint16_t, 256> copies{};
  for (uint32_t tag = 0; tag < copies.size(); ++tag)
    copies[tag] = (tag & 3) == 1   ? (4 + (tag >> 2 & 7)) | (tag >> 5) << 8
                  : (tag & 3) == 2 ? 1 + (tag >> 2)
                                   : 0;
  return copies;
}();

// Unpacks pairs of a short literal, which may be absent, and a copy that does not overlap itself. It stops at
// any other element. The only branch that depends on the data is the one that is nearly always taken.
void UnpackCommon(const uint8_t*& input, const uint8_t* input_end, const char* start, char*& output,
                  const char* wanted) {
  const uint8_t* in = input;
  char* out = output;
  while (out < wanted && input_end - in >= 2 * static_cast<ptrdiff_t>(kChunkBytes)) {
    const size_t is_literal = (*in & 3) == 0 ? 1 : 0;
    const size_t literal = (1 + (*in >> 2)) & -is_literal;
    if (literal > kChunkBytes) break;
    std::memcpy(out, in + 1, kChunkBytes);
    out += literal;
    in += literal + is_literal;
    const size_t tag = *in;
    const size_t length = kCopies[tag] & 0xFF;
    const size_t offset = (kCopies[tag] & 0xFF00) | in[1] | (size_t{in[2]} << 8 & -(tag >> 1 & 1));
    if (length == 0 || offset < length || offset > static_cast<size_t>(out - start)) break;
    std::memmove(out, out - offset, kChunkBytes);
    for (size_t done = kChunkBytes; done < length; done += kChunkBytes)
      std::memmove(out + done, out + done - offset, kChunkBytes);
    out += length;
    in += 1 + (tag & 3);
  }
  input = in;
  output = out;
}

}  // namespace

// A block starts with its size.
void SnappyPage::Start(std::string_view packed) {
  constexpr size_t kMostExpansion = 32;
  whole_ = packed;
  size_ = ConsumeVarint(packed);
  CheckSnappy(size_ <= kMostExpansion * packed.size());
  packed_ = packed;
  filled_ = 0;
  page_.resize(std::max(page_.size(), size_ + kSpareBytes));
}

std::string_view SnappyPage::Prefix(size_t bytes) {
  for (bytes = std::min(bytes, size_); filled_ < bytes;) {
    const auto* const first = reinterpret_cast<const uint8_t*>(packed_.data());
    const uint8_t* in = first;
    char* out = page_.data() + filled_;
    UnpackCommon(in, first + packed_.size(), page_.data(), out, page_.data() + bytes);
    packed_.remove_prefix(in - first);
    filled_ = out - page_.data();
    if (filled_ < bytes) UnpackOne();
  }
  CheckSnappy(filled_ <= size_);
  return {page_.data(), filled_};
}

void SnappyPage::SkipTo(const PageRestarts::Restart& restart) {
  CheckSnappy(restart.packed_offset <= whole_.size() && restart.unpacked_offset <= size_);
  if (restart.unpacked_offset <= filled_) return;
  packed_ = whole_.substr(restart.packed_offset);
  filled_ = restart.unpacked_offset;
}

void SnappyPage::UnpackOne() {
  const auto take = [&](size_t bytes) {
    CheckSnappy(bytes <= packed_.size());
    return std::exchange(packed_, packed_.substr(bytes)).data();
  };
  const auto number = [&](size_t bytes) {
    uint32_t value = 0;
    std::memcpy(&value, take(bytes), bytes);
    return size_t{value};
  };
  const size_t tag = number(1);
  const size_t kind = tag & 3;
  size_t length = LengthOfTag(tag);
  if (kind == 0 && length > kLongestShortLiteral) length = 1 + number(length - kLongestShortLiteral);
  CheckSnappy(length <= size_ - filled_);
  char* const out = page_.data() + filled_;
  if (kind == 0) {
    std::memcpy(out, take(length), length);
  } else {
    const size_t offset = number(kOffsetBytes[kind]) | (kind == 1 ? tag >> 5 << 8 : 0);
    CheckSnappy(offset > 0 && offset <= filled_);
    // A copy that overlaps itself repeats a pattern, of which each step has twice as much to copy from.
    for (size_t done = 0; done < length; done += offset + done)
      std::memcpy(out + done, out - offset, std::min(offset + done, length - done));
  }
  filled_ += length;
}

}  // namespace lakefold::delta
