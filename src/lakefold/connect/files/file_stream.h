#pragma once

#include "lakefold/connect/files/file_source.h"
#include "lakefold/connect/waiting_input.h"

namespace lakefold {

// Opens a stream of the records of files that have not been read, or a series of the exports among them.
std::unique_ptr<Source> OpenFileStream(const Context& context, const FileRead& read,
                                       const StreamStart& start);

// Counts the files that such a stream would read, without inferring their columns. It leaves out those that
// are still being written, and those that arrived before `since_us`.
WaitingInput FindWaitingFiles(const Context& context, const FileRead& read, const StreamStart& start,
                              int64_t since_us = INT64_MIN);

}  // namespace lakefold
