#pragma once

#include <functional>

#include "lakefold/base/arrow.h"
#include "lakefold/base/avro/cursor.h"

namespace lakefold::avro {

// Returns the type that Spark gives such values. A union of several types other than null is a struct with
// the fields `member0`, `member1` and so on, unless they are int and long, or float and double.
TypePtr ArrowTypeOf(const Node& type);

// Reads one value and appends it to a builder. After a failure the builder is unusable.
using Appender = std::function<void(DatumCursor&, arrow::ArrayBuilder&)>;

// Returns how to read what was written as `writer` into ArrowTypeOf(reader), by Avro's rules for resolving
// schemas. A value that the reader cannot take throws when it is met. Both schemas must outlive the result.
Appender AppenderFor(const Node& writer, const Node& reader);

}  // namespace lakefold::avro
