#include "lakefold/base/io/local_input.h"

#include <arrow/io/file.h>
#include <sys/uio.h>

#include <mutex>
#include <utility>

#include "lakefold/base/arrow.h"

namespace lakefold {
namespace {

class LocalInput final : public arrow::io::RandomAccessFile {
 public:
  explicit LocalInput(int descriptor) : file_(Unwrap(arrow::io::ReadableFile::Open(descriptor))) {}

  arrow::Status WillNeed(const std::vector<arrow::io::ReadRange>& ranges) override {
    const std::lock_guard lock(mutex_);
    announced_.insert(announced_.end(), ranges.begin(), ranges.end());
    return arrow::Status::OK();
  }

  arrow::Status Close() override { return file_->Close(); }
  bool closed() const override { return file_->closed(); }
  arrow::Result<int64_t> GetSize() override { return file_->GetSize(); }
  arrow::Result<int64_t> Tell() const override { return file_->Tell(); }
  arrow::Status Seek(int64_t position) override { return file_->Seek(position); }
  arrow::Result<int64_t> Read(int64_t size, void* out) override { return file_->Read(size, out); }
  arrow::Result<BufferPtr> Read(int64_t size) override { return file_->Read(size); }

  // Arrow's other forms of ReadAt() call these two.
  using arrow::io::RandomAccessFile::ReadAt;
  arrow::Result<int64_t> ReadAt(int64_t position, int64_t size, void* out) override {
    if (const std::lock_guard lock(mutex_); !announced_.empty()) {
      const iovec into{out, static_cast<size_t>(size)};
      if (position >= 0 && preadv2(file_->file_descriptor(), &into, 1, position, RWF_NOWAIT) == size)
        return size;
      ARROW_RETURN_NOT_OK(file_->WillNeed(std::exchange(announced_, {})));
    }
    return file_->ReadAt(position, size, out);
  }
  arrow::Result<BufferPtr> ReadAt(int64_t position, int64_t size) override {
    return file_->ReadAt(position, size);
  }

 private:
  const std::shared_ptr<arrow::io::ReadableFile> file_;
  std::mutex mutex_;
  std::vector<arrow::io::ReadRange> announced_;  // The system has not been told of these yet.
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> OpenLocalInput(int descriptor) {
  return std::make_shared<LocalInput>(descriptor);
}

}  // namespace lakefold
