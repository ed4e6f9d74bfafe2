#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "lakefold/base/context.h"
#include "lakefold/source/files/format.h"
#include "lakefold/source/source.h"

namespace lakefold::source {

// The one hidden column, `_metadata`.
const FieldPtr& MetadataField();

// How a source's files are read.
struct FileTable {
  // As a source gives them.
  SchemaPtr Columns() const;
  SchemaPtr HiddenColumns() const;
  const Format* format;
  std::shared_ptr<const ReaderOptions> options;
  SchemaPtr columns;
};

// The rows of `files` in order, with their partition values and metadata. `table` is called when they are
// opened. The caller sets the position.
Batch BatchOfFiles(const Context& context, std::function<FileTable()> table, std::vector<InputFile> files);

}  // namespace lakefold::source
