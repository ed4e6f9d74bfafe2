#include "lakefold/connect/postgres/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/types.h"
#include "lakefold/connect/errors.h"
#include "lakefold/connect/postgres/values.h"

namespace lakefold::postgres {
namespace {

constexpr std::string_view kLeavesOfTable = R"(
  leaves AS (SELECT * FROM pg_class WHERE relkind <> 'p' AND (oid = {0} OR oid IN (SELECT relid FROM pg_partition_tree({0})))))";

constexpr std::string_view kTableQuery = R"(
  WITH {1}
  SELECT concat_ws('/', (SELECT system_identifier FROM pg_control_system()),
                   (SELECT oid FROM pg_database WHERE datname = current_database()), t.oid),
         format('%s.%I', t.relnamespace::regnamespace, t.relname), t.relkind,
         (SELECT md5(string_agg(relfilenode::text, ',' ORDER BY oid)) FROM leaves),
         t.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = t.oid), t.relnatts
  FROM pg_class t WHERE t.oid = {0})";

// `bases` goes from each column's type through domains and one level of arrays.
constexpr std::string_view kColumnsQuery = R"(
  WITH RECURSIVE {1},
  bases (attnum, type, modifier, is_array, depth) AS (
    SELECT attnum, atttypid, atttypmod, false, 0 FROM pg_attribute WHERE attrelid = {0} AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attnum, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, greatest(modifier, typtypmod),
           is_array OR typtype <> 'd', depth + 1
    FROM bases JOIN pg_type t ON t.oid = type
    WHERE typtype = 'd' OR NOT is_array AND typinput = 'array_in'::regproc AND typdelim = ',')
  SELECT DISTINCT ON (attnum) attnum, attname,
         concat_ws(' AS ', format_type(atttypid, atttypmod),
                   (SELECT md5(pg_get_expr(adbin, adrelid)) FROM pg_attrdef WHERE adrelid = {0} AND adnum = attnum AND attgenerated <> '')),
         type, modifier, is_array, attgenerated,
         EXISTS (SELECT FROM pg_index WHERE indrelid = {0} AND (indisprimary OR indisreplident)
                 AND attnum = ANY (indkey[0:indnkeyatts - 1])),
         relreplident = 'f' OR EXISTS (SELECT FROM pg_index WHERE indrelid = {0} AND attnum = ANY (indkey[0:indnkeyatts - 1])
                                       AND CASE relreplident WHEN 'd' THEN indisprimary ELSE indisreplident END),
         EXISTS (SELECT FROM pg_attribute l JOIN leaves ON leaves.oid = l.attrelid WHERE l.attname = a.attname AND l.atthasmissing),
         atttypid
  FROM bases JOIN pg_attribute a USING (attnum) JOIN pg_class t ON t.oid = attrelid
  WHERE attrelid = {0} ORDER BY attnum, depth DESC)";

void AddColumn(const Connection::Row& row, TableDescription& table) {
  const Generated generated = row[6].empty()  ? Generated::kNo
                              : row[6] == "s" ? Generated::kStored
                                              : Generated::kVirtual;
  const TypePtr base = TypeOfOid(std::stoul(row[3]), std::stoi(row[4]));
  table.columns.push_back({{std::stoi(row[0]), row[1], row[2]},
                           row[5] == "t" ? ListType(base) : base,
                           row[7] == "t",
                           row[8] == "t",
                           row[9] == "t",
                           static_cast<uint32_t>(std::stoul(row[10])),
                           generated});
}

}  // namespace

void TableDescription::LeaveOutGenerated(bool keeps_stored) {
  const auto is_unlogged = [&](const Column& column) {
    return column.generated == Generated::kVirtual ||
           (column.generated == Generated::kStored && !keeps_stored);
  };
  for (const Column& column : columns) {
    if (is_unlogged(column)) left_out.push_back(column.name);
  }
  std::erase_if(columns, is_unlogged);
}

// A key that is no column of the table is ignored, as the query may make it.
void TableDescription::Apply(const ColumnOptions& options,
                             const std::vector<ColumnIdentity>& excluded_before) {
  is_bag = options.is_bag();
  for (Column& column : columns) {
    column.is_key = !is_bag && ((column.is_key && column.is_logged_as_old) || options.IsKey(column.name));
    if (options.IsText(column.name)) column.type = arrow::utf8();
    if (!options.Excludes(column.name) &&
        std::ranges::count(excluded_before, column.number, &ColumnIdentity::number) == 0)
      continue;
    if (column.is_key) throw ExcludedKey(column.name, name);
    excluded.push_back(column);
  }
  std::erase_if(columns, [&](const Column& column) {
    return std::ranges::count(excluded, column.number, &ColumnIdentity::number) > 0;
  });
}

RowLayout TableDescription::Layout() const {
  const auto describe = [](const ChangePosition& position) {
    return "LSN " + FormatLsn(static_cast<Lsn>(position.place));
  };
  RowLayout layout{name, {}, "lsn", AppendValue, describe};
  for (const Column& column : columns) layout.columns.push_back({column.name, column.type, column.is_key});
  return layout;
}

std::string LeavesOfTable(uint32_t oid) { return fmt::format(kLeavesOfTable, oid); }

TableDescription DescribeTable(Connection& connection, const std::string& name) {
  const std::string oid =
      connection.QueryRow(fmt::format("SELECT to_regclass({})::oid", QuoteText(name))).front();
  if (oid.empty()) {
    throw Error(kPathNotFound, fmt::format("PostgreSQL has no table {}", name))
        .Help("write its name as in PostgreSQL: public.orders, or public.\"Orders\" if it has capitals");
  }
  const std::string leaves = LeavesOfTable(std::stoul(oid));
  const Connection::Row row =
      connection.QueryRow("BEGIN ISOLATION LEVEL REPEATABLE READ;" + fmt::format(kTableQuery, oid, leaves));
  TableDescription table{
      row[0],           static_cast<uint32_t>(std::stoul(oid)), row[1], row[2].front(), row[3], row[4] == "t",
      std::stoi(row[5])};
  for (const Connection::Row& column : connection.Query(fmt::format(kColumnsQuery, oid, leaves)))
    AddColumn(column, table);
  connection.Query("COMMIT");
  return table;
}

bool ChangedOutsideLog(const TableDescription& table, const std::vector<ColumnIdentity>& earlier,
                       const std::string& earlier_files, int earlier_last_column) {
  const auto is_added = [&](const ColumnIdentity& column) { return column.number > earlier_last_column; };
  const bool kept_all_added =
      std::ranges::count_if(table.columns, is_added) + std::ranges::count_if(table.excluded, is_added) ==
      table.last_column - earlier_last_column;
  return std::ranges::any_of(table.columns, [&](const Column& column) {
    const auto related = std::ranges::find_if(earlier, [&](const ColumnIdentity& old) {
      return old.number == column.number || old.name == column.name;
    });
    if (related != earlier.end()) return *related != column;
    return column.was_filled || table.files != earlier_files || !is_added(column) || !kept_all_added;
  });
}

bool HasRetypedKey(const TableDescription& table, const std::vector<ColumnIdentity>& earlier) {
  return std::ranges::any_of(table.columns, [&](const Column& column) {
    const auto old = std::ranges::find(earlier, column.name, &ColumnIdentity::name);
    return column.is_key && old != earlier.end() && *old != column;
  });
}

}  // namespace lakefold::postgres
