#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lakefold {

struct FileInfo {
  std::string path;
  int64_t size_bytes = 0;
  int64_t modified_us = 0;
  bool is_folder = false;
  bool is_link = false;  // Only List() sets this. The other fields then describe the link's target.
  // Only a local disk gives these two, and otherwise they are 0.
  int64_t changed_us = 0;  // Unlike `modified_us`, this time cannot be set by a program that copies the file.
  uint64_t identity = 0;   // It stays through renames, and differs for a new file under the same name.
};

// Storage is the one way to files, so tests can fail or crash any step. Safe to use from several threads.
// Failures throw kIoError or kFileNotFound, and name the path. Writing makes the folders that it needs.
class Storage {
 public:
  virtual ~Storage() = default;

  virtual std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path) = 0;
  virtual std::optional<FileInfo> Stat(const std::string& path) = 0;
  // Returns a folder's direct entries in no order, or none if the folder does not exist.
  virtual std::vector<FileInfo> List(const std::string& folder) = 0;

  // Starts a file under a name that was never used. The file can be read once it is closed.
  virtual std::shared_ptr<arrow::io::OutputStream> Create(const std::string& path) = 0;
  // This is the commit point. It makes durable every new folder, and every closed file that IsCommittedBy()
  // `path`. Then `path` appears whole and durable. Returns false if `path` exists.
  [[nodiscard]] virtual bool PutIfAbsent(const std::string& path, std::string_view bytes) = 0;
  // Replaces `path` whole and durably. It makes no other file durable.
  virtual void Replace(const std::string& path, std::string_view bytes) = 0;
  // Removes a file or an empty folder, if it exists.
  virtual void Remove(const std::string& path) = 0;

  // Renames a folder at once and durably. `to` must not exist. Returns false if the storage cannot do that.
  [[nodiscard]] virtual bool MoveFolder(const std::string& /*from*/, const std::string& /*to*/) {
    return false;
  }

  // Waits for the lock on `folder`, and holds it until the result is dropped or the process dies. lakefold's
  // writers take turns this way so that none starves, but correctness rests on PutIfAbsent() alone. A storage
  // that has no locks returns null at once.
  [[nodiscard]] virtual std::shared_ptr<void> Lock(const std::string& folder) = 0;

  std::string Read(const std::string& path);
  // Creates a file with these bytes, and closes it.
  void Write(const std::string& path, std::string_view bytes);
};

std::unique_ptr<Storage> MakeLocalStorage();

// A file in a folder whose name starts with `_`, such as a table's log, commits all files under that folder's
// parent. So each table syncs only its own files, and hears of its own failures.
bool IsCommittedBy(std::string_view file, std::string_view commit);

// Returns the file's bytes, or nothing if there is no such file.
std::optional<std::string> ReadIfPresent(Storage& storage, const std::string& path);

// Makes `text` the file's durable content. Returns false, and writes nothing, if it is that already.
bool WriteIfChanged(Storage& storage, const std::string& path, const std::string& text);

std::string JoinPath(std::string_view folder, std::string_view name);
// Returns the part of a path after its last slash.
std::string_view FileName(std::string_view path);

}  // namespace lakefold
