#include "lakefold/source/files/text_input.h"

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>
#include <arrow/util/utf8.h>
#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "lakefold/base/arrow.h"
#include "lakefold/base/text.h"
#include "lakefold/source/errors.h"

namespace lakefold::source {
namespace {

constexpr int64_t kChunkBytes = 256 << 10;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

constexpr auto kCodecs = std::to_array<std::pair<std::string_view, arrow::Compression::type>>({
    {".gz", arrow::Compression::GZIP},
    {".gzip", arrow::Compression::GZIP},
    {".deflate", arrow::Compression::GZIP},
    {".bz2", arrow::Compression::BZ2},
    {".zst", arrow::Compression::ZSTD},
    {".zstd", arrow::Compression::ZSTD},
    {".lz4", arrow::Compression::LZ4_FRAME},
});

const auto* FindCodec(std::string_view path) {
  const std::string name = ToLower(FileName(path));
  return std::ranges::find_if(kCodecs, [&](const auto& codec) { return name.ends_with(codec.first); });
}

std::shared_ptr<arrow::io::InputStream> OpenBytes(Storage& storage, const std::string& path,
                                                  int64_t first_byte) {
  const auto file = storage.Open(path);
  Check(file->Seek(first_byte));
  const auto* found = FindCodec(path);
  if (found == kCodecs.end()) return file;
  const auto codec = Unwrap(arrow::util::Codec::Create(found->second));
  return Unwrap(arrow::io::CompressedInputStream::Make(codec.get(), file));
}

int64_t CountLineFeeds(std::string_view text) {
  int64_t count = 0;
  for (size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) ++count;
  return count;
}

}  // namespace

std::string Place::Describe(Storage& storage) const {
  if (number == 0) return path;
  int64_t lines_before = 0;
  for (int64_t start = 0; start < after_bytes; start += kChunkBytes) {
    const BufferPtr bytes =
        Unwrap(storage.Open(path)->ReadAt(start, std::min(kChunkBytes, after_bytes - start)));
    lines_before += CountLineFeeds(std::string_view(*bytes));
  }
  return fmt::format("{}, {} {}", path, unit, lines_before + number);
}

std::string_view WithoutCompression(std::string_view path) {
  const auto* found = FindCodec(path);
  return path.substr(0, path.size() - (found == kCodecs.end() ? 0 : found->first.size()));
}

class TextInput::Transcoder {
 public:
  explicit Transcoder(const std::string& encoding)
      : encoding_(encoding), state_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<intptr_t>(state_) == -1)
      throw Error(kInvalidOption, fmt::format("there is no encoding '{}'", encoding));
  }
  ~Transcoder() { iconv_close(state_); }
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;

  // A character that `bytes` cut waits for the next ones, unless they are the last.
  std::string ToUtf8(std::string_view bytes, bool last) {
    pending_ += bytes;
    std::string text(pending_.size() * 4, '\0');
    char* in = pending_.data();
    char* out = text.data();
    size_t in_left = pending_.size();
    size_t out_left = text.size();
    if (iconv(state_, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) &&
        (errno != EINVAL || last)) {
      throw Error(kMalformedRecord, fmt::format("the text is not valid {}", encoding_));
    }
    pending_.erase(0, pending_.size() - in_left);
    text.resize(text.size() - out_left);
    return text;
  }

 private:
  std::string encoding_;
  iconv_t state_;
  std::string pending_;
};

TextInput::TextInput(Storage& storage, const FileInfo& file, const std::string& encoding, int64_t first_byte)
    : storage_(storage),
      stream_(OpenBytes(storage, file.path, first_byte)),
      transcoder_(encoding.empty() ? nullptr : std::make_unique<Transcoder>(encoding)),
      read_bytes_(FindCodec(file.path) == kCodecs.end() ? std::min(kChunkBytes, file.size_bytes + 1)
                                                        : kChunkBytes),
      dropped_bytes_(first_byte),
      place_{file.path, 1, first_byte} {
  Extend();
  if (first_byte == 0 && window().starts_with(kByteOrderMark)) Skip(kByteOrderMark.size());
}

TextInput::~TextInput() = default;

bool TextInput::Extend() {
  if (at_end_) return false;
  const Place start = place();
  if (window().size() > kMaxRecordBytes) {
    throw Error(kLimitExceeded, fmt::format("{}: the record is longer than {} MB, or is never closed",
                                            start.Describe(storage_), kMaxRecordBytes >> 20));
  }
  buffer_.resize(end_);
  buffer_.erase(0, begin_);
  dropped_bytes_ += static_cast<int64_t>(std::exchange(begin_, 0));
  counted_ = 0;
  // Doubling keeps the time linear for a reader that starts a long record over.
  AppendBytes(std::max(read_bytes_, std::ssize(buffer_)));
  end_ = buffer_.size();
  buffer_.append(kPaddingBytes, ' ');
  return true;
}

std::string_view TextInput::PeekLine() {
  while (true) {
    const size_t line_feed = window().find('\n');
    if (line_feed != std::string_view::npos) return window().substr(0, line_feed + 1);
    if (!Extend()) return window();
  }
}

Place TextInput::place() {
  place_.number += CountLineFeeds(std::string_view(buffer_).substr(counted_, begin_ - counted_));
  counted_ = begin_;
  return place_;
}

void TextInput::AppendBytes(int64_t count) try {
  const size_t start = buffer_.size();
  buffer_.resize(start + count);
  const int64_t read = Unwrap(stream_->Read(count, buffer_.data() + start));
  buffer_.resize(start + read);
  at_end_ = read < count;
  if (transcoder_)
    buffer_.replace(start, read, transcoder_->ToUtf8(std::string_view(buffer_).substr(start), at_end_));
} catch (const Error& error) {
  throw Error(kInvalidData, error.message()).While("reading " + place_.path);
}

bool IsUtf8(std::string_view text) {
  arrow::util::InitializeUTF8();
  return arrow::util::ValidateUTF8(text);
}

}  // namespace lakefold::source
