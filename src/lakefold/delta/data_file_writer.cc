#include "lakefold/delta/data_file_writer.h"

#include <arrow/array.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/core.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <cmath>
#include <memory_resource>
#include <unordered_set>

#include "lakefold/base/batch_sizes.h"
#include "lakefold/base/error.h"
#include "lakefold/base/types.h"
#include "lakefold/base/uuid.h"
#include "lakefold/base/variant.h"
#include "lakefold/delta/pages/restarting_file.h"
#include "lakefold/delta/protocol/paths.h"
#include "lakefold/delta/protocol/statistics.h"
#include "lakefold/delta/protocol/table_config.h"

namespace lakefold::delta {
namespace {

// Delta keeps void columns out of data files, so that they can take any type later.
arrow::FieldVector WithoutVoid(const arrow::FieldVector& fields) {
  arrow::FieldVector kept;
  for (const FieldPtr& field : fields) {
    const arrow::DataType& type = *field->type();
    if (type.id() == arrow::Type::STRUCT) {
      kept.push_back(field->WithType(arrow::struct_(WithoutVoid(type.fields()))));
    } else if (type.id() != arrow::Type::NA) {
      kept.push_back(field);
    }
  }
  return kept.empty() ? fields : kept;
}

// Parquet refuses NULLs in the required parts of a variant, even where the variant itself is NULL.
std::shared_ptr<arrow::ArrayData> WithWholeVariants(const std::shared_ptr<arrow::ArrayData>& values) {
  if (!ContainsVariant(*values->type)) return values;
  const auto whole = values->Copy();
  for (auto& child : whole->child_data) {
    child = IsVariant(*values->type)
                ? arrow::ArrayData::Make(child->type, child->length,
                                         {nullptr, child->buffers[1], child->buffers[2]}, 0, child->offset)
                : WithWholeVariants(child);
  }
  return whole;
}

// Appends the values of each Parquet column of `array` to `leaves`.
void CollectLeaves(const ArrayPtr& array, arrow::ArrayVector& leaves) {
  if (array->type_id() == arrow::Type::STRUCT) {
    for (const ArrayPtr& child : static_cast<const arrow::StructArray&>(*array).fields()) {
      CollectLeaves(child, leaves);
    }
  } else if (array->num_fields() > 0) {
    CollectLeaves(static_cast<const arrow::ListArray&>(*array).values(), leaves);
  } else {
    leaves.push_back(array);
  }
}

arrow::ArrayVector LeavesOf(const arrow::RecordBatch& batch) {
  arrow::ArrayVector leaves;
  for (const ArrayPtr& column : batch.columns()) CollectLeaves(column, leaves);
  return leaves;
}

bool HasFewValues(const arrow::Array& leaf) {
  constexpr int64_t kSampleSize = 2048;
  constexpr int64_t kSmallestSample = 64;
  const int width = leaf.type()->byte_width();
  const bool is_text = arrow::is_binary_like(leaf.type_id());
  if ((width <= 0 && !is_text) || leaf.length() < kSmallestSample) return false;
  // For a small file, a node allocated for each value would cost more than writing it.
  std::pmr::monotonic_buffer_resource nodes;
  std::pmr::unordered_set<std::string_view> values(std::min(leaf.length(), kSampleSize), &nodes);
  size_t sampled = 0;
  for (int64_t row = 0; row < leaf.length(); row += leaf.length() / kSampleSize + 1) {
    if (leaf.IsNull(row)) continue;
    ++sampled;
    values.insert(
        is_text ? static_cast<const arrow::BinaryArray&>(leaf).GetView(row)
                : std::string_view(leaf.data()->GetValues<char>(1, (leaf.offset() + row) * width), width));
  }
  return sampled > 0 && values.size() * 3 <= sampled * 2;
}

template <typename Float>
bool AnyNan(const arrow::Array& leaf) {
  const std::span values(leaf.data()->GetValues<Float>(1), leaf.length());
  return std::ranges::any_of(values, [](Float value) { return std::isnan(value); });
}

}  // namespace

class DataFileWriter::Impl {
 public:
  Impl(const Context& context, const std::string& root, SchemaPtr schema, FileOptions options)
      : context_(context),
        options_(std::move(options)),
        schema_(std::move(schema)),
        stored_schema_(arrow::schema(WithoutVoid(schema_->fields()))),
        name_(JoinPath(options_.folder,
                       fmt::format("part-{:05}-{}.parquet", options_.number, Uuid::Random().ToString()))),
        path_(JoinPath(root, name_)) {}

  ~Impl() {
    if (!output_ || closed_) return;
    try {
      writer_.reset();
      context_.storage->Remove(path_);
    } catch (...) {  // NOLINT(bugprone-empty-catch): no commit names the file, so a vacuum takes it.
    }
  }

  void Write(const BatchPtr& named) {
    if (named->num_rows() == 0) return;
    arrow::ArrayDataVector columns = Conform(Rename(named, schema_), stored_schema_)->column_data();
    std::ranges::transform(columns, columns.begin(), WithWholeVariants);
    const BatchPtr batch = arrow::RecordBatch::Make(stored_schema_, named->num_rows(), std::move(columns));
    const arrow::ArrayVector leaves = LeavesOf(*batch);
    if (!writer_) Open(leaves);
    if (options_.statistics) NoteNans(leaves);
    int64_t written = 0;
    for (const int32_t row : LargeRows(*batch)) {
      WriteBuffered(*batch->Slice(written, row - written));
      WriteAlone(*batch->Slice(row, 1));
      written = row + 1;
    }
    WriteBuffered(written == 0 ? *batch : *batch->Slice(written));
    rows_ += batch->num_rows();
  }

  // Parquet ends a row group only by starting another, which must not stay empty.
  void EndRowGroup() { row_group_ended_ = rows_ > 0; }

  AddFile Close(const StringMap& footer) {
    if (!writer_) Open({});
    const auto metadata = std::make_shared<arrow::KeyValueMetadata>();
    for (const auto& [key, value] : footer) metadata->Append(key, value);
    if (!footer.empty()) Check(writer_->AddKeyValueMetadata(metadata));
    Check(writer_->Close());
    AddFile file{{.path = EncodePath(name_), .size_bytes = Unwrap(output_->Tell())}};
    Check(output_->Close());
    file.modified_ms = context_.now_ms();
    file.num_records = rows_;
    file.stats = options_.statistics ? FileStatistics(*stored_schema_, *writer_->metadata(), has_nan_)
                                     : fmt::format(R"({{"numRecords":{}}})", rows_);
    closed_ = true;
    return file;
  }

 private:
  void WriteBuffered(const arrow::RecordBatch& batch) {
    if (batch.num_rows() == 0) return;
    if (std::exchange(row_group_ended_, false)) Check(writer_->NewBufferedRowGroup());
    Check(writer_->WriteRecordBatch(batch));
  }

  // Writes a large row as a row group of its own, so that no reader of its neighbours has to decompress it.
  // Statistics are off: Parquet would copy the large cell six times for them, then drop them as too long.
  void WriteAlone(const arrow::RecordBatch& row) {
    Check(writer_->NewRowGroup());
    SetStatistics(false);
    for (const ArrayPtr& cell : row.columns()) Check(writer_->WriteColumnChunk(*cell));
    SetStatistics(options_.statistics);
    row_group_ended_ = true;
  }

  // Parquet reads a column's properties anew for each row group, but has no other way to change them.
  void SetStatistics(bool enabled) {
    for (const auto& path : text_columns_)
      const_cast<parquet::ColumnProperties&>(properties_->column_properties(path))
          .set_statistics_enabled(enabled);
  }

  void Open(const arrow::ArrayVector& leaves) {
    parquet::WriterProperties::Builder properties;
    properties.compression(options_.codec)->max_row_group_length(options_.row_group_rows);
    properties.enable_store_decimal_as_integer()->disable_dictionary()->enable_page_checksum();
    if (!options_.statistics)
      properties.disable_statistics()->disable_write_page_index()->set_size_statistics_level(
          parquet::SizeStatisticsLevel::None);
    std::shared_ptr<parquet::SchemaDescriptor> columns;
    Check(parquet::arrow::ToParquetSchema(stored_schema_.get(), *properties.build(), &columns));
    for (int leaf = 0; leaf < std::ssize(leaves); ++leaf) {
      if (HasFewValues(*leaves[leaf])) properties.enable_dictionary(columns->Column(leaf)->path());
    }
    for (int leaf = 0; leaf < columns->num_columns() && options_.statistics; ++leaf) {
      if (columns->Column(leaf)->physical_type() != parquet::Type::BYTE_ARRAY) continue;
      properties.enable_statistics(text_columns_.emplace_back(columns->Column(leaf)->path()));
    }
    if (options_.tune) options_.tune(properties);
    properties_ = properties.build();
    output_ = context_.storage->Create(path_);
    const auto root = std::static_pointer_cast<parquet::schema::GroupNode>(columns->schema_root());
    Check(parquet::arrow::FileWriter::Make(
        arrow::default_memory_pool(),
        options_.has_restarts ? OpenRestartingFile(output_, root, properties_)
                              : parquet::ParquetFileWriter::Open(output_, root, properties_),
        stored_schema_, parquet::default_arrow_writer_properties(), &writer_));
  }

  void NoteNans(const arrow::ArrayVector& leaves) {
    for (int leaf = 0; leaf < std::ssize(leaves); ++leaf) {
      const arrow::Array& values = *leaves[leaf];
      if ((values.type_id() == arrow::Type::DOUBLE && AnyNan<double>(values)) ||
          (values.type_id() == arrow::Type::FLOAT && AnyNan<float>(values))) {
        has_nan_.insert(leaf);
      }
    }
  }

  const Context& context_;
  const FileOptions options_;
  const SchemaPtr schema_;
  const SchemaPtr stored_schema_;
  const std::string name_;
  const std::string path_;
  std::shared_ptr<arrow::io::OutputStream> output_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  std::shared_ptr<parquet::WriterProperties> properties_;
  std::vector<std::shared_ptr<parquet::schema::ColumnPath>> text_columns_;  // Those with statistics.
  std::set<int> has_nan_;
  int64_t rows_ = 0;
  bool row_group_ended_ = false;
  bool closed_ = false;
};

DataFileWriter::DataFileWriter(const Context& context, const std::string& root, SchemaPtr schema,
                               FileOptions options)
    : impl_(std::make_unique<Impl>(context, root, std::move(schema), std::move(options))) {}
DataFileWriter::~DataFileWriter() = default;

void DataFileWriter::Write(const BatchPtr& batch) { impl_->Write(batch); }
void DataFileWriter::EndRowGroup() { impl_->EndRowGroup(); }
AddFile DataFileWriter::Close(const StringMap& footer) { return impl_->Close(footer); }

}  // namespace lakefold::delta
