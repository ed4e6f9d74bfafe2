#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "lakefold/connect/database/row_changes.h"
#include "lakefold/connect/postgres/table.h"

namespace lakefold::postgres {

// Reads the fields of a message in turn. Numbers are big-endian.
class Fields {
 public:
  explicit Fields(std::string_view bytes) : rest_(bytes) {}

  std::string_view Bytes(size_t size);
  char Byte() { return Bytes(1).front(); }
  uint64_t Number(size_t size);
  std::string_view Name();
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

// Turns one table's messages, in version 1 of the logical replication protocol, into its changes.
class ChangeDecoder {
 public:
  // The log may still call columns by their `earlier` names. The arguments must outlive the decoder.
  ChangeDecoder(const TableDescription& table, const std::vector<ColumnIdentity>& earlier, LoggedRows& rows)
      : table_(table), earlier_(earlier), changes_(rows, table.is_bag) {}

  void Begin(Lsn commit_lsn, int64_t time_us) {
    changes_.Begin(static_cast<int64_t>(commit_lsn_ = commit_lsn), time_us);
  }
  // Decodes any message but those that begin and end a transaction.
  void Decode(char kind, Fields fields);

  int64_t changes() const { return changes_.count(); }
  // Whether the log has had a column that is known under no name, or has lacked a generated one, so that
  // values were left out.
  bool met_unknown_column() const { return met_unknown_column_; }
  bool met_truncate() const { return met_truncate_; }
  // The object ids of the partitions that had changes.
  const std::set<uint32_t>& partitions() const { return partitions_; }

 private:
  void ReadRelation(Fields& fields);
  std::optional<size_t> ColumnCalled(std::string_view name, uint32_t type_oid, int32_t modifier);
  void ReadTuple(Fields& fields, std::vector<WireCell>& cells) const;
  void ReadUpdate(Fields& fields);
  void ReadTruncate(Fields& fields);

  struct LoggedColumn {
    std::optional<size_t> position;  // The column's index among the table's present columns, if it is one.
    bool has_old_value = false;
  };

  const TableDescription& table_;
  const std::vector<ColumnIdentity>& earlier_;
  RowChanges changes_;
  std::vector<LoggedColumn> logged_;
  std::vector<WireCell> old_cells_;
  std::vector<WireCell> new_cells_;
  Lsn commit_lsn_ = 0;
  std::optional<std::string> unlogged_key_;  // A key column that the replica identity lacks at this place.
  bool met_unknown_column_ = false;
  bool met_truncate_ = false;
  std::optional<uint32_t> just_described_;  // Another relation, if the last message described one.
  std::set<uint32_t> partitions_;
};

}  // namespace lakefold::postgres
