#pragma once

#include <parquet/properties.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "lakefold/base/arrow.h"
#include "lakefold/base/io/context.h"
#include "lakefold/delta/protocol/actions.h"
#include "lakefold/delta/protocol/paths.h"

namespace lakefold::delta {

struct FileOptions {
  std::string folder;  // A folder inside the table's root, or empty for the root itself.
  int number = 0;      // Starts the file's name, so that the names of one commit sort in order.
  bool statistics = true;
  arrow::Compression::type codec = arrow::Compression::SNAPPY;
  int64_t row_group_rows = 1 << 18;
  bool has_restarts = false;  // See pages/restarts.h. The file must then have a page index.
  // If set, this is called last and may override any Parquet setting.
  std::function<void(parquet::WriterProperties::Builder&)> tune;
};

// Streams rows into one new Parquet file, on the caller's thread. Columns with few values in the first
// batch get dictionaries. A file that is not closed is removed.
class DataFileWriter {
 public:
  // `schema` names and numbers the columns in the file, as TableConfig::physical_schema() does.
  DataFileWriter(const Context& context, const std::string& root, SchemaPtr schema, FileOptions options = {});
  ~DataFileWriter();
  DataFileWriter(const DataFileWriter&) = delete;
  DataFileWriter& operator=(const DataFileWriter&) = delete;

  // `batch` must have the schema's types in the schema's order, but its names may differ.
  void Write(const BatchPtr& batch);
  // The next rows start a new row group.
  void EndRowGroup();

  // Finishes the file, adding `footer` to its key-value metadata. A change file is `CdcFile{writer.Close()}`.
  AddFile Close(const StringMap& footer = {});

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace lakefold::delta
