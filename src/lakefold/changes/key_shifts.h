#pragma once

#include <nlohmann/json_fwd.hpp>

#include <memory>
#include <optional>
#include <vector>

#include "lakefold/changes/arrivals.h"
#include "lakefold/changes/change.h"

namespace lakefold {

// The rows that had taken new keys when a file, a part of one, or a partition ended amid changes of key.
struct ShiftTail {
  int64_t time_us = 0;
  LogPosition position;
  std::shared_ptr<const Arrivals::Digests> arrivals;
};

// Follows statements such as `SET id = id + 1` through a feed's events (see arrivals.h). Events may be
// missing or out of order, so only an unbroken run of changes of key, all at one time, is taken for one
// statement.
class KeyShifts {
 public:
  // A run may have begun in one of `tails`.
  KeyShifts(const FeedOptions& options, const std::vector<ShiftTail>& tails)
      : options_(options), tails_(tails) {}

  // Call this for each change in turn. It sets `keeps_old_key`.
  void Follow(Change& change, const RawEvent& message);

  std::optional<ShiftTail> tail() const;

 private:
  void StartOrGoOn(const Change& change);
  bool ShowsWholeRow(const Change& change) const;
  RowText TextOf(const Change& change, const JsonNode* base, const JsonNode* top) const;

  const FeedOptions& options_;
  const std::vector<ShiftTail>& tails_;
  Arrivals arrivals_;
  std::optional<LogPoint> latest_;
  bool follows_delete_ = false;
};

// Returns the tails that a later batch may need, unless they are too large to store with each commit.
std::vector<ShiftTail> StorableShifts(const std::vector<ShiftTail>& tails);

void to_json(nlohmann::json& json, const ShiftTail& tail);
void from_json(const nlohmann::json& json, ShiftTail& tail);

}  // namespace lakefold
