#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace lakefold {

// 63 bits from the system's generator.
int64_t RandomId();

struct Uuid {
  static Uuid Random();
  std::string ToString() const;

  std::array<uint8_t, 16> bytes{};  // In the order of the text form.
};

}  // namespace lakefold
