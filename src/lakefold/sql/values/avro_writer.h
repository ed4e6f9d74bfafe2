#pragma once

#include <string>

#include "lakefold/base/avro/schema.h"
#include "lakefold/sql/values/type.h"
#include "lakefold/sql/values/value.h"

namespace lakefold::sql {

// Appends a value in Avro's binary encoding. A record's fields are matched by name, and a union takes its
// first branch that suits the type. Throws kTypeMismatch if the schema cannot hold the value.
void AppendAvro(const Value& value, const Type& type, const avro::Node& schema, std::string& bytes);

}  // namespace lakefold::sql
