#include "lakefold/fold/origins.h"

#include <arrow/array/concatenate.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "lakefold/base/digest.h"
#include "lakefold/fold/order/sort_keys.h"

namespace lakefold::fold {

FlowId IdOfFlow(std::string_view key) { return std::max<FlowId>(static_cast<FlowId>(DigestNumber(key)), 1); }

EventOrigin OriginOf(FlowId flow, std::string_view feed) {
  return static_cast<EventOrigin>(uint64_t{flow} << 32 | static_cast<uint32_t>(DigestNumber(feed)));
}

bool Renewals::Add(const Renewals& more) {
  if (more.entries.empty()) return false;
  const ArrayPtr all_places = places ? Unwrap(arrow::Concatenate({places, more.places})) : more.places;
  const size_t known = entries.size();
  std::vector<Renewal> all = std::exchange(entries, {});
  all.insert(all.end(), more.entries.begin(), more.entries.end());

  const SortKeys keys(*all_places);
  std::map<std::pair<std::string_view, EventOrigin>, int32_t> distinct;
  for (int32_t i = 0; i < keys.size(); ++i) distinct.try_emplace({keys[i], all[i].origin}, i);
  std::vector<int32_t> order;
  for (const auto& [place, index] : distinct) {
    order.push_back(index);
    entries.push_back(all[index]);
    if (std::cmp_greater_equal(index, known)) entries.back().is_new = true;
  }
  places = Take(all_places, order);
  return entries.size() > known;
}

}  // namespace lakefold::fold
