#pragma once

#include <memory>

#include "lakefold/base/stream.h"
#include "lakefold/connect/mysql/binlog/binlog_parser.h"
#include "lakefold/connect/mysql/table.h"

namespace lakefold::mysql {

// One table as it stood at one place in the log. Nobody can alter it while this object lives.
class FrozenTable {
 public:
  // Outside a stream the place is not needed, and then no lock is taken.
  FrozenTable(const Address& address, const TableId& id, bool needs_place);

  const DescribedTable& table() const { return table_; }
  const BinlogPlace& place() const { return place_; }
  int64_t time_us() const { return time_us_; }

  // Gives each row as an upsert, after a truncate if `truncates`. A new call ends the stream of the last.
  static Stream Rows(const std::shared_ptr<FrozenTable>& frozen, const DescribedTable& chosen,
                     const RowLayout& layout, const ChangePosition& position, bool truncates);

 private:
  void Begin(const TableId& id);

  Connection session_;
  std::optional<Connection> lock_;
  DescribedTable table_;
  BinlogPlace place_;
  int64_t time_us_ = 0;
};

}  // namespace lakefold::mysql
