#include "lakefold/iceberg/edition.h"

#include <fmt/core.h>

#include <filesystem>

#include "lakefold/base/text.h"
#include "lakefold/base/uuid.h"
#include "lakefold/delta/protocol/errors.h"

namespace lakefold::delta {

void to_json(nlohmann::json& json, const DeletionVector& vector) {
  json = {vector.storage_type, vector.path_or_inline,
          vector.offset ? nlohmann::json(*vector.offset) : nlohmann::json(), vector.size_bytes,
          vector.cardinality};
}

void from_json(const nlohmann::json& json, DeletionVector& vector) {
  vector = {json.at(0), json.at(1),
            json.at(2).is_null() ? std::nullopt : std::optional(json[2].get<int64_t>()), json.at(3),
            json.at(4)};
}

}  // namespace lakefold::delta

namespace lakefold::iceberg {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KnownField, id, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ManifestSummary, name, has_deletes, origin, size_bytes, first_sequence,
                                   added_files, added_rows, older_files, older_rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeleteFile, name, rows, size_bytes, origin, covered)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Edition, number, delta_version, metadata, ids, manifests, deletes)

namespace {

constexpr std::string_view kEditionPrefix = "edition-";

std::string EditionPath(const std::string& root, int64_t number) {
  return fmt::format("{}/{}/{}{}.json", root, kPartsFolder, kEditionPrefix, number);
}

std::optional<int64_t> NumberBetween(std::string_view name, std::string_view before, std::string_view after) {
  if (!name.starts_with(before)) return std::nullopt;
  name.remove_prefix(before.size());
  const size_t end = std::min(name.find_first_not_of("0123456789"), name.size());
  return name.substr(end).starts_with(after) ? ParseInteger(name.substr(0, end)) : std::nullopt;
}

}  // namespace

Edition Edition::Newest(Storage& storage, const std::string& root) {
  const int64_t hinted = ParseInteger(Trim(ReadIfPresent(storage, HintPath(root)).value_or(""))).value_or(0);
  int64_t number = hinted;
  while (storage.Stat(EditionPath(root, number + 1))) ++number;
  if (std::optional<Edition> edition = Read(storage, root, number)) return std::move(*edition);
  for (const auto& [path, brought_by] : FilesOfEditions(storage, root)) {
    if (IsEditionFile(path)) number = std::max(number, brought_by);
  }
  return Read(storage, root, number).value_or(Edition{number});
}

// An edition that is damaged counts as none, and so the next starts afresh.
std::optional<Edition> Edition::Read(Storage& storage, const std::string& root, int64_t number) try {
  const std::optional<std::string> text = ReadIfPresent(storage, EditionPath(root, number));
  return text ? std::optional(nlohmann::json::parse(*text).get<Edition>()) : std::nullopt;
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

bool Edition::Commit(Storage& storage, const std::string& root) const {
  return storage.PutIfAbsent(EditionPath(root, number), nlohmann::json(*this).dump());
}

std::string Edition::Show(Storage& storage, const std::string& root) const {
  const std::string path = fmt::format("{}/metadata/v{}.metadata.json", root, number);
  if (!storage.Stat(path)) std::ignore = storage.PutIfAbsent(path, metadata.dump());
  WriteIfChanged(storage, HintPath(root), std::to_string(number));
  return UrlOf(path);
}

std::set<std::string> Edition::Parts() const {
  std::set<std::string> names{std::string(
      FileName(metadata.at("snapshots").back().at("manifest-list").get_ref<const std::string&>()))};
  for (const ManifestSummary& manifest : manifests)
    names.insert({manifest.name, manifest.has_deletes ? manifest.name : OriginsName(manifest)});
  for (const auto& [path, files] : deletes) {
    for (const DeleteFile& file : files) names.insert(file.name);
  }
  return names;
}

std::string NewPartName(int64_t number, std::string_view extension) {
  return fmt::format("part-{:05}-{}.{}", number, Uuid::Random().ToString(), extension);
}

std::string OriginsName(const ManifestSummary& manifest) { return manifest.name + ".json"; }

std::map<std::string, int64_t> FilesOfEditions(Storage& storage, const std::string& root) {
  std::map<std::string, int64_t> files;
  const auto add = [&](const FileInfo& file, std::string_view before, std::string_view after) {
    if (const auto number = NumberBetween(FileName(file.path), before, after)) files[file.path] = *number;
  };
  for (const FileInfo& file : storage.List(JoinPath(root, kPartsFolder))) {
    add(file, kEditionPrefix, ".json");
    add(file, "part-", "-");
  }
  // Without editions, what is in `metadata` is another writer's.
  if (files.empty()) return files;
  for (const FileInfo& file : storage.List(JoinPath(root, "metadata"))) add(file, "v", ".metadata.json");
  return files;
}

bool IsEditionFile(std::string_view path) { return FileName(path).starts_with(kEditionPrefix); }

std::string HintPath(const std::string& root) { return JoinPath(root, "metadata/version-hint.text"); }

std::string UrlOf(const std::string& path) {
  const std::string whole = path.find("://") != std::string::npos
                                ? path
                                : "file://" + std::filesystem::absolute(path).lexically_normal().string();
  return whole.substr(0, whole.find_last_not_of('/') + 1);
}

}  // namespace lakefold::iceberg
