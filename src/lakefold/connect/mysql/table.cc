#include "lakefold/connect/mysql/table.h"

#include <arrow/builder.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/types.h"
#include "lakefold/formats/values.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::mysql {
namespace {

TypePtr DecimalTypeOf(std::string_view declared) {
  declared.remove_prefix(declared.find('(') + 1);
  const int64_t digits = ParseInteger(sql::ConsumeDigits(declared)).value_or(0);
  sql::Consume(declared, ",");
  const int64_t scale = ParseInteger(sql::ConsumeDigits(declared)).value_or(0);
  return digits > 0 && digits <= arrow::Decimal128Type::kMaxPrecision
             ? arrow::decimal128(static_cast<int>(digits), static_cast<int>(scale))
             : arrow::utf8();
}

TypePtr TypeOfColumn(const Column& column) {
  // Each entry has the type of a signed column, and then that of an unsigned one.
  static const std::map<std::string, std::pair<TypePtr, TypePtr>> integers = {
      {"tinyint", {arrow::int8(), arrow::int16()}},
      {"smallint", {arrow::int16(), arrow::int32()}},
      {"mediumint", {arrow::int32(), arrow::int32()}},
      {"int", {arrow::int32(), arrow::int64()}},
      {"bigint", {arrow::int64(), arrow::decimal128(20, 0)}}};
  static const std::map<std::string, TypePtr> others = {
      {"float", arrow::float32()}, {"double", arrow::float64()},     {"year", arrow::int16()},
      {"date", arrow::date32()},   {"datetime", TimestampNtzType()}, {"timestamp", TimestampType()}};
  const std::string base = column.base_type();
  if (integers.contains(base))
    return column.declared_type.find("unsigned") == std::string::npos ? integers.at(base).first
                                                                      : integers.at(base).second;
  if (others.contains(base)) return others.at(base);
  if (base == "decimal") return DecimalTypeOf(column.declared_type);
  if (column.declared_type == "bit(1)") return arrow::boolean();
  const bool is_bytes = base.ends_with("blob") || base.ends_with("binary") || base.starts_with("geom") ||
                        base.starts_with("multi") ||
                        sql::IsOneOf(base, "bit vector point linestring polygon");
  return is_bytes ? arrow::binary() : arrow::utf8();
}

// The zero date stands for no date at all.
bool AppendMySqlValue(std::string_view text, const arrow::DataType& type, arrow::ArrayBuilder& builder) {
  static const TimePatterns iso_only;
  if (type.id() == arrow::Type::BOOL)
    text = text == std::string_view("\0", 1) ? "0" : text == "\1" ? "1" : "?";
  if ((type.id() == arrow::Type::DATE32 || type.id() == arrow::Type::TIMESTAMP) &&
      text.starts_with("0000-00-00"))
    text = "";
  return AppendText(text, type, iso_only, builder);
}

std::string IsTable(const TableId& id, std::string_view database_column = "table_schema") {
  return fmt::format("{} = {} AND table_name = {}", database_column, QuoteText(id.database),
                     QuoteText(id.name));
}

// A cascade goes on through the parent's own foreign keys.
void AddCascades(Connection& session, const TableId& child, std::vector<TableId>& visited,
                 std::vector<Cascade>& cascades) {
  if (std::ranges::count(visited, child) > 0) return;
  visited.push_back(child);
  const auto has_effect = [](const std::string& rule) { return rule != "RESTRICT" && rule != "NO ACTION"; };
  for (const Connection::Row& key : session.Query("SELECT constraint_name, unique_constraint_schema, "
                                                  "referenced_table_name, delete_rule, update_rule "
                                                  "FROM information_schema.referential_constraints WHERE " +
                                                  IsTable(child, "constraint_schema"))) {
    if (!has_effect(key[3]) && !has_effect(key[4])) continue;
    Cascade cascade{{key[1], key[2]}, has_effect(key[3])};
    for (const Connection::Row& column : session.Query(
             fmt::format("SELECT referenced_column_name FROM information_schema.key_column_usage WHERE {} "
                         "AND constraint_name = {} AND {} AND referenced_column_name IS NOT NULL",
                         IsTable(child), QuoteText(key[0]), has_effect(key[4]))))
      cascade.followed_columns.push_back(column[0]);
    cascades.push_back(cascade);
    AddCascades(session, cascade.parent, visited, cascades);
  }
}

bool LogsCascades(Connection& session) {
  const std::vector<Connection::Row> rows =
      session.Query("SHOW GLOBAL VARIABLES LIKE 'innodb_native_foreign_keys'");
  return !rows.empty() && rows[0][1] == "OFF";
}

}  // namespace

void DescribedTable::Apply(const ColumnOptions& options, const std::vector<std::string>& excluded_before) {
  for (Column& column : columns) {
    column.is_excluded = options.Excludes(column.name) || ContainsIgnoreCase(excluded_before, column.name);
    if (column.is_excluded && !options.is_bag() && (column.is_key || options.IsKey(column.name)))
      throw ExcludedKey(column.name, id.ToString());
  }
}

std::vector<Column> DescribedTable::KeptColumns() const {
  std::vector<Column> kept = columns;
  std::erase_if(kept, [](const Column& column) { return column.is_excluded; });
  return kept;
}

RowLayout DescribedTable::Layout(const ColumnOptions& options) const {
  const auto describe = [](const ChangePosition& position) {
    return FormatTimestamp(position.changed_at_us) + " UTC";
  };
  RowLayout layout{id.ToString(), {}, "commit", AppendMySqlValue, describe};
  for (const Column& column : KeptColumns()) {
    layout.columns.push_back({column.name, options.IsText(column.name) ? arrow::utf8() : TypeOfColumn(column),
                              !options.is_bag() && (column.is_key || options.IsKey(column.name))});
  }
  return layout;
}

TableId ParseTableId(const std::string& name, const Address& address) {
  const std::vector<std::string> parts = SplitDottedName(name);
  if (parts.size() == 2 || (parts.size() == 1 && !address.database.empty()))
    return {parts.size() == 2 ? parts.front() : address.database, parts.back()};
  throw Error(kInvalidOption, fmt::format("'{}' does not name a database and a table", name))
      .Help("write it as in 'shop.orders'");
}

// Without a primary key, the server marks the first unique index that has no NULLs as one.
DescribedTable DescribeTable(Connection& session, const TableId& id) {
  const std::vector<Connection::Row> found = session.Query(
      "SELECT table_schema, table_name, table_type, engine FROM information_schema.tables WHERE " +
      IsTable(id));
  if (found.empty()) {
    throw Error(kPathNotFound, fmt::format("MySQL has no table {} that this user may read", id.ToString()))
        .Help("write its name in the letter case that the server has");
  }
  const Connection::Row& row = found.front();
  DescribedTable table{.id = {row[0], row[1]},
                       .has_transactions = row[3] == "InnoDB",
                       .why_not_logged = row[2] == "BASE TABLE" ? "" : fmt::format("its type is {}", row[2])};
  for (const Connection::Row& column :
       session.Query("SELECT column_name, IF(data_type IN ('enum', 'set'), data_type, column_type), "
                     "column_key FROM information_schema.columns WHERE " +
                     IsTable(table.id) + " ORDER BY ordinal_position"))
    table.columns.push_back({column[0], ToLower(column[1]), column[2] == "PRI"});
  std::vector<TableId> visited;
  AddCascades(session, table.id, visited, table.cascades);
  if (!table.cascades.empty() && LogsCascades(session)) table.cascades.clear();
  return table;
}

}  // namespace lakefold::mysql
