#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "lakefold/fold/order/sort_keys.h"

namespace lakefold::fold {

// Looks up keys, as SortKeys encodes them, among rows in ascending order. A single column of integers or
// times is searched as it is, since encoding all its rows would take longer than finding a few.
class KeySearch {
 public:
  explicit KeySearch(arrow::ArrayVector columns);

  int32_t size() const { return size_; }
  // Returns the first row, from `from` on, whose key is not below `key`.
  int32_t LowerBound(std::string_view key, int32_t from) { return Bound(key, from, false); }
  // Returns the first row, from `from` on, whose key is above `key`.
  int32_t UpperBound(std::string_view key, int32_t from) { return Bound(key, from, true); }

 private:
  int32_t Bound(std::string_view key, int32_t from, bool passes_equal);

  const arrow::ArrayVector columns_;
  const int32_t size_;
  // One of these two is set if the keys are such a column without NULLs.
  const int64_t* wide_ = nullptr;
  const int32_t* narrow_ = nullptr;
  std::optional<SortKeys> encoded_;  // Made when it is needed.
};

}  // namespace lakefold::fold
