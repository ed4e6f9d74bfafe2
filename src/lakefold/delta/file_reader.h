#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "lakefold/base/io/context.h"
#include "lakefold/base/stream.h"
#include "lakefold/delta/parquet_file.h"
#include "lakefold/delta/protocol/row_set.h"
#include "lakefold/delta/protocol/table_config.h"
#include "lakefold/delta/scan.h"

namespace lakefold::delta {

// Says which rows of a file to read.
struct RowSelection {
  std::function<RowSet()> listed;  // Called at most once, when the file is first read.
  bool keeps_listed = false;       // Whether to read only the listed rows, or else all but those.
};

// Turns a table's data or change files into rows of its schema. Cheap to copy.
class FileReader {
 public:
  // If `change_type` is set, the change files' kChangeTypeColumn is read too, after the table's columns.
  FileReader(const Context& context, std::string root, const TableConfig& config, const ScanOptions& options,
             bool change_type = false);

  const SchemaPtr& schema() const;

  // Returns false if the log shows that the file has none of ScanOptions::wanted.
  bool MayHaveWanted(const AddFile& file) const;

  // Selects the rows that `vector` does not delete.
  RowSelection LiveRows(const std::optional<DeletionVector>& vector) const;

  Stream Read(const FileAction& file, RowSelection rows) const;
  void AddPieces(const FileAction& file, RowSelection rows, std::vector<Piece>& pieces) const;

 private:
  struct Layout;
  class OpenFile;

  RowGroupReader ReaderOf(const FileAction& file, RowSelection rows) const;

  std::shared_ptr<const Layout> layout_;
};

}  // namespace lakefold::delta
