#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lakefold/catalog/report.h"
#include "lakefold/catalog/workspace.h"
#include "lakefold/graph/pipeline.h"
#include "lakefold/mirror/followed_source.h"

namespace lakefold {

// What a comparison of one table with its source has found.
struct Verdict {
  std::string table;
  std::optional<TableDifference> difference;  // There is none if the table could not be compared.
  std::optional<Error> error;
};

// Compares each table that follows a database with a new copy of its source. The changes between the table
// and that copy are applied to a draft, so the source may take writes meanwhile, and nothing is committed.
void VerifyTables(Workspace& workspace, const Pipeline& pipeline, Listener& listener,
                  const std::function<void(const Verdict&)>& report);

}  // namespace lakefold
