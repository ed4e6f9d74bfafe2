// libarchive recognises the compression. Arrow undoes it, because libarchive does not check gzip's checksum.
#include "lakefold/formats/compression.h"

#include <archive.h>
#include <arrow/io/compressed.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <array>

#include "lakefold/base/arrow.h"
#include "lakefold/base/error.h"
#include "lakefold/base/io/late_library.h"
#include "lakefold/base/text.h"

namespace lakefold {
namespace {

LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_error_string);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_filter_code);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_filter_count);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_format);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_read_free);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_read_new);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_read_next_header);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_read_open);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_read_support_filter_bzip2);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_read_support_filter_gzip);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_read_support_filter_lz4);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_read_support_filter_xz);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_read_support_filter_zstd);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_read_support_format_empty);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_read_support_format_raw);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_read_support_format_zip_streamable);
// A template's argument cannot carry the attribute by which this function's format is checked.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_ARCHIVE_LIBRARY, archive_set_error);
#pragma GCC diagnostic pop

struct CodecOfFilter {
  int filter;
  int (*enable)(archive*);
  arrow::Compression::type codec;
};

constexpr std::array kCodecs = {
    CodecOfFilter{ARCHIVE_FILTER_GZIP, archive_read_support_filter_gzip, arrow::Compression::GZIP},
    CodecOfFilter{ARCHIVE_FILTER_BZIP2, archive_read_support_filter_bzip2, arrow::Compression::BZ2},
    CodecOfFilter{ARCHIVE_FILTER_ZSTD, archive_read_support_filter_zstd, arrow::Compression::ZSTD},
    CodecOfFilter{ARCHIVE_FILTER_LZ4, archive_read_support_filter_lz4, arrow::Compression::LZ4_FRAME},
};

// Hands libarchive a file's blocks from its start.
struct BlockFeed {
  static la_ssize_t Next(archive* reader, void* self, const void** bytes) {
    auto& feed = *static_cast<BlockFeed*>(self);
    const auto length = feed.file.ReadAt(feed.position, std::ssize(feed.block), feed.block.data());
    if (!length.ok()) {
      archive_set_error(reader, 0, "%s", length.status().message().c_str());
      return ARCHIVE_FATAL;
    }
    feed.position += *length;
    *bytes = feed.block.data();
    return *length;
  }

  arrow::io::RandomAccessFile& file;
  int64_t position = 0;
  std::array<char, 4096> block{};
};

arrow::Compression::type RecogniseCodec(arrow::io::RandomAccessFile& file) {
  BlockFeed feed{file};
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  for (const CodecOfFilter& known : kCodecs) known.enable(reader.get());
  archive_read_support_filter_xz(reader.get());
  archive_read_support_format_zip_streamable(reader.get());
  archive_read_support_format_raw(reader.get());
  archive_read_support_format_empty(reader.get());
  if (archive_read_open(reader.get(), &feed, nullptr, BlockFeed::Next, nullptr) != ARCHIVE_OK) {
    const char* reason = archive_error_string(reader.get());
    throw Error(kInvalidData, reason != nullptr ? reason : "the compressed data is damaged");
  }
  // Filters count from the innermost, and the last is the file itself.
  const int outermost =
      archive_filter_code(reader.get(), std::max(archive_filter_count(reader.get()) - 2, 0));
  archive_entry* entry = nullptr;
  if (outermost == ARCHIVE_FILTER_XZ || (archive_read_next_header(reader.get(), &entry) == ARCHIVE_OK &&
                                         archive_format(reader.get()) == ARCHIVE_FORMAT_ZIP))
    throw Error(kUnsupported, "it is packed with xz or zip, so it must be unpacked first");
  const auto* found = std::ranges::find(kCodecs, outermost, &CodecOfFilter::filter);
  return found == kCodecs.end() ? arrow::Compression::UNCOMPRESSED : found->codec;
}

}  // namespace

std::string_view WithoutCompression(std::string_view path) {
  const std::string name = ToLower(path);
  for (const std::string_view ending : {".gz", ".gzip", ".deflate", ".bz2", ".zst", ".zstd", ".lz4"}) {
    if (name.ends_with(ending)) return path.substr(0, path.size() - ending.size());
  }
  return path;
}

std::shared_ptr<arrow::io::InputStream> OpenIfCompressed(
    const std::shared_ptr<arrow::io::RandomAccessFile>& file, std::string_view path) {
  const auto type = ToLower(path).ends_with(".deflate") ? arrow::Compression::GZIP : RecogniseCodec(*file);
  if (type == arrow::Compression::UNCOMPRESSED) return nullptr;
  Check(file->Seek(0));
  const auto codec = Unwrap(arrow::util::Codec::Create(type));
  return Unwrap(arrow::io::CompressedInputStream::Make(codec.get(), file));
}

}  // namespace lakefold
