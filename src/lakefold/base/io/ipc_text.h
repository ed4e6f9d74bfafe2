#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>

#include "lakefold/base/arrow.h"

// These functions keep a few rows inside JSON, as an Arrow IPC stream in base64.
namespace lakefold {

std::string ToIpcText(const BatchPtr& rows);
BatchPtr FromIpcText(std::string_view text);

// These encode a single column, which FromIpcText() gives as column 0, and a schema without rows.
std::string ToIpcText(const ArrayPtr& values);
std::string ToIpcText(const SchemaPtr& schema);

// Decodes the column that ToIpcText() stored as the member `name` of `object`. Returns null if it is absent.
ArrayPtr ValuesIn(const nlohmann::json& object, const char* name);

}  // namespace lakefold
