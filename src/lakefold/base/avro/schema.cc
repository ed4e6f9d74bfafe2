#include "lakefold/base/avro/schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "lakefold/base/text.h"

namespace lakefold::avro {
namespace {

using Json = nlohmann::json;

// These are in the order of TypeKind.
constexpr std::array<std::string_view, 14> kKindNames = {"null",   "boolean", "int",    "long",   "float",
                                                         "double", "bytes",   "string", "record", "enum",
                                                         "array",  "map",     "union",  "fixed"};

Error InvalidSchema(std::string_view problem) {
  return {kMalformedAvro, fmt::format("the Avro schema {}", problem)};
}

Error TooLarge() {
  return {kLimitExceeded, fmt::format("the Avro schema nests more than {} deep, or has more than {} fields",
                                      kMostDepth, WithCommas(kMostNodes))};
}

Json ParseJson(std::string_view text) {
  // A record takes three levels of JSON, and a default may add its own.
  return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > 4 * kMostDepth) throw TooLarge();
    return true;
  });
}

class SchemaParser {
 public:
  explicit SchemaParser(std::deque<Node>& nodes) : nodes_(nodes) {}

  const Node* Parse(const Json& json, const std::string& space) {
    if (json.is_array()) return ParseUnion(json, space);
    const Json& type = json.is_object() ? json.at("type") : json;
    if (type.is_structured()) return Parse(type, space);
    if (!type.is_string()) throw InvalidSchema(fmt::format("has {} in place of a type", type.dump()));
    const std::string name = type == "error" ? "record" : type.get<std::string>();
    const auto kind = static_cast<TypeKind>(std::ranges::find(kKindNames, name) - kKindNames.begin());
    if (kind > TypeKind::kFixed || kind == TypeKind::kUnion ||
        (kind >= TypeKind::kRecord && !json.is_object()))
      return Named(name, space);

    Node& node = nodes_.emplace_back(Node{kind});
    if (!json.is_object()) return &node;
    for (const auto& [key, value] : json.items()) {
      if (key != "fields" && key != "items" && key != "values") node.attributes[key] = value;
    }
    if (kind == TypeKind::kArray || kind == TypeKind::kMap)
      node.parts.push_back(
          Counted(node, Parse(json.at(kind == TypeKind::kArray ? "items" : "values"), space)));
    if (kind == TypeKind::kRecord || kind == TypeKind::kEnum || kind == TypeKind::kFixed)
      Define(node, json, space);
    return &node;
  }

 private:
  static const Node* Counted(Node& whole, const Node* part) {
    whole.node_count += part->node_count;
    whole.depth = std::max(whole.depth, part->depth + (whole.kind == TypeKind::kUnion ? 0 : 1));
    if (whole.node_count > kMostNodes || whole.depth > kMostDepth) throw TooLarge();
    return part;
  }

  const Node* ParseUnion(const Json& branches, const std::string& space) {
    Node& node = nodes_.emplace_back(Node{TypeKind::kUnion});
    for (const Json& branch : branches) {
      node.parts.push_back(Counted(node, Parse(branch, space)));
      if (node.parts.back()->kind == TypeKind::kUnion) throw InvalidSchema("has a union within a union");
    }
    if (node.parts.empty()) throw InvalidSchema("has an empty union");
    return &node;
  }

  // A name is known only once its type is complete, so no type can contain itself.
  void Define(Node& node, const Json& json, std::string space) {
    const std::string written = json.at("name");
    const size_t dot = written.rfind('.');
    if (dot != std::string::npos) {
      space = written.substr(0, dot);
    } else if (json.contains("namespace") && json["namespace"].is_string()) {
      space = json["namespace"];
    }
    node.name = written.substr(dot + 1);
    if (node.kind == TypeKind::kEnum) json.at("symbols").get_to(node.symbols);
    if (node.kind == TypeKind::kFixed) node.fixed_bytes = json.at("size");
    std::set<std::string> names;
    for (const Json& field : node.kind == TypeKind::kRecord ? json.at("fields") : Json::array()) {
      node.fields.push_back({field.at("name"), Counted(node, Parse(field.at("type"), space)), std::nullopt,
                             field.value("aliases", std::vector<std::string>())});
      if (field.contains("default")) node.fields.back().default_value = field["default"];
      if (!names.insert(node.fields.back().name).second)
        throw InvalidSchema(fmt::format("has the field `{}` twice", node.fields.back().name));
    }
    named_[space.empty() ? node.name : space + "." + node.name] = &node;
  }

  const Node* Named(const std::string& name, const std::string& space) const {
    for (const std::string& full_name : {space + "." + name, name}) {
      if (const auto found = named_.find(full_name); found != named_.end()) return found->second;
    }
    throw InvalidSchema(fmt::format("uses the type `{}`, which is unknown or contains itself", name));
  }

  std::deque<Node>& nodes_;
  std::map<std::string, const Node*> named_;
};

}  // namespace

std::string_view KindName(TypeKind kind) { return kKindNames.at(static_cast<size_t>(kind)); }

std::string Node::Text(const std::string& attribute) const {
  const auto found = attributes.find(attribute);
  return found != attributes.end() && found->is_string() ? found->get<std::string>() : "";
}

std::vector<const Node*> Node::Members() const {
  if (kind != TypeKind::kUnion) return {this};
  std::vector<const Node*> members = parts;
  std::erase_if(members, [](const Node* part) { return part->kind == TypeKind::kNull; });
  return members;
}

SchemaHandle Schema::Parse(std::string_view text, std::span<const std::string> referenced) try {
  auto schema = std::make_shared<Schema>();
  SchemaParser parser(schema->nodes_);
  for (const std::string& other : referenced) parser.Parse(ParseJson(other), "");
  schema->root_ = parser.Parse(ParseJson(text), "");
  return schema;
} catch (const Json::exception& error) {
  const std::string_view reason = error.what();
  throw InvalidSchema(fmt::format("is not valid:{}", reason.substr(reason.find(']') + 1)));
}

}  // namespace lakefold::avro
