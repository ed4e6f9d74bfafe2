#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// These are the actions of the Delta log, under the protocol's names.
namespace lakefold::delta {

using StringMap = std::map<std::string, std::string>;
// Maps a partition column's physical name to its value as text. Empty text is NULL.
using PartitionValues = StringMap;

struct DeletionVector {
  std::string storage_type;  // "u" for a file named by a UUID, "p" for a path, or "i" for inline.
  std::string path_or_inline;
  std::optional<int64_t> offset;
  int64_t size_bytes = 0;
  int64_t cardinality = 0;

  bool operator==(const DeletionVector&) const = default;
};

// Holds what the three file actions share.
struct FileAction {
  std::string path;  // A URI, usually relative to the table: see ResolvePath().
  PartitionValues partition_values;
  int64_t size_bytes = 0;
};

// In a table with row tracking, the rows of a file have ids that count on from the base.
struct RowIds {
  int64_t base = 0;
  int64_t commit_version = 0;
};

struct AddFile : FileAction {
  int64_t modified_ms = 0;
  bool data_change = true;
  std::string stats;                   // JSON text, or empty.
  std::optional<int64_t> num_records;  // From `stats`. Includes the deleted rows.
  StringMap tags;
  std::optional<DeletionVector> deletion_vector;
  std::optional<RowIds> row_ids;
  std::string clustering_provider;  // Another engine has clustered the file, if this is not empty.

  int64_t num_deleted() const { return deletion_vector ? deletion_vector->cardinality : 0; }
};

struct RemoveFile : FileAction {
  int64_t deleted_ms = 0;
  bool data_change = true;
  std::optional<DeletionVector> deletion_vector;
  std::optional<RowIds> row_ids;
};

struct CdcFile : FileAction {};

struct Metadata {
  std::string id;
  std::string name;
  std::string description;
  std::string schema_json;
  std::vector<std::string> partition_columns;
  StringMap configuration;
  std::optional<int64_t> created_ms;

  bool operator==(const Metadata&) const = default;
};

struct Protocol {
  int min_reader_version = 1;
  int min_writer_version = 2;
  std::set<std::string> reader_features;  // Listed only at reader version 3.
  std::set<std::string> writer_features;  // Listed only at writer version 7.

  bool operator==(const Protocol&) const = default;
};

struct Txn {
  std::string app_id;
  int64_t version = 0;
  std::optional<int64_t> last_updated_ms;  // Without it, the action never expires.
};

// lakefold writes only the domain of row tracking, and carries over those of other writers.
struct DomainMetadata {
  std::string domain;
  std::string configuration;
  bool removed = false;
};

struct CommitInfo {
  std::string operation;  // As in "MERGE", "OPTIMIZE" or "RESTORE".
  StringMap parameters;
  StringMap metrics;
  // TryCommit() sets the fields below.
  std::string engine;
  std::string txn_id;
  std::optional<int64_t> timestamp_ms;
  std::optional<int64_t> in_commit_timestamp_ms;
  StringMap tags;
};

// Holds the content of one commit or checkpoint.
struct Actions {
  CommitInfo info;
  std::optional<Protocol> protocol;
  std::optional<Metadata> metadata;
  std::vector<Txn> txns;
  std::vector<DomainMetadata> domains;
  std::vector<RemoveFile> removes;
  std::vector<AddFile> adds;
  std::vector<CdcFile> cdcs;
  std::vector<std::string> sidecars;  // Paths; only in a V2 checkpoint.
};

// Returns the action that takes `file` out of the table.
RemoveFile Removal(const AddFile& file, int64_t now_ms, bool data_change = true);

// Returns one JSON object for each action, in the order of a commit.
std::vector<nlohmann::json> ToJson(const Actions& actions);

// These convert to and from the log's text, one JSON object a line. Unknown actions and fields are ignored.
std::string FormatActions(const Actions& actions);
void ParseActions(std::string_view lines, Actions& actions);

// These let nlohmann::json convert an AddFile to and from the body of an `add` action.
void to_json(nlohmann::json& json, const AddFile& file);
void from_json(const nlohmann::json& json, AddFile& file);

}  // namespace lakefold::delta
