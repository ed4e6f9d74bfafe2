#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/base/error.h"
#include "lakefold/base/io/storage.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/catalog/mounts.h"
#include "lakefold/catalog/table_name.h"

namespace lakefold {

using Configuration = std::map<std::string, std::string>;

// Holds what the command line says of a pipeline. It overrides the spec file; empty means not given.
struct ProjectOptions {
  std::vector<std::string> paths;
  std::string spec;
  std::string catalog;
  std::string schema;
  Configuration configuration;
  // These three apply only to a Databricks bundle.
  std::string bundle_pipeline;
  std::string bundle_target;
  Configuration bundle_variables;
  Configuration replace_where;      // By a flow's name, the condition that takes the place of its own.
  Configuration external_catalogs;  // Their URLs, by kind.
  Mounts mounts;
};

struct PythonFile {
  std::shared_ptr<const SourceFile> source;
  bool is_named = false;  // False if it was only found in a folder, and so may be a module or a script.
};

// Holds a pipeline's files and settings.
struct Project {
  std::string name;
  std::string folder;  // The folder of the spec file, if there is one.
  Namespace defaults;
  Configuration configuration;
  bool continuous = false;
  std::vector<std::shared_ptr<const SourceFile>> files;  // The SQL files.
  std::vector<PythonFile> python_files;
  std::vector<std::string> python_roots;  // Folders from which the user's modules are imported.
  Configuration replace_where;            // By a flow's name in lower case.
  Configuration external_catalogs;
  std::vector<Error> warnings;
};

// Reads the given files and folders; without any, those that the spec file lists. Throws kInvalidProject.
Project LoadProject(Storage& storage, const ProjectOptions& options);

// Returns the external catalogs of `options`, and those of the nearest spec file if that can be read.
Configuration NearestExternalCatalogs(Storage& storage, const ProjectOptions& options);

// Finds the spark-pipeline.yml or databricks.yml in the current folder, or else in the nearest above it.
std::optional<std::string> FindSpec(Storage& storage);

// Returns the folder of `path`, which is "." for a bare name.
std::string ParentFolder(const std::string& path);

// Makes the folder `path` with a small pipeline that runs as it is. Throws if there is anything in it.
void CreateProject(Storage& storage, const std::string& path);

}  // namespace lakefold
