#include "lakefold/base/uuid.h"

#include <fmt/core.h>
#include <sys/random.h>

#include <limits>

#include "lakefold/base/error.h"

namespace lakefold {
namespace {

template <typename T>
T RandomBits() {
  T bits{};
  Require(getentropy(&bits, sizeof bits) == 0, "the system gives random bytes");
  return bits;
}

}  // namespace

int64_t RandomId() { return RandomBits<int64_t>() & std::numeric_limits<int64_t>::max(); }

Uuid Uuid::Random() {
  auto uuid = RandomBits<Uuid>();
  uuid.bytes[6] = (uuid.bytes[6] & 0x0f) | 0x40;  // Version 4.
  uuid.bytes[8] = (uuid.bytes[8] & 0x3f) | 0x80;  // The variant of RFC 9562.
  return uuid;
}

std::string Uuid::ToString() const {
  std::string text;
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", bytes[i]);
  }
  return text;
}

}  // namespace lakefold
