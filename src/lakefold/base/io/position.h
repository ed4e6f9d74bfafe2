#pragma once

#include <nlohmann/json.hpp>

#include <string>

namespace lakefold {

// A Position says how far a source has been read. A table stores it in the same commit as the rows, and only
// a source of its `kind` interprets the `value`. docs/reference/format.md lists the kinds.
struct Position {
  std::string kind;
  int version = 1;  // The version of the form of `value`, which each kind numbers separately.
  nlohmann::json value;

  bool operator==(const Position&) const = default;
};

}  // namespace lakefold
