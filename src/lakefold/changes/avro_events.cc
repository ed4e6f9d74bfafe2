#include "lakefold/changes/avro_events.h"

#include <fmt/compile.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "lakefold/base/base64.h"
#include "lakefold/base/json_text.h"
#include "lakefold/formats/text_input.h"

namespace lakefold {
namespace {

using avro::TypeKind;

// No value's text is more than this many times as long as its bytes. A float such as -1e15 comes closest.
constexpr size_t kMostTextPerByte = 5;
constexpr size_t kLongestNumberText = 32;

// Without connect.meta.data, only the logical type tells of Connect's own types.
std::string ConnectName(const avro::Node& type) {
  static const std::map<std::string, std::string> by_logical_type = {
      {"decimal", "org.apache.kafka.connect.data.Decimal"},
      {"date", "org.apache.kafka.connect.data.Date"},
      {"time-millis", "org.apache.kafka.connect.data.Time"},
      {"timestamp-millis", "org.apache.kafka.connect.data.Timestamp"},
      {"time-micros", "io.debezium.time.MicroTime"},
      {"timestamp-micros", "io.debezium.time.MicroTimestamp"}};
  if (std::string name = type.Text("connect.name"); !name.empty()) return name;
  if (type.name == "VariableScaleDecimal") return "io.debezium.data.VariableScaleDecimal";
  const auto found = by_logical_type.find(type.Text("logicalType"));
  return found == by_logical_type.end() ? "" : found->second;
}

std::string ConnectKind(const avro::Node& type) {
  if (std::string narrow = type.Text("connect.type"); !narrow.empty()) return narrow;
  if (type.kind == TypeKind::kInt || type.kind == TypeKind::kLong)
    return type.kind == TypeKind::kInt ? "int32" : "int64";
  if (type.kind == TypeKind::kEnum || type.kind == TypeKind::kNull) return "string";
  if (type.kind == TypeKind::kRecord) return "struct";
  return std::string(type.kind == TypeKind::kFixed ? "bytes" : avro::KindName(type.kind));
}

// Returns the schema that the JSON converter would have written.
nlohmann::json ConnectSchema(const avro::Node& written) {
  const std::vector<const avro::Node*> members = written.Members();
  const avro::Node& type = members.size() == 1 ? *members.front() : written;
  nlohmann::json schema = {
      {"type", ConnectKind(type)}, {"name", ConnectName(type)}, {"optional", &type != &written}};
  nlohmann::json& parameters = schema["parameters"] = nlohmann::json::object();
  if (type.Text("logicalType") == "decimal")
    parameters = {{"scale", type.attributes.value("scale", nlohmann::json(0))},
                  {"connect.decimal.precision", type.attributes.value("precision", nlohmann::json())}};
  if (const auto given = type.attributes.find("connect.parameters");
      given != type.attributes.end() && given->is_object())
    parameters.update(*given);
  if (type.kind == TypeKind::kArray) schema["items"] = ConnectSchema(*type.parts.front());
  if (type.kind == TypeKind::kMap)
    schema.update({{"keys", {{"type", "string"}}}, {"values", ConnectSchema(*type.parts.front())}});
  if (type.kind == TypeKind::kRecord) schema["fields"] = nlohmann::json::array();
  for (const avro::RecordField& field : type.fields) {
    nlohmann::json& part = schema["fields"].emplace_back(ConnectSchema(*field.type));
    part["field"] = field.name;
    if (field.default_value && field.default_value->is_primitive()) part["default"] = *field.default_value;
  }
  return schema;
}

const avro::Node& RowOf(const avro::Node& event) {
  const auto field = [&](std::string_view name) {
    return std::ranges::find(event.fields, name, &avro::RecordField::name);
  };
  const bool is_envelope = field("source") != event.fields.end() && field("after") != event.fields.end() &&
                           field("op") != event.fields.end();
  return is_envelope ? *field("after")->type : event;
}

}  // namespace

template <typename Number>
std::string_view AvroEventTape::NumberText(Number number) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (!std::isfinite(number)) return std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
  }
  char* const begin = &texts_[used_bytes_];
  const std::string_view text(begin, fmt::format_to(begin, FMT_COMPILE("{}"), number));
  used_bytes_ += text.size();
  return text;
}

std::string_view AvroEventTape::Base64Text(std::string_view bytes) {
  char* const begin = &texts_[used_bytes_];
  const std::string_view text(begin, std::ranges::copy(ToBase64(bytes), begin).out);
  used_bytes_ += text.size();
  return text;
}

// A call for each value would take a third of the time.
[[gnu::always_inline]] inline void AvroEventTape::Add(const avro::Node& written, std::string_view key,
                                                      avro::DatumCursor& cursor) {
  const avro::Node& type =
      written.kind == TypeKind::kUnion ? *written.parts[cursor.Index(written.parts.size())] : written;
  const auto add = [&](JsonNode::Kind kind, std::string_view text) {
    JsonNode& node = nodes_.emplace_back();
    node.kind = kind;
    node.key = key;
    node.text = text;
  };
  switch (type.kind) {
    case TypeKind::kNull:
      return add(JsonNode::Kind::kNull, "null");
    case TypeKind::kBoolean:
      return add(JsonNode::Kind::kBoolean, cursor.Boolean() ? "true" : "false");
    case TypeKind::kInt:
    case TypeKind::kLong:
      return add(JsonNode::Kind::kNumber, NumberText(cursor.Long()));
    case TypeKind::kFloat:
      return add(JsonNode::Kind::kNumber, NumberText(cursor.Float<float>()));
    case TypeKind::kDouble:
      return add(JsonNode::Kind::kNumber, NumberText(cursor.Float<double>()));
    case TypeKind::kBytes:
    case TypeKind::kFixed:
      return add(JsonNode::Kind::kString, Base64Text(cursor.BytesOf(type)));
    case TypeKind::kString:
      return add(JsonNode::Kind::kString, cursor.String());
    case TypeKind::kEnum:
      return add(JsonNode::Kind::kString, type.symbols[cursor.Index(type.symbols.size())]);
    default:
      add(type.kind == TypeKind::kArray ? JsonNode::Kind::kArray : JsonNode::Kind::kObject, {});
      return AddParts(type, cursor);
  }
}

void AvroEventTape::AddParts(const avro::Node& type, avro::DatumCursor& cursor) {
  const size_t whole = nodes_.size() - 1;
  for (const avro::RecordField& field : type.fields) Add(*field.type, field.name, cursor);
  if (type.kind != TypeKind::kRecord) {
    cursor.ForEachItem(type, [&] {
      Add(*type.parts.front(), type.kind == TypeKind::kMap ? cursor.String() : std::string_view(), cursor);
    });
  }
  nodes_[whole].size = nodes_.size() - whole;
}

const JsonNode& AvroEventTape::Read(const avro::Node& type, avro::DatumCursor& cursor) {
  const size_t room = kMostTextPerByte * cursor.rest().size() + kLongestNumberText;
  if (texts_.size() < room) texts_.resize(room);
  used_bytes_ = 0;
  nodes_.clear();
  Add(type, {}, cursor);
  if (nodes_.front().kind != JsonNode::Kind::kObject) avro::DatumCursor::Fail("is no record");
  return nodes_.front();
}

std::shared_ptr<const WireType> RowTypeOfAvro(const avro::Node& event) {
  std::string text = JsonText(ConnectSchema(RowOf(event)));
  const size_t length = text.size();
  JsonTape tape;
  if (!tape.Parse(std::string_view(text.append(TextInput::kPaddingBytes, ' ')).substr(0, length)).empty())
    throw Error(kLimitExceeded, "the rows of the Avro schema nest more than 30 deep");
  return std::make_shared<const WireType>(ReadConnectSchema(tape.root()));
}

}  // namespace lakefold
