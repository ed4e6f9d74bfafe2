#include "lakefold/source/postgres/publication.h"

#include <fmt/core.h>

#include "lakefold/source/errors.h"

namespace lakefold::source::postgres {
namespace {

// Row filters and column lists came with version 15; as JSON, a column may be absent.
constexpr std::string_view kMembershipQuery = R"(
  SELECT concat_ws('/', p.oid, r.oid), pubinsert AND pubupdate AND pubdelete AND pubtruncate
         AND coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NULL
  FROM pg_publication p LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = {0}
  WHERE pubname = {1} AND {0} IN (SELECT relid FROM pg_get_publication_tables({1})))";

Error Unreplicable(std::string message, std::string help) {
  return Error(kNotReplicable, std::move(message)).Help(std::move(help));
}

bool PublicationExists(Connection& connection, const std::string& publication) {
  return !connection.Query("SELECT FROM pg_publication WHERE pubname = " + QuoteText(publication)).empty();
}

}  // namespace

// Publishing a table that has no replica identity would make its own updates and deletes fail.
void CheckReplicable(Connection& connection, const Table& table) {
  if (connection.QueryRow("SHOW wal_level").front() != "logical") {
    throw Unreplicable("the server's wal_level is not `logical`",
                       "run ALTER SYSTEM SET wal_level = logical, and restart it");
  }
  if (table.kind != 'r' && table.kind != 'p') {
    throw Unreplicable(fmt::format("{} is not a table, so it has no log", table.name),
                       "read it without STREAM");
  }
  const std::string log_all = fmt::format("ALTER TABLE {} REPLICA IDENTITY FULL{}", table.name,
                                          table.kind == 'p' ? ", and the same for each partition" : "");
  if (!table.has_identity) {
    throw Unreplicable(fmt::format("{} has no replica identity", table.name),
                       "give it a primary key, or run " + log_all);
  }
  for (const Column& column : table.columns) {
    if (!column.is_key || column.is_logged_as_old) continue;
    throw Unreplicable(
        fmt::format("the log does not give the key `{}` of a deleted row of {}", column.name, table.name),
        "use its primary key as KEYS, or run " + log_all);
  }
}

std::string Membership(Connection& connection, const Table& table, const std::string& publication) {
  if (!PublicationExists(connection, publication)) return {};
  const std::vector<Connection::Row> rows =
      connection.Query(fmt::format(kMembershipQuery, table.oid, QuoteText(publication)));
  if (rows.empty()) return {};
  if (rows.front()[1] == "t") return rows.front()[0];
  throw Unreplicable(fmt::format("the publication {} leaves out some changes of {}", publication, table.name),
                     "use one that publishes all operations, rows and columns");
}

std::string Publish(Connection& connection, const Table& table, const std::string& publication, bool ours) {
  if (std::string membership = Membership(connection, table, publication); !membership.empty())
    return membership;
  const bool exists = PublicationExists(connection, publication);
  const std::string statement =
      exists ? fmt::format("ALTER PUBLICATION {} ADD TABLE {}", QuoteName(publication), table.Target())
             : fmt::format("CREATE PUBLICATION {} FOR TABLE {} WITH (publish_via_partition_root)",
                           QuoteName(publication), table.Target());
  const std::string help = "have the table's owner run: " + statement;
  if (exists && !ours) {
    const Error error =
        Unreplicable(fmt::format("the publication {} lacks {}", publication, table.name), help);
    throw table.kind == 'p' ? error.Note("for a partitioned table, it also needs publish_via_partition_root")
                            : error;
  }
  try {
    connection.Query(statement);
  } catch (const Error& error) {
    // Another run may have been first.
    if (Membership(connection, table, publication).empty())
      throw error.code() == kAccessDenied ? error.Help(help) : error;
  }
  return Membership(connection, table, publication);
}

}  // namespace lakefold::source::postgres
