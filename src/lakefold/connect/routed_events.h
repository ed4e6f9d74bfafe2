#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>

#include "lakefold/changes/event_decoder.h"
#include "lakefold/connect/reader.h"
#include "lakefold/connect/routed_messages.h"

namespace lakefold {

// Keeps the change events of one part of a file or a topic, grouped by the source table that they change.
class RoutedEvents {
 public:
  // Says where an event is, given its line or its offset.
  using Describer = std::function<std::string(int64_t)>;

  // Reads all `events`, and keeps those that some subscriber of the reader takes. Returns nothing if there is
  // no room for them. `line` tells the line of the latest event of a file.
  static std::optional<RoutedEvents> Route(Reader& reader, const EventDecoder& feed, const RawEvents& events,
                                           const std::function<int64_t()>& line = nullptr);

  // Gives the events of the tables that `feed` has chosen, and those whose table cannot be told. Of a topic's
  // events, it gives only those with offsets from `begin` to before `end`.
  RawEvents For(const EventDecoder& feed, const Describer& describe, int64_t begin = 0,
                int64_t end = std::numeric_limits<int64_t>::max()) const;

  // The newest time of any message that Route() read from a topic, whether it was kept or not.
  int64_t newest_time_ms() const { return newest_time_ms_; }

 private:
  explicit RoutedEvents(std::shared_ptr<Shelf> shelf) : messages_(std::move(shelf)) {}

  RoutedMessages messages_;
  std::map<std::string, bool> is_kept_;  // For each table that had an event, whether a subscriber takes it.
  std::optional<std::string> topic_;
  int32_t partition_ = 0;
  int64_t newest_time_ms_ = 0;
};

}  // namespace lakefold
