#include "lakefold/delta/pages/sparse_file.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>

#include <limits>

#include "lakefold/base/error.h"
#include "lakefold/base/field_index.h"
#include "lakefold/base/leaves.h"
#include "lakefold/base/types.h"
#include "lakefold/delta/pages/assemble.h"
#include "lakefold/delta/pages/restarts.h"

namespace lakefold::delta {
namespace {

bool HasKey(const parquet::FileMetaData& footer, std::string_view key) {
  return footer.key_value_metadata() && footer.key_value_metadata()->Contains(key);
}

Error DamagedFooter() { return {kInvalidData, "the Parquet file's footer is damaged"}; }

// Returns the parts of `ranges` that lie within `window`, counted from the window's start.
std::vector<RowRange> Within(std::span<const RowRange> ranges, RowRange window) {
  std::vector<RowRange> inside;
  auto range = std::ranges::upper_bound(ranges, window.begin, {}, &RowRange::end);
  for (; range != ranges.end() && range->begin < window.end; ++range) {
    inside.push_back({std::max(range->begin, window.begin) - window.begin,
                      std::min(range->end, window.end) - window.begin});
  }
  return inside;
}

}  // namespace

bool SparseFile::CanRead(const parquet::FileMetaData& footer) {
  return HasKey(footer, kKeyIndexFooterKey) && footer.created_by().starts_with("parquet-cpp-arrow");
}

SparseFile::SparseFile(Storage& storage, const std::string& path,
                       std::shared_ptr<parquet::FileMetaData> footer)
    : storage_(storage),
      path_(path),
      metadata_(footer ? std::move(footer) : parquet::ReadMetaData(storage.Open(path))),
      first_leaves_{0},
      first_rows_{0} {
  Check(parquet::arrow::FromParquetSchema(metadata_->schema(), &schema_));
  for (const FieldPtr& field : schema_->fields())
    first_leaves_.push_back(first_leaves_.back() + CountLeaves(*field->type()));
  if (first_leaves_.back() != metadata_->num_columns()) throw DamagedFooter();
  for (int group = 0; group < metadata_->num_row_groups(); ++group) {
    const int64_t rows = metadata_->RowGroup(group)->num_rows();
    if (rows < 0 || rows > std::numeric_limits<uint32_t>::max() - first_rows_.back()) throw DamagedFooter();
    first_rows_.push_back(first_rows_.back() + rows);
  }
}

int64_t SparseFile::rows() const { return first_rows_.back(); }

bool SparseFile::HasFooter(std::string_view key) const { return HasKey(*metadata_, key); }

std::string SparseFile::Footer(std::string_view key) const {
  if (!HasFooter(key)) throw DamagedFooter();
  return Unwrap(metadata_->key_value_metadata()->Get(key));
}

std::vector<ChunkPlan> SparseFile::PlanLeaf(arrow::io::RandomAccessFile& file, int leaf,
                                            const std::vector<std::vector<RowRange>>& by_group) const {
  std::vector<ChunkPlan> plans;
  for (int group = 0; group < std::ssize(by_group); ++group) {
    if (by_group[group].empty()) continue;
    const auto row_group = metadata_->RowGroup(group);
    plans.emplace_back(file, *metadata_->schema()->Column(leaf), *row_group->ColumnChunk(leaf),
                       row_group->num_rows(), by_group[group], HasFooter(kRestartsFooterKey));
    Check(file.WillNeed(plans.back().bytes));
  }
  return plans;
}

BatchPtr SparseFile::Read(const SchemaPtr& wanted, std::span<const RowRange> ranges) const {
  std::vector<std::vector<RowRange>> by_group;
  for (size_t group = 0; group + 1 < first_rows_.size(); ++group) {
    by_group.push_back(Within(ranges, {first_rows_[group], first_rows_[group + 1]}));
  }
  int64_t row_count = 0;
  for (const RowRange& range : ranges) row_count += range.end - range.begin;

  // All pages are asked for before the first is read, so that a cold disk can fetch many at once.
  const auto file = storage_.Open(path_);
  const FieldIndex wanted_names(wanted->fields());
  std::vector<int> chosen;
  std::vector<std::vector<ChunkPlan>> plans(first_leaves_.back());
  for (int field = 0; field < schema_->num_fields(); ++field) {
    if (!wanted_names.Find(schema_->field(field)->name())) continue;
    chosen.push_back(field);
    for (int leaf = first_leaves_[field]; leaf < first_leaves_[field + 1]; ++leaf)
      plans[leaf] = PlanLeaf(*file, leaf, by_group);
  }

  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (const int field : chosen) {
    std::vector<LeafValues> leaves;
    for (int leaf = first_leaves_[field]; leaf < first_leaves_[field + 1]; ++leaf) {
      leaves.emplace_back().column = metadata_->schema()->Column(leaf);
      for (const ChunkPlan& plan : plans[leaf]) ReadLeaf(*file, plan, leaves.back());
    }
    fields.push_back(schema_->field(field));
    columns.push_back(Assemble(*fields.back(), leaves));
    if (columns.back()->length() != row_count || !columns.back()->Validate().ok())
      throw Error(kInvalidData, "a Parquet column lacks rows");
  }
  return Conform(arrow::RecordBatch::Make(arrow::schema(fields), row_count, columns), wanted);
}

}  // namespace lakefold::delta
