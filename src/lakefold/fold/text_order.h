#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "lakefold/fold/order/spelt_order.h"
#include "lakefold/fold/slice.h"

namespace lakefold::fold {

// Throws kMisorderedText if the text in two sequence values that the fold compares sorts in another order
// than the numbers or times that it spells. It does nothing unless the rules ask for it.
class TextOrderCheck {
 public:
  TextOrderCheck(const Rules& rules, const Universe& universe);

  // Compares all of the slice's sequence values with those of truncates and snapshots.
  void CheckAgainstWholeTable();
  // Compares the sequence values of one key with each other.
  void Check(const KeyRecords& key);

 private:
  void CheckPair(const Timeline& timeline, std::string_view a, std::string_view b);
  void CheckAxis(const KeyRecords& key, const Timeline& timeline, Moment Place::* axis);

  const Rules& rules_;
  const Universe& universe_;
  bool checks_business_time_;
  bool checks_system_time_;
  std::vector<std::string_view> sorted_;
  std::map<const Timeline*, DateReadings> readings_;  // Found only when a pair of dates is in doubt.
};

}  // namespace lakefold::fold
