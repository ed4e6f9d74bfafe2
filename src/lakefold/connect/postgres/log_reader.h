#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "lakefold/connect/postgres/log_session.h"
#include "lakefold/connect/postgres/table.h"
#include "lakefold/connect/reader.h"

namespace lakefold::postgres {

// One table's changes in the whole transactions that committed in a stretch of the log.
struct LogStretch {
  Lsn end = 0;
  int64_t changes = 0;
  bool met_unknown_column = false;
  bool met_truncate = false;
  std::set<uint32_t> partitions;  // The object ids of the partitions that had changes.
  std::function<Stream()> rows;   // Each call gives the same rows again.
};

// If `reader` is set, one session reads a range of the log for all tables that `fellows` gives.
struct LogSharing {
  Reader* reader = nullptr;
  std::function<PublishedTables()> fellows;
};

// Returns the log that the streams of the cut share, or null if the table's stream needs a session of its
// own.
std::shared_ptr<const ReceivedLog> SharedLog(const Slot& slot, uint32_t oid, const std::string& publication,
                                             const LogRange& range, const LogSharing& sharing);

struct LogRequest {
  const TableDescription& table;
  const std::vector<ColumnIdentity>& earlier_columns;
  const std::string& publication;
  LogRange range;
  LogSharing sharing;
  Lsn bias = 0;  // See Offset::bias.
};

// Reads and decodes one table's changes. The rows wait in memory, or on disk if they are many.
LogStretch ReadLog(const Context& context, const Slot& slot, const LogRequest& request);

}  // namespace lakefold::postgres
