#pragma once

#include <span>
#include <string>

#include "lakefold/source/files/file_batch.h"

namespace lakefold::source {

// How to read files of change events, once `options.feed` has surveyed them. The result's options have the
// feed as it then is. `state` is what it knew before, or empty.
FileTable SurveyChangeFiles(const Context& context, ReaderOptions options, const std::string& state,
                            const std::string& path, std::span<const InputFile> files);

}  // namespace lakefold::source
