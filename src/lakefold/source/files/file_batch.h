#pragma once

#include <memory>
#include <vector>

#include "lakefold/base/context.h"
#include "lakefold/source/files/format.h"
#include "lakefold/source/source.h"

namespace lakefold::source {

// The one hidden column, `_metadata`.
const FieldPtr& MetadataField();

// The rows of `files` in order, with their partition values and metadata. The caller sets the position.
Batch BatchOfFiles(const Context& context, const Format& format,
                   const std::shared_ptr<const ReaderOptions>& options, const SchemaPtr& columns,
                   std::vector<InputFile> files);

}  // namespace lakefold::source
