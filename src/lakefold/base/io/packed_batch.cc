// A compressed batch is its plain size and then one frame of zstd. Arrow's own format would compress buffer
// by buffer, and each call of the codec has a high fixed cost.
#include "lakefold/base/io/packed_batch.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/compression.h>
#include <arrow/util/ubsan.h>

#include "lakefold/base/error.h"

namespace lakefold {
namespace {

constexpr int64_t kPlainSizeBytes = sizeof(int64_t);

arrow::util::Codec& BatchCodec() {
  static const auto codec = Unwrap(arrow::util::Codec::Create(arrow::Compression::ZSTD, 1));
  return *codec;
}

}  // namespace

BufferPtr PackBatch(const arrow::RecordBatch& batch, Packing packing) {
  BufferPtr plain = Unwrap(arrow::ipc::SerializeRecordBatch(batch, {.use_threads = false}));
  if (packing == Packing::kPlain) return plain;
  const int64_t room = BatchCodec().MaxCompressedLen(plain->size(), plain->data());
  const BufferPtr packed = Unwrap(arrow::AllocateBuffer(kPlainSizeBytes + room));
  arrow::util::SafeStore(packed->mutable_data(), plain->size());
  const int64_t size = Unwrap(
      BatchCodec().Compress(plain->size(), plain->data(), room, packed->mutable_data() + kPlainSizeBytes));
  return arrow::SliceBuffer(packed, 0, kPlainSizeBytes + size);
}

BatchPtr UnpackBatch(BufferPtr bytes, const SchemaPtr& schema, Packing packing) {
  if (packing == Packing::kCompressed) {
    Require(bytes->size() > kPlainSizeBytes, "a packed batch is whole");
    BufferPtr plain = Unwrap(arrow::AllocateBuffer(arrow::util::SafeLoadAs<int64_t>(bytes->data())));
    Unwrap(BatchCodec().Decompress(bytes->size() - kPlainSizeBytes, bytes->data() + kPlainSizeBytes,
                                   plain->size(), plain->mutable_data()));
    bytes = std::move(plain);
  }
  arrow::io::BufferReader input(std::move(bytes));
  const arrow::ipc::DictionaryMemo no_dictionaries;
  return Unwrap(arrow::ipc::ReadRecordBatch(schema, &no_dictionaries, {.use_threads = false}, &input));
}

}  // namespace lakefold
