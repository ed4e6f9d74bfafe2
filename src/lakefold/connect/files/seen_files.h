#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/io/storage.h"
#include "lakefold/formats/format.h"

// A stream remembers each content that it has read by an *entry*, whose form docs/reference/format.md gives.
namespace lakefold {

// What an entry says: the first `size_bytes` of the file `name` were read.
struct SeenContent {
  // The result points into `entry`.
  static SeenContent Parse(std::string_view entry);
  // The result points into `file` and the two digests.
  static SeenContent Of(const InputFile& file, std::string_view digest, std::string_view continues = {});
  std::string ToEntry() const;

  // Whether the file has the size and the times of this content, and so need not be read to compare them.
  bool IsUntouchedIn(const FileInfo& file) const;
  // Whether `file` starts with this content. Without a digest, an equal size counts as proof.
  bool IsStartOf(Storage& storage, FileInfo file) const;

  // Whether `file` is compressed text that starts with this content, which must end in a whole line.
  bool IsStartOfCompressed(Storage& storage, const FileInfo& file) const;

  std::string_view name;
  int64_t size_bytes = 0;
  int64_t modified_us = 0;
  std::string_view digest;  // An entry without a digest has none of the fields below either.
  int64_t changed_us = 0;
  uint64_t identity = 0;
  // The digest of an earlier content whose place this one takes, as the file has grown, moved or been
  // touched.
  std::string_view continues;
  bool is_last_record_taken_back = false;
};

// Returns the contents that no later entry continues, oldest first. They point into `entries`.
std::vector<SeenContent> SeenContents(std::span<const std::string> entries);

std::string DigestOfFile(Storage& storage, const FileInfo& file);

// Returns a text that is the same wherever the same part of the same state of a file is meant.
std::string DescribePart(const InputFile& file);

}  // namespace lakefold
