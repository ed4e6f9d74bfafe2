#include "lakefold/connect/mysql/binlog/stored_values.h"

#include <fmt/compile.h>

#include <array>
#include <bit>

#include "lakefold/base/time_text.h"
#include "lakefold/connect/mysql/binlog/stored_json.h"

namespace lakefold::mysql {
namespace {

constexpr uint64_t kMicrosecondDigits = 6;

template <typename Format, typename... Values>
void AppendFormatted(std::string& text, const Format& format, const Values&... values) {
  std::array<char, 128> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  text.append(buffer.data(), fmt::format_to(buffer.data(), format, values...));
}

void AppendFraction(uint64_t microseconds, uint64_t scale, std::string& text) {
  if (scale == 0) return;
  const size_t point = text.size();
  AppendPadded(microseconds, kMicrosecondDigits, text += '.');
  text.resize(point + 1 + std::min(scale, kMicrosecondDigits));
}

void AppendInteger(EventBytes& row, size_t size, bool is_unsigned, std::string& text) {
  const uint64_t bits = row.Number(size);
  const size_t unused = 64 - 8 * size;
  is_unsigned ? AppendFormatted(text, FMT_COMPILE("{}"), bits)
              : AppendFormatted(text, FMT_COMPILE("{}"), static_cast<int64_t>(bits << unused) >> unused);
}

// A time's fraction has a byte for every two digits. This reads the whole part of `size` bytes and the
// fraction as one number, which is stored with half of its range added, and returns it packed.
int64_t ReadPackedTime(EventBytes& row, size_t size, uint64_t scale) {
  constexpr std::array<uint64_t, 4> kMicrosecondsPerUnit = {0, 10'000, 100, 1};
  if (scale > kMicrosecondDigits) Malformed("a time with too many digits");
  const size_t fraction_bytes = (scale + 1) / 2;
  const uint64_t half = uint64_t{1} << (8 * (size + fraction_bytes) - 1);
  const uint64_t stored = row.BigEndian(size + fraction_bytes);
  const uint64_t length = stored < half ? half - stored : stored - half;
  const uint64_t fraction = length & ((uint64_t{1} << (8 * fraction_bytes)) - 1);
  const uint64_t packed =
      length >> (8 * fraction_bytes) << 24 | fraction * kMicrosecondsPerUnit.at(fraction_bytes);
  return static_cast<int64_t>(stored < half ? -packed : packed);
}

void AppendTimestamp(uint64_t seconds, uint64_t microseconds, uint64_t scale, std::string& text) {
  constexpr uint64_t kDaySeconds = 86'400;
  text += seconds == 0 && microseconds == 0 ? "0000-00-00"
                                            : FormatDate(static_cast<int64_t>(seconds / kDaySeconds));
  AppendTimeFields(seconds / 3600 % 24, seconds / 60 % 60, seconds % 60, text += ' ');
  AppendFraction(microseconds, scale, text);
}

void AppendStoredTimestamp(EventBytes& row, uint64_t scale, std::string& text) {
  if (scale > kMicrosecondDigits) Malformed("a time with too many digits");
  const uint64_t seconds = row.BigEndian(4);
  uint64_t microseconds = row.BigEndian((scale + 1) / 2);
  for (uint64_t bytes = (scale + 1) / 2; bytes < 3; ++bytes) microseconds *= 100;
  AppendTimestamp(seconds, microseconds, scale, text);
}

// Before MySQL 5.6, a time was stored as the number that its digits spell.
void AppendOldTime(int64_t digits, bool has_date, std::string& text) {
  const uint64_t length = digits < 0 ? -static_cast<uint64_t>(digits) : digits;
  const uint64_t date = length / 1'000'000;
  const uint64_t time = has_date ? length % 1'000'000 : length;
  if (has_date) AppendDateFields(date / 10'000, date / 100 % 100, date % 100, text);
  text += has_date ? " " : digits < 0 ? "-" : "";
  AppendTimeFields(time / 10'000, time / 100 % 100, time % 100, text);
}

std::string_view ReadWithLength(EventBytes& row, uint64_t length_bytes) {
  if (length_bytes > 4) Malformed("a length of over 4 bytes");
  return row.Bytes(row.Number(length_bytes));
}

// A value that was too short to compress starts with a zero.
std::string_view Decompressed(std::string_view stored, std::string& room) {
  return stored.empty() ? stored : stored.front() == '\0' ? stored.substr(1) : room = Inflated(stored);
}

// The log leaves out the zeros at the end of a BINARY.
std::string_view Padded(std::string_view stored, const StoredColumn& column, std::string& room) {
  constexpr uint64_t kBinaryCollation = 63;
  if (column.collation != kBinaryCollation || stored.size() >= column.size) return stored;
  return room.assign(stored).append(column.size - stored.size(), '\0');
}

}  // namespace

// Nine digits take four bytes, on each side of the point. The first bit is flipped, and all are in a negative
// number.
void AppendStoredDecimal(EventBytes& bytes, uint64_t digits, uint64_t scale, std::string& text) {
  static constexpr std::array<uint64_t, 10> kBytesForDigits = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
  if (digits == 0 || scale > digits || bytes.empty()) Malformed("a decimal without digits");
  const bool is_negative = (bytes.rest().front() & 0x80) == 0;
  bool is_first = true;
  const auto append_group = [&](uint64_t count) {
    const uint64_t bits = 8 * kBytesForDigits.at(count);
    uint64_t group = bytes.BigEndian(bits / 8) ^ (is_negative ? (uint64_t{1} << bits) - 1 : 0);
    if (std::exchange(is_first, false)) group ^= uint64_t{1} << (bits - 1);
    text.append(count, '0');
    for (auto digit = text.rbegin(); count-- > 0; group /= 10) *digit++ = static_cast<char>('0' + group % 10);
  };
  if (is_negative) text += '-';
  const size_t start = text.size();
  text += '0';
  for (uint64_t left = digits - scale; left > 0; left -= (left - 1) % 9 + 1) append_group((left - 1) % 9 + 1);
  text.erase(start, std::min(text.find_first_not_of('0', start), text.size() - 1) - start);
  if (scale > 0) text += '.';
  for (uint64_t left = scale; left > 0; left -= std::min<uint64_t>(left, 9))
    append_group(std::min<uint64_t>(left, 9));
}

void AppendPackedDateTime(int64_t packed, uint64_t scale, std::string& text) {
  const auto bits = static_cast<uint64_t>(packed);
  const uint64_t months = bits >> 46;
  AppendDateFields(months / 13, months % 13, bits >> 41 & 31, text);
  text += ' ';
  AppendPackedTime(static_cast<int64_t>(bits & ((uint64_t{1} << 41) - 1)), scale, text);
}

void AppendPackedTime(int64_t packed, uint64_t scale, std::string& text) {
  const uint64_t bits = packed < 0 ? -static_cast<uint64_t>(packed) : packed;
  if (packed < 0) text += '-';
  AppendTimeFields(bits >> 36, bits >> 30 & 63, bits >> 24 & 63, text);
  AppendFraction(bits & 0xFFFFFF, scale, text);
}

std::string_view ReadStoredValue(EventBytes& row, const StoredColumn& column, std::string& room) {
  using enum StoredType;
  room.clear();
  const uint64_t length_bytes = column.size > 255 ? 2 : 1;
  switch (column.type) {
    case kTiny:
      AppendInteger(row, 1, column.is_unsigned, room);
      break;
    case kShort:
      AppendInteger(row, 2, column.is_unsigned, room);
      break;
    case kInt24:
      AppendInteger(row, 3, column.is_unsigned, room);
      break;
    case kLong:
      AppendInteger(row, 4, column.is_unsigned, room);
      break;
    case kLongLong:
      AppendInteger(row, 8, column.is_unsigned, room);
      break;
    case kFloat:
      AppendFormatted(room, FMT_COMPILE("{}"),
                      double{std::bit_cast<float>(static_cast<uint32_t>(row.Number(4)))});
      break;
    case kDouble:
      AppendFormatted(room, FMT_COMPILE("{}"), std::bit_cast<double>(row.Number(8)));
      break;
    case kDecimal:
      AppendStoredDecimal(row, column.size, column.scale, room);
      break;
    case kYear: {
      const uint64_t year = row.Number(1);
      AppendPadded(year == 0 ? 0 : 1900 + year, 4, room);
      break;
    }
    case kDate: {
      const uint64_t bits = row.Number(3);
      AppendDateFields(bits >> 9, bits >> 5 & 15, bits & 31, room);
      break;
    }
    case kDateTime:
      AppendPackedDateTime(ReadPackedTime(row, 5, column.scale), column.scale, room);
      break;
    case kTime:
      AppendPackedTime(ReadPackedTime(row, 3, column.scale), column.scale, room);
      break;
    case kTimestamp:
      AppendStoredTimestamp(row, column.scale, room);
      break;
    case kOldTimestamp:
      AppendTimestamp(row.Number(4), 0, 0, room);
      break;
    case kOldDateTime:
      AppendOldTime(static_cast<int64_t>(row.Number(8)), true, room);
      break;
    case kOldTime:
      AppendOldTime(static_cast<int64_t>(row.Number(3) << 40) >> 40, false, room);
      break;
    case kJson:
      AppendStoredJson(ReadWithLength(row, column.size), room);
      break;
    case kBit:
    case kEnum:
    case kSet:
      return row.Bytes(column.size);
    case kChar:
      return Padded(ReadWithLength(row, length_bytes), column, room);
    case kVarchar:
      return ReadWithLength(row, length_bytes);
    case kCompressedVarchar:
      return Decompressed(ReadWithLength(row, length_bytes), room);
    case kCompressedBlob:
      return Decompressed(ReadWithLength(row, column.size), room);
    case kBlob:
    case kGeometry:
    case kVector:
      return ReadWithLength(row, column.size);
    default:
      Malformed("a value of an unknown type");
  }
  return room;
}

}  // namespace lakefold::mysql
