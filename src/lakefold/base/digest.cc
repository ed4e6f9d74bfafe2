#include "lakefold/base/digest.h"

#include <fmt/core.h>
#include <xxhash.h>

namespace lakefold {

uint64_t DigestNumber(std::string_view bytes) { return XXH64(bytes.data(), bytes.size(), 0); }

WideDigest WideDigest::Of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

std::string Digest(std::string_view bytes) { return fmt::format("{:016x}", DigestNumber(bytes)); }

}  // namespace lakefold
