#pragma once

#include <string>
#include <vector>

#include "lakefold/connect/database/logged_rows.h"
#include "lakefold/connect/database/table_choice.h"
#include "lakefold/connect/mysql/binlog/statements.h"
#include "lakefold/connect/mysql/connection.h"

namespace lakefold::mysql {

struct Column {
  // Returns the first word of the declared type, such as `int`.
  std::string base_type() const { return declared_type.substr(0, declared_type.find_first_of("( ")); }
  bool operator==(const Column&) const = default;

  std::string name;
  std::string declared_type;  // It is as in `int(10) unsigned`, but without the labels of an ENUM or a SET.
  bool is_key = false;
  bool is_excluded = false;
};

// A foreign key through which the server changes rows and logs nothing of it.
struct Cascade {
  bool operator==(const Cascade&) const = default;

  TableId parent;  // The table that it refers to, directly or by way of others.
  bool follows_deletes = false;
  std::vector<std::string>
      followed_columns;  // An update of one of these columns of the parent has an effect.
};

// A table as the server describes it.
struct DescribedTable {
  // Applies a stream's options. The columns of `excluded_before` stay excluded.
  void Apply(const ColumnOptions& options, const std::vector<std::string>& excluded_before);
  // Returns the columns that are not excluded.
  std::vector<Column> KeptColumns() const;
  RowLayout Layout(const ColumnOptions& options) const;
  std::string QuotedName() const { return QuoteName(id.database) + "." + QuoteName(id.name); }

  TableId id;
  std::vector<Column> columns;
  std::vector<Cascade> cascades;
  bool has_transactions = true;
  std::string why_not_logged;  // If the log cannot carry the table's changes, this says why.
};

// `name` is as in shop.orders or `shop`.`Order lines`, and may leave out the address's database.
TableId ParseTableId(const std::string& name, const Address& address);

// Throws kPathNotFound.
DescribedTable DescribeTable(Connection& session, const TableId& id);

}  // namespace lakefold::mysql
