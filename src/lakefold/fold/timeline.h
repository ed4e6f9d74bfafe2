#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "lakefold/fold/order/sort_keys.h"

namespace lakefold::fold {

// A moment is a sequence value, given by its position in a Timeline. kNever is NULL: as a start it lies
// before every value, and as an end it leaves the interval open.
using Moment = int32_t;
inline constexpr Moment kNever = -1;

// Holds the sequence values, or the system sequence values, of one slice.
class Timeline {
 public:
  Timeline() = default;
  explicit Timeline(ArrayPtr values) : values_(std::move(values)), keys_(*values_) {}

  Moment MomentAt(int32_t position) const { return keys_.IsNull(position) ? kNever : position; }
  std::string_view KeyOf(Moment moment) const {
    return moment == kNever ? std::string_view() : keys_[moment];
  }
  int Compare(Moment a, Moment b) const { return a == b ? 0 : CompareKeys(KeyOf(a), KeyOf(b)); }
  bool Same(Moment a, Moment b) const { return Compare(a, b) == 0; }
  const ArrayPtr& values() const { return values_; }
  ArrayPtr Gather(std::span<const Moment> moments) const { return Take(values_, moments); }

 private:
  ArrayPtr values_;
  SortKeys keys_;
};

}  // namespace lakefold::fold
