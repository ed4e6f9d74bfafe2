#include "lakefold/iceberg/next_edition.h"

#include <unordered_map>

#include "lakefold/base/uuid.h"
#include "lakefold/delta/history.h"
#include "lakefold/delta/parquet_file.h"
#include "lakefold/delta/protocol/paths.h"
#include "lakefold/iceberg/deletes.h"

namespace lakefold::iceberg {
namespace {

using Json = nlohmann::json;
using FileOrigins = std::map<std::string, FileOrigin>;

// Each edition repeats its snapshots, so it has only so many.
constexpr int64_t kMostSnapshots = 32;

class EditionWriter {
 public:
  EditionWriter(const delta::Snapshot& table, Edition last)
      : table_(table),
        storage_(*table.context().storage),
        folder_(JoinPath(table.root(), kPartsFolder)),
        edition_(IsOfTable(last, table) ? std::move(last) : Edition{std::max(last.number, table.version())}),
        origin_{RandomId(), ++edition_.number},
        columns_(table.config(), edition_.ids,
                 edition_.metadata.is_null() ? 0 : edition_.metadata.at("last-column-id").get<int>()) {}

  Edition Write() && {
    Describe();
    const std::vector<ManifestSummary> former = std::exchange(edition_.manifests, {});
    UpdateData(former);
    UpdateDeleteManifest(former);
    AddSnapshot();
    edition_.delta_version = table_.version();
    edition_.ids = std::move(columns_.ids);
    return std::move(edition_);
  }

 private:
  // Files without ids are read by one mapping of names, which must suit all snapshots.
  void Describe() {
    Json& metadata = edition_.metadata;
    const Json specs = Json::array({{{"spec-id", 0}, {"fields", columns_.partition_spec}}});
    if (metadata.is_null() || !columns_.extends_known || metadata["partition-specs"] != specs) {
      edition_ = {.number = edition_.number,
                  .metadata = {{"schemas", Json::array()}, {"snapshots", Json::array()}}};
    }
    Json& schemas = metadata["schemas"];
    if (schemas.empty() || schemas.back()["fields"] != columns_.fields)
      schemas.push_back({{"type", "struct"},
                         {"schema-id", schemas.empty() ? 0 : schemas.back()["schema-id"].get<int>() + 1},
                         {"fields", columns_.fields}});
    const delta::Metadata& of_delta = table_.config().metadata();
    Json properties = {{"schema.name-mapping.default", columns_.name_mapping.dump()},
                       {"gc.enabled", "false"},
                       {"delta-version", std::to_string(table_.version())}};
    if (!of_delta.description.empty()) properties["comment"] = of_delta.description;
    metadata.update({{"format-version", 2},
                     {"table-uuid", of_delta.id},
                     {"location", UrlOf(table_.root())},
                     {"properties", properties},
                     {"last-column-id", columns_.last_id},
                     {"current-schema-id", schemas.back()["schema-id"]},
                     {"partition-specs", specs},
                     {"default-spec-id", 0},
                     {"last-partition-id", kFirstPartitionId - 1 + std::ssize(columns_.partitions)},
                     {"sort-orders", Json::array({{{"order-id", 0}, {"fields", Json::array()}}})},
                     {"default-sort-order-id", 0}});
  }

  // A manifest stays for as long as all its files do. A new one takes in those before it that are at most
  // twice as long.
  void UpdateData(const std::vector<ManifestSummary>& former) {
    std::unordered_map<std::string_view, const delta::AddFile*> live;
    for (const delta::AddFile& file : table_.files()) live[file.path] = &file;
    auto unlisted = live;
    FileOrigins listing;
    std::vector<FileOrigins> kept;
    for (const ManifestSummary& manifest : former) {
      if (manifest.has_deletes) continue;
      auto files = Json::parse(storage_.Read(JoinPath(folder_, OriginsName(manifest)))).get<FileOrigins>();
      if (std::erase_if(files, [&](const auto& file) { return unlisted.erase(file.first) == 0; }) > 0) {
        only_appends_ = false;
        listing.merge(files);
      } else {
        edition_.manifests.push_back(manifest);
        kept.push_back(std::move(files));
      }
    }
    for (const auto& [path, file] : unlisted) listing.emplace(path, origin_);
    for (; !kept.empty() && kept.back().size() <= 2 * listing.size();
         kept.pop_back(), edition_.manifests.pop_back())
      listing.merge(kept.back());
    std::vector<ManifestEntry> entries;
    for (const auto& [path, origin] : listing) entries.push_back(EntryOfData(*live.at(path), origin));
    if (AddManifest(entries, false))
      storage_.Write(JoinPath(folder_, OriginsName(edition_.manifests.back())), Json(listing).dump());
  }

  ManifestEntry EntryOfData(const delta::AddFile& file, FileOrigin origin) const {
    const std::string path = delta::ResolvePath(table_.root(), file.path);
    return {UrlOf(path),
            file.num_records ? *file.num_records : delta::ParquetFile(storage_, path).rows(),
            file.size_bytes,
            origin,
            file.partition_values,
            BoundsOf(file.stats, columns_.plain)};
  }

  void UpdateDeleteManifest(const std::vector<ManifestSummary>& former) {
    const size_t files_with_deletes = edition_.deletes.size();
    edition_.deletes = UpdateDeletes(table_, std::move(edition_.deletes), origin_);
    const auto is_new = [&](const auto& of_file) {
      return of_file.second.back().origin.sequence == origin_.sequence;
    };
    only_appends_ = only_appends_ && edition_.deletes.size() == files_with_deletes &&
                    std::ranges::none_of(edition_.deletes, is_new);
    if (only_appends_ && files_with_deletes > 0) return edition_.manifests.push_back(former.back());
    AddManifest(EntriesOf(table_, edition_.deletes), true);
  }

  bool AddManifest(std::span<const ManifestEntry> entries, bool has_deletes) {
    if (entries.empty()) return false;
    ManifestSummary& manifest = edition_.manifests.emplace_back(
        ManifestSummary{NewPartName(edition_.number, "avro"), has_deletes, origin_});
    storage_.Write(JoinPath(folder_, manifest.name),
                   EncodeManifest(entries, columns_, edition_.metadata["schemas"].back(), manifest));
    return true;
  }

  std::string_view Operation() const {
    if (only_appends_) return "append";
    const auto commit = edition_.delta_version + 1 == table_.version()
                            ? table_.log().ReadCommit(table_.version())
                            : std::nullopt;
    return commit && !delta::ChangesRows(*commit) ? "replace" : "overwrite";
  }

  void AddSnapshot() {
    const std::string list = JoinPath(folder_, NewPartName(edition_.number, "avro"));
    storage_.Write(list, EncodeManifestList(edition_.manifests, UrlOf(folder_), origin_));
    Json& metadata = edition_.metadata;
    const int64_t time_ms =
        std::max(table_.context().now_ms(), metadata.value("last-updated-ms", int64_t{0}) + 1);
    Json snapshot = {
        {"snapshot-id", origin_.snapshot_id},
        {"sequence-number", origin_.sequence},
        {"timestamp-ms", time_ms},
        {"manifest-list", UrlOf(list)},
        {"schema-id", metadata["current-schema-id"]},
        {"summary", {{"operation", Operation()}, {"delta-version", std::to_string(table_.version())}}}};
    if (metadata.contains("current-snapshot-id"))
      snapshot["parent-snapshot-id"] = metadata["current-snapshot-id"];
    metadata["snapshots"].push_back(std::move(snapshot));
    metadata.update({{"last-sequence-number", origin_.sequence},
                     {"last-updated-ms", time_ms},
                     {"current-snapshot-id", origin_.snapshot_id},
                     {"refs", {{"main", {{"snapshot-id", origin_.snapshot_id}, {"type", "branch"}}}}}});
    KeepSnapshots(metadata, [&](const Json& each) {
      return each["sequence-number"] > origin_.sequence - kMostSnapshots;
    });
  }

  const delta::Snapshot& table_;
  Storage& storage_;
  const std::string folder_;
  Edition edition_;
  const FileOrigin origin_;
  MappedColumns columns_;
  bool only_appends_ = true;
};

}  // namespace

bool IsOfTable(const Edition& edition, const delta::Snapshot& table) {
  return !edition.metadata.is_null() && edition.metadata.at("table-uuid") == table.config().metadata().id &&
         edition.metadata.at("location") == UrlOf(table.root());
}

// If a part of the last edition is missing, the next starts afresh.
Edition NextEdition(const delta::Snapshot& table, Edition last) {
  const int64_t number = last.number;
  try {
    return EditionWriter(table, std::move(last)).Write();
  } catch (const Error& error) {
    if (error.code() != kFileNotFound) throw;
    return EditionWriter(table, {number}).Write();
  }
}

void KeepSnapshots(Json& metadata, const std::function<bool(const Json&)>& is_kept) {
  Json::array_t& snapshots = metadata["snapshots"].get_ref<Json::array_t&>();
  std::erase_if(snapshots, std::not_fn(is_kept));
  std::erase_if(metadata["schemas"].get_ref<Json::array_t&>(),
                [&](const Json& schema) { return schema["schema-id"] < snapshots.front()["schema-id"]; });
  Json& log = metadata["snapshot-log"] = Json::array();
  for (const Json& snapshot : snapshots)
    log.push_back({{"snapshot-id", snapshot["snapshot-id"]}, {"timestamp-ms", snapshot["timestamp-ms"]}});
}

}  // namespace lakefold::iceberg
