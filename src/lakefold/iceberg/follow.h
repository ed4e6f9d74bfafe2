#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <vector>

#include "lakefold/delta/snapshot.h"

namespace lakefold::iceberg {

// These functions keep Iceberg metadata over a Delta table's own data files. The Delta log stays the truth,
// so any of them may be cut short, and is made good by the next. docs/reference/format.md describes the
// files.

// The file that readers are to open, and its content.
struct MetadataFile {
  std::string url;
  nlohmann::json content;
};

// Brings the metadata of a table that wants it up to this version, unless it is there or further.
MetadataFile Follow(const delta::Snapshot& table);

// Must come before a vacuum that keeps the versions since `cutoff_ms`. It shows readers metadata without the
// earlier snapshots, and then removes the files that only those needed. Returns the paths of those files.
std::vector<std::string> ExpireSnapshots(const delta::Snapshot& table, int64_t cutoff_ms, bool dry_run);

// Returns the paths of the files that the newest metadata names, and that are gone.
std::vector<std::string> MissingParts(const delta::Snapshot& table);

// Removes all of it, if there is any.
void RemoveMetadata(Storage& storage, const std::string& root);

}  // namespace lakefold::iceberg
