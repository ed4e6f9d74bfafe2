#include "lakefold/delta/file_reader.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/core.h>

#include <mutex>
#include <numeric>

#include "lakefold/base/field_index.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"
#include "lakefold/delta/pages/sparse_file.h"
#include "lakefold/delta/protocol/deletion_vector.h"
#include "lakefold/delta/protocol/errors.h"
#include "lakefold/delta/protocol/partition.h"
#include "lakefold/delta/protocol/paths.h"
#include "lakefold/delta/protocol/schema.h"
#include "lakefold/delta/shredded_variants.h"
#include "lakefold/delta/skipping.h"

namespace lakefold::delta {
namespace {

std::string FieldId(const arrow::Field& field) {
  return field.metadata() ? field.metadata()->Get(kFieldIdKey).ValueOr("") : "";
}

TypePtr NamedById(const TypePtr& found, const arrow::DataType& wanted);

// Renames a file's fields to the names that `wanted` gives their ids. A field with no match loses its name.
arrow::FieldVector NamedById(const arrow::FieldVector& found, const arrow::FieldVector& wanted) {
  arrow::FieldVector named;
  for (const FieldPtr& field : found) {
    const std::string id = FieldId(*field);
    const auto match = std::ranges::find_if(wanted, [&](const FieldPtr& other) {
      return FieldId(*other).empty() ? other->name() == field->name() : FieldId(*other) == id;
    });
    named.push_back(match == wanted.end()
                        ? field->WithName("")
                        : arrow::field((*match)->name(), NamedById(field->type(), *(*match)->type())));
  }
  return named;
}

TypePtr NamedById(const TypePtr& found, const arrow::DataType& wanted) {
  if (found->id() != wanted.id() || wanted.num_fields() == 0 || IsVariant(wanted)) return found;
  if (wanted.id() == arrow::Type::STRUCT) return arrow::struct_(NamedById(found->fields(), wanted.fields()));
  const auto item = [](const arrow::DataType& from, const arrow::DataType& to, int index) {
    return NamedById(from.field(index)->type(), *to.field(index)->type());
  };
  if (wanted.id() == arrow::Type::LIST) return ListType(item(*found, wanted, 0));
  const arrow::DataType& from = *found->field(0)->type();
  const arrow::DataType& to = *wanted.field(0)->type();
  return MapType(item(from, to, 0), item(from, to, 1));
}

ArrayPtr RowPositions(int64_t first, int64_t count) {
  std::vector<int64_t> positions(count);
  std::iota(positions.begin(), positions.end(), first);
  return std::make_shared<arrow::Int64Array>(count, arrow::Buffer::FromVector(std::move(positions)));
}

BatchPtr SelectRows(const BatchPtr& batch, int64_t first, const RowSet& listed, bool keeps_listed) {
  const int64_t rows = batch->num_rows();
  const std::vector<uint32_t> positions = listed.Positions(first, first + rows);
  if (positions.empty()) return batch->Slice(0, keeps_listed ? 0 : rows);
  if (batch->num_columns() == 0) {
    return batch->Slice(0, keeps_listed ? std::ssize(positions) : rows - std::ssize(positions));
  }
  const BufferPtr keep = Unwrap(arrow::AllocateEmptyBitmap(rows));
  arrow::bit_util::SetBitsTo(keep->mutable_data(), 0, rows, !keeps_listed);
  for (const uint32_t position : positions)
    arrow::bit_util::SetBitTo(keep->mutable_data(), position - first, keeps_listed);
  return Filter(batch, std::make_shared<arrow::BooleanArray>(rows, keep));
}

}  // namespace

struct FileReader::Layout {
  Storage* storage;
  std::string root;
  bool by_id;
  bool positions;
  SchemaPtr physical;  // The wanted columns as files name them, without kRowPositionColumn.
  SchemaPtr logical;   // The same columns as the table names them.
  SchemaPtr output;
  std::optional<Skipping> skipping;
  bool has_variants = ContainsVariant(*arrow::struct_(physical->fields()));
};

// Holds what the pieces of one file share.
class FileReader::OpenFile {
 public:
  OpenFile(std::shared_ptr<const Layout> layout, PartitionValues partition, RowSelection rows)
      : layout_(std::move(layout)), partition_(std::move(partition)), rows_(std::move(rows)) {}

  // Returns the positions of the columns to read from `file`, and their physical names in the table.
  std::pair<std::vector<int>, SchemaPtr> Project(const ParquetFile& file) const {
    const arrow::FieldVector& wanted = layout_->physical->fields();
    const arrow::FieldVector& found = file.schema()->fields();
    if (layout_->by_id &&
        std::ranges::all_of(found, [](const FieldPtr& field) { return FieldId(*field).empty(); })) {
      throw Error(kDamagedTable,
                  fmt::format("{} has no field ids, by which its table maps columns", file.path()));
    }
    const arrow::FieldVector named = layout_->by_id ? NamedById(found, wanted) : found;
    const FieldIndex wanted_names(wanted);
    std::vector<int> indices;
    arrow::FieldVector fields;
    for (int index = 0; index < std::ssize(named); ++index) {
      if (!wanted_names.Find(named[index]->name()) || partition_.contains(named[index]->name())) continue;
      indices.push_back(index);
      fields.push_back(named[index]);
    }
    return {indices, arrow::schema(fields)};
  }

  // Reads the row groups [begin, end) whole.
  static Stream Read(const std::shared_ptr<OpenFile>& open, const ParquetFile& file, int begin, int end) {
    const auto [fields, named] = open->Project(file);
    return Transform(file.Read(fields, begin, end), open->layout_->output,
                     [open, named = named, next = file.FirstRow(begin)](const BatchPtr& batch) mutable {
                       return open->Finish(Rename(batch, named),
                                           std::exchange(next, next + batch->num_rows()));
                     });
  }

  // Reads what statistics leave in question of one row group. Decoding page by page pays only for a few
  // pages.
  static Stream ReadWanted(const std::shared_ptr<OpenFile>& open, const ParquetFile& file, int row_group) {
    constexpr int64_t kLargestShare = 4;
    const Layout& layout = *open->layout_;
    if (!layout.skipping->MayHold(file, row_group)) return StreamOf(layout.output, {});
    if (!SparseFile::CanRead(*file.metadata())) return Read(open, file, row_group, row_group + 1);
    const std::vector<RowRange> ranges = layout.skipping->RowsInQuestion(*layout.storage, file, row_group);
    int64_t rows = 0;
    for (const RowRange& range : ranges) rows += range.end - range.begin;
    if (rows * kLargestShare > file.metadata()->RowGroup(row_group)->num_rows())
      return Read(open, file, row_group, row_group + 1);
    const auto [fields, named] = open->Project(file);
    arrow::FieldVector stored;
    for (const int field : fields) stored.push_back(file.schema()->field(field));
    const BatchPtr all = Rename(
        SparseFile(*layout.storage, file.path(), file.metadata()).Read(arrow::schema(stored), ranges), named);
    std::vector<BatchPtr> batches;
    int64_t done = 0;
    for (const auto& [begin, end] : ranges)
      batches.push_back(
          open->Finish(all->Slice(std::exchange(done, done + end - begin), end - begin), begin));
    return StreamOf(layout.output, {Concatenate(layout.output, batches)});
  }

 private:
  // Turns stored rows, which start at position `first` of the file, into the selected rows of the table.
  BatchPtr Finish(const BatchPtr& stored, int64_t first) {
    const int64_t count = stored->num_rows();
    arrow::ArrayVector columns =
        Rename(Conform(WithVariantsWhole(stored), layout_->physical), layout_->logical)->columns();
    for (size_t column = 0; column < columns.size(); ++column) {
      const FieldPtr& field = layout_->physical->field(column);
      if (const auto value = partition_.find(field->name()); value != partition_.end()) {
        columns[column] = RepeatPartitionValue(value->second, field->type(), count);
      }
    }
    if (layout_->positions) columns.push_back(RowPositions(first, count));
    BatchPtr batch = arrow::RecordBatch::Make(layout_->output, count, std::move(columns));
    return rows_.listed ? SelectRows(batch, first, Listed(), rows_.keeps_listed) : batch;
  }

  BatchPtr WithVariantsWhole(const BatchPtr& stored) const {
    if (!layout_->has_variants || stored->num_columns() == 0) return stored;
    const ArrayPtr whole =
        Unshredded(Unwrap(stored->ToStructArray()), arrow::struct_(layout_->physical->fields()));
    return Unwrap(arrow::RecordBatch::FromStructArray(whole));
  }

  const RowSet& Listed() {
    const std::lock_guard lock(mutex_);
    if (!listed_) listed_ = rows_.listed();
    return *listed_;
  }

  const std::shared_ptr<const Layout> layout_;
  const PartitionValues partition_;
  const RowSelection rows_;
  std::mutex mutex_;
  std::optional<RowSet> listed_;
};

FileReader::FileReader(const Context& context, std::string root, const TableConfig& config,
                       const ScanOptions& options, bool change_type) {
  arrow::FieldVector logical;
  arrow::FieldVector physical;
  const FieldIndex names(config.schema()->fields());
  for (const std::string& name : options.columns.value_or(config.schema()->field_names())) {
    const auto index = names.Find(name);
    Require(index.has_value(), "a scan names columns of its table");
    logical.push_back(config.schema()->field(*index));
    physical.push_back(config.physical_schema()->field(*index));
  }
  if (change_type) {
    logical.push_back(arrow::field(std::string(kChangeTypeColumn), arrow::utf8()));
    physical.push_back(logical.back());
  }
  arrow::FieldVector output = logical;
  if (options.positions) output.push_back(arrow::field(std::string(kRowPositionColumn), arrow::int64()));
  layout_ = std::make_shared<const Layout>(Layout{
      context.storage, std::move(root), config.column_mapping() == "id", options.positions,
      arrow::schema(physical), arrow::schema(logical), arrow::schema(output),
      options.wanted.Columns().empty() ? std::nullopt : std::optional(Skipping(config, options.wanted))});
}

bool FileReader::MayHaveWanted(const AddFile& file) const {
  return !layout_->skipping || layout_->skipping->MayHold(file);
}

const SchemaPtr& FileReader::schema() const { return layout_->output; }

RowSelection FileReader::LiveRows(const std::optional<DeletionVector>& vector) const {
  if (!vector) return {};
  return {[layout = layout_, vector] { return ReadDeletionVector(*layout->storage, layout->root, vector); }};
}

Stream FileReader::Read(const FileAction& file, RowSelection rows) const {
  const ParquetFile parquet(*layout_->storage, ResolvePath(layout_->root, file.path));
  return ReaderOf(file, std::move(rows))(parquet, 0, parquet.row_groups());
}

void FileReader::AddPieces(const FileAction& file, RowSelection rows, std::vector<Piece>& pieces) const {
  AddParquetPieces(*layout_->storage, ResolvePath(layout_->root, file.path), file.size_bytes,
                   ReaderOf(file, std::move(rows)), pieces);
}

RowGroupReader FileReader::ReaderOf(const FileAction& file, RowSelection rows) const {
  const auto open = std::make_shared<OpenFile>(layout_, file.partition_values, std::move(rows));
  if (!layout_->skipping) return std::bind_front(OpenFile::Read, open);
  return [open, output = layout_->output](const ParquetFile& file, int next, int end) -> Stream {
    return {output, [=, rows = StreamOf(output, {})]() mutable {
              BatchPtr batch = rows.next();
              while (!batch && next < end) batch = (rows = OpenFile::ReadWanted(open, file, next++)).next();
              return batch;
            }};
  };
}

}  // namespace lakefold::delta
