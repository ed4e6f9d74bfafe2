// A bundle is several YAML files merged into one document, in which the chosen target overrides the rest and
// `${a.b}` stands for the value at that path. A spark-pipeline.yml is what a bundle holds for one pipeline.

#include "lakefold/graph/project/settings.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>
#include <yaml-cpp/yaml.h>

#include <cstdlib>
#include <filesystem>

#include "lakefold/base/text.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/graph/project/file_search.h"

namespace lakefold {
namespace {

// A document holds YAML as JSON, in which every scalar is a string.
using Document = nlohmann::json;

constexpr int kMaxSettingsDepth = 32;
constexpr int64_t kMaxSettingsValues = 1'000'000;
constexpr size_t kMaxSettingBytes = 1 << 20;

// The depth and the number of values are limited, because YAML's aliases can make a short file endless.
Document FromYaml(const YAML::Node& node, int depth, int64_t& values) {
  if (depth > kMaxSettingsDepth || ++values > kMaxSettingsValues) {
    throw Error(kLimitExceeded, "the settings are too large or nest too deeply");
  }
  if (node.IsScalar()) return node.Scalar();
  Document document;
  for (const auto& item : node) {
    if (node.IsSequence()) {
      document.push_back(FromYaml(item, depth + 1, values));
    } else if (Document value = FromYaml(item.second, depth + 1, values); item.first.Scalar() != "<<") {
      document[item.first.Scalar()] = std::move(value);
    } else if (value.is_object()) {
      value.update(document.is_null() ? Document::object() : document);
      document = std::move(value);
    }
  }
  return document;
}

// Notes `folder` beside each path of code. Paths are relative to their file, which merging would forget.
void NoteLibraryFolders(Document& document, const std::string& folder) {
  if (!document.is_object()) return;
  if (document.contains("root_path") && document.contains("libraries")) document["root_folder"] = folder;
  for (auto& [key, value] : document.items()) {
    if (key != "libraries" || !value.is_array()) {
      NoteLibraryFolders(value, folder);
      continue;
    }
    for (Document& library : value) {
      if (library.is_object()) library["folder"] = folder;
    }
  }
}

Document ReadDocument(Storage& storage, const std::string& path) {
  const auto file = std::make_shared<SourceFile>(SourceFile{path, storage.Read(path)});
  try {
    int64_t values = 0;
    Document document = FromYaml(YAML::Load(file->text), 0, values);
    NoteLibraryFolders(document, ParentFolder(path));
    return document;
  } catch (const YAML::Exception& error) {
    const size_t at = std::max(error.mark.pos, 0);
    throw Error(kInvalidProject, error.msg).At({file, at, at + 1});
  }
}

// Returns the value at a dotted `path` such as `a.b`, or JSON's null if there is none.
const Document& Member(const Document& document, std::string_view path) {
  static const Document nothing;
  const size_t dot = path.find('.');
  const auto found = document.find(path.substr(0, dot));
  if (found == document.end()) return nothing;
  return dot == std::string_view::npos ? *found : Member(*found, path.substr(dot + 1));
}

void MergeInto(Document& base, const Document& added) {
  if (base.is_object() && added.is_object()) {
    for (const auto& [key, value] : added.items()) MergeInto(base[key], value);
  } else if (base.is_array() && added.is_array()) {
    base.insert(base.end(), added.begin(), added.end());
  } else if (!added.is_null()) {
    base = added;
  }
}

bool IsTrue(const Document& value) {
  return value.is_string() && EqualsIgnoreCase(value.get<std::string>(), "true");
}

// The spellings are YAML's, and empty text is false.
bool ParseContinuous(const std::string& text) {
  if (ContainsIgnoreCase(std::vector<std::string>{"true", "yes", "on"}, text)) return true;
  if (ContainsIgnoreCase(std::vector<std::string>{"false", "no", "off", ""}, text)) return false;
  throw Error(kInvalidProject, fmt::format("`continuous` must be true or false, not '{}'", text));
}

// Returns the key of `choices` that was `given` with `flag`. If none was given, there must be just one.
std::string Choose(const Document& choices, const std::string& given, std::string_view flag) {
  if (choices.contains(given)) return given;
  if (given.empty() && choices.size() == 1) return choices.items().begin().key();
  std::vector<std::string> keys;
  for (const auto& choice : choices.items()) keys.push_back(choice.key());
  if (keys.empty()) throw Error(kInvalidProject, fmt::format("the bundle has no {}", flag));
  throw Error(kInvalidProject, given.empty() ? fmt::format("the bundle has more than one {}", flag)
                                             : fmt::format("the bundle has no {} `{}`", flag, given))
      .Help(fmt::format("choose one with --{}: {}", flag, fmt::join(keys, ", ")));
}

void ApplyTarget(Document& bundle, std::string name) {
  const Document targets = Member(bundle, "targets");
  for (const auto& [key, target] : targets.items()) {
    if (name.empty() && IsTrue(Member(target, "default"))) name = key;
  }
  if (name.empty() && targets.empty()) {
    name = "default";
  } else {
    name = Choose(targets, name, "target");
    MergeInto(bundle, targets[name]);
  }
  bundle["bundle"]["target"] = bundle["bundle"]["environment"] = name;
}

void DefineVariables(Document& bundle, const Configuration& given) {
  Document values = Document::object();
  for (const auto& [name, variable] : Member(bundle, "variables").items()) {
    const char* from_environment = std::getenv(("BUNDLE_VAR_" + name).c_str());
    values[name] = from_environment       ? from_environment
                   : variable.is_object() ? Member(variable, "default")
                                          : variable;
  }
  for (const auto& [name, value] : given) values[name] = value;
  bundle["var"] = std::move(values);
}

// This machine stands in for the workspace that the bundle would be deployed to.
void DefineWorkspace(Document& bundle, const std::string& folder) {
  const char* user = std::getenv("USER");
  bundle["workspace"]["file_path"] = std::filesystem::absolute(folder).lexically_normal().string();
  for (const char* key : {"short_name", "userName"})
    bundle["workspace"]["current_user"][key] = user ? user : "user";
  bundle["workspace"]["current_user"]["id"] = std::to_string(getuid());
}

Document CompleteBundle(Storage& storage, Document bundle, const std::string& folder,
                        const ProjectOptions& options) {
  for (const Document& pattern : Document(Member(bundle, "include"))) {
    for (const std::string& file : FindFiles(storage, PathFrom(folder, pattern))) {
      MergeInto(bundle, ReadDocument(storage, file));
    }
  }
  ApplyTarget(bundle, options.bundle_target);
  DefineVariables(bundle, options.bundle_variables);
  DefineWorkspace(bundle, folder);
  return bundle;
}

// Returns a setting's text, with each `${a.b}` resolved in `bundle`. References to what only a deployment
// knows stay as they are.
std::string SettingText(const Document& value, const Document& bundle, int depth = 0) {
  if (value.is_null()) return {};
  std::string text = value;
  for (size_t at = 0, end = 0; (end = text.find('}', at = text.find("${", at))) != std::string::npos;) {
    const std::string path = text.substr(at + 2, end - at - 2);
    if (depth > kMaxSettingsDepth || text.size() > kMaxSettingBytes) {
      throw Error(kInvalidProject, fmt::format("`${{{}}}` refers to itself or is too long", path));
    }
    const Document& found = Member(bundle, path);
    if (found.is_null() && path.starts_with("var.") && !bundle.is_null()) {
      throw Error(kInvalidProject, fmt::format("the variable `{}` has no value", path.substr(4)))
          .Help(fmt::format("give it one with --var {}=VALUE", path.substr(4)));
    }
    const std::string replacement =
        found.is_null() ? "${" + path + "}" : SettingText(found, bundle, depth + 1);
    text.replace(at, end + 1 - at, replacement);
    at += replacement.size();
  }
  return text;
}

Settings SettingsOf(const Document& pipeline, const Document& bundle, const ProjectOptions& options) {
  const auto first_of = [&](const Document& parent, std::initializer_list<std::string_view> paths) {
    for (const std::string_view path : paths) {
      if (const Document& value = Member(parent, path); !value.is_null()) return SettingText(value, bundle);
    }
    return std::string();
  };
  Settings settings{.name = first_of(pipeline, {"name"}),
                    .continuous = ParseContinuous(first_of(pipeline, {"continuous"}))};
  if (options.catalog.empty()) settings.catalog = first_of(pipeline, {"catalog"});
  if (options.schema.empty()) settings.schema = first_of(pipeline, {"schema", "database", "target"});
  for (const auto& [key, value] : Member(pipeline, "configuration").items()) {
    if (!options.configuration.contains(key)) settings.configuration[key] = SettingText(value, bundle);
  }
  for (const auto& [kind, url] : Member(pipeline, "external_catalogs").items())
    settings.external_catalogs[kind] = SettingText(url, bundle);
  for (const Document& cluster : Member(pipeline, "clusters")) {
    if (first_of(cluster, {"label"}) == "maintenance") continue;
    for (const auto& [key, value] : Member(cluster, "spark_conf").items()) {
      if (!key.starts_with("spark.sql.") || options.configuration.contains(key)) continue;
      settings.configuration.emplace(key, SettingText(value, bundle));
    }
  }
  if (pipeline.contains("root_folder"))
    settings.root = PathFrom(pipeline["root_folder"], first_of(pipeline, {"root_path"}));
  for (const Document& library : Member(pipeline, "libraries")) {
    const std::string path = first_of(library, {"glob.include", "notebook.path", "file.path"});
    if (path.empty())
      throw Error(kInvalidProject, "a library needs `glob: {include: PATH}`, `file` or `notebook`");
    settings.libraries.push_back(PathFrom(library["folder"], path));
  }
  return settings;
}

}  // namespace

Settings ReadSettings(Storage& storage, const std::string& spec, const ProjectOptions& options) {
  try {
    const Document document = ReadDocument(storage, spec);
    if (!document.contains("bundle") && !document.contains("resources"))
      return SettingsOf(document, {}, options);
    const Document bundle = CompleteBundle(storage, document, ParentFolder(spec), options);
    const Document& pipelines = Member(bundle, "resources.pipelines");
    return SettingsOf(pipelines[Choose(pipelines, options.bundle_pipeline, "pipeline")], bundle, options);
  } catch (const Error& error) {
    throw error.While(spec);
  } catch (const Document::exception& error) {
    throw Error(kInvalidProject, fmt::format("{}: a setting has the wrong shape", spec)).Note(error.what());
  }
}

}  // namespace lakefold
