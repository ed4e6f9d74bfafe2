#include "lakefold/delta/protocol/deletion_vector.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <fmt/core.h>
#include <libdeflate.h>

#include <algorithm>

#include "lakefold/base/arrow.h"
#include "lakefold/base/uuid.h"
#include "lakefold/delta/protocol/errors.h"
#include "lakefold/delta/protocol/paths.h"
#include "lakefold/delta/protocol/statistics.h"

namespace lakefold::delta {
namespace {

// A file of deletion vectors holds its format version, and for each vector a length, a payload and a CRC-32.
constexpr char kVectorFileVersion = 1;
constexpr size_t kWordBytes = 4;

constexpr std::string_view kZ85Digits =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
constexpr size_t kZ85GroupDigits = 5;
constexpr size_t kZ85UuidDigits = 20;

std::string BigEndian(uint32_t word) {
  return {static_cast<char>(word >> 24), static_cast<char>(word >> 16), static_cast<char>(word >> 8),
          static_cast<char>(word)};
}

std::string Framed(std::string_view payload) {
  const auto checksum = libdeflate_crc32(0, payload.data(), payload.size());
  return BigEndian(payload.size()).append(payload).append(BigEndian(checksum));
}

std::string EncodeZ85(const Uuid& uuid) {
  std::string text;
  for (size_t start = 0; start < uuid.bytes.size(); start += kWordBytes) {
    uint32_t word = 0;
    for (size_t i = 0; i < kWordBytes; ++i) word = word << 8 | uuid.bytes[start + i];
    for (uint32_t unit = 85 * 85 * 85 * 85; unit > 0; unit /= 85) text += kZ85Digits[word / unit % 85];
  }
  return text;
}

std::string DecodeZ85(std::string_view text) {
  if (text.size() % kZ85GroupDigits != 0 || text.find_first_not_of(kZ85Digits) != std::string_view::npos) {
    throw Error(kDamagedTable, "a deletion vector is not valid Z85");
  }
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(kZ85GroupDigits)) {
    const std::string_view group = text.substr(0, kZ85GroupDigits);
    // Some writers lead a short last group with a '#' for each byte that it lacks.
    const size_t lacking = std::min(group.find_first_not_of('#'), kWordBytes);
    uint32_t word = 0;
    for (const char digit : group.substr(lacking)) word = word * 85 + kZ85Digits.find(digit);
    bytes += BigEndian(word).substr(lacking);
  }
  return bytes;
}

std::string VectorFileName(const Uuid& uuid) {
  return fmt::format("deletion_vector_{}.bin", uuid.ToString());
}

std::string ReadPayload(Storage& storage, const std::string& path, const DeletionVector& vector) {
  const BufferPtr buffer =
      Unwrap(storage.Open(path)->ReadAt(vector.offset.value_or(1), vector.size_bytes + 2 * kWordBytes));
  const std::string_view framed(*buffer);
  std::string payload(framed.substr(std::min(kWordBytes, framed.size()), vector.size_bytes));
  if (Framed(payload) != framed) {
    throw Error(kDamagedTable, fmt::format("a deletion vector in {} fails its checksum", path));
  }
  return payload;
}

}  // namespace

RowSet ReadDeletionVector(Storage& storage, const std::string& root,
                          const std::optional<DeletionVector>& vector) {
  if (!vector) return {};
  const auto path = DeletionVectorPath(root, *vector);
  RowSet rows =
      RowSet::Deserialize(path ? ReadPayload(storage, *path, *vector) : DecodeZ85(vector->path_or_inline));
  if (rows.size() != vector->cardinality) {
    throw Error(kDamagedTable, fmt::format("a deletion vector of {} has {} rows where the log says {}", root,
                                           rows.size(), vector->cardinality));
  }
  return rows;
}

std::vector<DeletionVector> WriteDeletionVectors(Storage& storage, const std::string& root,
                                                 std::span<const RowSet> sets) {
  if (sets.empty()) return {};
  const Uuid uuid = Uuid::Random();
  std::string bytes(1, kVectorFileVersion);
  std::vector<DeletionVector> vectors;
  for (const RowSet& set : sets) {
    const std::string payload = set.Serialize();
    vectors.push_back({"u", EncodeZ85(uuid), std::ssize(bytes), std::ssize(payload), set.size()});
    bytes += Framed(payload);
  }
  storage.Write(JoinPath(root, VectorFileName(uuid)), bytes);
  return vectors;
}

std::optional<std::string> DeletionVectorPath(const std::string& root, const DeletionVector& vector) {
  const std::string_view text = vector.path_or_inline;
  if (vector.storage_type == "i") return std::nullopt;
  if (vector.storage_type == "p") return ResolvePath(root, text);
  if (vector.storage_type != "u" || text.size() < kZ85UuidDigits) {
    throw Error(kDamagedTable, fmt::format("a deletion vector of {} has no valid place", root));
  }
  const std::string_view folder = text.substr(0, text.size() - kZ85UuidDigits);
  Uuid uuid;
  std::ranges::copy(DecodeZ85(text.substr(folder.size())), uuid.bytes.begin());
  return JoinPath(root, JoinPath(folder, VectorFileName(uuid)));
}

AddFile WithDeletionVector(AddFile file, DeletionVector vector) {
  Require(file.num_records.has_value(), "a file under a deletion vector has a record count");
  file.stats = LoosenStatistics(file.stats, *file.num_records);
  file.deletion_vector = std::move(vector);
  file.data_change = true;
  return file;
}

}  // namespace lakefold::delta
