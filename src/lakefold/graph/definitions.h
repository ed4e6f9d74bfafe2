#pragma once

#include <vector>

#include "lakefold/graph/pipeline.h"
#include "lakefold/sql/syntax/parse.h"

namespace lakefold {

// Holds a flow as written, before its target is looked up.
struct WrittenFlow {
  TableName TargetName() const { return flow.names.Qualify(target.parts, target.span); }

  Flow flow;
  sql::Name target;
};

struct DefinitionFault {
  TableName dataset;  // If the faulty text tells of none, this is made from its place.
  Error error;
};

// Holds the statements of a project's files, in order. SET and USE hold to the end of their file.
struct Definitions {
  std::vector<Dataset> datasets;  // Their flows are not attached yet.
  std::vector<WrittenFlow> flows;
  SourceCatalog* sources = nullptr;  // Without it, there can be no mirror, and each flow needs its KEYS.
  bool keeps_faults = false;         // A dry run sets this, in order to name all that is wrong at once.
  std::vector<DefinitionFault> faults;
  std::vector<Error> warnings;

  // Throws the error, unless faults are kept.
  void AddFault(TableName dataset, const Error& error);
};

// Reads the definitions in the project's SQL files.
Definitions ReadDefinitions(const Project& project, SourceCatalog* sources = nullptr,
                            bool keeps_faults = false);
// What is in force at the start of a script.
struct ScriptStart {
  Namespace names;
  Configuration settings;
  bool has_parameters = true;  // Whether `${name}` stands for a setting.
};

// Adds the statements of `script` to `definitions`.
void AddDefinitions(const Project& project, const sql::SourcePtr& script, const ScriptStart& start,
                    Definitions& definitions);

// Returns the namespace after a USE statement.
Namespace AfterUse(const Namespace& names, const sql::Use& use);

// Throws for what a definition may say but lakefold cannot do, and for a property that it cannot understand.
void CheckSupported(const sql::CreateDataset& syntax);

}  // namespace lakefold
