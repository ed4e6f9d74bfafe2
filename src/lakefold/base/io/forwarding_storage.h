#pragma once

#include "lakefold/base/io/storage.h"

namespace lakefold {

// Passes every call on to another Storage. Derive from it to watch or change only a few calls.
class ForwardingStorage : public Storage {
 public:
  explicit ForwardingStorage(Storage& inner) : inner_(inner) {}

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path) override {
    return inner_.Open(path);
  }
  std::optional<FileInfo> Stat(const std::string& path) override { return inner_.Stat(path); }
  std::vector<FileInfo> List(const std::string& folder) override { return inner_.List(folder); }
  std::shared_ptr<arrow::io::OutputStream> Create(const std::string& path) override {
    return inner_.Create(path);
  }
  bool PutIfAbsent(const std::string& path, std::string_view bytes) override {
    return inner_.PutIfAbsent(path, bytes);
  }
  void Replace(const std::string& path, std::string_view bytes) override { inner_.Replace(path, bytes); }
  void Remove(const std::string& path) override { inner_.Remove(path); }
  bool MoveFolder(const std::string& from, const std::string& to) override {
    return inner_.MoveFolder(from, to);
  }
  std::shared_ptr<void> Lock(const std::string& folder) override { return inner_.Lock(folder); }

 private:
  Storage& inner_;
};

}  // namespace lakefold
