#include "lakefold/iceberg/manifests.h"

#include <arrow/array.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include "lakefold/base/avro/encode.h"
#include "lakefold/base/io/storage.h"
#include "lakefold/base/types.h"
#include "lakefold/base/uuid.h"
#include "lakefold/delta/protocol/partition.h"

namespace lakefold::iceberg {
namespace {

using avro::AppendCounted;
using avro::AppendZigZag;
using Json = nlohmann::json;

Json AvroField(int id, const std::string& name, Json type) {
  return {{"field-id", id}, {"name", name}, {"type", std::move(type)}};
}

Json OptionalField(int id, const std::string& name, Json type) {
  Json field = AvroField(id, name, Json::array({"null", std::move(type)}));
  field["default"] = nullptr;
  return field;
}

Json AvroRecord(const std::string& name, std::vector<Json> fields) {
  return {{"type", "record"}, {"name", name}, {"fields", std::move(fields)}};
}

Json FieldByColumn(int id, const std::string& name, int key_id, const char* value_type) {
  const Json entry =
      AvroRecord(fmt::format("k{}_v{}", key_id, key_id + 1),
                 {AvroField(key_id, "key", "int"), AvroField(key_id + 1, "value", value_type)});
  return OptionalField(id, name, {{"type", "array"}, {"logicalType", "map"}, {"items", entry}});
}

int DecimalBytes(const arrow::DataType& type) {
  return arrow::DecimalType::DecimalSize(static_cast<const arrow::DecimalType&>(type).precision());
}

Json PartitionType(const PlainColumn& column) {
  const arrow::DataType& type = *column.type;
  switch (type.id()) {
    case arrow::Type::DATE32:
      return {{"type", "int"}, {"logicalType", "date"}};
    case arrow::Type::TIMESTAMP:
      return {{"type", "long"},
              {"logicalType", "timestamp-micros"},
              {"adjust-to-utc", type.Equals(TimestampType())}};
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return {{"type", "fixed"},
              {"name", fmt::format("decimal_{}", column.id)},
              {"size", DecimalBytes(type)},
              {"logicalType", "decimal"},
              {"precision", decimal.precision()},
              {"scale", decimal.scale()}};
    }
    case arrow::Type::INT64:
      return "long";
    case arrow::Type::BINARY:
      return "bytes";
    default:
      return arrow::is_integer(type.id()) ? "int" : TypeName(type);
  }
}

Json EntrySchema(const MappedColumns& columns) {
  std::vector<Json> partition;
  for (const PlainColumn& column : columns.partitions) {
    const int id = kFirstPartitionId + static_cast<int>(partition.size());
    partition.push_back(OptionalField(id, fmt::format("p{}", id), PartitionType(column)));
  }
  const Json file = AvroRecord(
      "r2",
      {AvroField(134, "content", "int"), AvroField(100, "file_path", "string"),
       AvroField(101, "file_format", "string"), AvroField(102, "partition", AvroRecord("r102", partition)),
       AvroField(103, "record_count", "long"), AvroField(104, "file_size_in_bytes", "long"),
       FieldByColumn(110, "null_value_counts", 121, "long"), FieldByColumn(125, "lower_bounds", 126, "bytes"),
       FieldByColumn(128, "upper_bounds", 129, "bytes"),
       OptionalField(143, "referenced_data_file", "string")});
  return AvroRecord("manifest_entry",
                    {AvroField(0, "status", "int"), OptionalField(1, "snapshot_id", "long"),
                     OptionalField(3, "sequence_number", "long"),
                     OptionalField(4, "file_sequence_number", "long"), AvroField(2, "data_file", file)});
}

void AppendPartitionValue(const std::string& text, const TypePtr& type, std::string& bytes) {
  AppendZigZag(text.empty() ? 0 : 1, bytes);
  if (text.empty()) return;
  if (arrow::is_base_binary_like(type->id())) return AppendCounted(text, bytes);
  const ArrayPtr value = delta::RepeatPartitionValue(text, type, 1);
  const arrow::ArrayData& data = *value->data();
  switch (type->id()) {
    case arrow::Type::BOOL:
      return bytes.push_back(static_cast<const arrow::BooleanArray&>(*value).Value(0) ? 1 : 0);
    case arrow::Type::FLOAT:
      return avro::AppendLittleEndian(*data.GetValues<float>(1), bytes);
    case arrow::Type::DOUBLE:
      return avro::AppendLittleEndian(*data.GetValues<double>(1), bytes);
    case arrow::Type::DATE32:
      return AppendZigZag(*data.GetValues<int32_t>(1), bytes);
    case arrow::Type::TIMESTAMP:
      return AppendZigZag(*data.GetValues<int64_t>(1), bytes);
    case arrow::Type::DECIMAL128:
      bytes += avro::TwosComplement(*data.GetValues<__int128>(1), DecimalBytes(*type));
      return;
    default:
      return AppendZigZag(*Conform(value, arrow::int64())->data()->GetValues<int64_t>(1), bytes);
  }
}

void AppendItem(int64_t number, std::string& bytes) { AppendZigZag(number, bytes); }
void AppendItem(const std::string& text, std::string& bytes) { AppendCounted(text, bytes); }

// Appends a map, or an array of keys and values, which is encoded alike.
template <typename Map>
void AppendMap(const Map& map, std::string& bytes) {
  if (!map.empty()) AppendZigZag(std::ssize(map), bytes);
  for (const auto& [key, value] : map) {
    AppendItem(key, bytes);
    AppendItem(value, bytes);
  }
  AppendZigZag(0, bytes);
}

void AppendNumbers(std::initializer_list<int64_t> numbers, std::string& bytes) {
  for (const int64_t number : numbers) AppendZigZag(number, bytes);
}

constexpr int64_t kPresent = 1;  // This is the branch of an optional field's union that has a value.

void AppendEntry(const ManifestEntry& entry, const MappedColumns& columns, bool is_new, bool has_deletes,
                 std::string& bytes) {
  const auto [snapshot_id, sequence] = entry.origin;
  AppendNumbers(
      {is_new ? 1 : 0, kPresent, snapshot_id, kPresent, sequence, kPresent, sequence, has_deletes ? 1 : 0},
      bytes);
  AppendCounted(entry.url, bytes);
  AppendCounted("PARQUET", bytes);
  for (const PlainColumn& column : columns.partitions) {
    const auto value = entry.partition.find(column.name_in_files);
    AppendPartitionValue(value == entry.partition.end() ? "" : value->second, column.type, bytes);
  }
  AppendNumbers({entry.rows, entry.size_bytes, kPresent}, bytes);
  AppendMap(entry.bounds.null_counts, bytes);
  for (const auto* bounds : {&entry.bounds.lower, &entry.bounds.upper}) {
    AppendZigZag(kPresent, bytes);
    AppendMap(*bounds, bytes);
  }
  AppendZigZag(has_deletes ? kPresent : 0, bytes);
  if (has_deletes) AppendCounted(entry.data_url, bytes);
}

std::string AvroContainer(const Json& schema, delta::StringMap header, size_t count,
                          const std::string& records) {
  header.insert({{"avro.schema", schema.dump()}, {"avro.codec", "null"}, {"format-version", "2"}});
  const Uuid uuid = Uuid::Random();
  const std::string marker(uuid.bytes.begin(), uuid.bytes.end());
  std::string bytes = "Obj\1";
  AppendMap(header, bytes);
  bytes += marker;
  if (count == 0) return bytes;
  AppendZigZag(static_cast<int64_t>(count), bytes);
  AppendCounted(records, bytes);
  return bytes + marker;
}

}  // namespace

std::string EncodeManifest(std::span<const ManifestEntry> entries, const MappedColumns& columns,
                           const Json& schema, ManifestSummary& summary) {
  std::string records;
  summary.first_sequence = summary.origin.sequence;
  for (const ManifestEntry& entry : entries) {
    const bool is_new = entry.origin.sequence == summary.origin.sequence;
    AppendEntry(entry, columns, is_new, summary.has_deletes, records);
    summary.first_sequence = std::min(summary.first_sequence, entry.origin.sequence);
    ++(is_new ? summary.added_files : summary.older_files);
    (is_new ? summary.added_rows : summary.older_rows) += entry.rows;
  }
  std::string bytes = AvroContainer(EntrySchema(columns),
                                    {{"schema", schema.dump()},
                                     {"schema-id", schema.at("schema-id").dump()},
                                     {"partition-spec", columns.partition_spec.dump()},
                                     {"partition-spec-id", "0"},
                                     {"content", summary.has_deletes ? "deletes" : "data"}},
                                    entries.size(), records);
  summary.size_bytes = std::ssize(bytes);
  return bytes;
}

std::string EncodeManifestList(std::span<const ManifestSummary> manifests, const std::string& folder_url,
                               FileOrigin snapshot) {
  static const Json schema =
      AvroRecord("manifest_file",
                 {AvroField(500, "manifest_path", "string"), AvroField(501, "manifest_length", "long"),
                  AvroField(502, "partition_spec_id", "int"), AvroField(517, "content", "int"),
                  AvroField(515, "sequence_number", "long"), AvroField(516, "min_sequence_number", "long"),
                  AvroField(503, "added_snapshot_id", "long"), AvroField(504, "added_files_count", "int"),
                  AvroField(505, "existing_files_count", "int"), AvroField(506, "deleted_files_count", "int"),
                  AvroField(512, "added_rows_count", "long"), AvroField(513, "existing_rows_count", "long"),
                  AvroField(514, "deleted_rows_count", "long")});
  std::string records;
  for (const ManifestSummary& manifest : manifests) {
    AppendCounted(JoinPath(folder_url, manifest.name), records);
    AppendNumbers({manifest.size_bytes, 0, manifest.has_deletes ? 1 : 0, manifest.origin.sequence,
                   manifest.first_sequence, manifest.origin.snapshot_id, manifest.added_files,
                   manifest.older_files, 0, manifest.added_rows, manifest.older_rows, 0},
                  records);
  }
  return AvroContainer(schema,
                       {{"snapshot-id", std::to_string(snapshot.snapshot_id)},
                        {"sequence-number", std::to_string(snapshot.sequence)}},
                       manifests.size(), records);
}

}  // namespace lakefold::iceberg
