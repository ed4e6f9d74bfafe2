#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace lakefold::cli {

// Appends one value as JSON. Maps and structs are objects; dates, times, bytes (in Base64), NaN and
// the infinities are strings.
void AppendJson(const arrow::Array& values, int64_t row, std::string& out);
void AppendJsonString(std::string_view text, std::string& out);

// One value that is not NULL, for a table or a CSV file. Nested values are JSON.
std::string PlainText(const arrow::Array& values, int64_t row);

}  // namespace lakefold::cli
