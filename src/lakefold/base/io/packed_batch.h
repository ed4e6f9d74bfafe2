#pragma once

#include "lakefold/base/arrow.h"

// These turn a batch into bytes without its schema, and back, for a short stay outside the process's memory.
namespace lakefold {

enum class Packing { kPlain, kCompressed };

BufferPtr PackBatch(const arrow::RecordBatch& batch, Packing packing);
// `packing` must be what PackBatch() was given.
BatchPtr UnpackBatch(BufferPtr bytes, const SchemaPtr& schema, Packing packing);

}  // namespace lakefold
