#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/avro/cursor.h"
#include "lakefold/changes/wire_type.h"

namespace lakefold {

// Kafka Connect's Avro converter writes the same events as its JSON converter. So this gives each Avro datum
// the nodes that its JSON would have, and all that follows serves both.
class AvroEventTape {
 public:
  // The result is valid until the next call, and only while the cursor's bytes and the schema are.
  const JsonNode& Read(const avro::Node& type, avro::DatumCursor& cursor);

 private:
  void Add(const avro::Node& type, std::string_view key, avro::DatumCursor& cursor);
  void AddParts(const avro::Node& type, avro::DatumCursor& cursor);
  template <typename Number>
  std::string_view NumberText(Number number);
  std::string_view Base64Text(std::string_view bytes);

  std::vector<JsonNode> nodes_;
  std::string texts_;  // It is sized for a whole datum beforehand, so that views of it stay valid.
  size_t used_bytes_ = 0;
};

// Returns the type of an event's `after`, or of the whole of a flattened row or a key.
std::shared_ptr<const WireType> RowTypeOfAvro(const avro::Node& event);

}  // namespace lakefold
