#pragma once

#include <functional>
#include <vector>

#include "lakefold/base/arrow.h"

namespace lakefold {

// Rows in order, pulled a batch at a time. Any thread may pull, but only one at once.
struct Stream {
  SchemaPtr schema;
  std::function<BatchPtr()> next;  // Null from the end on. A batch may be empty.
};

Stream StreamOf(SchemaPtr schema, std::vector<BatchPtr> batches);

// Applies `transform` to each batch as it is pulled.
Stream Transform(Stream input, SchemaPtr schema, std::function<BatchPtr(const BatchPtr&)> transform);

// Applies Conform() to each batch.
Stream Conformed(Stream input, const SchemaPtr& schema);

// The batches of `first` and then those of `second`, which has the same schema.
Stream Chain(Stream first, Stream second);

// Opens one part of a stream, such as a file or a row group.
using Piece = std::function<Stream()>;

// The batches of `pieces` in order. Up to `threads` pieces are read at once, a few batches ahead of the
// reader; a failure is thrown when the reader gets to it.
Stream ReadAhead(SchemaPtr schema, std::vector<Piece> pieces, int threads);

// All remaining rows as one batch.
BatchPtr Collect(const Stream& stream);

}  // namespace lakefold
