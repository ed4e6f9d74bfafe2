#pragma once

#include <arrow/util/type_fwd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/arrow.h"
#include "lakefold/base/change_types.h"
#include "lakefold/delta/protocol/actions.h"

namespace lakefold::delta {

// These are keys of table properties.
inline constexpr std::string_view kEnableChangeDataFeed = "delta.enableChangeDataFeed";
inline constexpr std::string_view kEnableDeletionVectors = "delta.enableDeletionVectors";
inline constexpr std::string_view kEnableTypeWidening = "delta.enableTypeWidening";
inline constexpr std::string_view kEnableInCommitTimestamps = "delta.enableInCommitTimestamps";
inline constexpr std::string_view kAppendOnlyProperty = "delta.appendOnly";
inline constexpr std::string_view kColumnMappingMode = "delta.columnMapping.mode";
inline constexpr std::string_view kCheckpointInterval = "delta.checkpointInterval";
inline constexpr std::string_view kDeletedFileRetention = "delta.deletedFileRetentionDuration";
inline constexpr std::string_view kEnableLogCleanup = "delta.enableExpiredLogCleanup";
inline constexpr std::string_view kCodecProperty = "delta.parquet.compression.codec";
inline constexpr std::string_view kLogRetention = "delta.logRetentionDuration";
// Users write the first, and the table stores the second. Spark refuses to commit to a table that has the
// first without a feature which would shut out other engines.
inline constexpr std::string_view kUniversalFormats = "delta.universalFormat.enabledFormats";
inline constexpr std::string_view kStoredUniversalFormats = "lakefold.universalFormat.enabledFormats";

// These are keys of a column's field metadata. The writer's caller evaluates the expressions, as Spark SQL.
inline constexpr std::string_view kCommentKey = "comment";
inline constexpr std::string_view kGenerationExpressionKey = "delta.generationExpression";
inline constexpr std::string_view kDefaultKey = "CURRENT_DEFAULT";

// A change feed has these columns after kChangeTypeColumn. Unlike that one, they are not in change files.
inline constexpr std::string_view kCommitVersionColumn = "_commit_version";
inline constexpr std::string_view kCommitTimestampColumn = "_commit_timestamp";

// Holds a table's protocol and metadata, and what follows from them.
class TableConfig {
 public:
  // Throws kUnsupportedFeature if reading the table needs something that lakefold lacks, and names it.
  TableConfig(Protocol protocol, Metadata metadata);

  // Throws kUnsupportedFeature if writing needs a feature or enforces a constraint that lakefold lacks.
  void CheckWritable() const;

  const Protocol& protocol() const { return protocol_; }
  const Metadata& metadata() const { return metadata_; }

  // Returns the logical schema, whose top-level fields keep their nullability and metadata.
  const SchemaPtr& schema() const { return schema_; }
  // Returns the fields of schema() in the same order, named and numbered as in data files, and all nullable.
  const SchemaPtr& physical_schema() const { return physical_schema_; }
  // Returns the positions of the partition columns, which are the same in both schemas.
  const std::vector<int>& partition_fields() const { return partition_fields_; }

  // Returns a copy for reading files in which some columns have other names. An empty name is in no file.
  TableConfig WithFileNames(const StringMap& names) const;

  std::optional<std::string> Property(std::string_view key) const;
  // Whether a boolean property is true and the protocol has the feature that it needs.
  bool IsEnabled(std::string_view key) const;
  std::string column_mapping() const;  // "none", "name" or "id".
  int64_t checkpoint_interval() const;
  int64_t deleted_file_retention_ms() const;
  int64_t log_retention_ms() const;
  bool expires_log() const;
  bool wants_iceberg() const { return Property(kStoredUniversalFormats) == "iceberg"; }

  bool operator==(const TableConfig& other) const {
    return protocol_ == other.protocol_ && metadata_ == other.metadata_;
  }

 private:
  Protocol protocol_;
  Metadata metadata_;
  SchemaPtr schema_;
  SchemaPtr physical_schema_;
  std::vector<int> partition_fields_;
};

// Describes what a table should be.
struct TableSpec {
  SchemaPtr schema;
  std::string comment;  // If empty, the table keeps the one that it has.
  // These properties are added to the table's. Any key is harmless: those that ask for a feature that
  // lakefold neither writes nor needs, such as delta.enableRowTracking, are left out.
  StringMap properties;
  std::vector<std::string> partition_columns;
};

// Returns the configuration that meets `spec` with the lowest protocol. It equals `current`, which is null
// for a new table, if nothing has to change. The schema may add columns and widen types, by WiderType(),
// after which the caller must ask NeedsNewFiles(). If `replaces_rows`, the commit removes every file, so the
// schema and partitioning may change freely.
TableConfig Configure(const TableConfig* current, const TableSpec& spec, int64_t now_ms,
                      bool replaces_rows = false);

// Whether the files that were written under `before` must be written anew by the commit that brings `after`.
bool NeedsNewFiles(const TableConfig& before, const TableConfig& after);

// Returns the configuration in which `feature` is switched off, and the protocol no longer has it. The commit
// that brings it must leave no file that uses the feature. Throws kUnsupportedFeature if a column still needs
// it.
TableConfig WithoutFeature(const TableConfig& current, std::string_view feature);

// Gives a column another name. Without column mapping, the table's files must then be written anew.
TableConfig WithColumnRenamed(const TableConfig& current, const std::string& from, const std::string& to);

// Returns the codec that the table's properties ask for, if any. Throws kInvalidProperty if it cannot be
// written.
std::optional<arrow::Compression::type> ChosenCodec(const TableConfig& config);

// Whether a column has the name of one of the change feed's, so that the table cannot have a feed.
bool ClashesWithChangeFeed(const arrow::Schema& schema);

// Gives the columns and fields of `batch` the names in `schema`, which must have the same types and order.
BatchPtr Rename(const BatchPtr& batch, const SchemaPtr& schema);

}  // namespace lakefold::delta
