#pragma once

#include <string>

#include "lakefold/base/avro/schema.h"

namespace lakefold::avro {

// Returns the default of a field, which must have one, in the binary encoding. Throws kMalformedAvro if it
// is no value of the field's type.
std::string EncodedDefault(const RecordField& field);

}  // namespace lakefold::avro
