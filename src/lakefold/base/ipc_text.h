#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>

#include "lakefold/base/arrow.h"

// A few rows inside JSON: an Arrow IPC stream, in base64.
namespace lakefold {

std::string ToIpcText(const BatchPtr& rows);
BatchPtr FromIpcText(std::string_view text);

// The same for one column, which is read back as the batch's first; and for columns without rows.
std::string ToIpcText(const ArrayPtr& values);
std::string ToIpcText(const SchemaPtr& schema);

// The column that is the member `name` of `object`, or null if there is none.
ArrayPtr ValuesIn(const nlohmann::json& object, const char* name);

}  // namespace lakefold
