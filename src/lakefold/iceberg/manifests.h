#pragma once

#include <span>
#include <string>

#include "lakefold/iceberg/bounds.h"
#include "lakefold/iceberg/columns.h"

namespace lakefold::iceberg {

// A snapshot names a list of manifests, and each manifest names data files or files of deletes. All are Avro.

// The snapshot that brought a file, which is the same for the whole of the file's life.
struct FileOrigin {
  int64_t snapshot_id = 0;
  int64_t sequence = 0;
};

struct ManifestEntry {
  std::string url;
  int64_t rows = 0;
  int64_t size_bytes = 0;
  FileOrigin origin;
  delta::PartitionValues partition;
  FileBounds bounds;
  std::string data_url;  // Only a file of deletes has this.
};

// What a list says of a manifest.
struct ManifestSummary {
  std::string name;
  bool has_deletes = false;
  FileOrigin origin;
  int64_t size_bytes = 0;
  int64_t first_sequence = 0;
  int64_t added_files = 0;
  int64_t added_rows = 0;
  int64_t older_files = 0;
  int64_t older_rows = 0;
};

// Returns the manifest's bytes, and fills in `summary` from its size on.
std::string EncodeManifest(std::span<const ManifestEntry> entries, const MappedColumns& columns,
                           const nlohmann::json& schema, ManifestSummary& summary);

// The manifests lie in the folder at `folder_url`.
std::string EncodeManifestList(std::span<const ManifestSummary> manifests, const std::string& folder_url,
                               FileOrigin snapshot);

}  // namespace lakefold::iceberg
