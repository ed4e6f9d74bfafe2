#include "lakefold/keyed/keyed_writer.h"

#include <arrow/record_batch.h>
#include <parquet/arrow/schema.h>

#include "lakefold/base/batch_sizes.h"
#include "lakefold/delta/data_file_writer.h"
#include "lakefold/delta/pages/sparse_file.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/keyed/sizes.h"

namespace lakefold {

// Delta-encoded integers are half the size of compressed plain ones, and several times quicker to use.
void UseKeyedPages(const arrow::Schema& schema, int64_t page_rows,
                   parquet::WriterProperties::Builder& builder) {
  builder.data_page_version(parquet::ParquetDataPageVersion::V1)
      ->encoding(parquet::Encoding::PLAIN)
      ->max_rows_per_page(page_rows)
      ->set_size_statistics_level(parquet::SizeStatisticsLevel::None)
      ->enable_write_page_index();
  std::shared_ptr<parquet::SchemaDescriptor> columns;
  Check(parquet::arrow::ToParquetSchema(&schema, *builder.build(), &columns));
  for (int leaf = 0; leaf < columns->num_columns(); ++leaf) {
    const parquet::ColumnDescriptor& column = *columns->Column(leaf);
    if (column.physical_type() == parquet::Type::INT32 || column.physical_type() == parquet::Type::INT64) {
      builder.encoding(column.path(), parquet::Encoding::DELTA_BINARY_PACKED);
    }
  }
}

KeyedWriter::KeyedWriter(const Context& context, const SetFormat& format, int64_t run, int number)
    : context_(context), format_(format), number_(number), index_{Sizes(context).page_rows}, order_{run} {}

KeyedWriter::~KeyedWriter() = default;

void KeyedWriter::Open(int64_t row_bytes) {
  delta::FileOptions options{
      .number = number_, .statistics = format_.is_public, .codec = format_.codec, .has_restarts = true};
  // A row group has a whole number of pages, so that the index's strides and the pages stay aligned.
  options.row_group_rows = index_.stride * (1 + Sizes(context_).slice_bytes / (row_bytes * index_.stride));
  options.tune = [this](parquet::WriterProperties::Builder& builder) {
    UseKeyedPages(*format_.columns.physical, index_.stride, builder);
  };
  writer_ =
      std::make_unique<delta::DataFileWriter>(context_, format_.root, format_.columns.physical, options);
}

void KeyedWriter::Write(const BatchPtr& records) {
  const int64_t count = records->num_rows();
  if (count == 0) return;
  bytes_ += SizeInBytes(*records);
  if (!writer_) Open(1 + bytes_ / count);

  const size_t first_stride = index_.keys.size();
  std::vector<int32_t> sampled;
  for (int64_t row = std::ssize(index_.keys) * index_.stride - rows_; row < count; row += index_.stride) {
    sampled.push_back(static_cast<int32_t>(row));
  }
  sampled.push_back(static_cast<int32_t>(count - 1));
  const fold::SortKeys keys(Take(Unwrap(records->SelectColumns(format_.keys)), sampled)->columns());
  for (int32_t i = 0; i + 1 < keys.size(); ++i) index_.keys.emplace_back(keys[i]);
  order_.last_key = keys[keys.size() - 1];
  if (format_.sequence) IndexSequences(*records, first_stride);

  writer_->Write(format_.columns.ToFile(records));
  rows_ += count;
}

// A stride holds a single key if the next starts with the same. One that spans two writes is left out.
void KeyedWriter::IndexSequences(const arrow::RecordBatch& records, size_t first_stride) {
  for (size_t stride = first_stride; stride + 1 < index_.keys.size(); ++stride) {
    if (index_.keys[stride] != index_.keys[stride + 1]) continue;
    const int64_t first_row = static_cast<int64_t>(stride) * index_.stride - rows_;
    const fold::SortKeys values(*records.column(*format_.sequence)->Slice(first_row, index_.stride));
    std::string_view least = values[0];
    std::string_view greatest = least;
    for (int32_t row = 1; row < values.size(); ++row) {
      least = std::min(least, values[row]);
      greatest = std::max(greatest, values[row]);
    }
    sequences_.bounds.resize(stride);
    sequences_.bounds.emplace_back(SequenceBounds{std::string(least), std::string(greatest)});
  }
}

std::optional<KeyedFile> KeyedWriter::Close() {
  if (!writer_) return std::nullopt;
  order_.first_key = index_.keys.front();
  order_.row_bytes = 1 + bytes_ / rows_;
  delta::StringMap footer = {{std::string(delta::kKeyIndexFooterKey), index_.Format()}};
  if (!sequences_.bounds.empty()) {
    sequences_.stride = index_.stride;
    sequences_.type = format_.SequenceType();
    footer.emplace(SequenceIndex::kFooterKey, sequences_.Format());
  }
  KeyedFile keyed{writer_->Close(footer), order_};
  keyed.file.num_records = rows_;
  return keyed;
}

}  // namespace lakefold
