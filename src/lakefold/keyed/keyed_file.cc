#include "lakefold/keyed/keyed_file.h"

#include <arrow/type.h>

#include <cstring>

#include "lakefold/base/base64.h"
#include "lakefold/base/error.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/delta/protocol/table_config.h"

namespace lakefold {

BatchPtr KeyedColumns::ToFile(const BatchPtr& batch) const { return Conform(batch, logical); }

BatchPtr KeyedColumns::FromFile(const BatchPtr& batch) const {
  return Conform(delta::Rename(Conform(batch, physical), logical), folded);
}

KeyedColumns KeyedColumns::Only(const std::vector<int>& positions) const {
  arrow::FieldVector in_table;
  arrow::FieldVector in_files;
  for (const int position : positions) {
    const int index = FindField(logical->fields(), folded->field(position)->name()).value();
    in_table.push_back(logical->field(index));
    in_files.push_back(physical->field(index));
  }
  const SchemaPtr schema = arrow::schema(in_table);
  return {schema, schema, arrow::schema(in_files)};
}

KeyIndex KeyIndex::Parse(std::string_view text) {
  const size_t colon = text.find(':');
  KeyIndex index{ParseInteger(text.substr(0, colon)).value_or(0)};
  const auto check = [](bool holds) {
    if (!holds) throw Error(kInvalidData, "the file's key index is damaged");
  };
  check(index.stride > 0);
  const std::string bytes = FromBase64(text.substr(colon + 1));
  for (std::string_view rest = bytes; !rest.empty();) {
    uint32_t size = 0;
    check(rest.size() >= sizeof size);
    std::memcpy(&size, rest.data(), sizeof size);
    rest.remove_prefix(sizeof size);
    check(rest.size() >= size);
    index.keys.emplace_back(rest.substr(0, size));
    rest.remove_prefix(size);
  }
  check(!index.keys.empty());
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

}  // namespace lakefold
