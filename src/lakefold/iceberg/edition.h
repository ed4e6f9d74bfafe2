#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lakefold/base/io/storage.h"
#include "lakefold/iceberg/manifests.h"

namespace lakefold::iceberg {

// Spark's VACUUM would remove files from `metadata`, but leaves a folder with this name alone.
inline constexpr std::string_view kPartsFolder = "_iceberg";

// A file of position deletes. It is for one data file, as not every reader takes more.
struct DeleteFile {
  std::string name;
  int64_t rows = 0;
  int64_t size_bytes = 0;
  FileOrigin origin;
  delta::DeletionVector covered;  // The rows that it and the data file's earlier deletes have together.
};

// By the path of a data file, its files of deletes from the oldest on.
using DeleteFiles = std::map<std::string, std::vector<DeleteFile>>;

// An Edition is one numbered version of a table's Iceberg metadata, with all that the next is made from. It
// is committed as a file of its own, after which readers are shown a copy of its `metadata`.
struct Edition {
  // Returns the table's newest edition. If it has none, `metadata` is null.
  static Edition Newest(Storage& storage, const std::string& root);
  static std::optional<Edition> Read(Storage& storage, const std::string& root, int64_t number);

  // Returns false if another writer has taken this number.
  [[nodiscard]] bool Commit(Storage& storage, const std::string& root) const;
  // Writes what of the folder `metadata` is missing or behind, and returns the URL of this edition's file
  // there.
  std::string Show(Storage& storage, const std::string& root) const;
  // Returns the names of the files in kPartsFolder that its present snapshot consists of.
  std::set<std::string> Parts() const;

  int64_t number = 0;
  int64_t delta_version = -1;
  nlohmann::json metadata;
  KnownFields ids;
  std::vector<ManifestSummary> manifests;  // Those of data files come first, from the oldest on.
  DeleteFiles deletes;
};

// Returns a new name for a file in kPartsFolder. It has the number of the edition that brings the file.
std::string NewPartName(int64_t number, std::string_view extension);
// Beside each manifest of data files, a file of this name maps their paths to their origins.
std::string OriginsName(const ManifestSummary& manifest);

// Returns the paths of all files of the table's editions, with the number of the edition that brought each.
std::map<std::string, int64_t> FilesOfEditions(Storage& storage, const std::string& root);
bool IsEditionFile(std::string_view path);
std::string HintPath(const std::string& root);

// Returns the whole path as Iceberg spells it: with a scheme, and with nothing escaped.
std::string UrlOf(const std::string& path);

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileOrigin, snapshot_id, sequence)

}  // namespace lakefold::iceberg
