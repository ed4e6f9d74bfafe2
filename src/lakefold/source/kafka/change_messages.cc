#include "lakefold/source/kafka/change_messages.h"

#include <fmt/core.h>

namespace lakefold::source::kafka {

Messages ChangeMessages(const std::shared_ptr<PartitionReader>& reader, KeyChanges* key_changes) {
  const auto latest = std::make_shared<source::Message>(source::Message{.topic = reader->partition().topic});
  const auto next = [=]() -> const source::Message* {
    const std::optional<Message> message = reader->Next();
    if (!message) return nullptr;
    if (key_changes != nullptr) key_changes->Note(reader->partition(), *message);
    latest->value = message->value().value_or("");
    latest->key = message->key().value_or("");
    latest->offset = message->offset();
    latest->header_names.clear();
    for (const auto& [name, value] : message->headers()) latest->header_names.push_back(name);
    return latest.get();
  };
  return {next, [=] {
            return fmt::format("{}, offset {}", reader->partition().Describe(), latest->offset.value_or(0));
          }};
}

}  // namespace lakefold::source::kafka
