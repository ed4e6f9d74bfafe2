#include "lakefold/changes/change.h"

#include <span>

#include "lakefold/base/digest.h"
#include "lakefold/base/text.h"

namespace lakefold {

bool Change::IsKey(std::string_view column, const FeedOptions& options) const {
  if (ContainsIgnoreCase(options.keys, column)) return true;
  if (primary_keys == nullptr) return false;
  for (const JsonNode& name : *primary_keys) {
    if (EqualsIgnoreCase(name.text, column)) return true;
  }
  return false;
}

bool Change::ChangesKey(const FeedOptions& options) const {
  if (before == nullptr || after == nullptr) return false;
  for (const JsonNode& old_value : *before) {
    if (!IsKey(old_value.key, options)) continue;
    const JsonNode* value = after->Find(old_value.key);
    if (value != nullptr && !IsSameValue(*value, old_value)) return true;
  }
  return false;
}

uint64_t DigestOfImage(const JsonNode* image) {
  constexpr uint64_t kOddFactor = 0x9E3779B97F4A7C15;
  uint64_t digest = 0;
  for (const JsonNode& node :
       image == nullptr ? std::span<const JsonNode>() : std::span(image, image->size)) {
    const bool has_text = node.kind != JsonNode::Kind::kArray && node.kind != JsonNode::Kind::kObject;
    digest = (digest + (has_text ? DigestNumber(node.text) : node.size) + static_cast<uint64_t>(node.kind)) *
             kOddFactor;
  }
  return digest;
}

bool IsSameValue(const JsonNode& a, const JsonNode& b) {
  return a.size == 1 && b.size == 1 ? a.kind == b.kind && a.text == b.text : a.ToJson() == b.ToJson();
}

}  // namespace lakefold
