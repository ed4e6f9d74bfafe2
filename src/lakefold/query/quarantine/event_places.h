#pragma once

#include <string>

#include "lakefold/base/stream.h"

namespace lakefold {

// Adds a last column of text that says where each row came from, as in "in/7.json, row 3". `rows` are a
// stream's batch with its hidden columns, `schema` is that of the result, and `input` names the stream.
Stream WithPlaces(const Stream& rows, const SchemaPtr& schema, const std::string& input);

}  // namespace lakefold
