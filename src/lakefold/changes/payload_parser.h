#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lakefold/base/avro/registry.h"
#include "lakefold/changes/avro_events.h"
#include "lakefold/changes/wire_type.h"

namespace lakefold {

// Parses the value or the key of a message. That is JSON, JSON wrapped as `{schema, payload}`, or Avro in
// Confluent's framing. The schema is most of a wrapped message, so one that starts like an earlier one has
// only its payload parsed.
class PayloadParser {
 public:
  // `registry` may be null.
  explicit PayloadParser(avro::Registry* registry) : registry_(registry) {}

  // Returns the payload, which is valid until the next call, or null if the message has none.
  const JsonNode* Parse(std::string_view text);
  // The type of the latest payload's `after`, or else of the payload itself. It is null without a schema.
  const std::shared_ptr<const WireType>& row_type() const { return row_type_; }

 private:
  struct Wrapper {
    std::string start;
    std::shared_ptr<const WireType> row_type;
  };
  struct Writer {
    avro::SchemaHandle schema;
    std::shared_ptr<const WireType> row_type;
  };

  std::string_view ParseCopy(std::string_view text);
  const JsonNode* TakePayload(std::string_view text);
  const JsonNode* ParseAvro(const avro::Framed& message);

  avro::Registry* const registry_;
  std::string padded_;
  JsonTape tape_;
  std::vector<Wrapper> wrappers_;
  AvroEventTape avro_tape_;
  std::map<std::string, Writer, std::less<>> writers_;  // By the header of their messages.
  std::shared_ptr<const WireType> row_type_;
};

}  // namespace lakefold
