#pragma once

#include <arrow/filesystem/type_fwd.h>
#include <arrow/io/type_fwd.h>

#include <map>
#include <string>
#include <string_view>

#include "lakefold/base/arrow.h"
#include "lakefold/base/error.h"
#include "lakefold/cloud/store.h"

namespace lakefold::cloud {

// A URL in its store. Failures throw as those of Storage do.
struct Object {
  const Store& store;
  std::string url;
  std::string key;  // Without slashes at its ends.

  std::string arrow_path() const { return key.empty() ? store.bucket : store.bucket + '/' + key; }
  // Of Arrow's attempt to `verb` it.
  Error Failure(std::string_view verb, const arrow::Status& status) const;

  template <typename T>
  T Unwrap(std::string_view verb, arrow::Result<T> result) const {
    if (!result.ok()) throw Failure(verb, result.status());
    return std::move(result).MoveValueUnsafe();
  }

  // The direct entries of a folder, by name.
  std::map<std::string, arrow::fs::FileInfo> Children() const;
  // Exactly these bytes of `file`, which is this object in Arrow.
  BufferPtr Fetch(arrow::io::RandomAccessFile& file, int64_t offset, int64_t length) const;

  // Whether the object now holds `bytes`: so an attempt whose reply was lost is known for our own.
  [[nodiscard]] bool PutIfAbsent(std::string_view bytes) const;
  void Put(std::string_view bytes) const;
  void Remove() const;
  // Throws kUnsafeStore if PutIfAbsent would overwrite. It tries that beside this object.
  void ProbeStore() const;
};

}  // namespace lakefold::cloud
