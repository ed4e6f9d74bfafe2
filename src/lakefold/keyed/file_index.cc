#include "lakefold/keyed/file_index.h"

#include <cstring>

#include "lakefold/base/base64.h"
#include "lakefold/base/error.h"
#include "lakefold/base/text.h"

namespace lakefold {

void CheckIndex(bool is_sound) {
  if (!is_sound) throw Error(kInvalidData, "the file's key index is damaged");
}

KeyIndex KeyIndex::Parse(std::string_view text) {
  const size_t colon = text.find(':');
  KeyIndex index{ParseInteger(text.substr(0, colon)).value_or(0)};
  CheckIndex(index.stride > 0);
  const std::string bytes = FromBase64(text.substr(colon + 1));
  for (std::string_view rest = bytes; !rest.empty();) {
    uint32_t size = 0;
    CheckIndex(rest.size() >= sizeof size);
    std::memcpy(&size, rest.data(), sizeof size);
    rest.remove_prefix(sizeof size);
    CheckIndex(rest.size() >= size);
    index.keys.emplace_back(rest.substr(0, size));
    rest.remove_prefix(size);
  }
  CheckIndex(!index.keys.empty());
  return index;
}

std::string KeyIndex::Format() const {
  std::string bytes;
  for (const std::string& key : keys) {
    const auto size = static_cast<uint32_t>(key.size());
    bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(key);
  }
  return std::to_string(stride) + ":" + ToBase64(bytes);
}

// It is written as a key index whose entries are the type and then each stride's bounds, which may be empty.
SequenceIndex SequenceIndex::Parse(std::string_view text) {
  const auto [stride, entries] = KeyIndex::Parse(text);
  CheckIndex(entries.size() % 2 == 1);
  SequenceIndex index{stride, entries.front()};
  for (size_t entry = 1; entry < entries.size(); entry += 2) {
    index.bounds.emplace_back();
    if (!entries[entry].empty()) index.bounds.back() = {entries[entry], entries[entry + 1]};
  }
  return index;
}

std::string SequenceIndex::Format() const {
  KeyIndex entries{stride, {type}};
  for (const std::optional<SequenceBounds>& known : bounds) {
    entries.keys.push_back(known ? known->least : "");
    entries.keys.push_back(known ? known->greatest : "");
  }
  return entries.Format();
}

}  // namespace lakefold
