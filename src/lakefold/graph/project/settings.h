#pragma once

#include <string>
#include <vector>

#include "lakefold/graph/project/project.h"

namespace lakefold {

// Holds what a spec file says of a pipeline.
struct Settings {
  std::string name;
  std::string catalog;
  std::string schema;
  Configuration configuration;
  Configuration external_catalogs;
  bool continuous = false;
  std::string root;                    // The folder of the user's Python modules, if it is given.
  std::vector<std::string> libraries;  // Files, folders and globs.
};

// Reads a spark-pipeline.yml, a pipeline's settings as JSON, or a Databricks bundle with the files that
// it includes. Settings that `options` overrides are left out, and so need not be resolvable.
Settings ReadSettings(Storage& storage, const std::string& spec, const ProjectOptions& options);

}  // namespace lakefold
