#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace lakefold::avro {

// These append values in Avro's binary encoding.

inline void AppendZigZag(int64_t number, std::string& bytes) {
  uint64_t bits = static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63);
  for (; bits >= 0x80; bits >>= 7) bytes += static_cast<char>(bits | 0x80);
  bytes += static_cast<char>(bits);
}

inline void AppendCounted(std::string_view text, std::string& bytes) {
  AppendZigZag(std::ssize(text), bytes);
  bytes += text;
}

template <typename Number>
void AppendLittleEndian(Number number, std::string& bytes) {
  const auto bits = std::bit_cast<std::array<char, sizeof number>>(number);
  bytes.append(bits.data(), bits.size());
}

// Returns a decimal's digits as a big-endian number of at least `size` bytes.
inline std::string TwosComplement(__int128 number, size_t size) {
  std::string bytes;
  do {
    bytes.insert(0, 1, static_cast<char>(number & 0xFF));
    number >>= 8;
  } while (bytes.size() < size || number != ((bytes.front() & 0x80) != 0 ? -1 : 0));
  return bytes;
}

}  // namespace lakefold::avro
