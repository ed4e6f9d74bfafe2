#include "lakefold/fold/order/sort_keys.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>
#include <arrow/util/endian.h>
#include <arrow/util/ubsan.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "lakefold/base/error.h"

namespace lakefold::fold {
namespace {

struct Bits128 {
  uint64_t high;
  uint64_t low;
};

template <typename Unsigned>
constexpr auto kSignBit = static_cast<Unsigned>(Unsigned{1} << (8 * sizeof(Unsigned) - 1));

template <typename Unsigned>
auto SignedBits(const arrow::Array& column) {
  return [values = column.data()->GetValues<Unsigned>(1)](int64_t row) {
    return arrow::bit_util::ToBigEndian(static_cast<Unsigned>(values[row] ^ kSignBit<Unsigned>));
  };
}

template <typename Unsigned, typename Float>
auto FloatBits(const arrow::Array& column) {
  return [values = column.data()->GetValues<Float>(1)](int64_t row) {
    const Float value = std::isnan(values[row]) ? std::numeric_limits<Float>::quiet_NaN() : values[row];
    const auto bits = std::bit_cast<Unsigned>(value == 0 ? Float{0} : value);
    return arrow::bit_util::ToBigEndian((bits & kSignBit<Unsigned>) ? ~bits : bits | kSignBit<Unsigned>);
  };
}

auto DecimalBits(const arrow::Array& column) {
  return [&decimals = static_cast<const arrow::FixedSizeBinaryArray&>(column)](int64_t row) {
    const auto low = arrow::util::SafeLoadAs<uint64_t>(decimals.GetValue(row));
    const auto high = arrow::util::SafeLoadAs<uint64_t>(decimals.GetValue(row) + sizeof low);
    return Bits128{arrow::bit_util::ToBigEndian(high ^ kSignBit<uint64_t>),
                   arrow::bit_util::ToBigEndian(low)};
  };
}

// A zero byte becomes 00 FF, and 00 00 ends the text.
void AppendText(std::string_view text, std::string& bytes) {
  for (size_t zero = text.find('\0'); zero != std::string_view::npos; zero = text.find('\0')) {
    bytes.append(text.substr(0, zero + 1)).push_back('\xff');
    text.remove_prefix(zero + 1);
  }
  bytes.append(text);
  bytes.push_back('\0');
  bytes.push_back('\0');
}

arrow::ArrayVector SelectColumns(const arrow::RecordBatch& batch, std::span<const int> columns) {
  arrow::ArrayVector selected;
  for (const int column : columns) selected.push_back(batch.column(column));
  return selected;
}

}  // namespace

template <typename Bits, typename ToBits>
void SortKeys::EncodeFixed(const arrow::Array& column, ToBits to_bits) {
  constexpr size_t kWidth = 1 + sizeof(Bits);
  width_ = kWidth;
  bytes_.resize(size_ * kWidth);
  const bool has_nulls = column.null_count() > 0;
  char* out = bytes_.data();
  for (int64_t row = 0, rows = size_; row < rows; ++row, out += kWidth) {
    const bool is_null = has_nulls && column.IsNull(row);
    const Bits bits = is_null ? Bits{} : to_bits(row);
    *out = is_null ? kNull : kPresent;
    std::memcpy(out + 1, &bits, sizeof bits);
  }
}

template <typename AppendValue>
void SortKeys::EncodeVarying(const arrow::Array& column, AppendValue append_value) {
  ends_.reserve(size_ + 1);
  ends_.push_back(0);
  for (int32_t row = 0; row < size_; ++row) {
    const bool is_null = column.IsNull(row);
    bytes_.push_back(is_null ? kNull : kPresent);
    if (!is_null) append_value(row);
    ends_.push_back(bytes_.size());
  }
}

void SortKeys::EncodeItems(const arrow::ListArray& column) {
  const int32_t first = size_ == 0 ? 0 : column.value_offset(0);
  const SortKeys items(*column.values()->Slice(first, size_ == 0 ? 0 : column.value_offset(size_) - first));
  std::vector<std::string_view> list;
  EncodeVarying(column, [&](int32_t row) {
    list.clear();
    for (int32_t i = column.value_offset(row); i < column.value_offset(row + 1); ++i)
      list.push_back(items[i - first]);
    if (column.type_id() == arrow::Type::MAP) std::ranges::sort(list);
    for (const std::string_view item : list) bytes_.append(item);
    bytes_.push_back(kEndOfList);
  });
}

SortKeys::SortKeys(const arrow::Array& column) : size_(static_cast<int32_t>(column.length())) {
  using arrow::Type;
  switch (column.type_id()) {
    case Type::NA:
      EncodeVarying(column, [](int32_t) {});
      break;
    case Type::BOOL:
      EncodeFixed<uint8_t>(
          column, [&](int64_t row) { return static_cast<const arrow::BooleanArray&>(column).Value(row); });
      break;
    case Type::INT8:
      EncodeFixed<uint8_t>(column, SignedBits<uint8_t>(column));
      break;
    case Type::INT16:
      EncodeFixed<uint16_t>(column, SignedBits<uint16_t>(column));
      break;
    case Type::INT32:
    case Type::DATE32:
      EncodeFixed<uint32_t>(column, SignedBits<uint32_t>(column));
      break;
    case Type::INT64:
    case Type::TIMESTAMP:
      EncodeFixed<uint64_t>(column, SignedBits<uint64_t>(column));
      break;
    case Type::FLOAT:
      EncodeFixed<uint32_t>(column, FloatBits<uint32_t, float>(column));
      break;
    case Type::DOUBLE:
      EncodeFixed<uint64_t>(column, FloatBits<uint64_t, double>(column));
      break;
    case Type::DECIMAL128:
      EncodeFixed<Bits128>(column, DecimalBits(column));
      break;
    case Type::STRING:
    case Type::BINARY: {
      const auto& texts = static_cast<const arrow::BinaryArray&>(column);
      bytes_.reserve(texts.total_values_length() + size_t{3} * size_);
      EncodeVarying(column, [&](int32_t row) { AppendText(texts.GetView(row), bytes_); });
      break;
    }
    case Type::STRUCT: {
      const auto& children = static_cast<const arrow::StructArray&>(column).fields();
      const SortKeys fields = children.empty() ? SortKeys() : SortKeys(children);
      EncodeVarying(column, [&](int32_t row) { bytes_.append(children.empty() ? "" : fields[row]); });
      break;
    }
    case Type::LIST:
    case Type::MAP:
      EncodeItems(static_cast<const arrow::ListArray&>(column));
      break;
    default:
      BrokenInvariant("a compared column has a Delta type");
  }
}

SortKeys::SortKeys(std::span<const ArrayPtr> columns) : SortKeys(*columns.front()) {
  if (columns.size() == 1) return;
  std::vector<SortKeys> parts;
  parts.push_back(std::exchange(*this, SortKeys()));
  for (const ArrayPtr& column : columns.subspan(1)) parts.emplace_back(*column);
  size_t total_bytes = 0;
  for (const SortKeys& part : parts) total_bytes += part.bytes_.size();

  size_ = parts.front().size_;
  bytes_.resize(total_bytes);
  ends_.resize(size_ + 1);
  char* out = bytes_.data();
  for (int32_t row = 0; row < size_; ++row) {
    for (const SortKeys& part : parts) out = std::ranges::copy(part[row], out).out;
    ends_[row + 1] = out - bytes_.data();
  }
}

SortKeys::SortKeys(const arrow::RecordBatch& batch, std::span<const int> columns)
    : SortKeys(SelectColumns(batch, columns)) {}

std::optional<std::pair<std::string_view, std::string_view>> SortKeys::DecidingTexts(
    const arrow::DataType& type, std::string_view a, std::string_view b) {
  const size_t difference = std::ranges::mismatch(a, b).in1 - a.begin();
  size_t start = 0;
  // If the next value ends before the difference, this moves `start` past it and returns null. Otherwise it
  // returns the type of the value that differs.
  const auto find = [&](const auto& find_inside, const arrow::DataType& value) -> const arrow::DataType* {
    if (start >= difference) return arrow::null().get();
    size_t end = start + 1 + std::max((value.bit_width() + 7) / 8, 0);
    if (a[start] == kPresent && value.id() == arrow::Type::STRUCT) {
      ++start;
      for (const FieldPtr& field : value.fields()) {
        if (const arrow::DataType* found = find_inside(find_inside, *field->type())) return found;
      }
      return nullptr;
    }
    if (a[start] == kPresent && value.bit_width() < 0)
      end = arrow::is_binary_like(value.id()) ? a.find(std::string_view("\0\0", 2), start) + 2 : a.size();
    if (end > difference) return &value;
    start = end;
    return nullptr;
  };
  const arrow::DataType* deciding = find(find, type);
  if (deciding == nullptr || deciding->id() != arrow::Type::STRING) return std::nullopt;
  const auto text_of = [&](std::string_view key) {
    return key.substr(start + 1, key.find('\0', start) - start - 1);
  };
  return std::pair(text_of(a), text_of(b));
}

}  // namespace lakefold::fold
