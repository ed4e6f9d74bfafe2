#include "lakefold/delta/parquet_file.h"

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <numeric>

#include "lakefold/base/error.h"
#include "lakefold/base/types.h"

namespace lakefold::delta {
namespace {

constexpr int64_t kReadBatchRows = 128 << 10;
constexpr int64_t kReadBatchBytes = 16 << 20;
constexpr int64_t kLargeFileBytes = 4 << 20;
constexpr int64_t kReadBufferBytes = 256 << 10;

parquet::ArrowReaderProperties ArrowSettings() {
  parquet::ArrowReaderProperties properties;
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  properties.set_pre_buffer(false);
  return properties;
}

// Arrow reads INT96 as a local time, but its writers mean an instant. `leaf` walks the Parquet columns.
FieldPtr WithInstants(const FieldPtr& field, const parquet::SchemaDescriptor& columns, int& leaf) {
  const TypePtr& type = field->type();
  if (type->num_fields() == 0) {
    const bool is_int96 =
        leaf < columns.num_columns() && columns.Column(leaf)->physical_type() == parquet::Type::INT96;
    ++leaf;
    return is_int96 ? field->WithType(TimestampType()) : field;
  }
  arrow::FieldVector children;
  for (const FieldPtr& child : type->fields()) children.push_back(WithInstants(child, columns, leaf));
  if (type->id() == arrow::Type::STRUCT) return field->WithType(arrow::struct_(children));
  if (type->id() == arrow::Type::MAP) return field->WithType(std::make_shared<arrow::MapType>(children[0]));
  return field->WithType(arrow::list(children[0]));
}

int64_t BatchRows(const parquet::FileMetaData& footer, int begin, int end) {
  int64_t rows = kReadBatchRows;
  for (int index = begin; index < end; ++index) {
    const auto group = footer.RowGroup(index);
    const int64_t row_bytes = group->total_byte_size() / std::max<int64_t>(group->num_rows(), 1) + 1;
    rows = std::clamp<int64_t>(kReadBatchBytes / row_bytes, 1, rows);
  }
  return rows;
}

void CollectColumns(const parquet::arrow::SchemaField& field, std::vector<int>& columns) {
  if (field.is_leaf()) columns.push_back(field.column_index);
  for (const auto& child : field.children) CollectColumns(child, columns);
}

// Parquet calls damage an I/O error. CurrentError() tells the two apart, where Unwrap() would not.
template <typename T>
T Decoded(arrow::Result<T> result) {
  if (!result.ok()) throw parquet::ParquetStatusException(result.status());
  return std::move(result).MoveValueUnsafe();
}

// Throws what `action` throws, naming the file.
template <typename Action>
auto Reading(const std::string& path, const Action& action) {
  try {
    return action();
  } catch (...) {
    const Error error = CurrentError();
    if (error.code() == kFileNotFound || error.code() == kIoError) throw Error(error);
    throw Error(kInvalidData, error.message()).While("reading " + path);
  }
}

struct OpenReader {
  std::unique_ptr<parquet::arrow::FileReader> file;
  std::unique_ptr<arrow::RecordBatchReader> batches;
};

}  // namespace

ParquetFile::ParquetFile(Storage& storage, std::string path) : storage_(&storage), path_(std::move(path)) {
  Reading(path_, [&] {
    metadata_ = parquet::ReadMetaData(storage.Open(path_));
    SchemaPtr schema;
    PARQUET_THROW_NOT_OK(parquet::arrow::FromParquetSchema(metadata_->schema(), ArrowSettings(),
                                                           metadata_->key_value_metadata(), &schema));
    arrow::FieldVector fields;
    int leaf = 0;
    for (const FieldPtr& field : schema->fields())
      fields.push_back(WithInstants(field, *metadata_->schema(), leaf));
    schema_ = arrow::schema(fields);
  });
}

int64_t ParquetFile::rows() const { return metadata_->num_rows(); }
int ParquetFile::row_groups() const { return metadata_->num_row_groups(); }

int64_t ParquetFile::FirstRow(int row_group) const {
  int64_t rows = 0;
  for (int before = 0; before < row_group; ++before) rows += metadata_->RowGroup(before)->num_rows();
  return rows;
}

Stream ParquetFile::Read(const std::vector<int>& fields, int begin, int end) const {
  const auto reader = std::make_shared<OpenReader>();
  Reading(path_, [&] {
    parquet::ReaderProperties buffered;
    buffered.enable_buffered_stream();
    buffered.set_buffer_size(kReadBufferBytes);
    buffered.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties settings = ArrowSettings();
    settings.set_batch_size(BatchRows(*metadata_, begin, end));
    parquet::arrow::FileReaderBuilder builder;
    PARQUET_THROW_NOT_OK(builder.Open(storage_->Open(path_), buffered, metadata_));
    reader->file = Decoded(builder.properties(settings)->Build());

    std::vector<int> columns;
    for (const int field : fields) CollectColumns(reader->file->manifest().schema_fields[field], columns);
    std::vector<int> groups(end - begin);
    std::iota(groups.begin(), groups.end(), begin);
    reader->batches = Decoded(reader->file->GetRecordBatchReader(groups, columns));
  });
  arrow::FieldVector read;
  for (const int field : fields) read.push_back(schema_->field(field));
  const SchemaPtr schema = arrow::schema(read);
  return {schema, [reader, schema, path = path_] {
            return Reading(path, [&]() -> BatchPtr {
              const BatchPtr batch = Decoded(reader->batches->Next());
              return batch ? Conform(batch, schema) : nullptr;
            });
          }};
}

void AddParquetPieces(Storage& storage, const std::string& path, int64_t size_bytes,
                      const RowGroupReader& read, std::vector<Piece>& pieces) {
  if (size_bytes < kLargeFileBytes) {
    pieces.emplace_back([&storage, path, read] {
      const ParquetFile file(storage, path);
      return read(file, 0, file.row_groups());
    });
    return;
  }
  const auto file = std::make_shared<const ParquetFile>(storage, path);
  for (int group = 0; group < file->row_groups(); ++group) {
    pieces.emplace_back([file, group, read] { return read(*file, group, group + 1); });
  }
}

}  // namespace lakefold::delta
