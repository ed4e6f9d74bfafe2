#pragma once

#include <arrow/util/endian.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/arrow.h"

namespace lakefold::fold {

// Loads eight bytes as a number that compares as they do.
inline uint64_t LoadDigits(const char* bytes) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t digits = 0;
  std::memcpy(&digits, bytes, sizeof digits);
  return __builtin_bswap64(digits);
}

// Compares as a.compare(b) does, but avoids a library call for keys of the commonest sizes.
inline int CompareKeys(std::string_view a, std::string_view b) {
  if (a.size() != b.size() || a.size() < 8 || a.size() > 16) return a.compare(b);
  const size_t offset = LoadDigits(a.data()) == LoadDigits(b.data()) ? a.size() - 8 : 0;
  const uint64_t x = LoadDigits(a.data() + offset);
  const uint64_t y = LoadDigits(b.data() + offset);
  return static_cast<int>(x > y) - static_cast<int>(x < y);
}

// Encodes rows as byte strings that compare as the rows do: column by column, NULL first, NaN last, 0.0 equal
// to -0.0, and maps whatever the order of their entries. No row's bytes are a prefix of another's. The
// encoding is part of the stored format.
class SortKeys {
 public:
  SortKeys() = default;
  explicit SortKeys(const arrow::Array& column);
  // `columns` must not be empty.
  explicit SortKeys(std::span<const ArrayPtr> columns);
  SortKeys(const arrow::RecordBatch& batch, std::span<const int> columns);

  int32_t size() const { return size_; }
  std::string_view operator[](int32_t row) const {
    if (width_ > 0) return {bytes_.data() + row * width_, width_};
    return {bytes_.data() + ends_[row], ends_[row + 1] - ends_[row]};
  }
  // Whether the first column is NULL.
  bool IsNull(int32_t row) const { return (*this)[row].front() == kNull; }

  // `a` and `b` encode one value of `type` each. If they first differ within a string, this returns that
  // string of each, cut at any zero byte.
  static std::optional<std::pair<std::string_view, std::string_view>> DecidingTexts(
      const arrow::DataType& type, std::string_view a, std::string_view b);

  // Decodes the key of one column of such integers. Returns nothing for NULL, and for a key of another size.
  template <typename Integer>
  static std::optional<Integer> IntegerOf(std::string_view key) {
    if (key.size() != 1 + sizeof(Integer) || key.front() != kPresent) return std::nullopt;
    Integer bits = 0;
    std::memcpy(&bits, key.data() + 1, sizeof bits);
    return arrow::bit_util::FromBigEndian(bits) ^ std::numeric_limits<Integer>::min();
  }

 private:
  // Every value starts with kNull or kPresent. kEndOfList is lower, so a list sorts before its extensions.
  static constexpr char kEndOfList = 0;
  static constexpr char kNull = 1;
  static constexpr char kPresent = 2;

  template <typename Bits, typename ToBits>
  void EncodeFixed(const arrow::Array& column, ToBits to_bits);
  template <typename AppendValue>
  void EncodeVarying(const arrow::Array& column, AppendValue append_value);
  void EncodeItems(const arrow::ListArray& column);

  int32_t size_ = 0;
  size_t width_ = 0;          // The bytes of every key, or 0 if `ends_` gives their bounds.
  std::vector<size_t> ends_;  // A 0, and then the end of each key in `bytes_`.
  std::string bytes_;
};

// Returns the row numbers in ascending order of their keys. Rows with equal keys keep their order.
std::vector<int32_t> StableOrder(const SortKeys& keys);

// Returns each of the values once, in ascending order.
ArrayPtr SortedDistinct(const ArrayPtr& values);

}  // namespace lakefold::fold
