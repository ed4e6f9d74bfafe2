#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

// Fetching one value from a compressed page of text would mean unpacking all before it. So lakefold packs
// such a page in groups of values, each of which copies only from itself and from the *head* of the page.
// That is still plain Snappy. A *restart* says where a group begins, and docs/reference/format.md says where
// a file keeps those.
namespace lakefold::delta {

// This key of a file's footer says that its chunks of text are followed by their pages' restarts.
inline constexpr std::string_view kRestartsFooterKey = "lakefold.restarts";

// The restarts of one page, as they are stored. A page without any has only zeros.
struct PageRestarts {
  static constexpr int kGroupValues = 16;
  static constexpr int kHeadGroups = 4;
  static constexpr int kGroups = 64;

  struct Restart {
    uint16_t packed_offset = 0;
    uint16_t unpacked_offset = 0;
  };

  // Returns the restart of a group, or null if it has none.
  const Restart* Find(int64_t group) const {
    if (group < kHeadGroups || group >= kGroups) return nullptr;
    return restarts[group - kHeadGroups].packed_offset == 0 ? nullptr : &restarts[group - kHeadGroups];
  }

  uint32_t ComputeChecksum() const;

  std::array<Restart, kGroups - kHeadGroups> restarts{};
  uint32_t checksum = 0;
};

// Packs a page of plain byte arrays, whose first `has_levels` item is its definition levels, into `packed`.
// Returns false, and leaves `restarts` empty, if the page is too small to gain or too large for their
// offsets.
bool PackWithRestarts(std::string_view page, bool has_levels, std::string& packed, PageRestarts& restarts);

}  // namespace lakefold::delta
