#pragma once

#include <nlohmann/json.hpp>

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/error.h"

// This folder reads Avro's schemas and its binary encoding. Avro's own C library makes a generic value of
// each datum, which takes several times as long (docs/performance.md).
namespace lakefold::avro {

inline constexpr ErrorCode kMalformedAvro{"MALFORMED_AVRO"};

// A schema may nest so deep, and have so many fields once its named types are written out.
inline constexpr int kMostDepth = 64;
inline constexpr size_t kMostNodes = 100'000;

enum class TypeKind {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kRecord,
  kEnum,
  kArray,
  kMap,
  kUnion,
  kFixed
};

struct Node;

struct RecordField {
  std::string name;
  const Node* type = nullptr;
  std::optional<nlohmann::json> default_value;
  std::vector<std::string> aliases;
};

// One type of a schema.
struct Node {
  // Returns an attribute that is text, such as `logicalType`, or else empty text.
  std::string Text(const std::string& attribute) const;
  // Returns the branches of a union other than null. Any other type is its own only member.
  std::vector<const Node*> Members() const;

  TypeKind kind = TypeKind::kNull;
  std::string name;  // The name of a record, an enum or a fixed, without its namespace.
  std::vector<RecordField> fields;
  std::vector<const Node*> parts;  // An array's item, a map's value, or a union's branches.
  std::vector<std::string> symbols;
  size_t fixed_bytes = 0;
  nlohmann::json attributes = nlohmann::json::object();
  size_t node_count = 1;  // It counts this type and all within it.
  int depth = 1;
};

class Schema {
 public:
  // `referenced` has the texts of schemas that define further names, each after those that it needs.
  // Throws kMalformedAvro, also for a type that contains itself, which no table could hold.
  static std::shared_ptr<const Schema> Parse(std::string_view text,
                                             std::span<const std::string> referenced = {});

  const Node& root() const { return *root_; }

 private:
  std::deque<Node> nodes_;
  const Node* root_ = nullptr;
};

using SchemaHandle = std::shared_ptr<const Schema>;

std::string_view KindName(TypeKind kind);

}  // namespace lakefold::avro
