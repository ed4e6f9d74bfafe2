#pragma once

#include <nlohmann/json.hpp>

#include <set>
#include <string>
#include <vector>

// The rules as docs/reference/rules.md words them, recomputed from all events with no thought for speed. It
// shares no code with the fold.
namespace lakefold::test {

using Json = nlohmann::json;

struct ModelEvent {
  enum class Kind { kUpsert, kDelete, kTruncate };

  Kind kind = Kind::kUpsert;
  Json row;  // An object of the kept columns that the event's source has.
  Json sequence;
  Json system_sequence;
  Json sent;              // The list of COLUMNS TO UPDATE, in lower case, or null.
  bool is_whole = false;  // A snapshot's row, whose NULLs are sent whatever the feed ignores.
};

struct ModelFlow {
  enum class Type { kScd1, kScd2, kBitemporal };

  Type type = Type::kScd1;
  std::set<std::string> keys;
  std::set<std::string> untracked;
  std::set<std::string> ignore_nulls;
  std::set<std::string> always_sent;
};

// The table after `events`, which are in arrival order. A row leaves out its NULL columns and fields.
std::vector<Json> ModelTable(const ModelFlow& flow, const std::vector<ModelEvent>& events);

}  // namespace lakefold::test
