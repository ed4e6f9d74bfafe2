#include <arrow/api.h>

#include <algorithm>

#include "lakefold/base/avro/arrays.h"
#include "lakefold/base/types.h"
#include "lakefold/formats/avro/avro_file.h"
#include "lakefold/formats/typed/typed_rows.h"

namespace lakefold {
namespace {

constexpr int64_t kAvroBatchRows = 16 << 10;
constexpr size_t kAvroBatchBytes = 8 << 20;

// Records that are no Avro records make one column, as in Spark.
TypePtr RowTypeOf(const avro::Node& root) {
  const TypePtr type = avro::ArrowTypeOf(root);
  return root.kind == avro::TypeKind::kRecord ? type : arrow::struct_({arrow::field("value", type)});
}

TypePtr InferAvro(const FileTask& task) {
  return RowTypeOf(AvroFile(*task.storage, task.file).schema()->root());
}

class AvroRows {
 public:
  explicit AvroRows(const FileTask& task)
      : file_(*task.storage, task.file),
        root_(file_.schema()->root()),
        schema_(arrow::schema(RowTypeOf(root_)->fields())),
        append_(avro::AppenderFor(root_, root_)),
        builder_(Unwrap(arrow::MakeBuilder(avro::ArrowTypeOf(root_)))) {}

  const SchemaPtr& schema() const { return schema_; }

  BatchPtr Next() {
    size_t bytes = 0;
    const auto read = [&](avro::DatumCursor& cursor) {
      bytes += cursor.rest().size() + root_.node_count;
      append_(cursor, *builder_);
      bytes -= cursor.rest().size();
    };
    while (builder_->length() < kAvroBatchRows && bytes < kAvroBatchBytes && file_.ReadRecord(read)) {
    }
    if (builder_->length() == 0) return nullptr;
    const ArrayPtr values = Unwrap(builder_->Finish());
    return arrow::RecordBatch::Make(schema_, values->length(),
                                    root_.kind == avro::TypeKind::kRecord
                                        ? static_cast<const arrow::StructArray&>(*values).fields()
                                        : arrow::ArrayVector{values});
  }

 private:
  AvroFile file_;
  const avro::Node& root_;
  const SchemaPtr schema_;
  const avro::Appender append_;
  const std::unique_ptr<arrow::ArrayBuilder> builder_;
};

Stream ReadAvro(const FileTask& task) {
  const auto file = std::make_shared<AvroRows>(task);
  return FittedRows(task, {file->schema(), [file] { return file->Next(); }});
}

void AddAvroPieces(const FileTask& task, std::vector<Piece>& pieces) {
  pieces.emplace_back([task] { return ReadAvro(task); });
}

}  // namespace

const FileFormat kAvroFormat{.name = "avro",
                             .infer = InferAvro,
                             .merge = MergeTyped,
                             .add_pieces = AddAvroPieces,
                             .typed = true,
                             .grows_by_blocks = true};

}  // namespace lakefold
