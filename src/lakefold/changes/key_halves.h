#pragma once

#include <optional>

#include "lakefold/changes/change.h"

// Debezium splits a change of the primary key into a delete and an insert. Headers mark both, but many ways
// of carrying the events drop those.
namespace lakefold {

struct KeyHalf {
  enum class Kind {
    kDelete,
    kInsert,
    kUnmarkedDelete,  // Only an insert at the same place can tell that it is a half.
    kWhole,           // GoldenGate's one event, whose old key's events may lie in another partition.
  };

  Kind kind;
  LogPosition place;  // Both halves have the same place.
};

// Returns which half the event is or may be, if its halves can be matched.
std::optional<KeyHalf> KeyHalfOf(const Change& change, const RawEvent& message, const FeedOptions& options);

bool IsMarkedAsInsertHalf(const RawEvent& message);

// Whether an insert that lacks a value is half of a change of key. No other insert of PostgreSQL's lacks one.
bool LacksValueOfOldKey(const Change& change, const RawEvent& message);

}  // namespace lakefold
