#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/sql/syntax/query.h"

namespace lakefold::sql {

// Something that a query reads and the caller must provide, with its constant arguments worked out.
struct TableReference {
  // A table's name as written, `LIVE.` included; ``json.`path` `` has those two parts. Or a function's name.
  Name name;
  // Such as read_files, cloud_files, table_changes or event_log. `range` and generators are not references.
  bool is_function = false;
  // A function's unnamed arguments as text. `TABLE(t)` and a bare name give a name that ParseName reads.
  std::vector<std::string> arguments;
  // `WITH (...)`, `name => value` arguments that are not NULL, and the entries of a `map(...)` argument.
  std::vector<Option> options;
  bool stream = false;  // Written with STREAM.
  std::optional<int64_t> version;
  std::optional<int64_t> timestamp_us;
  Span span;
};

// All that `query` reads, in subqueries too, in the order of its text. Names defined by WITH are left out.
// `now_us` is what current_timestamp() gives in an argument.
std::vector<TableReference> TableReferences(const Query& query, int64_t now_us = 0);

}  // namespace lakefold::sql
