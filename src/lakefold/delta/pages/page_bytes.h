#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "lakefold/base/error.h"

// These functions take the next item off the front of a page's bytes. All throw kInvalidData if it is cut
// short.
namespace lakefold::delta {

inline void CheckPage(bool is_sound, const char* problem) {
  if (!is_sound) [[unlikely]] {
    throw Error(kInvalidData, problem);
  }
}

inline std::string_view Consume(std::string_view& bytes, size_t count) {
  CheckPage(count <= bytes.size(), "a Parquet page ends too soon");
  const std::string_view front(bytes.data(), count);
  bytes.remove_prefix(count);
  return front;
}

// Takes a four-byte length, and then that many bytes, which it returns.
inline std::string_view ConsumeSized(std::string_view& bytes) {
  uint32_t size = 0;
  std::memcpy(&size, Consume(bytes, sizeof size).data(), sizeof size);
  return Consume(bytes, size);
}

// Takes a number that has seven bits in each byte, the lowest first.
inline uint64_t ConsumeVarint(std::string_view& bytes) {
  uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    CheckPage(shift < 64, "a Parquet page has a number of over 64 bits");
    const auto byte = static_cast<uint8_t>(Consume(bytes, 1).front());
    number |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
}

// Takes such a number whose lowest bit is its sign.
inline int64_t ConsumeSignedVarint(std::string_view& bytes) {
  const uint64_t number = ConsumeVarint(bytes);
  return static_cast<int64_t>((number >> 1) ^ -(number & 1));
}

}  // namespace lakefold::delta
