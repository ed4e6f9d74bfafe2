#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "lakefold/base/error.h"
#include "lakefold/base/io/storage.h"

namespace lakefold {

// A line of a text file, or a row of another.
struct FilePlace {
  std::string path;
  int64_t number = 0;       // It is counted from `after_bytes`, and is 0 for the file as a whole.
  int64_t after_bytes = 0;  // Where a reader that took only part of the file began.
  std::string_view unit = "line";

  // Describes the place as in "in/1.json, line 7". This may read the file.
  std::string Describe(Storage& storage) const;
};

// A window that moves over a file's text: decompressed, in UTF-8, and without a byte-order mark. It
// reads no more than the file's listed size.
class TextInput {
 public:
  // So many bytes after the window may be read, as simdjson does.
  static constexpr size_t kPaddingBytes = 64;
  static constexpr size_t kMaxRecordBytes = 128 << 20;

  // `encoding` is one of iconv's, or empty for UTF-8; a byte-order mark overrules it. Only a plain file can
  // be read from a later byte than the first.
  TextInput(Storage& storage, const FileInfo& file, const std::string& encoding, int64_t first_byte = 0);
  ~TextInput();
  TextInput(const TextInput&) = delete;
  TextInput& operator=(const TextInput&) = delete;

  // Whether the file's bytes are its text, being neither compressed nor in another encoding.
  bool is_plain() const { return !is_compressed_ && !transcoder_; }

  bool is_transcoded() const { return transcoder_ != nullptr; }

  std::string_view window() const { return {buffer_.data() + begin_, end_ - begin_}; }
  // Whether the window reaches the end of the file.
  bool at_end() const { return at_end_; }
  // Lengthens the window, which ends all views of it. Returns false if it already reached the end.
  bool Extend();
  void Skip(size_t bytes) { begin_ += bytes; }
  // Moves the window on to a position in the text, or to its end. It never moves back.
  void SkipTo(int64_t target);
  // Returns the window's first line, with any line feed, and does not skip it. It is empty at the end.
  std::string_view PeekLine();

  // These two tell where the window starts.
  int64_t position() const { return dropped_bytes_ + static_cast<int64_t>(begin_); }
  FilePlace place();

 private:
  class Transcoder;

  void AppendBytes(int64_t count);
  // Turns the bytes after `old_bytes` into UTF-8, and pads them.
  void FinishWindow(size_t old_bytes);
  Error WhileReading(const Error& error) const;

  Storage& storage_;
  std::shared_ptr<arrow::io::InputStream> stream_;
  std::unique_ptr<Transcoder> transcoder_;
  bool is_compressed_ = false;
  std::shared_ptr<arrow::io::RandomAccessFile> bytes_;
  const int64_t size_bytes_;
  std::string buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool at_end_ = false;
  int64_t dropped_bytes_;
  FilePlace place_;  // The place of the buffer's byte at `counted_`.
  size_t counted_ = 0;
};

bool IsUtf8(std::string_view text);
inline constexpr std::string_view kNotUtf8 = "the text is not valid UTF-8";

}  // namespace lakefold
