#include <arrow/api.h>
#include <arrow/io/interfaces.h>
#include <fmt/format.h>

#include "lakefold/base/types.h"
#include "lakefold/formats/format.h"
#include "lakefold/formats/row_builder.h"
#include "lakefold/formats/text_input.h"
#include "lakefold/formats/type_guess.h"
#include "lakefold/formats/typed/typed_rows.h"

namespace lakefold {
namespace {

// In the two formats of this file, each file is one row.

constexpr int64_t kMostBinaryFileBytes = int64_t{1} << 30;

class WholeTextReader {
 public:
  explicit WholeTextReader(const FileTask& task)
      : rows_(task, [path = task.file.path] { return FilePlace{path}; }) {}

  RowBuilder& rows() { return rows_; }

  bool ReadRecord() {
    const FileTask& task = rows_.task();
    TextInput input(*task.storage, task.file, task.options->encoding);
    while (input.Extend()) {
    }
    if (IsUtf8(input.window())) {
      rows_.AppendCell(0, input.window());
      rows_.EndRow(input.window());
    } else {
      rows_.Malformed(input.window(), kNotUtf8);
    }
    return false;
  }

 private:
  RowBuilder rows_;
};

void AddWholeTextPieces(const FileTask& task, std::vector<Piece>& pieces) {
  pieces.emplace_back([task] { return StreamOfRecords(std::make_shared<WholeTextReader>(task)); });
}

TypePtr InferWholeText(const FileTask& task) { return kTextFormat.infer(task); }

TypePtr InferBinaryFile(const FileTask& /*task*/) {
  return arrow::struct_({arrow::field("path", arrow::utf8()),
                         arrow::field("modificationTime", TimestampType()),
                         arrow::field("length", arrow::int64()), arrow::field("content", arrow::binary())});
}

std::shared_ptr<arrow::Scalar> ContentOf(const FileTask& task) {
  if (!FindField(task.wanted->fields(), "content")) return arrow::MakeNullScalar(arrow::binary());
  if (task.file.size_bytes > kMostBinaryFileBytes)
    throw Error(kLimitExceeded, fmt::format("{} has over {} MB, which is too much for one value",
                                            task.file.path, kMostBinaryFileBytes >> 20));
  return std::make_shared<arrow::BinaryScalar>(
      Unwrap(task.storage->Open(task.file.path)->ReadAt(0, task.file.size_bytes)));
}

Stream ReadBinaryFile(const FileTask& task) {
  const arrow::StructScalar row(
      {std::make_shared<arrow::StringScalar>(task.file.name),
       std::make_shared<arrow::TimestampScalar>(task.file.modified_us, TimestampType()),
       std::make_shared<arrow::Int64Scalar>(task.file.size_bytes), ContentOf(task)},
      InferBinaryFile(task));
  const BatchPtr batch =
      Unwrap(arrow::RecordBatch::FromStructArray(Unwrap(arrow::MakeArrayFromScalar(row, 1))));
  return FittedRows(task, StreamOf(batch->schema(), {batch}));
}

void AddBinaryFilePieces(const FileTask& task, std::vector<Piece>& pieces) {
  pieces.emplace_back([task] { return ReadBinaryFile(task); });
}

}  // namespace

const FileFormat kWholeTextFormat{
    .name = "wholetext", .infer = InferWholeText, .merge = CommonType, .add_pieces = AddWholeTextPieces};
const FileFormat kBinaryFileFormat{.name = "binaryfile",
                                   .infer = InferBinaryFile,
                                   .merge = MergeTyped,
                                   .add_pieces = AddBinaryFilePieces,
                                   .typed = true};

}  // namespace lakefold
