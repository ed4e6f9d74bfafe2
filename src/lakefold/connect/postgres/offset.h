#pragma once

#include <string>
#include <vector>

#include "lakefold/base/io/position.h"
#include "lakefold/connect/postgres/unlogged_changes.h"

namespace lakefold::postgres {

// An Offset is the value of a PostgreSQL stream's Position, which is committed with each batch.
struct Offset {
  static constexpr const char* kKind = "postgres";
  static Offset Of(const Position& position);
  Position ToPosition() const;
  uint32_t table_oid() const { return std::stoul(table_id.substr(table_id.rfind('/') + 1)); }

  Lsn lsn = 0;           // The stream has read every transaction that committed before this place.
  int64_t timeline = 0;  // The server's timeline at that place, or 0 if it is not known.
  std::string table_id;
  std::string slot;       // It is empty if the table is followed by comparing copies.
  std::string left_slot;  // The stream's own slot from before it moved to `slot`, which may still exist.
  std::string publication;
  std::string membership;
  std::string transactions;  // The server's txid_current_snapshot(), which changes when a transaction ends.
  // The next four describe the table as it was when the stream last had all of its values.
  std::vector<ColumnIdentity> columns;
  std::string files;
  int last_column = 0;
  Footprint footprint;
  std::vector<ColumnIdentity> excluded;
  // A mirror's stream has these two. The first is the table's stamp (cut.h), unless it must always read by
  // itself. The second is a digest of the versions of its rows, if it is followed by comparing copies.
  std::string stamp;
  std::string rows_digest;
  // This is added to each LSN in `_position`, so that those go on growing after a mirror has moved to another
  // server.
  Lsn bias = 0;
  bool is_abandoned = false;  // Whether the stream no longer holds the log.
  bool needs_copy = false;
  bool has_stored_columns = false;  // Whether the stream gives stored generated columns.
};

}  // namespace lakefold::postgres
