#include "lakefold/changes/payload_parser.h"

#include <fmt/core.h>

#include "lakefold/base/text.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/text_input.h"

namespace lakefold {
namespace {

constexpr size_t kMostWrappers = 64;

std::shared_ptr<const WireType> RowTypeOf(const JsonNode& schema, const JsonNode& payload) {
  const JsonNode* row = &schema;
  if (const JsonNode* fields = schema.Find("fields"); fields != nullptr && payload.Has("source")) {
    for (const JsonNode& field : *fields) {
      if (field.TextOf("field") == "after" && field.TextOf("type") == "struct") row = &field;
    }
  }
  return std::make_shared<const WireType>(ReadConnectSchema(*row));
}

}  // namespace

const JsonNode* PayloadParser::Parse(std::string_view text) {
  if (const std::optional<avro::Framed> framed = avro::Framed::Of(text)) return ParseAvro(*framed);
  text = Trim(text);
  if (text.empty() || text == "null") return nullptr;
  for (const Wrapper& wrapper : wrappers_) {
    if (!text.starts_with(wrapper.start) || !text.ends_with('}')) continue;
    if (!ParseCopy(text.substr(wrapper.start.size(), text.size() - wrapper.start.size() - 1)).empty()) break;
    row_type_ = wrapper.row_type;
    return &tape_.root();
  }
  if (const std::string_view problem = ParseCopy(text); !problem.empty()) {
    throw Error(kMalformedRecord, fmt::format("{}: {}", problem, Excerpt(text)))
        .Help("a change event must be a JSON object, or Avro in Confluent's framing");
  }
  return TakePayload(text);
}

std::string_view PayloadParser::ParseCopy(std::string_view text) {
  padded_.assign(text).append(TextInput::kPaddingBytes, ' ');
  return tape_.Parse({padded_.data(), text.size()});
}

const JsonNode* PayloadParser::TakePayload(std::string_view text) {
  const JsonNode& root = tape_.root();
  const JsonNode* schema = root.Find("schema");
  const JsonNode* payload = root.Find("payload");
  row_type_ = nullptr;
  const auto size_of = [](const JsonNode* part) { return part == nullptr ? 1 : part->size; };
  const bool wrapped = root.Has("payload") &&
                       (payload == nullptr || payload->kind == JsonNode::Kind::kObject) &&
                       root.size == 1 + size_of(payload) + (root.Has("schema") ? size_of(schema) : 0);
  if (!wrapped) return &root;
  if (schema == nullptr || payload == nullptr) return payload;
  row_type_ = RowTypeOf(*schema, *payload);
  if (schema < payload) {
    if (wrappers_.size() == kMostWrappers) wrappers_.erase(wrappers_.begin());
    wrappers_.push_back({std::string(text.substr(0, payload->text.data() - padded_.data())), row_type_});
  }
  return payload;
}

const JsonNode* PayloadParser::ParseAvro(const avro::Framed& message) try {
  if (registry_ == nullptr) {
    throw Error(avro::kRegistryError, "the message is Avro, and only a schema registry has its schema")
        .Help(fmt::format("name the registry, as in {} => 'http://registry:8081'", avro::kRegistryOption));
  }
  auto writer = writers_.find(message.header);
  if (writer == writers_.end()) {
    const avro::SchemaHandle schema = registry_->WriterSchema(message.header);
    writer = writers_.emplace(message.header, Writer{schema, RowTypeOfAvro(schema->root())}).first;
  }
  if (row_type_ != writer->second.row_type) row_type_ = writer->second.row_type;
  avro::DatumCursor cursor(message.datum);
  const JsonNode& payload = avro_tape_.Read(writer->second.schema->root(), cursor);
  cursor.CheckEnd();
  return &payload;
} catch (const Error& error) {
  throw error.code() == avro::kMalformedAvro ? Error(kMalformedRecord, error.message()) : error;
}

}  // namespace lakefold
