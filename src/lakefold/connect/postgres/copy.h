#pragma once

#include <memory>
#include <string>

#include "lakefold/base/stream.h"
#include "lakefold/connect/postgres/table.h"

namespace lakefold::postgres {

// The database as it stood at one place in its log. Other sessions can read it for as long as `holder` lives.
struct ExportedSnapshot {
  // Begins a transaction that sees this snapshot.
  void Enter(Connection& session) const;

  std::shared_ptr<Connection> holder;
  std::string name;
  Lsn lsn = 0;  // 0 if no stream goes on from it.
  int64_t time_us = 0;
  Lsn bias = 0;  // See Offset::bias.
};

// Gives every row of the table in `snapshot` as an upsert, from a session of its own. If `truncates` is set,
// a truncate at the same position comes first, and so deletes the keys that the copy lacks.
Stream CopyTable(const Address& address, std::shared_ptr<const TableDescription> table,
                 const ExportedSnapshot& snapshot, bool truncates);

}  // namespace lakefold::postgres
