#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "lakefold/base/avro/schema.h"

namespace lakefold::avro {

// Reads the values of Avro's binary encoding from some bytes, one after another. It throws kMalformedAvro.
class DatumCursor {
 public:
  // Items may take no bytes, so only this limit bounds the work that one datum makes.
  static constexpr uint64_t kMostValuesInDatum = 10'000'000;

  explicit DatumCursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  void StartDatum() { values_ = 0; }

  int64_t Long() {
    constexpr size_t kMostBytes = 10;
    uint64_t number = 0;
    for (size_t at = 0; at < std::min(rest_.size(), kMostBytes); ++at) {
      const auto byte = static_cast<uint8_t>(rest_[at]);
      number |= static_cast<uint64_t>(byte & 0x7F) << (7 * at);
      if (byte >= 0x80) continue;
      rest_.remove_prefix(at + 1);
      return static_cast<int64_t>(number >> 1) ^ -static_cast<int64_t>(number & 1);
    }
    Fail(rest_.size() < kMostBytes ? "ends too soon" : "has a number of more than 64 bits");
  }
  int32_t Int() {
    const int64_t number = Long();
    if (number != static_cast<int32_t>(number)) Fail("has an int of more than 32 bits");
    return static_cast<int32_t>(number);
  }
  bool Boolean() {
    const char byte = Bytes(1).front();
    if (byte != 0 && byte != 1) Fail("has a boolean that is neither 0 nor 1");
    return byte == 1;
  }
  template <typename Real>
  Real Float() {
    Real number;
    std::memcpy(&number, Bytes(sizeof number).data(), sizeof number);
    return number;
  }
  std::string_view Bytes(uint64_t count) {
    if (count > rest_.size()) Fail("ends too soon");
    const std::string_view bytes(rest_.data(), count);
    rest_.remove_prefix(count);
    return bytes;
  }
  // Reads the bytes of a `bytes` or of a `fixed`.
  std::string_view BytesOf(const Node& type) {
    return Bytes(type.kind == TypeKind::kFixed ? type.fixed_bytes : Long());
  }
  std::string_view String() {
    const std::string_view text = Bytes(Long());
    uint8_t all_bits = 0;
    for (const char byte : text) all_bits |= static_cast<uint8_t>(byte);
    if (all_bits >= 0x80) CheckUtf8(text);
    return text;
  }
  // Reads the number of a union's branch or of an enum's symbol.
  size_t Index(size_t count) {
    const auto index = static_cast<uint64_t>(Long());
    if (index >= count) Fail("has a branch or a symbol that its schema lacks");
    return index;
  }

  // Calls `read` for each item of an array, or each entry of a map, that has the type `whole`.
  template <typename Read>
  void ForEachItem(const Node& whole, const Read& read) {
    while (const uint64_t count = BlockCount(whole)) {
      for (uint64_t item = 0; item < count; ++item) read();
    }
  }

  // Passes over a value, and checks it as reading it would.
  void Skip(const Node& type);
  // Throws unless all bytes have been read.
  void CheckEnd() const;

  [[noreturn]] static void Fail(std::string_view problem);

 private:
  static void CheckUtf8(std::string_view text);
  uint64_t BlockCount(const Node& whole);

  std::string_view rest_;
  uint64_t values_ = 0;
};

}  // namespace lakefold::avro
