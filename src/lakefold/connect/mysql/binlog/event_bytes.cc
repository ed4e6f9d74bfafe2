#include "lakefold/connect/mysql/binlog/event_bytes.h"

#include <arrow/util/compression.h>

#include "lakefold/base/arrow.h"

namespace lakefold::mysql {

// The first byte gives the size of the length that follows it, and says whether the stream lacks zlib's
// wrapper.
std::string Inflated(std::string_view bytes) {
  constexpr uint64_t kMostBytesPerByte = 1100;  // Deflate cannot do better.
  EventBytes fields(bytes);
  const uint64_t first = fields.Number(1);
  const uint64_t size = fields.BigEndian(first & 7);
  if (size > kMostBytesPerByte * bytes.size()) Malformed("compressed bytes of an impossible size");
  arrow::util::GZipCodecOptions options;
  options.gzip_format = (first & 8) != 0 ? arrow::util::GZipFormat::DEFLATE : arrow::util::GZipFormat::ZLIB;
  std::string plain(size, '\0');
  const auto made =
      Unwrap(arrow::util::Codec::Create(arrow::Compression::GZIP, options))
          ->Decompress(std::ssize(fields.rest()), reinterpret_cast<const uint8_t*>(fields.rest().data()),
                       std::ssize(plain), reinterpret_cast<uint8_t*>(plain.data()));
  if (!made.ok() || *made != std::ssize(plain)) Malformed("compressed bytes that are damaged");
  return plain;
}

}  // namespace lakefold::mysql
