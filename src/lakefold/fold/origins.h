#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "lakefold/base/arrow.h"

namespace lakefold::fold {

// An origin says which flow, and which of its source tables, brought a decoded change. Marks store it, so
// that one source's snapshot or filter never removes a row that another has brought. Its upper half stands
// for the flow, and both halves are digests of names.
using EventOrigin = int64_t;
using FlowId = uint32_t;

// This is the origin of all other events, and of rows that were written by hand.
inline constexpr EventOrigin kNoOrigin = 0;

FlowId IdOfFlow(std::string_view key);
EventOrigin OriginOf(FlowId flow, std::string_view feed);
inline FlowId FlowOf(EventOrigin origin) { return static_cast<FlowId>(static_cast<uint64_t>(origin) >> 32); }

// Says what a flow's filter has made of a decoded change. Marks store these numbers.
enum class Filtered : int8_t {
  kNo = 0,
  kDeparture = 1,  // A delete that stands for an upsert whose row does not pass the filter.
  kIfPresent =
      2,  // An upsert without the cells that the filter reads. It changes a row, but never makes one.
};

// At a renewal, a source table gives its whole state again, by a new snapshot or a truncate. Each of its keys
// that has no event at that very place is deleted there.
struct Renewal {
  EventOrigin origin = kNoOrigin;
  bool takes_unmarked = false;  // Whether rows without an origin count as this source's.
  bool is_snapshot = false;
  bool is_new = false;  // Whether the current batch has brought it. This is not stored.
};

struct Renewals {
  // Adds those of `more` that are not known yet, as new ones. Returns whether there were any.
  bool Add(const Renewals& more);

  ArrayPtr places;  // The sequence value of each entry, in order. It is null if there are none.
  std::vector<Renewal> entries;
};

}  // namespace lakefold::fold
