#include "lakefold/connect/mysql/server_setup.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "lakefold/base/text.h"
#include "lakefold/connect/mysql/binlog_session.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::mysql {
namespace {

// Roles and wildcards make grants hard to read, so each right is simply tried.
bool IsDenied(const std::function<void()>& attempt) try {
  attempt();
  return false;
} catch (const Error& error) {
  if (error.code() == kIoError || error.code() == kInternal) throw;
  return error.code() == kAccessDenied;
}

void AddMissingSettings(Connection& session, std::vector<std::string>& statements) {
  const std::map<std::string, std::string> needed = {{"binlog_format", "ROW"},
                                                     {"binlog_row_image", "FULL"},
                                                     {"binlog_row_metadata", "FULL"},
                                                     {"binlog_row_value_options", ""},
                                                     {"log_bin", "ON"}};
  for (const Connection::Row& row : session.Query(
           "SHOW GLOBAL VARIABLES WHERE variable_name LIKE 'binlog%' OR variable_name = 'log_bin'")) {
    if (!needed.contains(row[0]) || EqualsIgnoreCase(needed.at(row[0]), row[1])) continue;
    if (row[0] == "log_bin") {
      statements.emplace_back("-- Add log_bin to the server's configuration, and restart it.");
    } else if (session.is_mariadb()) {
      statements.push_back(fmt::format("SET GLOBAL {} = '{}';  -- Add it to the server's configuration too.",
                                       row[0], needed.at(row[0])));
    } else {
      statements.push_back(fmt::format("SET PERSIST {} = '{}';", row[0], needed.at(row[0])));
    }
  }
}

// A replica's log has only its own changes, unless it is told otherwise.
void AddMissingOfReplica(Connection& session, std::vector<std::string>& statements) {
  const auto passes_on = session.Query(
      "SHOW GLOBAL VARIABLES WHERE variable_name IN ('log_slave_updates', 'log_replica_updates') AND value = "
      "'ON'");
  bool is_replica = false;
  if (passes_on.empty()) IsDenied([&] { is_replica = !session.Query("SHOW REPLICA STATUS").empty(); });
  if (is_replica ||
      (passes_on.empty() && session.is_mariadb() && !session.QueryRow("SELECT @@gtid_slave_pos")[0].empty()))
    statements.emplace_back("-- Add log_slave_updates to the server's configuration, and restart it.");
}

void AddMissingOfFilters(const BinlogFilters& filters, const std::string& database,
                         std::vector<std::string>& statements) {
  const auto lists = [&](const std::string& names) {
    return std::ranges::count(sql::Split(names, ","), database) > 0;
  };
  if (filters.only.empty() ? lists(filters.ignored) : !lists(filters.only))
    statements.push_back(fmt::format(
        "-- Have binlog-do-db and binlog-ignore-db in the server's configuration let {} through.", database));
}

}  // namespace

std::vector<std::string> MissingSetup(const Address& address, const std::vector<std::string>& databases) {
  Connection session(address);
  std::vector<std::string> statements;
  AddMissingSettings(session, statements);
  AddMissingOfReplica(session, statements);
  const std::string user = session.QueryRow("SELECT CURRENT_USER()")[0];
  const auto grant = [&](std::string_view rights, const std::string& on) {
    statements.push_back(fmt::format("GRANT {} ON {}.* TO {}@{};", rights, on,
                                     QuoteText(user.substr(0, user.rfind('@'))),
                                     QuoteText(user.substr(user.rfind('@') + 1))));
  };
  BinlogFilters filters;
  if (IsDenied([&] { EndOfLog(session, &filters); })) grant("REPLICATION CLIENT", "*");
  if (IsDenied([&] { StampOfFile(address, "-"); })) grant("REPLICATION SLAVE", "*");
  for (const std::string& database : databases) {
    const std::string name = QuoteName(database);
    AddMissingOfFilters(filters, database, statements);
    const bool may_read = !IsDenied([&] { session.Query("USE " + name); });
    // Reading no table needs the same rights as reading any, and takes no lock.
    const bool may_lock = session.is_mariadb() || !IsDenied([&] {
                            session.Query(fmt::format("LOCK TABLES {}.`lakefold: no table` READ", name));
                          });
    if (!may_read || !may_lock) grant(session.is_mariadb() ? "SELECT" : "SELECT, LOCK TABLES", name);
  }
  return statements;
}

}  // namespace lakefold::mysql
