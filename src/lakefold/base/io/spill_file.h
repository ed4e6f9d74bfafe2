#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "lakefold/base/arrow.h"
#include "lakefold/base/io/packed_batch.h"

namespace lakefold {

// Parks batches on the local disk, in a file that has no name, so that not even a crash leaves it behind.
// Safe to use from several threads.
class SpillFile {
 public:
  struct Location {
    int64_t offset = 0;
    int64_t length = 0;
  };

  // Compression suits a file that may outgrow the page cache.
  SpillFile(std::string folder, SchemaPtr schema, Packing packing = Packing::kPlain);
  ~SpillFile();
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;

  Location Write(const arrow::RecordBatch& batch);
  BatchPtr Read(Location location) const;
  // Has the disk start on a batch that will be read soon.
  void WillRead(Location location) const;

 private:
  // Calls `transfer(bytes_done)` until `length` bytes are done.
  template <typename Transfer>
  void Repeat(int64_t length, Transfer transfer) const;
  [[noreturn]] void Fail() const;

  std::string folder_;
  SchemaPtr schema_;
  Packing packing_;
  int descriptor_ = -1;
  std::atomic<int64_t> size_ = 0;
};

}  // namespace lakefold
