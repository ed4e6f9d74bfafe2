#include "lakefold/graph/project/project.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "lakefold/base/text.h"
#include "lakefold/catalog/credentials.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/delta/protocol/table_config.h"
#include "lakefold/graph/project/file_search.h"
#include "lakefold/graph/project/notebook.h"
#include "lakefold/graph/project/settings.h"

namespace lakefold {
namespace {

constexpr int64_t kMaxSourceFileBytes = 64 << 20;

std::string Extension(const std::string& path) {
  return ToLower(std::filesystem::path(path).extension().string());
}

std::optional<std::string> SpecIn(Storage& storage, const std::string& folder) {
  for (const char* name :
       {"spark-pipeline.yml", "spark-pipeline.yaml", "databricks.yml", "databricks.yaml"}) {
    if (std::string path = PathFrom(folder, name); storage.Stat(path)) return path;
  }
  return std::nullopt;
}

std::optional<std::string> ChooseSpec(Storage& storage, const ProjectOptions& options) {
  if (!options.spec.empty()) return options.spec;
  if (!options.paths.empty()) return std::nullopt;
  if (auto spec = FindSpec(storage)) return spec;
  throw Error(kInvalidProject, "there is no spark-pipeline.yml or databricks.yml in this folder or above")
      .Help("name the pipeline's files or folders, or start a project with `lakefold init NAME`");
}

std::shared_ptr<const SourceFile> ReadSourceFile(Storage& storage, const std::string& path) {
  if (const auto info = storage.Stat(path); info && info->size_bytes > kMaxSourceFileBytes) {
    throw Error(kLimitExceeded,
                fmt::format("{} has more than {} MB of code", path, kMaxSourceFileBytes >> 20));
  }
  return std::make_shared<SourceFile>(SourceFile{path, storage.Read(path)});
}

// A notebook may be named without its extension.
std::vector<std::string> FindLibrary(Storage& storage, std::string& library) {
  for (const char* extension : {"", ".sql", ".py", ".ipynb"}) {
    if (std::vector<std::string> files = FindFiles(storage, library + extension); !files.empty()) {
      library += extension;
      return files;
    }
  }
  if (!storage.Stat(library))
    throw Error(kFileNotFound, fmt::format("{} matches no file", library))
        .Help(library.starts_with("/Workspace/")
                  ? "say which folder stands for a part of it, as in --mount /Workspace/Shared=."
                  : "");
  return {};
}

void AddNotebook(const SourceFile& file, Project& project) {
  try {
    Notebook notebook = ParseNotebook(file.text);
    auto source = std::make_shared<SourceFile>(SourceFile{file.name, std::move(notebook.text)});
    notebook.is_sql ? project.files.push_back(source) : project.python_files.push_back({source, true});
  } catch (const Error& error) {
    throw error.While(file.name);
  }
}

// A file that the user names, unlike one found in a folder, is SQL unless its extension says otherwise.
void AddFile(Storage& storage, const std::string& path, bool is_named, Project& project) {
  const std::string extension = Extension(path);
  if (extension == ".py") return project.python_files.push_back({ReadSourceFile(storage, path), is_named});
  if (extension == ".ipynb" && is_named) return AddNotebook(*ReadSourceFile(storage, path), project);
  if (extension == ".ipynb")
    project.warnings.emplace_back(
        kIgnored, fmt::format("{} is not run: a Jupyter notebook runs only if it is named", path));
  if (is_named && (extension == ".yml" || extension == ".yaml")) {
    throw Error(kInvalidProject, fmt::format("{} is not a SQL or Python file", path))
        .Help("pass a spec file with --spec");
  }
  if (is_named || extension == ".sql") project.files.push_back(ReadSourceFile(storage, path));
}

void ReadLibraries(Storage& storage, const std::vector<std::string>& libraries, Project& project) {
  std::set<std::filesystem::path> seen;
  for (std::string library : libraries) {
    for (const std::string& file : FindLibrary(storage, library)) {
      if (seen.insert(std::filesystem::absolute(file).lexically_normal()).second)
        AddFile(storage, file, file == library, project);
    }
  }
  if (!project.files.empty() || !project.python_files.empty()) return;
  throw Error(kInvalidProject, libraries.empty()
                                   ? "the spec file lists no `libraries`"
                                   : fmt::format("there is no .sql or .py file in {}", libraries.front()));
}

std::string NameAfter(const std::string& path) {
  const std::filesystem::path whole = std::filesystem::absolute(path).lexically_normal();
  return (whole.has_filename() ? whole : whole.parent_path()).stem();
}

std::string FirstGiven(std::initializer_list<std::string> choices) {
  return *std::ranges::find_if(choices.begin(), choices.end() - 1,
                               [](const auto& text) { return !text.empty(); });
}

}  // namespace

std::string ParentFolder(const std::string& path) {
  return FirstGiven({std::filesystem::path(path).parent_path(), "."});
}

std::optional<std::string> FindSpec(Storage& storage) {
  std::string relative = ".";
  for (auto folder = std::filesystem::current_path();; folder = folder.parent_path(), relative += "/..") {
    if (auto spec = SpecIn(storage, relative)) return spec;
    if (!folder.has_relative_path()) return std::nullopt;
  }
}

Configuration NearestExternalCatalogs(Storage& storage, const ProjectOptions& options) {
  Configuration urls = options.external_catalogs;
  try {
    if (const std::optional<std::string> spec = FindSpec(storage))
      urls.merge(ReadSettings(storage, *spec, options).external_catalogs);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a statement does not depend on the project.
  }
  return urls;
}

Project LoadProject(Storage& storage, const ProjectOptions& options) {
  const std::optional<std::string> spec = ChooseSpec(storage, options);
  const Settings settings = spec ? ReadSettings(storage, *spec, options) : Settings{};
  Project project;
  project.folder = spec ? ParentFolder(*spec) : "";
  project.name = FirstGiven({settings.name, NameAfter(spec ? project.folder : options.paths.front())});
  project.defaults = {FirstGiven({options.catalog, settings.catalog, project.defaults.catalog}),
                      FirstGiven({options.schema, settings.schema, project.defaults.schema})};
  project.configuration = options.configuration;
  project.configuration.insert(settings.configuration.begin(), settings.configuration.end());
  for (const auto& [key, value] : project.configuration) KeepCredentials(key, value);
  project.external_catalogs = options.external_catalogs;
  project.external_catalogs.insert(settings.external_catalogs.begin(), settings.external_catalogs.end());
  if (!project.external_catalogs["iceberg"].empty())
    project.configuration.emplace(delta::kUniversalFormats, "iceberg");
  project.continuous = settings.continuous;
  for (const auto& [flow, condition] : options.replace_where)
    project.replace_where[ToLower(flow)] = condition;
  const auto mounted = [&](const std::string& path) { return options.mounts.Resolve(storage, path, {}); };
  std::vector<std::string> libraries = options.paths.empty() ? settings.libraries : options.paths;
  if (options.paths.empty()) std::ranges::transform(libraries, libraries.begin(), mounted);
  if (!settings.root.empty()) project.python_roots.push_back(mounted(settings.root));
  if (spec) project.python_roots.push_back(project.folder);
  ReadLibraries(storage, libraries, project);
  return project;
}

}  // namespace lakefold
