#pragma once

#include <string>
#include <vector>

#include "lakefold/base/arrow.h"
#include "lakefold/source/postgres/connection.h"

namespace lakefold::source::postgres {

// What identifies a column over time.
struct ColumnIdentity {
  int number = 0;
  std::string name;
  std::string declared_type;
  bool operator==(const ColumnIdentity&) const = default;
};

struct Column : ColumnIdentity {
  TypePtr type;
  bool is_key = false;            // In the primary key or the replica identity.
  bool is_logged_as_old = false;  // The log has its old value for a delete or a change of key.
  bool was_filled = false;        // It was added with a default, which the rows of that time have.
  uint32_t type_oid = 0;
};

// A table as the catalog describes it now.
struct Table {
  std::string id;  // Differs for any other table, on any server.
  uint32_t oid = 0;
  std::string name;  // With its schema, as SQL.
  char kind = 'r';   // pg_class.relkind.
  // Whether updates and deletes of it, or of each of its partitions, can be published.
  bool has_identity = false;
  std::string files;          // Differs whenever it has been rewritten.
  bool is_inherited = false;  // By other tables than its partitions.
  int last_column = 0;        // The highest number that it has given a column, dropped or not.
  std::vector<Column> columns;
  std::vector<std::string> generated_columns;  // The log leaves these out, so `columns` does too.

  // For after FROM or FOR TABLE: without the tables that inherit from it, but with its partitions.
  std::string Target() const { return (kind == 'p' ? "" : "ONLY ") + name; }
  std::vector<ColumnIdentity> Identities() const { return {columns.begin(), columns.end()}; }
};

// `name` is written as in PostgreSQL's SQL. Throws kPathNotFound.
Table DescribeTable(Connection& connection, const std::string& name);

// Whether the change from the columns and files of `earlier` has given rows values that the log does not tell
// of: a column was renamed, changed its type, was added with a default or added again, or is no longer
// generated.
bool ChangedOutsideLog(const Table& table, const std::vector<ColumnIdentity>& earlier,
                       const std::string& earlier_files, int earlier_last_column);

// Whether a key column has been retyped or replaced since `earlier`, so that rows may have other keys.
bool HasRetypedKey(const Table& table, const std::vector<ColumnIdentity>& earlier);

}  // namespace lakefold::source::postgres
