#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "lakefold/changes/event_decoder.h"
#include "lakefold/connect/kafka/client.h"
#include "lakefold/connect/kafka/key_changes.h"
#include "lakefold/connect/reader.h"

namespace lakefold::kafka {

// Reads ranges of the topics that one stream subscribes to. It lives as long as any batch of that stream.
struct Topics {
  std::shared_ptr<Client> Connect() const;

  // Returns a text that is the same for streams that reach the same cluster as the same user.
  std::string DescribeCluster() const;

  // Has `surveyor` learn from the messages of `ranges`, and tells `key_changes` of them unless that is null.
  void Survey(EventDecoder& surveyor, const Ranges& ranges, KeyChanges* key_changes) const;

  // Has `surveyor` recall the messages of `ranges`, which have been read before.
  void Recall(EventDecoder& surveyor, const Ranges& ranges) const;

  // Gives the messages of `ranges` as rows of `schema`, and counts in `passed` the offsets that it has read.
  Stream Read(const Ranges& ranges, const SchemaPtr& schema,
              const std::shared_ptr<std::atomic<int64_t>>& passed) const;

  const Context& context;
  Properties properties;
  std::optional<EventDecoder> feed;  // Set if the messages are decoded as change events.
  // If this is set, the change events in `shared_ranges` are fetched once for all streams of the cut.
  Reader* reader = nullptr;
  Ranges shared_ranges;
};

}  // namespace lakefold::kafka
