#pragma once

#include <arrow/util/type_fwd.h>

#include <optional>
#include <string>
#include <vector>

#include "lakefold/base/arrow.h"
#include "lakefold/delta/protocol/actions.h"

namespace lakefold {

// Describes the keys and the row size of a file that KeyedWriter wrote.
struct KeyOrder {
  int64_t run = 0;  // Files of one run were written together, and their keys do not overlap.
  std::string first_key;
  std::string last_key;
  int64_t row_bytes = 0;  // The mean size of a row in memory.
};

// Describes a Parquet file of rows, marks or hidden values.
struct KeyedFile {
  int64_t live_rows() const { return file.num_records.value_or(0) - file.num_deleted(); }

  delta::AddFile file;
  // The order is absent if another engine wrote the file, or a key's type has widened since. The file must
  // then be rewritten before keys are looked up in it.
  std::optional<KeyOrder> order;
};

// Describes the same columns as the fold, the table and the files each see them, and converts between those.
struct KeyedColumns {
  BatchPtr ToFile(const BatchPtr& batch) const;
  // `batch` has the columns of a file, perhaps one written under an earlier schema.
  BatchPtr FromFile(const BatchPtr& batch) const;
  // Describes the columns at these positions of `folded`, in that order.
  KeyedColumns Only(const std::vector<int>& positions) const;

  SchemaPtr folded;    // In the fold's order.
  SchemaPtr logical;   // In the table's order.
  SchemaPtr physical;  // `logical` under the names that files use.
};

// Says how and where one set of records is stored.
struct SetFormat {
  // Names the type of the column `sequence`.
  std::string SequenceType() const;

  std::string root;
  KeyedColumns columns;
  std::vector<int> keys;   // The keys' positions in `columns.folded`.
  bool is_public = false;  // Whether other engines read the files, and so want statistics.
  // Fetching a record decompresses its pages, which LZ4 does fastest. Not all other engines read it.
  arrow::Compression::type codec = arrow::Compression::LZ4;
  std::optional<int> sequence;  // In type 2, the position in `columns.folded` of a record's sequence value.
};

}  // namespace lakefold
