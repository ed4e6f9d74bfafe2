#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "lakefold/delta/pages/page_bytes.h"

namespace lakefold::delta {

// Reads Parquet's mix of repeated and bit-packed runs. Skipping costs a step for each run, not each value.
class RunDecoder {
 public:
  RunDecoder() = default;
  RunDecoder(std::string_view bytes, int bit_width) : bytes_(bytes), bit_width_(bit_width) {
    CheckPage(bit_width <= 32, "a Parquet page has values wider than 32 bits");
  }

  void Skip(int64_t count) {
    while (count > 0) count -= Step(count);
  }

  // Calls `visit(value, times)` until `count` values have been given.
  template <typename Visit>
  void Read(int64_t count, Visit visit) {
    while (count > 0) {
      const int64_t taken = Step(count);
      count -= taken;
      if (!is_packed_) {
        visit(ValueAt(0), taken);
        continue;
      }
      for (int64_t i = position_ - taken; i < position_; ++i) visit(ValueAt(i), int64_t{1});
    }
  }

 private:
  // Moves over at most `count` values of one run, and says how many.
  int64_t Step(int64_t count) {
    if (position_ == length_) StartRun();
    const int64_t taken = std::min(count, length_ - position_);
    position_ += taken;
    return taken;
  }

  void StartRun() {
    const auto header = static_cast<uint32_t>(ConsumeVarint(bytes_));
    is_packed_ = (header & 1) != 0;
    const int64_t count = header >> 1;
    run_ = Consume(bytes_, is_packed_ ? count * bit_width_ : (bit_width_ + 7) / 8);
    length_ = is_packed_ ? count * 8 : count;
    position_ = 0;
  }

  uint32_t ValueAt(int64_t index) const {
    const size_t bit = index * bit_width_;
    uint64_t word = 0;
    for (size_t byte = (bit + bit_width_ + 7) / 8; byte-- > bit / 8;)
      word = word << 8 | static_cast<uint8_t>(run_[byte]);
    return static_cast<uint32_t>((word >> (bit % 8)) & ((uint64_t{1} << bit_width_) - 1));
  }

  std::string_view bytes_;
  int bit_width_ = 0;
  std::string_view run_;
  bool is_packed_ = false;
  int64_t length_ = 0;
  int64_t position_ = 0;
};

}  // namespace lakefold::delta
