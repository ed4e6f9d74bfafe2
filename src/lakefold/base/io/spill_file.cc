#include "lakefold/base/io/spill_file.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/compression.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "lakefold/base/error.h"
#include "lakefold/base/io/storage.h"

namespace lakefold {

SpillFile::SpillFile(std::string folder, SchemaPtr schema, bool packs)
    : folder_(std::move(folder)),
      schema_(std::move(schema)),
      codec_(packs ? Unwrap(arrow::util::Codec::Create(arrow::Compression::ZSTD, 1)) : nullptr) {
  std::error_code reported_below;
  std::filesystem::create_directories(folder_, reported_below);
  std::string path = JoinPath(folder_, "spill-XXXXXX");
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) Fail();
  unlink(path.c_str());
}

SpillFile::~SpillFile() { close(descriptor_); }

template <typename Transfer>
void SpillFile::Repeat(int64_t length, Transfer transfer) const {
  for (int64_t done = 0; done < length;) {
    const ssize_t count = transfer(done);
    Require(count != 0, "a spill file holds what was written");
    if (count < 0 && errno != EINTR) Fail();
    done += std::max<ssize_t>(count, 0);
  }
}

// Each call of the codec has a high fixed cost, so a batch is packed whole, and not buffer by buffer.
SpillFile::Location SpillFile::Write(const arrow::RecordBatch& batch) {
  BufferPtr bytes = Unwrap(arrow::ipc::SerializeRecordBatch(batch, {.use_threads = false}));
  const int64_t size = bytes->size();
  if (codec_) {
    const BufferPtr packed = Unwrap(arrow::AllocateBuffer(codec_->MaxCompressedLen(size, bytes->data())));
    bytes = arrow::SliceBuffer(
        packed, 0, Unwrap(codec_->Compress(size, bytes->data(), packed->size(), packed->mutable_data())));
  }
  const Location location{size_.fetch_add(bytes->size()), bytes->size(), size};
  Repeat(location.length, [&](int64_t done) {
    return pwrite(descriptor_, bytes->data() + done, location.length - done, location.offset + done);
  });
  return location;
}

BatchPtr SpillFile::Read(Location location) const {
  BufferPtr bytes = Unwrap(arrow::AllocateBuffer(location.length));
  Repeat(location.length, [&](int64_t done) {
    return pread(descriptor_, bytes->mutable_data() + done, location.length - done, location.offset + done);
  });
  if (codec_) {
    const BufferPtr packed = std::exchange(bytes, Unwrap(arrow::AllocateBuffer(location.unpacked_length)));
    Unwrap(codec_->Decompress(packed->size(), packed->data(), bytes->size(), bytes->mutable_data()));
  }
  arrow::io::BufferReader input(bytes);
  const arrow::ipc::DictionaryMemo no_dictionaries;
  return Unwrap(arrow::ipc::ReadRecordBatch(schema_, &no_dictionaries, {.use_threads = false}, &input));
}

void SpillFile::WillRead(Location location) const {
  posix_fadvise(descriptor_, location.offset, location.length, POSIX_FADV_WILLNEED);
}

void SpillFile::Fail() const {
  throw Error(kIoError,
              fmt::format("cannot spill to {}: {}", folder_, std::generic_category().message(errno)))
      .Help("make room there, or raise --memory-limit");
}

}  // namespace lakefold
