#include "lakefold/source/kafka/key_changes.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace lakefold::source::kafka {
namespace {

// A half whose topic has gone on for this long has no partner to come: compaction or the start has cut it
// off.
constexpr int64_t kLongestGapBetweenHalvesMs = 60'000;

// The halves come from one event, and so have the same `source`. Empty if the envelope has been taken off.
std::string SourceOfEvent(std::string_view value) {
  nlohmann::json event = nlohmann::json::parse(value, nullptr, false);
  nlohmann::json& envelope = event.contains("payload") ? event["payload"] : event;
  if (!envelope.contains("source") || !envelope["source"].is_object()) return {};
  envelope["source"].erase("event_serial_no");  // SQL Server numbers the halves.
  return envelope["source"].dump();
}

}  // namespace

void KeyChanges::Note(const Partition& partition, const Message& message) {
  const std::vector<Message::Header> headers = message.headers();
  const bool is_delete = std::ranges::count(headers, "__debezium.newkey", &Message::Header::first) > 0;
  const bool is_insert = std::ranges::count(headers, "__debezium.oldkey", &Message::Header::first) > 0;
  const std::string source = is_delete || is_insert ? SourceOfEvent(message.value().value_or("")) : "";
  const std::scoped_lock lock(mutex_);
  int64_t& newest_ms = newest_ms_[partition.topic];
  newest_ms = std::max(newest_ms, message.timestamp().time_ms);
  if (source.empty()) return;
  Pair& pair = pairs_[partition.topic + source];
  pair.halves.push_back({partition, message.offset()});
  (is_delete ? pair.has_delete : pair.has_insert) = true;
  pair.time_ms = std::max(pair.time_ms, message.timestamp().time_ms);
}

bool KeyChanges::Waits(const Pair& pair) const {
  return pair.has_delete != pair.has_insert &&
         newest_ms_.at(pair.halves[0].partition.topic) - pair.time_ms < kLongestGapBetweenHalvesMs;
}

std::vector<std::string> KeyChanges::HoldBack(Ranges& unread) const {
  const auto is_left_out = [&](const Half& half) { return half.offset >= unread.at(half.partition).end; };
  std::vector<std::string> warnings;
  for (bool moved = true; std::exchange(moved, false);) {
    for (const auto& [source, pair] : pairs_) {
      if (!Waits(pair) && std::ranges::none_of(pair.halves, is_left_out)) continue;
      for (const Half& half : pair.halves) {
        if (is_left_out(half)) continue;
        if (warnings.empty())
          warnings.push_back(fmt::format(
              "offset {} of {} is half of a change of key; it and later messages wait for the other half",
              half.offset, half.partition.Describe()));
        unread.at(half.partition).end = half.offset;
        moved = true;
      }
    }
  }
  return warnings;
}

void KeyChanges::Complete(Ranges& batch) {
  const auto take_if_begun = [&](const auto& entry) {
    const std::vector<Half>& halves = entry.second.halves;
    if (std::ranges::none_of(halves,
                             [&](const Half& half) { return half.offset < batch.at(half.partition).end; }))
      return false;
    for (const auto& [partition, offset] : halves)
      batch.at(partition).end = std::max(batch.at(partition).end, offset + 1);
    return true;
  };
  while (std::erase_if(pairs_, take_if_begun) > 0) {
  }
}

}  // namespace lakefold::source::kafka
