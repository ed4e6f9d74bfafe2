#include <arrow/adapters/orc/adapter.h>
#include <arrow/api.h>
#include <arrow/compute/cast.h>
#include <fmt/format.h>

#include "lakefold/base/leaves.h"
#include "lakefold/base/types.h"
#include "lakefold/formats/format.h"
#include "lakefold/formats/typed/typed_rows.h"

namespace lakefold {
namespace {

constexpr int64_t kOrcBatchRows = 32 << 10;

// Arrow reports a damaged ORC file as a fault of I/O, which a run would try again for ever.
template <typename Value>
Value FromOrc(arrow::Result<Value> result, const std::string& path) {
  if (!result.ok())
    throw Error(kInvalidData, fmt::format("{} cannot be read as ORC: {}", path, result.status().message()));
  return std::move(result).MoveValueUnsafe();
}

// Spark takes ORC's times for instants, and keeps their microseconds.
TypePtr WithInstants(const TypePtr& leaf) {
  return leaf->id() == arrow::Type::TIMESTAMP ? TimestampType() : leaf;
}

ArrayPtr AsInstants(const ArrayPtr& leaf) {
  if (leaf->type_id() != arrow::Type::TIMESTAMP) return leaf;
  return Unwrap(arrow::compute::Cast(*leaf, TimestampType(), arrow::compute::CastOptions::Unsafe()));
}

Stream OpenOrc(const FileTask& task) {
  const std::string& path = task.file.path;
  const std::shared_ptr file = FromOrc(
      arrow::adapters::orc::ORCFileReader::Open(task.storage->Open(path), arrow::default_memory_pool()),
      path);
  const auto batches = FromOrc(file->GetRecordBatchReader(kOrcBatchRows, {}), path);
  const SchemaPtr schema = arrow::schema(
      CanonicalType(ChangeLeafTypes(arrow::struct_(batches->schema()->fields()), WithInstants))->fields());
  return {schema, [file, batches, schema, path]() -> BatchPtr {
            const BatchPtr batch = FromOrc(batches->Next(), path);
            if (!batch) return nullptr;
            return Conform(Unwrap(arrow::RecordBatch::FromStructArray(
                               ChangeLeaves(Unwrap(batch->ToStructArray()), AsInstants))),
                           schema);
          }};
}

TypePtr InferOrc(const FileTask& task) { return arrow::struct_(OpenOrc(task).schema->fields()); }

void AddOrcPieces(const FileTask& task, std::vector<Piece>& pieces) {
  pieces.emplace_back([task] { return FittedRows(task, OpenOrc(task)); });
}

}  // namespace

const FileFormat kOrcFormat{
    .name = "orc", .infer = InferOrc, .merge = MergeTyped, .add_pieces = AddOrcPieces, .typed = true};

}  // namespace lakefold
