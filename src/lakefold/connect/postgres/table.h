#pragma once

#include <string>
#include <vector>

#include "lakefold/base/arrow.h"
#include "lakefold/connect/database/logged_rows.h"
#include "lakefold/connect/database/table_choice.h"
#include "lakefold/connect/errors.h"
#include "lakefold/connect/postgres/connection.h"

namespace lakefold::postgres {

// What identifies a column over time.
struct ColumnIdentity {
  int number = 0;
  std::string name;
  std::string declared_type;
  bool operator==(const ColumnIdentity&) const = default;
};

enum class Generated { kNo, kStored, kVirtual };

struct Column : ColumnIdentity {
  TypePtr type;
  bool is_key = false;            // In the primary key or the replica identity.
  bool is_logged_as_old = false;  // The log has its old value for a delete or a change of key.
  bool was_filled = false;        // The column was added with a default, which older rows have.
  uint32_t type_oid = 0;
  Generated generated = Generated::kNo;
};

// A table as the catalog describes it now.
struct TableDescription {
  std::string id;  // The ids of its server, its database and itself, so no other table has the same.
  uint32_t oid = 0;
  std::string name;           // The name with its schema, quoted for SQL.
  char kind = 'r';            // pg_class.relkind.
  std::string files;          // A digest that changes whenever the table is rewritten.
  bool is_inherited = false;  // Whether tables other than its partitions inherit from it.
  int last_column = 0;        // The highest number of any of its columns, dropped or not.
  std::vector<Column> columns;
  std::vector<std::string> left_out;     // The generated columns that have been taken from `columns`.
  std::vector<ColumnIdentity> excluded;  // The columns that an option has taken from `columns`.
  bool is_bag = false;                   // Whether its rows are read as having no key.
  bool reads_heirs = false;              // Whether its rows include those of the tables that inherit from it.

  // Takes out the generated columns, which the log lacks, or with `keeps_stored` only the virtual ones.
  void LeaveOutGenerated(bool keeps_stored);

  // Returns the SQL for after FROM or FOR TABLE. It includes partitions, and heirs only if `reads_heirs`.
  std::string Target() const { return (kind == 'p' || reads_heirs ? "" : "ONLY ") + name; }
  // Applies a stream's options. A column that has been `excluded_before` stays so under a new name.
  void Apply(const ColumnOptions& options, const std::vector<ColumnIdentity>& excluded_before);
  RowLayout Layout() const;
  std::vector<ColumnIdentity> Identities() const { return {columns.begin(), columns.end()}; }
};

// Defines `leaves` in a WITH clause: the rows of pg_class for the table itself, or for its partitions.
std::string LeavesOfTable(uint32_t oid);

// `name` is written as in PostgreSQL's SQL. Throws kPathNotFound.
TableDescription DescribeTable(Connection& connection, const std::string& name);

// Whether rows have got values that the log lacks since the table had the `earlier` columns and files. They
// have if a column was renamed, retyped, added with a default or added again, or is generated in another way.
bool ChangedOutsideLog(const TableDescription& table, const std::vector<ColumnIdentity>& earlier,
                       const std::string& earlier_files, int earlier_last_column);

// Whether a key column has been retyped or replaced since `earlier`, so that rows may have other keys.
bool HasRetypedKey(const TableDescription& table, const std::vector<ColumnIdentity>& earlier);

}  // namespace lakefold::postgres
