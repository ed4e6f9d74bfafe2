#pragma once

#include <string>

#include "lakefold/sql/duckdb/handles.h"
#include "lakefold/sql/plan/plan.h"

// DuckDB reads Arrow through this table function, which runs on one thread and so keeps the rows in order.
namespace lakefold::sql {

class Database;

// A ScanInput is a scan within one run of a plan. The SQL holds its address, so it must not move meanwhile.
struct ScanInput {
  // Returns the scan as a common table expression.
  std::string ToSql() const;

  const Scan* scan;
  OpenColumns open;
  Database* database;
};

void AddScanFunction(duckdb_connection connection);

}  // namespace lakefold::sql
