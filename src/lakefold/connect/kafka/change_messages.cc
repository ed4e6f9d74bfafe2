#include "lakefold/connect/kafka/change_messages.h"

#include <fmt/core.h>

namespace lakefold::kafka {

namespace {

std::string DescribeOffset(const Partition& partition, int64_t offset) {
  return fmt::format("{}, offset {}", partition.Describe(), offset);
}

}  // namespace

// A producer may put the id of an Avro schema in a header. It is moved before the datum, where older ones
// have it.
RawEvents ChangeMessages(const std::shared_ptr<PartitionReader>& reader) {
  struct Latest {
    RawEvent event;
    std::string framed_value;
    std::string framed_key;
  };
  const auto latest = std::make_shared<Latest>(
      Latest{{.topic = reader->partition().topic, .partition = reader->partition().number}});
  const auto next = [=]() -> const RawEvent* {
    const std::optional<Message> message = reader->Next();
    if (!message) return nullptr;
    RawEvent& event = latest->event;
    event.value = message->value().value_or("");
    event.key = message->key().value_or("");
    event.offset = message->offset();
    event.time_ms = message->timestamp().time_ms;
    event.header_names.clear();
    for (const auto& [name, id] : message->headers()) {
      event.header_names.push_back(name);
      if (id && name == "__value_schema_id" && message->value())
        event.value = latest->framed_value.assign(*id).append(*message->value());
      if (id && name == "__key_schema_id" && message->key())
        event.key = latest->framed_key.assign(*id).append(*message->key());
    }
    return &event;
  };
  return {next, [=] { return DescribeOffset(reader->partition(), latest->event.offset.value_or(0)); }};
}

RawEvents ChangeMessages(const RoutedEvents& routed, const EventDecoder& feed, const Partition& partition,
                         Range range) {
  return routed.For(feed, std::bind_front(DescribeOffset, partition), range.begin, range.end);
}

RawEvents NotingKeyChanges(RawEvents messages, const Partition& partition, KeyChanges& key_changes) {
  const auto latest = std::make_shared<const RawEvent*>();
  messages.next = [next = std::move(messages.next), latest, partition, &key_changes] {
    *latest = next();
    if (*latest != nullptr) key_changes.NoteTime(partition, (*latest)->time_ms);
    return *latest;
  };
  messages.note_half = [latest, partition, &key_changes](const KeyHalf& half) {
    key_changes.Note(half, {partition, (*latest)->offset.value_or(0)}, (*latest)->time_ms);
  };
  return messages;
}

}  // namespace lakefold::kafka
