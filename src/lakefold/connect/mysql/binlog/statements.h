#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/connect/source.h"

namespace lakefold::mysql {

struct TableId {
  std::string ToString() const { return database + "." + name; }
  auto operator<=>(const TableId&) const = default;

  std::string database;
  std::string name;
};

// Says what a statement that the log has as text may do to tables.
struct LoggedStatement {
  enum class Kind {
    kTruncate,
    kAlter,       // It keeps the table's rows, and the values of the columns that it keeps.
    kRewrite,     // It may make, drop or change rows.
    kChangeRows,  // It is an INSERT or the like, which a session has had logged as text.
  };

  // Returns nothing for a statement that leaves all tables as they are. `database` is the session's default.
  static std::optional<LoggedStatement> Parse(std::string_view text, const std::string& database);

  // Whether it names the table, in any letter case, or drops its database.
  bool Names(const TableId& table) const;
  // Returns what a table that had this name is called afterwards.
  TableId NameAfter(TableId table) const;

  Kind kind = Kind::kRewrite;
  std::vector<TableId> tables;  // A dropped database is a table without a name.
  std::vector<std::pair<TableId, TableId>> renamed_tables;
  Renamings renamed_columns;
  std::vector<std::string> dropped_columns;

  // These are as in the RoutedMessage that the statement would be.
  int64_t number = 0;
  int64_t place = 0;
  int64_t time_us = 0;
};

}  // namespace lakefold::mysql
