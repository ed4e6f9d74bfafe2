#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "lakefold/changes/order/log_point.h"

namespace lakefold {

// Positions start again after a failover, a restore, or in a new trail. An *epoch* is a stretch of a feed
// within which they do not. A new one shows by an event that is clearly later than all others, though its
// position is not. Events may arrive in any order and more than once, so each epoch remembers the bounds of
// what it has had.
class Epochs {
 public:
  // An event's `major` is its own plus this much for each epoch. The epoch that was seen first has the number
  // 0.
  static constexpr sql::Int128 kStride = sql::Int128{10'000'000'000'000} * 10'000'000'000'000;

  // The bounds of some events of one epoch.
  struct Stretch {
    LogPoint lowest;
    LogPoint highest;
    int64_t first_us = 0;
    int64_t last_us = 0;
    int64_t last_change_us = 0;  // A snapshot's time does not count here, as it may be from another clock.
    std::set<int64_t> servers;
    std::map<uint64_t, std::pair<int64_t, int64_t>> gtids;  // The lowest and the highest number, by source.
    std::set<LogPosition> snapshots;                        // The positions of the last few.
    bool has_only_inserts = false;
    std::optional<int64_t> number;  // Once it is given, it never changes.
  };

  void Note(const LogPoint& point, bool is_insert);
  // Adds events that were noted separately. Call Number() once all have been added.
  void Include(const Epochs& more);
  void Number();

  int64_t NumberOf(const LogPoint& point) const;
  // Whether any event was both earlier than `point`, and before it in the log or in an earlier epoch.
  bool HasEventBefore(const LogPoint& point) const;
  // Returns the event that comes last in the last epoch, or null if there is none.
  const LogPoint* Newest() const { return stretches.empty() ? nullptr : &stretches.back().highest; }

  std::vector<Stretch> stretches;  // One for each epoch, oldest first.

 private:
  void Add(const Stretch& added);
  size_t IndexOf(const LogPoint& point) const;
  size_t IndexByTime(const LogPoint& point) const;
};

void to_json(nlohmann::json& json, const Epochs& epochs);
void from_json(const nlohmann::json& json, Epochs& epochs);

}  // namespace lakefold
