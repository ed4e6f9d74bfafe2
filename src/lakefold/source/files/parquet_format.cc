// A file whose columns fit the schema goes straight through. Any other takes the way of JSON, a row at a
// time, and so is converted and rescued by the same rules.
#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>

#include "lakefold/base/error.h"
#include "lakefold/base/json_text.h"
#include "lakefold/base/types.h"
#include "lakefold/delta/parquet_file.h"
#include "lakefold/source/files/format.h"
#include "lakefold/source/files/json_rows.h"

namespace lakefold::source {
namespace {

using delta::ParquetFile;

FieldPtr CanonicalField(const ParquetFile& file, int index) try {
  const FieldPtr& field = file.schema()->field(index);
  return arrow::field(field->name(), CanonicalType(field->type()));
} catch (const Error& error) {
  throw error.While(fmt::format("reading `{}` in {}", file.schema()->field(index)->name(), file.path()))
      .Help("give a schema without that column");
}

TypePtr InferParquet(const FileTask& task) {
  const ParquetFile file(*task.storage, task.file.path);
  arrow::FieldVector fields;
  for (int index = 0; index < file.schema()->num_fields(); ++index)
    fields.push_back(CanonicalField(file, index));
  return arrow::struct_(fields);
}

// Where neither of two columns widens to the other, the first decides.
TypePtr MergeParquet(const TypePtr& a, const TypePtr& b) {
  if (a->Equals(b)) return a;
  TypePtr merged = a;
  for (const FieldPtr& field : b->fields()) {
    if (TypePtr wider = WiderType(merged, arrow::struct_({field}))) merged = std::move(wider);
  }
  return merged;
}

// The columns at `indices`, in canonical types.
Stream ReadCanonical(const FileTask& task, const ParquetFile& file, const std::vector<int>& indices,
                     int begin, int end) {
  arrow::FieldVector fields;
  for (const int index : indices) fields.push_back(CanonicalField(file, index));
  const SchemaPtr schema = arrow::schema(fields);
  return Transform(file.Read(indices, begin, end), schema, [task, schema](const BatchPtr& batch) {
    arrow::ArrayVector columns = batch->columns();
    for (size_t i = 0; i < columns.size(); ++i) {
      const FieldPtr& field = schema->field(i);
      if (field->type()->id() == arrow::Type::TIMESTAMP &&
          !arrow::compute::Cast(*columns[i], field->type()).ok()) {
        arrow::compute::CastOptions cutting;
        cutting.allow_time_truncate = true;
        columns[i] = Unwrap(arrow::compute::Cast(*columns[i], field->type(), cutting));
        task.tally->Count(Finding::kCutTimestamp,
                          [&] { return Tally::Example{{task.file.path}, "`" + field->name() + "`"}; });
      }
      columns[i] = Conform(columns[i], field->type());
    }
    return arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(columns));
  });
}

class ConvertingReader {
 public:
  ConvertingReader(const FileTask& task, Stream input, int64_t first_row)
      : input_(std::move(input)),
        rows_before_(first_row),
        rows_(task, [this] { return Place{rows_.task().file.path, rows_before_ + row_, 0, "row"}; }),
        objects_(rows_) {}

  RowBuilder& rows() { return rows_; }

  bool ReadRecord() {
    while (!batch_ || row_ == batch_->length()) {
      const BatchPtr next = input_.next();
      if (!next) return false;
      rows_before_ += std::exchange(row_, 0);
      batch_ = Unwrap(next->ToStructArray());
    }
    std::string json;
    AppendJson(*batch_, row_++, json);
    const size_t length = json.size();
    objects_.Add(std::string_view(json.append(TextInput::kPaddingBytes, ' ')).substr(0, length));
    return true;
  }

 private:
  Stream input_;
  ArrayPtr batch_;
  int64_t rows_before_;
  int64_t row_ = 0;
  RowBuilder rows_;
  JsonRows objects_;
};

// A given schema may be meant to choose columns, but may as well have a misspelling.
void NoteUnmatchedColumns(const FileTask& task, const ParquetFile& file) {
  const auto note = [&](Finding finding, const std::string& detail, int64_t count) {
    task.tally->Count(finding, [&] { return Tally::Example{{file.path()}, detail}; }, count);
  };
  for (const std::string& name : task.ExpectedNames()) {
    if (!FindField(file.schema()->fields(), name))
      note(Finding::kMissingColumn, fmt::format("it has no `{}`", name), 1);
  }
  for (const std::string& name : file.schema()->field_names()) {
    if (FindField(task.columns->fields(), name) || !task.options->rescued_column.empty()) continue;
    note(Finding::kIgnoredValue, fmt::format("there is no column `{}`", name), file.rows());
  }
}

Stream ReadRowGroups(const FileTask& task, const ParquetFile& file, int begin, int end) {
  if (begin == 0 && task.options->evolution != Evolution::kAddNewColumns) NoteUnmatchedColumns(task, file);
  const bool rescues = !task.options->rescued_column.empty();
  std::vector<int> wanted;
  std::vector<int> relevant;
  bool fits = true;
  for (int index = 0; index < file.schema()->num_fields(); ++index) {
    const std::string& name = file.schema()->field(index)->name();
    const auto column = FindField(task.columns->fields(), name);
    if (!column && !rescues) continue;
    relevant.push_back(index);
    if (FindField(task.wanted->fields(), name)) wanted.push_back(index);
    const TypePtr type = column ? task.columns->field(*column)->type() : nullptr;
    const TypePtr wider = column ? WiderType(type, CanonicalField(file, index)->type()) : nullptr;
    fits &= wider && wider->Equals(type) && FindField(file.schema()->fields(), name) == index;
  }
  if (fits) return ReadCanonical(task, file, wanted, begin, end);
  return StreamOfRecords(std::make_shared<ConvertingReader>(
      task, ReadCanonical(task, file, relevant, begin, end), file.FirstRow(begin)));
}

void AddRowGroupPieces(const FileTask& task, std::vector<Piece>& pieces) {
  const auto read = [task](const ParquetFile& file, int begin, int end) {
    return ReadRowGroups(task, file, begin, end);
  };
  delta::AddParquetPieces(*task.storage, task.file.path, task.file.size_bytes, read, pieces);
}

}  // namespace

const Format kParquetFormat{.name = "parquet",
                            .infer = InferParquet,
                            .merge = MergeParquet,
                            .add_pieces = AddRowGroupPieces,
                            .typed = true};

}  // namespace lakefold::source
