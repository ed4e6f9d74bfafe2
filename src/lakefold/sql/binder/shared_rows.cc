#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "lakefold/sql/binder/relation.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

// Gives every column a new name in the SQL, since two readings of the same rows must not share names.
Relation UnderNewNames(Program& program, Relation rows) {
  std::map<std::string, std::string> names;
  std::vector<std::string> list;
  const auto rename = [&](std::string& name) {
    const auto [entry, is_new] = names.try_emplace(name, program.NewName());
    if (is_new) list.push_back(fmt::format("{} AS {}", name, entry->second));
    program.plan().lineage.AddColumn(entry->second, name);
    name = entry->second;
  };
  for (Column& column : rows.columns) rename(column.value.sql);
  for (Column& column : rows.left_out) rename(column.value.sql);
  for (std::string& key : rows.order) rename(key);
  if (rows.riders) std::ranges::for_each(rows.riders->columns, rename);
  rows.sql = fmt::format("SELECT {} {}", Join(list), rows.sql);
  return rows;
}

}  // namespace

struct SharedRows {
  Relation rows;
  size_t table = 0;  // A position in Plan::shared_tables.
};

Relation BindShared(const std::string& key, const Environment& environment,
                    const std::function<Relation()>& bind) {
  Program& program = *environment.program;
  std::vector<Plan::SharedTable>& tables = program.plan().shared_tables;
  if (const auto found = program.shared_rows.find(key); found != program.shared_rows.end()) {
    tables[found->second->table].is_read_again = true;
    return UnderNewNames(program, found->second->rows);
  }
  const int volatile_before = program.volatile_calls;
  const int outer_before = program.outer_references;
  Relation rows = bind();
  const bool may_be_correlated = environment.outer != nullptr && program.outer_references > outer_before;
  if (program.volatile_calls == volatile_before || may_be_correlated) return rows;
  tables.push_back({program.NewName(), rows.sql});
  rows.sql = "FROM " + tables.back().name;
  rows.scan.reset();
  program.shared_rows[key] = std::make_shared<SharedRows>(SharedRows{rows, tables.size() - 1});
  return rows;
}

}  // namespace lakefold::sql
