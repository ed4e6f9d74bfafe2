#include "lakefold/delta/pages/delta_decoder.h"

#include <arrow/util/ubsan.h>

#include <algorithm>

#include "lakefold/delta/pages/page_bytes.h"

namespace lakefold::delta {
namespace {

// One load of eight bytes holds a value of up to so many bits, wherever in a byte it starts.
constexpr int kBitsOfOneLoad = 57;

uint64_t WordAt(const char* bytes) {
  return arrow::util::SafeLoadAs<uint64_t>(reinterpret_cast<const uint8_t*>(bytes));
}

}  // namespace

// The first value stands in the header. It is treated as a miniblock of one difference from zero.
DeltaDecoder::DeltaDecoder(std::string_view bytes) : bytes_(bytes), packed_(bytes.data()), length_(1) {
  constexpr uint64_t kLargestBlock = 1 << 20;
  const uint64_t block_values = ConsumeVarint(bytes_);
  miniblocks_ = ConsumeVarint(bytes_);
  CheckPage(block_values <= kLargestBlock && miniblocks_ > 0 && block_values >= miniblocks_ &&
                block_values / miniblocks_ % 8 == 0,
            "a Parquet page has blocks of an impossible size");
  miniblock_values_ = static_cast<int64_t>(block_values / miniblocks_);
  values_left_ = static_cast<int64_t>(ConsumeVarint(bytes_));
  least_difference_ = ConsumeSignedVarint(bytes_);
}

void DeltaDecoder::StartMiniblock() {
  if (widths_.empty()) {
    least_difference_ = ConsumeSignedVarint(bytes_);
    widths_ = Consume(bytes_, miniblocks_);
  }
  bit_width_ = static_cast<uint8_t>(Consume(widths_, 1).front());
  CheckPage(bit_width_ <= 64, "a Parquet page has values wider than 64 bits");
  packed_ = Consume(bytes_, miniblock_values_ / 8 * bit_width_).data();
  length_ = miniblock_values_;
  position_ = 0;
}

int64_t DeltaDecoder::Step(int64_t count) {
  CheckPage(count <= values_left_, "a Parquet page lacks values");
  if (position_ == length_) StartMiniblock();
  const int64_t taken = std::min(count, length_ - position_);
  position_ += taken;
  values_left_ -= taken;
  return taken;
}

uint64_t DeltaDecoder::PackedAt(int64_t index) const {
  const uint64_t bit = index * bit_width_;
  const unsigned __int128 words =
      static_cast<unsigned __int128>(WordAt(packed_ + bit / 8 + 8)) << 64 | WordAt(packed_ + bit / 8);
  return static_cast<uint64_t>(words >> bit % 8 & ((static_cast<unsigned __int128>(1) << bit_width_) - 1));
}

void DeltaDecoder::Skip(int64_t count) {
  while (count > 0) {
    const int64_t taken = Step(count);
    count -= taken;
    uint64_t sum = least_difference_ * taken;
    if (bit_width_ > kBitsOfOneLoad) {
      for (int64_t i = position_ - taken; i < position_; ++i) sum += PackedAt(i);
    } else {
      const uint64_t mask = (uint64_t{1} << bit_width_) - 1;
      for (uint64_t end = position_ * bit_width_, bit = end - taken * bit_width_; bit < end;
           bit += bit_width_)
        sum += WordAt(packed_ + bit / 8) >> bit % 8 & mask;
    }
    value_ += sum;
  }
}

template <typename Integer>
void DeltaDecoder::ReadAs(int64_t count, uint8_t* out) {
  while (count > 0) {
    const int64_t taken = Step(count);
    count -= taken;
    // The stores could change any member, so the loop works on copies.
    const auto fill = [&, first = position_ - taken, least = least_difference_](auto packed_at) {
      uint64_t value = value_;
      for (int64_t i = first; i < first + taken; ++i, out += sizeof(Integer))
        arrow::util::SafeStore(out, static_cast<Integer>(value += least + packed_at(i)));
      value_ = value;
    };
    if (bit_width_ > kBitsOfOneLoad) {
      fill([this](int64_t i) { return PackedAt(i); });
    } else {
      fill([packed = packed_, width = uint64_t{0} + bit_width_, mask = (uint64_t{1} << bit_width_) - 1](
               int64_t i) { return WordAt(packed + i * width / 8) >> i * width % 8 & mask; });
    }
  }
}

void DeltaDecoder::Read(int64_t count, size_t width, uint8_t* out) {
  width == sizeof(uint32_t) ? ReadAs<uint32_t>(count, out) : ReadAs<uint64_t>(count, out);
}

}  // namespace lakefold::delta
