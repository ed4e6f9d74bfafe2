#include "lakefold/formats/avro/avro_file.h"

#include <arrow/buffer.h>
#include <arrow/io/buffered.h>
#include <arrow/util/compression.h>
#include <fmt/core.h>
#include <libdeflate.h>

#include "lakefold/formats/errors.h"

namespace lakefold {
namespace {

constexpr std::string_view kAvroMagic("Obj\1");
constexpr int64_t kMarkerBytes = 16;
constexpr int64_t kAvroReadBytes = 1 << 20;
constexpr size_t kLongestVarintBytes = 10;

Error DamagedAvro(std::string_view problem) {
  return {avro::kMalformedAvro, fmt::format("the Avro file {}", problem)};
}

template <typename T>
T Decompressed(arrow::Result<T> result) {
  if (!result.ok()) throw DamagedAvro("has a block that cannot be decompressed");
  return std::move(result).MoveValueUnsafe();
}

void CheckBlockSize(uint64_t bytes) {
  if (bytes > AvroFile::kMostBlockBytes)
    throw DamagedAvro(fmt::format("has a block of more than {} MB", AvroFile::kMostBlockBytes >> 20));
}

// Snappy's own bytes start with their length as a varint, and Avro adds a big-endian CRC-32 of the result.
std::string FromSnappy(std::string_view block) {
  constexpr size_t kCrcBytes = 4;
  constexpr uint64_t kBestRatio = 32;
  if (block.size() <= kCrcBytes) throw DamagedAvro("has a block that is too short");
  const auto* bytes = reinterpret_cast<const uint8_t*>(block.data());
  const size_t end = block.size() - kCrcBytes;
  uint64_t length = 0;
  for (size_t at = 0; at < 5 && (at == 0 || bytes[at - 1] >= 0x80); ++at)
    length |= uint64_t{bytes[at] & 0x7FU} << 7 * at;
  CheckBlockSize(length);
  std::string text(std::min(length, kBestRatio * end), '\0');
  auto* const output = reinterpret_cast<uint8_t*>(text.data());
  Decompressed(Unwrap(arrow::util::Codec::Create(arrow::Compression::SNAPPY))
                   ->Decompress(static_cast<int64_t>(end), bytes, std::ssize(text), output));
  uint32_t crc = 0;
  for (size_t at = end; at < block.size(); ++at) crc = crc << 8 | bytes[at];
  if (crc != libdeflate_crc32(0, output, text.size())) throw DamagedAvro("has a block with a wrong checksum");
  return text;
}

std::unique_ptr<arrow::util::Codec> StreamCodec(std::string_view name) {
  if (name == "zstandard") return Unwrap(arrow::util::Codec::Create(arrow::Compression::ZSTD));
  if (name == "bzip2") return Unwrap(arrow::util::Codec::Create(arrow::Compression::BZ2));
  if (name != "deflate") {
    throw Error(kUnsupported, fmt::format("Avro's codec '{}' is not supported", Excerpt(name)))
        .Help("lakefold reads null, deflate, snappy, zstandard and bzip2");
  }
  arrow::util::GZipCodecOptions raw;
  raw.gzip_format = arrow::util::GZipFormat::DEFLATE;
  return Unwrap(arrow::util::Codec::Create(arrow::Compression::GZIP, raw));
}

// Some writers leave part of zlib's checksum after the deflated bytes, so what follows their end is not read.
std::string FromStream(std::string_view block, std::string_view codec) {
  const auto decompressor = Unwrap(StreamCodec(codec)->MakeDecompressor());
  std::string text;
  for (size_t written = 0;;) {
    CheckBlockSize(written);
    if (written == text.size()) text.resize(2 * written + block.size() + 1024);
    const auto step = Decompressed(decompressor->Decompress(
        std::ssize(block), reinterpret_cast<const uint8_t*>(block.data()),
        static_cast<int64_t>(text.size() - written), reinterpret_cast<uint8_t*>(&text[written])));
    block.remove_prefix(step.bytes_read);
    written += step.bytes_written;
    if (decompressor->IsFinished()) return text.erase(written);
    if (step.bytes_read == 0 && step.bytes_written == 0) throw DamagedAvro("has a block that is cut short");
  }
}

}  // namespace

bool IsAvroFile(Storage& storage, const InputFile& file) {
  return std::string_view(*Unwrap(storage.Open(file.path)->ReadAt(
             0, std::min<int64_t>(kAvroMagic.size(), file.size_bytes)))) == kAvroMagic;
}

AvroFile::AvroFile(Storage& storage, const InputFile& file)
    : storage_(storage),
      file_(file),
      input_(Unwrap(arrow::io::BufferedInputStream::Create(std::min(kAvroReadBytes, file.size_bytes + 1),
                                                           arrow::default_memory_pool(),
                                                           storage.Open(file.path), file.size_bytes))) {
  try {
    ReadHeader();
  } catch (const Error& error) {
    throw Placed(error);
  }
}

void AvroFile::ReadHeader() {
  if (file_.size_bytes < std::ssize(kAvroMagic) || ReadBytes(kAvroMagic.size()) != kAvroMagic)
    throw Error(avro::kMalformedAvro, "the file does not start as an Avro file does");
  while (int64_t count = ReadLong()) {
    if (count < 0) ReadLong();
    for (; count != 0; count += count < 0 ? 1 : -1) {
      const std::string key = ReadBytes(ReadLong());
      const std::string value = ReadBytes(ReadLong());
      if (key == "avro.schema") schema_ = avro::Schema::Parse(value);
      if (key == "avro.codec") codec_ = value;
    }
  }
  if (!schema_) throw DamagedAvro("has no schema");
  marker_ = ReadBytes(kMarkerBytes);
}

bool AvroFile::NextBlock() {
  while (left_in_block_ == 0) {
    if (position_ == file_.size_bytes) return false;
    const int64_t count = ReadLong();
    const int64_t size = ReadLong();
    CheckBlockSize(size);
    block_ = ReadBytes(size);
    if (ReadBytes(kMarkerBytes) != marker_ || count < 0) throw DamagedAvro("has a damaged block");
    if (position_ <= file_.unread_from) {
      records_ += count;
      continue;
    }
    if (codec_ != "null") block_ = codec_ == "snappy" ? FromSnappy(block_) : FromStream(block_, codec_);
    if (count > std::ssize(block_) &&
        count > static_cast<int64_t>(avro::DatumCursor::kMostValuesInDatum / schema_->root().node_count))
      throw DamagedAvro("has a block with more records than bytes");
    cursor_ = avro::DatumCursor(block_);
    left_in_block_ = count;
  }
  return true;
}

int64_t AvroFile::ReadLong() {
  std::string bytes = ReadBytes(1);
  while ((bytes.back() & 0x80) != 0 && bytes.size() < kLongestVarintBytes) bytes += ReadBytes(1);
  return avro::DatumCursor(bytes).Long();
}

std::string AvroFile::ReadBytes(int64_t count) {
  if (count < 0 || count > file_.size_bytes - position_) throw DamagedAvro("is cut short");
  std::string bytes(count, '\0');
  if (count > 0 && Unwrap(input_->Read(count, bytes.data())) != count) throw DamagedAvro("is cut short");
  position_ += count;
  return bytes;
}

Error AvroFile::Placed(const Error& error) const {
  const Error placed = error.While(place().Describe(storage_));
  return error.code() == avro::kMalformedAvro ? Error(kMalformedRecord, placed.message()) : placed;
}

}  // namespace lakefold
