#include "lakefold/base/io/spill_file.h"

#include <arrow/buffer.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "lakefold/base/error.h"
#include "lakefold/base/io/storage.h"

namespace lakefold {

SpillFile::SpillFile(std::string folder, SchemaPtr schema, Packing packing)
    : folder_(std::move(folder)), schema_(std::move(schema)), packing_(packing) {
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

SpillFile::Location SpillFile::Write(const arrow::RecordBatch& batch) {
  const BufferPtr bytes = PackBatch(batch, packing_);
  const Location location{size_.fetch_add(bytes->size()), bytes->size()};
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
  return UnpackBatch(std::move(bytes), schema_, packing_);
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
