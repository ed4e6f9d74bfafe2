// A checkpoint's rows are actions, so both directions go through the actions' JSON form.
#include "lakefold/delta/checkpoint.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <nlohmann/json.hpp>
#include <parquet/arrow/writer.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <set>

#include "lakefold/base/json_text.h"
#include "lakefold/base/types.h"
#include "lakefold/delta/parquet_file.h"
#include "lakefold/delta/protocol/deletion_vector.h"
#include "lakefold/delta/protocol/paths.h"
#include "lakefold/delta/snapshot.h"

namespace lakefold::delta {
namespace {

// This footer key says that the checkpoint's adds are in the order of Snapshot::files().
constexpr const char* kOrderedKey = "lakefold.ordered";
// Keeps the checkpoints of a busy table small. Vacuum() finds the older removals in the commits.
constexpr size_t kMaxTombstones = 1000;

// Returns a checkpoint's columns. With `for_reading`, they include the fields that only other writers fill.
arrow::FieldVector ActionFields(bool for_reading) {
  using arrow::field;
  using arrow::struct_;
  const TypePtr& text = arrow::utf8();
  const TypePtr& number = arrow::int64();
  const TypePtr& small = arrow::int32();
  const TypePtr& flag = arrow::boolean();
  const TypePtr texts = ListType(text);
  const TypePtr map = MapType(text, text);
  const TypePtr vector =
      struct_({field("storageType", text), field("pathOrInlineDv", text), field("offset", small),
               field("sizeInBytes", small), field("cardinality", number)});
  const auto file = [&](arrow::FieldVector own) {
    own.insert(own.begin(), {field("path", text), field("partitionValues", map), field("size", number),
                             field("dataChange", flag), field("deletionVector", vector),
                             field("baseRowId", number), field("defaultRowCommitVersion", number)});
    return struct_(own);
  };
  arrow::FieldVector add = {field("modificationTime", number), field("stats", text), field("tags", map),
                            field("clusteringProvider", text)};
  if (for_reading) add.push_back(field("stats_parsed", struct_({field("numRecords", number)})));
  arrow::FieldVector fields = {
      field("protocol", struct_({field("minReaderVersion", small), field("minWriterVersion", small),
                                 field("readerFeatures", texts), field("writerFeatures", texts)})),
      field("metaData", struct_({field("id", text), field("name", text), field("description", text),
                                 field("format", struct_({field("provider", text), field("options", map)})),
                                 field("schemaString", text), field("partitionColumns", texts),
                                 field("configuration", map), field("createdTime", number)})),
      field("txn", struct_({field("appId", text), field("version", number), field("lastUpdated", number)})),
      field("domainMetadata",
            struct_({field("domain", text), field("configuration", text), field("removed", flag)})),
      field("add", file(add)),
      field("remove", file({field("deletionTimestamp", number), field("extendedFileMetadata", flag)}))};
  if (for_reading) fields.push_back(field("sidecar", struct_({field("path", text)})));
  return fields;
}

void ParseColumn(const std::string& kind, const arrow::Array& column, Actions& actions) {
  std::string lines;
  for (int64_t row = 0; row < column.length(); ++row) {
    if (column.IsNull(row)) continue;
    lines.append("{\"").append(kind).append("\":");
    AppendJson(column, row, lines);
    lines.append("}\n");
  }
  ParseActions(lines, actions);
}

// Adds a checkpoint file's actions to `actions`. Returns whether it has kOrderedKey, as lakefold's own do.
bool ReadParquetActions(Storage& storage, const std::string& path, CheckpointPart part, Actions& actions) {
  static const arrow::Schema known(ActionFields(true));
  const ParquetFile file(storage, path);
  std::vector<int> columns;
  for (int column = 0; column < file.schema()->num_fields(); ++column) {
    const std::string& kind = file.schema()->field(column)->name();
    const bool wanted = kind == "sidecar" || (kind == "remove") == (part == CheckpointPart::kTombstones);
    if (wanted && known.GetFieldByName(kind)) columns.push_back(column);
  }
  const Stream rows = file.Read(columns, 0, file.row_groups());
  while (const BatchPtr batch = rows.next()) {
    for (int column = 0; column < batch->num_columns(); ++column) {
      const std::string& kind = batch->column_name(column);
      ParseColumn(kind, *Conform(batch->column(column), known.GetFieldByName(kind)->type()), actions);
    }
  }
  const auto& footer = file.metadata()->key_value_metadata();
  return footer && footer->Contains(kOrderedKey);
}

arrow::Status AppendValue(arrow::ArrayBuilder& builder, const arrow::DataType& type,
                          const nlohmann::json& value) {
  if (value.is_null()) return builder.AppendNull();
  switch (type.id()) {
    case arrow::Type::BOOL:
      return static_cast<arrow::BooleanBuilder&>(builder).Append(value.get<bool>());
    case arrow::Type::INT32:
      return static_cast<arrow::Int32Builder&>(builder).Append(value.get<int32_t>());
    case arrow::Type::INT64:
      return static_cast<arrow::Int64Builder&>(builder).Append(value.get<int64_t>());
    case arrow::Type::LIST: {
      auto& list = static_cast<arrow::ListBuilder&>(builder);
      Check(list.Append());
      for (const auto& item : value) Check(AppendValue(*list.value_builder(), *arrow::utf8(), item));
      return arrow::Status::OK();
    }
    case arrow::Type::MAP: {
      auto& map = static_cast<arrow::MapBuilder&>(builder);
      Check(map.Append());
      for (const auto& [key, item] : value.items()) {
        Check(AppendValue(*map.key_builder(), *arrow::utf8(), key));
        Check(AppendValue(*map.item_builder(), *arrow::utf8(), item));
      }
      return arrow::Status::OK();
    }
    case arrow::Type::STRUCT:
      for (int child = 0; child < type.num_fields(); ++child) {
        const auto found = value.find(type.field(child)->name());
        Check(found == value.end() ? builder.child(child)->AppendNull()
                                   : AppendValue(*builder.child(child), *type.field(child)->type(), *found));
      }
      return static_cast<arrow::StructBuilder&>(builder).Append();
    default:
      return static_cast<arrow::StringBuilder&>(builder).Append(value.get_ref<const std::string&>());
  }
}

BufferPtr EncodeCheckpoint(const std::vector<nlohmann::json>& actions) {
  const TypePtr type = arrow::struct_(ActionFields(false));
  const auto builder = Unwrap(arrow::MakeBuilder(type));
  for (const auto& action : actions) Check(AppendValue(*builder, *type, action));
  const BatchPtr rows = Unwrap(arrow::RecordBatch::FromStructArray(Unwrap(builder->Finish())));

  parquet::WriterProperties::Builder properties;
  properties.compression(arrow::Compression::SNAPPY)->disable_dictionary()->disable_write_page_index();
  const auto output = Unwrap(arrow::io::BufferOutputStream::Create());
  const auto writer = Unwrap(parquet::arrow::FileWriter::Open(*rows->schema(), arrow::default_memory_pool(),
                                                              output, properties.build()));
  Check(writer->WriteRecordBatch(*rows));
  Check(writer->AddKeyValueMetadata(arrow::key_value_metadata({kOrderedKey}, {"true"})));
  Check(writer->Close());
  return Unwrap(output->Finish());
}

// A tombstone only keeps files from being vacuumed, so one for each such file is enough.
std::vector<RemoveFile> TombstonesToKeep(const Snapshot& snapshot) {
  std::set<std::string> kept_files;
  const auto keeps_more = [&](const auto& file) {
    const auto vector = file.deletion_vector ? DeletionVectorPath("", *file.deletion_vector) : std::nullopt;
    const bool keeps_vector = vector && kept_files.insert(*vector).second;
    return kept_files.insert(PercentDecode(file.path)).second || keeps_vector;
  };
  std::ranges::for_each(snapshot.files(), keeps_more);

  const int64_t cutoff_ms = snapshot.context().now_ms() - snapshot.config().deleted_file_retention_ms();
  std::vector<RemoveFile> all = snapshot.ReadTombstones();
  std::vector<RemoveFile> kept;
  for (auto file = all.rbegin(); file != all.rend() && kept.size() < kMaxTombstones; ++file) {
    if (file->deleted_ms > cutoff_ms && keeps_more(*file)) kept.push_back(std::move(*file));
  }
  std::ranges::reverse(kept);
  return kept;
}

}  // namespace

Actions ReadCheckpoint(const Log& log, const CheckpointFiles& files, CheckpointPart part) {
  Actions actions;
  bool ordered = false;
  for (const std::string& path : files.paths) {
    if (path.ends_with(".json")) {
      ParseActions(log.storage().Read(path), actions);
    } else {
      ordered = ReadParquetActions(log.storage(), path, part, actions);
    }
  }
  for (const std::string& sidecar : std::exchange(actions.sidecars, {})) {
    const std::string name = PercentDecode(FileName(sidecar));
    ReadParquetActions(log.storage(), JoinPath(log.folder(), "_sidecars/" + name), part, actions);
  }
  if (!ordered) {
    std::ranges::sort(actions.adds, {},
                      [](const AddFile& file) { return std::tie(file.modified_ms, file.path); });
    std::ranges::sort(actions.removes, {}, &RemoveFile::deleted_ms);
  }
  if (part == CheckpointPart::kLiveState) actions.removes.clear();
  return actions;
}

void EditOwnCheckpoint(const Log& log, const CheckpointFiles& files,
                       const std::function<bool(Actions&)>& edit) {
  const std::string& path = files.paths.front();
  if (path != log.CheckpointPath(files.version)) return;
  Actions actions;
  if (!ReadParquetActions(log.storage(), path, CheckpointPart::kLiveState, actions) || !edit(actions)) return;
  ReadParquetActions(log.storage(), path, CheckpointPart::kTombstones, actions);
  log.storage().Replace(path, std::string_view(*EncodeCheckpoint(ToJson(actions))));
}

void WriteCheckpoint(const Snapshot& snapshot) {
  Actions actions{.protocol = snapshot.config().protocol(),
                  .metadata = snapshot.config().metadata(),
                  .removes = TombstonesToKeep(snapshot),
                  .adds = snapshot.files()};
  for (const auto& [app_id, txn] : snapshot.txns()) actions.txns.push_back(txn);
  for (const auto& [name, domain] : snapshot.domains()) actions.domains.push_back(domain);
  for (AddFile& file : actions.adds) file.data_change = false;
  for (RemoveFile& file : actions.removes) file.data_change = false;

  const std::vector<nlohmann::json> rows = ToJson(actions);
  const BufferPtr bytes = EncodeCheckpoint(rows);
  const Log log = snapshot.log();
  if (!log.storage().PutIfAbsent(log.CheckpointPath(snapshot.version()), std::string_view(*bytes))) return;
  const nlohmann::json hint = {{"version", snapshot.version()}, {"size", rows.size()}};
  log.storage().Replace(log.HintPath(), hint.dump());
}

}  // namespace lakefold::delta
