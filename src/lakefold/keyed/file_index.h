#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A keyed file has these indexes in its footer. Both divide it into *strides* of equally many rows, and hold
// values as fold::SortKeys encodes them. Parsing throws kInvalidData if an index is damaged.
namespace lakefold {

// Throws kInvalidData unless an index `is_sound`.
void CheckIndex(bool is_sound);

// Holds the first key of each stride.
struct KeyIndex {
  static KeyIndex Parse(std::string_view text);
  std::string Format() const;

  int64_t stride = 1;
  std::vector<std::string> keys;
};

struct SequenceBounds {
  std::string least;
  std::string greatest;
};

// Holds the bounds of the sequence values in strides that a single key fills, so that a batch for a key with
// a long history finds the versions near its events. Most files have no such stride, and so no such index.
struct SequenceIndex {
  static constexpr std::string_view kFooterKey = "lakefold.sequenceIndex";

  static SequenceIndex Parse(std::string_view text);
  std::string Format() const;

  int64_t stride = 1;
  std::string type;  // The type of the sequence, on which its encoding depends.
  std::vector<std::optional<SequenceBounds>> bounds;  // By stride, up to the last that has any.
};

}  // namespace lakefold
