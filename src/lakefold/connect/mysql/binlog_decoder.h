#pragma once

#include <functional>
#include <span>

#include "lakefold/connect/mysql/bookmark.h"
#include "lakefold/connect/mysql/table_history.h"

namespace lakefold::mysql {

struct DecodedBinlog {
  int64_t changes = 0;
  bool lacks_values = false;     // Whether only a new copy can make the table whole.
  bool has_cascaded = false;     // Whether a foreign key may have changed its rows.
  std::function<Stream()> rows;  // Each call gives the same rows again.
};

struct BinlogDecoding {
  const ServerFacts& server;
  const TableHistory& history;
  const DescribedTable& table;  // The table as of the end of the last part.
  const ColumnOptions& options;
};

// Decodes one table's changes in the parts, and moves `bookmark` past them. The rows wait in memory, or on
// disk if they are many.
DecodedBinlog DecodeBinlog(const Context& context, const BinlogDecoding& decoding,
                           std::span<const BinlogPart> parts, Bookmark& bookmark);

}  // namespace lakefold::mysql
