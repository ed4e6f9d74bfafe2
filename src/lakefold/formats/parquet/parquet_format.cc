// A file whose columns fit the schema goes straight through. Any other takes the way of JSON, a row at a
// time, and so is converted and rescued by the same rules.
#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/error.h"
#include "lakefold/base/field_index.h"
#include "lakefold/base/json_text.h"
#include "lakefold/base/leaves.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/delta/parquet_file.h"
#include "lakefold/formats/exact_times.h"
#include "lakefold/formats/format.h"
#include "lakefold/formats/parquet/parquet_column.h"
#include "lakefold/formats/typed/typed_rows.h"

namespace lakefold {
namespace {

using delta::ParquetFile;

// Each column is read for the type that it has among the known ones, if it is there.
std::vector<ParquetColumn> ColumnsOf(const ParquetFile& file, const FileTask& task) {
  const arrow::Schema& known = *task.columns;
  const FieldIndex names(known.fields());
  std::vector<ParquetColumn> columns;
  int first_leaf = 0;
  for (const FieldPtr& field : file.schema()->fields()) {
    const auto index = names.Find(field->name());
    columns.emplace_back(file, field, first_leaf, index ? known.field(*index)->type() : nullptr,
                         ContainsIgnoreCase(task.options->keys, field->name()));
    first_leaf += CountLeaves(*field->type());
  }
  return columns;
}

TypePtr InferParquet(const FileTask& task) {
  arrow::FieldVector fields;
  for (const ParquetColumn& column : ColumnsOf(ParquetFile(*task.storage, task.file.path), task))
    fields.push_back(column.field());
  return arrow::struct_(fields);
}

// Returns the position among `fields` of the column whose exact times are wanted, if any are.
std::optional<int> FindExactTimes(const FileTask& task, const arrow::FieldVector& fields) {
  if (!FindField(task.wanted->fields(), kExactTimeColumn)) return std::nullopt;
  return FindField(fields, task.options->sequence_column);
}

// Reads the columns at `indices`, in lakefold's types, and then any exact times that are wanted.
Stream ReadColumns(const FileTask& task, const ParquetFile& file, const std::vector<ParquetColumn>& all,
                   const std::vector<int>& indices, int begin, int end) {
  std::vector<ParquetColumn> columns;
  arrow::FieldVector fields;
  for (const int index : indices) {
    columns.push_back(all[index]);
    fields.push_back(all[index].field());
  }
  const std::optional<int> sequence = FindExactTimes(task, fields);
  if (sequence) fields.push_back(ExactTimeField());
  Stream nanoseconds;
  if (std::ranges::any_of(columns, &ParquetColumn::needs_nanoseconds) ||
      (sequence && columns[*sequence].has_int96())) {
    nanoseconds = file.Read(indices, begin, end, ParquetFile::Int96::kNanoseconds);
  }
  const SchemaPtr schema = arrow::schema(fields);
  return Transform(file.Read(indices, begin, end), schema, [=](const BatchPtr& batch) {
    const BatchPtr finer = nanoseconds.next ? nanoseconds.next() : batch;
    arrow::ArrayVector arrays;
    for (int index = 0; index < batch->num_columns(); ++index)
      arrays.push_back(columns[index].Convert(batch->column(index), finer->column(index), *task.tally));
    if (sequence) {
      const bool is_text = arrays[*sequence]->type_id() == arrow::Type::STRING;
      arrays.push_back(ExactTimesOf(is_text ? *arrays[*sequence] : *finer->column(*sequence)));
    }
    return arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(arrays));
  });
}

Stream ReadRowGroups(const FileTask& task, const ParquetFile& file, int begin, int end) {
  if (begin == 0 && task.options->evolution != Evolution::kAddNewColumns)
    NoteUnmatchedColumns(task, *file.schema(), file.rows());
  const bool rescues = !task.options->rescued_column.empty();
  const std::vector<ParquetColumn> columns = ColumnsOf(file, task);
  std::vector<int> wanted;
  std::vector<int> relevant;
  bool fits = true;
  const FieldIndex known_names(task.columns->fields());
  const FieldIndex wanted_names(task.wanted->fields());
  const FieldIndex stored_names(file.schema()->fields());
  const std::optional<int> sequence = FindExactTimes(task, file.schema()->fields());
  for (int index = 0; index < file.schema()->num_fields(); ++index) {
    const std::string& name = file.schema()->field(index)->name();
    const auto column = known_names.Find(name);
    if (!column && !rescues) continue;
    relevant.push_back(index);
    if (wanted_names.Find(name) || index == sequence) wanted.push_back(index);
    const TypePtr type = column ? task.columns->field(*column)->type() : nullptr;
    const TypePtr wider = column ? WiderType(type, columns[index].field()->type()) : nullptr;
    fits &= wider && wider->Equals(type) && stored_names.Find(name) == index;
  }
  if (fits) return ReadColumns(task, file, columns, wanted, begin, end);
  return ConvertedRows(task, ReadColumns(task, file, columns, relevant, begin, end), file.FirstRow(begin));
}

void AddRowGroupPieces(const FileTask& task, std::vector<Piece>& pieces) {
  const auto read = [task](const ParquetFile& file, int begin, int end) {
    return ReadRowGroups(task, file, begin, end);
  };
  delta::AddParquetPieces(*task.storage, task.file.path, task.file.size_bytes, read, pieces);
}

}  // namespace

const FileFormat kParquetFormat{.name = "parquet",
                                .infer = InferParquet,
                                .merge = MergeTyped,
                                .add_pieces = AddRowGroupPieces,
                                .typed = true};

}  // namespace lakefold
