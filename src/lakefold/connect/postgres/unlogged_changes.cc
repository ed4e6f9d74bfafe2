#include "lakefold/connect/postgres/unlogged_changes.h"

#include <fmt/format.h>

#include <algorithm>

namespace lakefold::postgres {
namespace {

constexpr std::string_view kLeavesQuery = R"(
  WITH {} SELECT oid, oid::regclass, relfilenode, pg_relation_size(oid) = 0 FROM leaves)";

// `types` goes from each column's type through domains, arrays and composite types.
constexpr std::string_view kLabelsQuery = R"(
  WITH RECURSIVE types (oid) AS (
    SELECT atttypid FROM pg_attribute WHERE attrelid = {0} AND attnum > 0
    UNION
    SELECT unnest(ARRAY[typbasetype, typelem] || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0))
    FROM types JOIN pg_type USING (oid))
  SELECT count(*), md5(coalesce(string_agg(quote_literal(enumlabel), ',' ORDER BY oid), ''))
  FROM (SELECT oid, enumlabel FROM pg_enum WHERE enumtypid IN (TABLE types) ORDER BY oid LIMIT {1}) labels)";

// Gives the transaction that last attached the leaf, or a table above it.
constexpr std::string_view kAttachedQuery = R"(
  SELECT xmin FROM pg_inherits WHERE inhrelid IN (SELECT relid FROM pg_partition_ancestors({})) ORDER BY age(xmin) LIMIT 1)";

// Gives a row if the leaf {0} has large values and was ever outside the table that the transaction {1} put it
// into. A table's row type keeps the transaction that made the table. Within that transaction, ATTACH
// PARTITION shows by having rewritten the catalog's rows of all inherited columns, but not of the system's.
constexpr std::string_view kBroughtLargeValuesQuery = R"(
  SELECT FROM pg_class c JOIN pg_type t ON t.oid = reltype
  WHERE c.oid = {0} AND pg_relation_size(reltoastrelid) > 0 AND (t.xmin::text <> {1} OR EXISTS (
    SELECT FROM pg_partition_ancestors({0}) JOIN pg_inherits i ON inhrelid = relid
    WHERE i.xmin::text = {1} AND NOT EXISTS (
      SELECT FROM pg_attribute own JOIN pg_attribute system USING (attrelid)
      WHERE attrelid = relid AND own.attinhcount > 0 AND system.attnum < 0
        AND own.xmin = system.xmin AND own.cmin = system.cmin))))";

// Compares two footprints of a table. A row keeps the transaction that wrote it through VACUUM FULL and
// CLUSTER, so an old row shows that a leaf's new file has the rows of its old one.
class Comparison {
 public:
  Comparison(Connection& connection, const TableDescription& table, const Footprint& earlier,
             const Footprint& now)
      : connection_(connection), table_(table), earlier_(earlier), now_(now) {}

  UnloggedChanges Find() {
    for (const auto& [oid, leaf] : earlier_.leaves) {
      if (!now_.leaves.contains(oid)) changes_.removed_partition = leaf.name;
    }
    std::vector<std::string> emptied;
    for (const auto& [oid, leaf] : now_.leaves) {
      const auto before = earlier_.leaves.find(oid);
      if (before == earlier_.leaves.end()) {
        const bool came_with_rows = CameWithRows(oid);
        changes_.changes_values = changes_.changes_values || came_with_rows;
        // A table's first file has the number of the table.
        if (!came_with_rows && leaf.file != oid && !HasKeptItsRows(oid, {.is_empty = true}))
          emptied.push_back(oid);
      } else if (before->second.file != leaf.file && !HasKeptItsRows(oid, before->second)) {
        emptied.push_back(oid);
      }
    }
    if (!emptied.empty()) ExplainRewrite(emptied);
    changes_.changes_values = changes_.changes_values || HasRenamedLabel();
    return changes_;
  }

 private:
  // The rows are read through the table, as the user may have no rights on a partition.
  bool HasRowsUpTo(const std::string& leaf, const std::string& transaction) {
    const std::string bounds = connection_.QueryRow(
        fmt::format("SELECT coalesce(pg_get_partition_constraintdef({}), 'true')", leaf))[0];
    return !connection_
                .Query(
                    fmt::format("SELECT FROM {} WHERE {} AND tableoid = {} AND age(xmin) NOT BETWEEN 0 AND "
                                "age({}::xid) - 1 LIMIT 1",
                                table_.Target(), bounds, leaf, QuoteText(transaction)))
                .empty();
  }

  bool CameWithRows(const std::string& leaf) {
    const std::vector<Connection::Row> attached = connection_.Query(fmt::format(kAttachedQuery, leaf));
    return !attached.empty() &&
           (HasRowsUpTo(leaf, attached[0][0]) || MayHaveBroughtLargeValues(leaf, attached[0][0]));
  }

  // An update makes a row look new, and yet does not log its large values.
  bool MayHaveBroughtLargeValues(const std::string& leaf, const std::string& attached_by) {
    return !connection_.Query(fmt::format(kBroughtLargeValuesQuery, leaf, QuoteText(attached_by))).empty();
  }

  // A leaf that was empty has no old row to show, but TRUNCATE leaves its number of rows unknown.
  bool HasKeptItsRows(const std::string& leaf, const LeafTable& before) {
    if (!before.is_empty)
      return HasRowsUpTo(leaf, std::to_string(static_cast<uint32_t>(earlier_.horizon - 1)));
    return !MayBeAltered() &&
           !connection_.Query("SELECT FROM pg_class WHERE reltuples >= 0 AND oid = " + leaf).empty();
  }

  bool HasOnlyNewFiles() const {
    return std::ranges::none_of(now_.leaves, [&](const auto& leaf) {
      const auto before = earlier_.leaves.find(leaf.first);
      return before != earlier_.leaves.end() && before->second.file == leaf.second.file;
    });
  }

  // An ALTER TABLE that works out a column's values anew writes all rows to new files.
  bool MayBeAltered() {
    if (now_.column_versions == earlier_.column_versions || !HasOnlyNewFiles()) return false;
    return std::ranges::none_of(earlier_.leaves, [&](const auto& leaf) {
      return !leaf.second.is_empty && now_.leaves.contains(leaf.first) &&
             HasKeptItsRows(leaf.first, leaf.second);
    });
  }

  void ExplainRewrite(const std::vector<std::string>& emptied) {
    if (MayBeAltered()) return NoteAlteredColumns();
    if (table_.kind != 'p') return;
    changes_.truncated_partition = now_.leaves.at(emptied.front()).name;
    const std::string rewriters =
        fmt::format("SELECT DISTINCT xmin::text FROM pg_class WHERE oid IN ({})", fmt::join(emptied, ", "));
    changes_.may_be_logged = HasOnlyNewFiles() && connection_.Query(rewriters).size() == 1;
  }

  void NoteAlteredColumns() {
    for (const Column& column : table_.columns) {
      const auto before = earlier_.column_versions.find(column.name);
      const auto after = now_.column_versions.find(column.name);
      if (before == earlier_.column_versions.end() || after == now_.column_versions.end() ||
          before->second == after->second)
        continue;
      changes_.changes_values = true;
      changes_.changes_keys = changes_.changes_keys || column.is_key;
    }
  }

  // A new label comes after the earlier ones, so those keep their digest. The labels of a newly added column
  // may come earlier and look like a renaming, which only costs a copy.
  bool HasRenamedLabel() {
    return now_.labels_digest != earlier_.labels_digest && now_.labels >= earlier_.labels &&
           connection_.QueryRow(fmt::format(kLabelsQuery, table_.oid, earlier_.labels))[1] !=
               earlier_.labels_digest;
  }

  Connection& connection_;
  const TableDescription& table_;
  const Footprint& earlier_;
  const Footprint& now_;
  UnloggedChanges changes_;
};

}  // namespace

Footprint TakeFootprint(Connection& connection, const TableDescription& table) {
  Footprint footprint{
      std::stoull(connection.QueryRow("SELECT txid_snapshot_xmin(txid_current_snapshot())")[0])};
  for (const Connection::Row& row : connection.Query(fmt::format(kLeavesQuery, LeavesOfTable(table.oid))))
    footprint.leaves[row[0]] = {row[1], row[2], row[3] == "t"};
  for (const Connection::Row& row : connection.Query(fmt::format(
           "SELECT attname, xmin FROM pg_attribute WHERE attrelid = {} AND attnum > 0", table.oid)))
    footprint.column_versions[row[0]] = row[1];
  const Connection::Row labels = connection.QueryRow(fmt::format(kLabelsQuery, table.oid, "ALL"));
  footprint.labels = std::stoll(labels[0]);
  footprint.labels_digest = labels[1];
  return footprint;
}

UnloggedChanges FindUnloggedChanges(Connection& connection, const TableDescription& table,
                                    const Footprint& earlier, const Footprint& now) {
  return earlier.horizon == 0 ? UnloggedChanges() : Comparison(connection, table, earlier, now).Find();
}

}  // namespace lakefold::postgres
