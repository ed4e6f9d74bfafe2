#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lakefold/base/error.h"
#include "lakefold/formats/errors.h"

namespace lakefold::mysql {

[[noreturn]] inline void Malformed(std::string_view what) {
  throw Error(kMalformedRecord, "the binary log has " + std::string(what));
}

// Reads the fields of an event in turn. Numbers are little-endian, unless the name says otherwise.
class EventBytes {
 public:
  explicit EventBytes(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  bool empty() const { return rest_.empty(); }

  std::string_view Bytes(uint64_t size) {
    if (size > rest_.size()) Malformed("an event that ends too soon");
    const std::string_view bytes(rest_.data(), size);
    rest_.remove_prefix(size);
    return bytes;
  }
  uint64_t Number(size_t size) {
    const std::string_view bytes = Bytes(size);
    uint64_t number = 0;
    while (size-- > 0) number = number << 8 | static_cast<uint8_t>(bytes[size]);
    return number;
  }
  uint64_t BigEndian(size_t size) {
    uint64_t number = 0;
    for (const char byte : Bytes(size)) number = number << 8 | static_cast<uint8_t>(byte);
    return number;
  }
  // Reads a number whose first byte is either the number or says how long it is.
  uint64_t Packed() {
    const uint64_t first = Number(1);
    return first < 252 ? first : Number(first == 252 ? 2 : first == 253 ? 3 : 8);
  }
  std::string_view PackedText() { return Bytes(Packed()); }
  std::string_view Bitmap(uint64_t bits) { return Bytes(bits / 8 + (bits % 8 != 0)); }

 private:
  std::string_view rest_;
};

inline bool IsBitSet(std::string_view bitmap, size_t bit) { return (bitmap[bit / 8] >> (bit % 8) & 1) != 0; }

// Undoes MariaDB's compression of an event's body or of a column's value.
std::string Inflated(std::string_view bytes);

}  // namespace lakefold::mysql
