#pragma once

#include <set>
#include <string>
#include <vector>

#include "lakefold/base/arrow.h"
#include "lakefold/base/error.h"
#include "lakefold/sql/engine.h"

namespace lakefold {

// Keeps the meaning of `_sent` (base/decoded_changes.h) through one query. In an update that leaves cells
// out, a column of the result is sent if all that it is made from was. If none was, it is NULL and not
// listed. Otherwise its value cannot be known, which is an error.
class PartialUpdates {
 public:
  // Learns how the query uses its inputs' cells. Call it once, before anything is read.
  void Learn(const sql::CompiledQuery& query, const Span& span);

  // Each batch of an input passes through Inspect(), and each of the result through Align(). Any thread may
  // call them.
  BatchPtr Inspect(const BatchPtr& changes) const;
  BatchPtr Align(BatchPtr result) const;

 private:
  Span span_;
  std::vector<sql::TableUse> uses_;  // One for each table whose `_sent` becomes the result's.
  std::set<std::string> operands_;   // The cells of those tables that a computed column or a filter reads.
};

}  // namespace lakefold
