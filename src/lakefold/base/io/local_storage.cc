#include <arrow/io/interfaces.h>
#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "lakefold/base/arrow.h"
#include "lakefold/base/error.h"
#include "lakefold/base/io/local_input.h"
#include "lakefold/base/io/storage.h"
#include "lakefold/base/threads/thread_pool.h"
#include "lakefold/base/uuid.h"

namespace lakefold {
namespace {

Error SystemError(std::string_view verb, const std::string& path, int number = errno) {
  return {number == ENOENT || (number == ENOTDIR && verb == "read") ? kFileNotFound : kIoError,
          fmt::format("cannot {} {}: {}", verb, path, std::generic_category().message(number))};
}

std::string FolderOf(const std::string& path) {
  const std::string folder = std::filesystem::path(path).parent_path();
  return folder.empty() ? "." : folder;
}

// A file that has been removed since it was written needs no sync.
void SyncIfPresent(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0 && errno == ENOENT) return;
  if (descriptor < 0) throw SystemError("sync", path);
  const int failure = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  if (failure != 0) throw SystemError("sync", path, failure);
}

// Buffers small writes, and has the disk start on each large one so that the commit's sync is short.
class LocalOutput final : public arrow::io::OutputStream {
 public:
  explicit LocalOutput(
      std::string path, std::function<void()> on_close = [] {})
      : path_(std::move(path)),
        on_close_(std::move(on_close)),
        descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) throw SystemError("create", path_);
  }
  ~LocalOutput() override {
    if (descriptor_ >= 0) close(descriptor_);
  }

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override {
    const std::string_view bytes(static_cast<const char*>(data), size);
    position_ += size;
    if (buffer_.size() + bytes.size() < kBufferBytes) {
      buffer_.append(bytes);
      return arrow::Status::OK();
    }
    return Drain(bytes);
  }

  arrow::Status Close() override {
    if (closed()) return arrow::Status::OK();
    ARROW_RETURN_NOT_OK(Drain({}));
    if (close(std::exchange(descriptor_, -1)) != 0) return Failure();
    on_close_();
    return arrow::Status::OK();
  }

  arrow::Result<int64_t> Tell() const override { return position_; }
  bool closed() const override { return descriptor_ < 0; }

 private:
  static constexpr size_t kBufferBytes = 1 << 20;

  arrow::Status Drain(std::string_view more) {
    for (std::string_view bytes : {std::string_view(buffer_), more}) {
      while (!bytes.empty()) {
        const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) return Failure();
        if (written > 0) bytes.remove_prefix(written);
      }
    }
    buffer_.clear();
    sync_file_range(descriptor_, written_back_, 0, SYNC_FILE_RANGE_WRITE);  // Only a hint.
    written_back_ = position_;
    return arrow::Status::OK();
  }

  arrow::Status Failure() const { return arrow::Status::IOError(SystemError("write", path_).message()); }

  std::string path_;
  std::function<void()> on_close_;
  int descriptor_;
  std::string buffer_;
  int64_t position_ = 0;
  int64_t written_back_ = 0;
};

// Writes a whole file under a hidden name beside `path`, and removes that name when it is destroyed.
class StagedFile {
 public:
  StagedFile(const std::string& path, std::string_view bytes)
      : path_(JoinPath(FolderOf(path), fmt::format(".{}.tmp", Uuid::Random().ToString()))) {
    LocalOutput output(path_);
    arrow::Status status = output.Write(bytes);
    if (status.ok()) status = output.Close();
    if (!status.ok()) unlink(path_.c_str());
    Check(status);
  }
  ~StagedFile() { unlink(path_.c_str()); }
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

class LocalStorage final : public Storage {
 public:
  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path) override {
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) throw SystemError("read", path);
    return OpenLocalInput(descriptor);
  }

  std::optional<FileInfo> Stat(const std::string& path) override {
    return StatAt(AT_FDCWD, path.c_str(), path);
  }

  std::vector<FileInfo> List(const std::string& folder) override {
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
    if (!listing && errno == ENOENT) return {};
    if (!listing) throw SystemError("list", folder);
    std::vector<FileInfo> entries;
    while (true) {
      errno = 0;
      const dirent* entry = readdir(listing.get());
      if (entry == nullptr && errno != 0) throw SystemError("list", folder);
      if (entry == nullptr) return entries;
      const std::string_view name = entry->d_name;
      if (name == "." || name == "..") continue;
      if (auto info = StatAt(dirfd(listing.get()), entry->d_name, JoinPath(folder, name))) {
        info->is_link = entry->d_type == DT_LNK;
        entries.push_back(std::move(*info));
      }
    }
  }

  std::shared_ptr<arrow::io::OutputStream> Create(const std::string& path) override {
    MakeFolder(FolderOf(path));
    return std::make_shared<LocalOutput>(path, [this, path] { NoteClosed(path); });
  }

  bool PutIfAbsent(const std::string& path, std::string_view bytes) override {
    MakeFolder(FolderOf(path));
    const StagedFile staged(path, bytes);
    SyncForCommit(path, staged);
    // Unlike rename(), link() never replaces a file.
    if (link(staged.path().c_str(), path.c_str()) != 0) {
      if (errno == EEXIST) return false;
      throw SystemError("create", path);
    }
    SyncIfPresent(FolderOf(path));
    return true;
  }

  void Replace(const std::string& path, std::string_view bytes) override {
    MakeFolder(FolderOf(path));
    const StagedFile staged(path, bytes);
    SyncIfPresent(staged.path());
    if (rename(staged.path().c_str(), path.c_str()) != 0) throw SystemError("replace", path);
    SyncIfPresent(FolderOf(path));
  }

  void Remove(const std::string& path) override {
    if (remove(path.c_str()) != 0 && errno != ENOENT) throw SystemError("remove", path);
  }

  bool MoveFolder(const std::string& from, const std::string& to) override {
    if (rename(from.c_str(), to.c_str()) != 0) throw SystemError("rename", from);
    SyncIfPresent(FolderOf(to));
    return true;
  }

  std::shared_ptr<void> Lock(const std::string& folder) override {
    MakeFolder(folder);
    DIR* handle = opendir(folder.c_str());
    if (handle == nullptr) throw SystemError("lock", folder);
    std::shared_ptr<DIR> holder(handle, closedir);
    while (flock(dirfd(handle), LOCK_EX) != 0) {
      if (errno != EINTR) throw SystemError("lock", folder);
    }
    return holder;
  }

 private:
  static std::optional<FileInfo> StatAt(int folder, const char* name, std::string path) {
    struct statx status{};
    if (statx(folder, name, 0, STATX_BASIC_STATS | STATX_BTIME, &status) != 0) {
      if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
      throw SystemError("examine", path);
    }
    const auto micros = [](const statx_timestamp& time) {
      return time.tv_sec * 1'000'000 + time.tv_nsec / 1000;
    };
    // A deleted file's inode is soon used again, so it identifies a file only together with the time of
    // birth.
    const bool has_birth = (status.stx_mask & STATX_BTIME) != 0;
    return FileInfo{
        .path = std::move(path),
        .size_bytes = static_cast<int64_t>(status.stx_size),
        .modified_us = micros(status.stx_mtime),
        .is_folder = S_ISDIR(status.stx_mode),
        .changed_us = micros(status.stx_ctime),
        .identity = has_birth ? std::rotl<uint64_t>(status.stx_ino, 40) ^ micros(status.stx_btime) : 0};
  }

  void MakeFolder(const std::string& folder) {
    if (access(folder.c_str(), F_OK) == 0) return;
    MakeFolder(FolderOf(folder));
    // Another thread that finds the folder must also find its parent listed when it commits.
    const std::lock_guard lock(mutex_);
    if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) throw SystemError("create", folder);
    unsynced_folders_[FolderOf(folder)] = ++changes_;
  }

  // Syncs that wait together share the file system's journal commit and the disk's flush. A folder stays
  // listed until it is durable, so commits on several threads need not wait for each other: at worst, both
  // sync it.
  void SyncForCommit(const std::string& commit, const StagedFile& staged) {
    std::unique_lock lock(mutex_);
    const std::map<std::string, int64_t> folders = unsynced_folders_;
    std::vector<std::string> due = {staged.path()};
    for (const auto& [folder, change] : folders) due.push_back(folder);
    std::ranges::copy_if(unsynced_files_, std::back_inserter(due),
                         [&](const std::string& file) { return IsCommittedBy(file, commit); });
    lock.unlock();

    syncers_.ParallelFor(due.size(), [&](size_t i) { SyncIfPresent(due[i]); });

    lock.lock();
    for (const std::string& path : due) unsynced_files_.erase(path);
    std::erase_if(unsynced_folders_, [&](const auto& entry) {
      return folders.contains(entry.first) && folders.at(entry.first) == entry.second;
    });
  }

  void NoteClosed(const std::string& file) {
    const std::lock_guard lock(mutex_);
    unsynced_files_.insert(file);
    unsynced_folders_[FolderOf(file)] = ++changes_;
  }

  static constexpr int kSyncsAtOnce = 16;

  std::mutex mutex_;
  int64_t changes_ = 0;
  std::set<std::string> unsynced_files_;
  std::map<std::string, int64_t> unsynced_folders_;  // Each has the number of its latest change.
  ThreadPool syncers_{kSyncsAtOnce};
};

}  // namespace

std::unique_ptr<Storage> MakeLocalStorage() { return std::make_unique<LocalStorage>(); }

}  // namespace lakefold
