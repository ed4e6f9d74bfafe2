#pragma once

#include <cstdint>
#include <string_view>

namespace lakefold::delta {

// Reads Parquet's DELTA_BINARY_PACKED integers. Unlike Parquet's own decoder it can pass over values without
// storing them, and over a stretch of equal differences in one step. Throws kInvalidData for a damaged page.
class DeltaDecoder {
 public:
  DeltaDecoder() = default;
  // The memory after `bytes` must be readable for kSpareBytes.
  explicit DeltaDecoder(std::string_view bytes);

  static constexpr size_t kSpareBytes = 16;

  void Skip(int64_t count);
  // Writes the next values to `out`, each in its lowest `width` bytes, which is 4 or 8.
  void Read(int64_t count, size_t width, uint8_t* out);

 private:
  // Moves over at most `count` values of one miniblock, and says how many.
  int64_t Step(int64_t count);
  void StartMiniblock();
  uint64_t PackedAt(int64_t index) const;
  template <typename Integer>
  void ReadAs(int64_t count, uint8_t* out);

  std::string_view bytes_;
  int64_t miniblock_values_ = 0;
  size_t miniblocks_ = 0;
  int64_t values_left_ = 0;
  uint64_t value_ = 0;  // The last value that was passed. All sums wrap around.
  uint64_t least_difference_ = 0;
  std::string_view widths_;  // Those of the block's miniblocks that have not been started.
  const char* packed_ = nullptr;
  int bit_width_ = 0;
  int64_t length_ = 0;
  int64_t position_ = 0;
};

}  // namespace lakefold::delta
