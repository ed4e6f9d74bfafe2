#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace lakefold {

// `text` in quotes, with JSON's escapes.
std::string JsonString(std::string_view text);

// Appends one value, of a type of base/types.h, as Spark's to_json writes it: times as ISO 8601, binary as
// base64, maps as objects, and structs without their NULL fields.
void AppendJson(const arrow::Array& values, int64_t row, std::string& json);

}  // namespace lakefold
