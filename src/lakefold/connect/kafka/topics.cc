#include "lakefold/connect/kafka/topics.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "lakefold/base/types.h"
#include "lakefold/connect/kafka/change_messages.h"
#include "lakefold/connect/kafka/message_rows.h"

namespace lakefold::kafka {
namespace {

// A Pass is one reading of some ranges. Each has its own client, so that two passes can read the same
// partition, and connects only when it must fetch.
class Pass {
 public:
  explicit Pass(Topics topics) : topics_(std::move(topics)) {}

  std::shared_ptr<PartitionReader> Open(const Partition& partition, Range range) {
    std::call_once(connected_, [&] { client_ = topics_.Connect(); });
    return std::make_shared<PartitionReader>(client_, partition, range);
  }

  // Groups the events of the partition's shared range by table, unless another stream has begun to do that.
  void OfferToRoute(const Partition& partition, Range range) {
    if (IsShared(partition, range))
      topics_.reader->Offer(Question(partition), [&] { return Route(partition); });
  }

  // Returns null if the range must be fetched for this stream alone.
  std::shared_ptr<const RoutedEvents> Routed(const Partition& partition, Range range) {
    if (!IsShared(partition, range)) return nullptr;
    const auto routed = topics_.reader->Once(Question(partition), [&] { return Route(partition); });
    return *routed ? std::shared_ptr<const RoutedEvents>(routed, &**routed) : nullptr;
  }

 private:
  bool IsShared(const Partition& partition, Range range) const {
    const auto shared = topics_.shared_ranges.find(partition);
    return topics_.reader != nullptr && topics_.feed && shared != topics_.shared_ranges.end() &&
           range.begin >= shared->second.begin && range.end <= shared->second.end;
  }

  std::string Question(const Partition& partition) const {
    const auto [begin, end] = topics_.shared_ranges.at(partition);
    return fmt::format("events {} {} {} {} {}", begin, end, partition.Describe(),
                       topics_.feed->DescribeEventLayout(), topics_.DescribeCluster());
  }

  std::optional<RoutedEvents> Route(const Partition& partition) {
    return RoutedEvents::Route(*topics_.reader, *topics_.feed,
                               ChangeMessages(Open(partition, topics_.shared_ranges.at(partition))));
  }

  const Topics topics_;
  std::once_flag connected_;
  std::shared_ptr<Client> client_;
};

std::vector<std::pair<Partition, Range>> NonEmpty(const Ranges& ranges) {
  std::vector<std::pair<Partition, Range>> chosen;
  std::ranges::copy_if(ranges, std::back_inserter(chosen),
                       [](const auto& entry) { return entry.second.begin != entry.second.end; });
  return chosen;
}

}  // namespace

std::shared_ptr<Client> Topics::Connect() const {
  constexpr int64_t kLeastBytes = int64_t{1} << 20;
  constexpr int64_t kMostBytes = int64_t{32} << 20;
  return std::make_shared<Client>(
      properties, std::clamp(context.memory_limit_bytes / 16 / context.threads, kLeastBytes, kMostBytes));
}

std::string Topics::DescribeCluster() const { return fmt::format("{}", properties); }

void Topics::Survey(EventDecoder& surveyor, const Ranges& ranges, KeyChanges* key_changes) const {
  Pass pass(*this);
  const std::vector<std::pair<Partition, Range>> chosen = NonEmpty(ranges);
  if (reader != nullptr)
    context.ParallelFor(chosen.size(),
                        [&](size_t i) { pass.OfferToRoute(chosen[i].first, chosen[i].second); });
  std::vector<std::function<RawEvents()>> parts;
  for (const auto& entry : chosen) {
    parts.emplace_back([&] {
      const auto& [partition, range] = entry;
      const std::shared_ptr<const RoutedEvents> routed = pass.Routed(partition, range);
      RawEvents messages = routed ? ChangeMessages(*routed, surveyor, partition, range)
                                  : ChangeMessages(pass.Open(partition, range));
      if (key_changes == nullptr) return messages;
      if (routed) key_changes->NoteTime(partition, routed->newest_time_ms());
      return NotingKeyChanges(std::move(messages), partition, *key_changes);
    });
  }
  surveyor.Survey(parts, context);
}

void Topics::Recall(EventDecoder& surveyor, const Ranges& ranges) const {
  Pass pass(*this);
  std::vector<std::function<RawEvents()>> parts;
  for (const auto& entry : NonEmpty(ranges))
    parts.emplace_back([&pass, entry] { return ChangeMessages(pass.Open(entry.first, entry.second)); });
  surveyor.Recall(parts, context);
}

Stream Topics::Read(const Ranges& ranges, const SchemaPtr& schema,
                    const std::shared_ptr<std::atomic<int64_t>>& passed) const {
  const auto pass = std::make_shared<Pass>(*this);
  std::vector<Piece> pieces;
  for (const auto& entry : NonEmpty(ranges)) {
    pieces.emplace_back([pass, entry, schema, passed, feed = feed] {
      const auto& [partition, range] = entry;
      if (const std::shared_ptr<const RoutedEvents> routed = pass->Routed(partition, range)) {
        *passed += range.end - range.begin;
        return Conformed(feed->Decode(ChangeMessages(*routed, *feed, partition, range)), schema);
      }
      const std::shared_ptr<PartitionReader> messages = pass->Open(partition, range);
      const Stream rows = feed ? feed->Decode(ChangeMessages(messages)) : MessageRows(messages, schema);
      return Transform(rows, schema, [=, counted = int64_t{0}](const BatchPtr& batch) mutable {
        *passed += messages->passed() - std::exchange(counted, messages->passed());
        return Conform(batch, schema);
      });
    });
  }
  return ReadAhead(schema, std::move(pieces), context.threads);
}

}  // namespace lakefold::kafka
