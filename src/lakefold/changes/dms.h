#pragma once

#include "lakefold/changes/event_decoder.h"
#include "lakefold/formats/format.h"

namespace lakefold {

// Gives the rows of one file that AWS DMS has written, as changes. The file's folder names its table, and its
// name and the order of its rows give their positions. `options` must outlive the result.
RawEvents ReadDmsFile(const FileTask& task, const FeedOptions& options);

// Returns the format of such a file's records, which is CSV or Parquet.
const FileFormat& FormatOfDmsFile(const InputFile& file);

}  // namespace lakefold
