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
#include "lakefold/base/leaves.h"
#include "lakefold/base/types.h"
#include "lakefold/delta/hybrid_calendar.h"
#include "lakefold/delta/pages/snappy_reader.h"

namespace lakefold::delta {
namespace {

constexpr int64_t kReadBatchRows = 128 << 10;
constexpr int64_t kReadBatchBytes = 16 << 20;
constexpr int64_t kLargeFileBytes = 4 << 20;
constexpr int64_t kReadBufferBytes = 256 << 10;

parquet::ArrowReaderProperties ArrowSettings(arrow::TimeUnit::type int96_unit) {
  parquet::ArrowReaderProperties properties;
  properties.set_coerce_int96_timestamp_unit(int96_unit);
  properties.set_pre_buffer(false);
  return properties;
}

// Arrow reads INT96 as a local time, but its writers mean an instant.
SchemaPtr SchemaOf(const parquet::FileMetaData& footer, arrow::TimeUnit::type int96_unit) {
  SchemaPtr schema;
  PARQUET_THROW_NOT_OK(parquet::arrow::FromParquetSchema(footer.schema(), ArrowSettings(int96_unit),
                                                         footer.key_value_metadata(), &schema));
  int column = 0;
  const auto with_instants = [&](const TypePtr& type) {
    if (column == footer.num_columns()) throw parquet::ParquetException("it has a group without columns");
    const bool is_int96 = footer.schema()->Column(column++)->physical_type() == parquet::Type::INT96;
    return is_int96 ? arrow::timestamp(int96_unit, "UTC") : type;
  };
  arrow::FieldVector fields = schema->fields();
  for (FieldPtr& field : fields) field = field->WithType(ChangeLeafTypes(field->type(), with_instants));
  return arrow::schema(fields);
}

// `columns` are the Parquet columns of the batch's leaves.
BatchPtr InGregorianCalendar(const BatchPtr& batch, const parquet::FileMetaData& footer,
                             const std::vector<int>& columns) {
  const HybridCalendar calendar(footer);
  if (!calendar.is_used()) return batch;
  auto column = columns.begin();
  arrow::ArrayVector arrays = batch->columns();
  for (ArrayPtr& array : arrays) {
    array = ChangeLeaves(array, [&](const ArrayPtr& values) {
      const ArrayPtr rebased = calendar.ToGregorian(values, *footer.schema()->Column(*column++));
      return Conform(rebased, values->type());
    });
  }
  return arrow::RecordBatch::Make(batch->schema(), batch->num_rows(), std::move(arrays));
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

// Unwraps `result`. Parquet reports damage as an I/O error, and only CurrentError() tells the two apart.
template <typename T>
T Decoded(arrow::Result<T> result) {
  if (!result.ok()) throw parquet::ParquetStatusException(result.status());
  return std::move(result).MoveValueUnsafe();
}

// Runs `action`. Any failure but a missing file or an I/O error becomes kInvalidData, and names the file.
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
    schema_ = SchemaOf(*metadata_, arrow::TimeUnit::MICRO);
  });
}

int64_t ParquetFile::rows() const { return metadata_->num_rows(); }
int ParquetFile::row_groups() const { return metadata_->num_row_groups(); }

int64_t ParquetFile::FirstRow(int row_group) const {
  int64_t rows = 0;
  for (int before = 0; before < row_group; ++before) rows += metadata_->RowGroup(before)->num_rows();
  return rows;
}

Stream ParquetFile::Read(const std::vector<int>& fields, int begin, int end, Int96 int96) const {
  const auto reader = std::make_shared<OpenReader>();
  const auto int96_unit = int96 == Int96::kMicroseconds ? arrow::TimeUnit::MICRO : arrow::TimeUnit::NANO;
  const SchemaPtr all = int96 == Int96::kMicroseconds ? schema_ : SchemaOf(*metadata_, int96_unit);
  std::vector<int> columns;
  Reading(path_, [&] {
    parquet::ReaderProperties buffered;
    buffered.enable_buffered_stream();
    buffered.set_buffer_size(kReadBufferBytes);
    buffered.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties settings = ArrowSettings(int96_unit);
    settings.set_batch_size(BatchRows(*metadata_, begin, end));
    reader->file = Decoded(parquet::arrow::FileReader::Make(
        arrow::default_memory_pool(), OpenSnappyReader(storage_->Open(path_), buffered, metadata_),
        settings));

    for (const int field : fields) CollectColumns(reader->file->manifest().schema_fields[field], columns);
    std::vector<int> groups(end - begin);
    std::iota(groups.begin(), groups.end(), begin);
    reader->batches = Decoded(reader->file->GetRecordBatchReader(groups, columns));
  });
  arrow::FieldVector read;
  for (const int field : fields) read.push_back(all->field(field));
  const SchemaPtr schema = arrow::schema(read);
  return {schema, [reader, schema, columns, path = path_, footer = metadata_] {
            return Reading(path, [&]() -> BatchPtr {
              const BatchPtr batch = Decoded(reader->batches->Next());
              return batch ? InGregorianCalendar(Conform(batch, schema), *footer, columns) : nullptr;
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
