#include "lakefold/connect/postgres/table_list.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "lakefold/connect/postgres/replica_identity.h"
#include "lakefold/connect/postgres/table.h"

namespace lakefold::postgres {
namespace {

// A table's key is its replica identity if that is an index, and otherwise its primary key. The query takes
// no lock on an ordinary table. The last column says why the table cannot be published without harm, or read
// from the log.
constexpr std::string_view kListQuery = R"(
SELECT nspname, c.relname,
  concat_ws('/', (SELECT system_identifier FROM pg_control_system()),
                 (SELECT oid FROM pg_database WHERE datname = current_database()), c.oid),
  format('%I.%I', nspname, c.relname),
  (SELECT coalesce(json_agg(attname ORDER BY array_position(key.columns, attnum)), '[]') FROM pg_attribute
    WHERE attrelid = c.oid AND attnum = ANY (key.columns)),
  (SELECT json_agg(attname) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
  leaves.are_whole,
  CASE WHEN leaves.has_unlogged THEN 'it is unlogged, or has a foreign partition'
    WHEN leaves.lacks_identity OR c.relkind = 'p' AND key.indimmediate IS NOT TRUE
      THEN 'it has no replica identity, so publishing it would make its updates fail'
    WHEN EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped AND CASE
        WHEN attnum = ANY (key.columns) THEN attgenerated = 'v' OR attgenerated = 's' AND {1}
        ELSE attgenerated = 'v' AND c.relreplident = 'f' END)
      THEN 'its replica identity has a generated column that the log lacks' END
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
LEFT JOIN LATERAL (
  SELECT indkey[0:indnkeyatts - 1]::int2[] AS columns, indimmediate FROM pg_index
  WHERE indrelid = c.oid AND (indisprimary OR indisreplident) ORDER BY indisreplident DESC LIMIT 1) key ON true,
LATERAL (
  SELECT bool_or(l.relkind <> 'r' OR l.relpersistence <> 'p') AS has_unlogged, bool_and(l.relreplident = 'f') AS are_whole,
    bool_or(l.relreplident <> 'f' AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = l.oid AND indimmediate
      AND CASE l.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END)) AS lacks_identity
  FROM pg_class l WHERE l.relkind <> 'p' AND l.oid = ANY (CASE c.relkind
    WHEN 'p' THEN ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)) ELSE ARRAY[c.oid] END)) leaves
WHERE {0} ORDER BY 1, 2)";

constexpr std::string_view kIsMadeByUser =
    R"(c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relpersistence <> 't'
  AND c.oid >= 16384 AND nspname <> 'information_schema'
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'))";

std::vector<SourceTable> TablesWhere(Connection& session, std::string_view condition) {
  const bool lacks_stored_columns = session.server_version() < kVersionWithGeneratedColumns;
  std::vector<SourceTable> tables;
  for (const Connection::Row& row : session.Query(fmt::format(kListQuery, condition, lacks_stored_columns))) {
    if (row[5].empty()) continue;  // It has no column.
    tables.push_back({{row[0], row[1]},
                      row[2],
                      row[3],
                      nlohmann::json::parse(row[4]),
                      nlohmann::json::parse(row[5]),
                      row[7],
                      row[6] == "t"});
  }
  return tables;
}

}  // namespace

std::vector<SourceTable> ListUsersTables(Connection& session) { return TablesWhere(session, kIsMadeByUser); }

SourceTable FindSourceTable(Connection& session, const std::string& name) {
  std::vector<SourceTable> found =
      TablesWhere(session, fmt::format("c.oid = {}", DescribeTable(session, name).oid));
  if (found.empty()) throw Error(kPathNotFound, fmt::format("PostgreSQL has no table {} with columns", name));
  return std::move(found.front());
}

}  // namespace lakefold::postgres
