#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lakefold {

// The XXH64 hash of `bytes` as 16 hexadecimal digits. It is the same in every build, so it may be stored.
std::string Digest(std::string_view bytes);
// The same hash as a number.
uint64_t DigestNumber(std::string_view bytes);

// A hash that is wide enough to stand for its bytes among billions of others. It is never stored.
struct WideDigest {
  struct Hash {
    size_t operator()(const WideDigest& digest) const noexcept { return digest.low; }
  };

  static WideDigest Of(std::string_view bytes);
  bool operator==(const WideDigest&) const = default;

  uint64_t low = 0;
  uint64_t high = 0;
};

}  // namespace lakefold
