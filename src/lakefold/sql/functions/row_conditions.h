#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "lakefold/base/row_condition.h"
#include "lakefold/sql/plan/plan.h"

namespace lakefold::sql {

struct Typed;
class Program;

// Remembers which of a program's expressions test columns against constants, so that a scan can skip by them.
class RowConditions {
 public:
  // Takes note of `result` if the function `name` is a comparison, a test for NULL or a logical operator.
  void Note(Program& program, std::string_view name, std::span<const Typed> args, const Typed& result);
  // Returns what statistics can decide of the expression with this SQL, under the names of the scan's table.
  RowCondition For(const std::string& sql, const Scan& scan) const;

 private:
  RowCondition Find(const std::string& sql) const;

  std::map<std::string, RowCondition> by_sql_;  // Here, columns have their names in the SQL.
};

// Whether RowConditions::Note() has a use for calls of this function.
bool MayTestColumns(std::string_view name);

}  // namespace lakefold::sql
