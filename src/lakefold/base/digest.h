#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lakefold {

// The XXH64 hash of `bytes` as 16 hexadecimal digits. It is the same in every build, so it may be stored.
std::string Digest(std::string_view bytes);
// The same hash as a number.
uint64_t DigestNumber(std::string_view bytes);

}  // namespace lakefold
