#pragma once

#include <vector>

#include "lakefold/graph/pipeline.h"

namespace lakefold {

// Holds a flow as written, before its target is looked up.
struct WrittenFlow {
  Flow flow;
  sql::Name target;
};

// Holds the statements of a project's files, in order. SET and USE hold to the end of their file.
struct Definitions {
  std::vector<Dataset> datasets;  // Their flows are not attached yet.
  std::vector<WrittenFlow> flows;
  SourceCatalog* sources = nullptr;  // Without it, there can be no mirror, and each flow needs its KEYS.
};

// Reads the definitions in the project's SQL files.
Definitions ReadDefinitions(const Project& project, SourceCatalog* sources = nullptr);
// Adds `statements` to `definitions`, as if they were those of one more file.
void AddDefinitions(const Project& project, const std::vector<sql::Statement>& statements,
                    Definitions& definitions);

// Returns the namespace after a USE statement.
Namespace AfterUse(const Namespace& names, const sql::Use& use);

// Throws for what a definition may say but lakefold cannot do, and for a property that it cannot understand.
void CheckSupported(const sql::CreateDataset& syntax);

}  // namespace lakefold
