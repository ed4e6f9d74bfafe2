#include "lakefold/base/variant.h"

#include <arrow/array.h>
#include <arrow/util/decimal.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "lakefold/base/base64.h"
#include "lakefold/base/error.h"
#include "lakefold/base/json_text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/types.h"

namespace lakefold {
namespace {

std::string_view PartOf(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) variant::Damaged();
  return bytes.substr(offset, size);
}

uint64_t UnsignedAt(std::string_view bytes, uint64_t offset, uint64_t size) {
  uint64_t number = 0;
  for (const std::string_view part = PartOf(bytes, offset, size); size-- > 0;)
    number = number << 8 | static_cast<uint8_t>(part[size]);
  return number;
}

int64_t SignedAt(std::string_view bytes, uint64_t offset, uint64_t size) {
  const uint64_t unused = 64 - 8 * size;
  return static_cast<int64_t>(UnsignedAt(bytes, offset, size) << unused) >> unused;
}

// Spark writes a double with an exponent unless it lies between 0.001 and 10,000,000.
template <typename Float>
std::string VariantFloatText(Float number) {
  if (!std::isfinite(number))
    return std::isnan(number) ? "\"NaN\"" : number > 0 ? "\"Infinity\"" : "\"-Infinity\"";
  const bool is_plain = number == 0 || (std::abs(number) >= 1e-3 && std::abs(number) < 1e7);
  std::array<char, 64> buffer{};
  const std::string text(buffer.data(),
                         std::to_chars(buffer.begin(), buffer.end(), number,
                                       is_plain ? std::chars_format::fixed : std::chars_format::scientific)
                             .ptr);
  const std::string digits = text.substr(0, text.find('e'));
  return digits + (digits.find('.') == std::string::npos ? ".0" : "") +
         (is_plain ? "" : fmt::format("E{}", std::stoi(text.substr(digits.size() + 1))));
}

std::string VariantDecimalText(std::string_view bytes, uint64_t size) {
  const size_t scale = UnsignedAt(bytes, 0, 1);
  const arrow::Decimal128 number = size > 8
                                       ? arrow::Decimal128(SignedAt(bytes, 9, 8), UnsignedAt(bytes, 1, 8))
                                       : arrow::Decimal128(SignedAt(bytes, 1, size));
  std::string digits = number.ToIntegerString().substr(number.IsNegative() ? 1 : 0);
  if (digits.size() <= scale) digits.insert(0, scale + 1 - digits.size(), '0');
  digits.insert(digits.size() - scale, ".");
  digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.ends_with('.')) digits.pop_back();
  return (number.IsNegative() ? "-" : "") + digits;
}

std::string VariantTimeText(int64_t count, int64_t unit_ns, bool has_zone) {
  const int64_t per_second = 1'000'000'000 / unit_ns;
  const int64_t fraction = (count % per_second + per_second) % per_second;
  const std::string seconds =
      FormatTimestamp((count / per_second - (count % per_second < 0 ? 1 : 0)) * 1'000'000);
  return JsonString(seconds.substr(0, seconds.rfind('.')) + FormatFraction(fraction * unit_ns) +
                    (has_zone ? "+00:00" : ""));
}

std::string PrimitiveJson(uint8_t type, std::string_view bytes) {
  using namespace variant;  // NOLINT(google-build-using-namespace)
  const auto with_length = [&] { return PartOf(bytes, 4, UnsignedAt(bytes, 0, 4)); };
  switch (type) {
    case kNull:
      return "null";
    case kTrue:
      return "true";
    case kFalse:
      return "false";
    case kInt8:
    case kInt16:
    case kInt32:
    case kInt64:
      return std::to_string(SignedAt(bytes, 0, 1U << (type - kInt8)));
    case kDouble:
      return VariantFloatText(std::bit_cast<double>(UnsignedAt(bytes, 0, 8)));
    case kFloat:
      return VariantFloatText(std::bit_cast<float>(static_cast<uint32_t>(UnsignedAt(bytes, 0, 4))));
    case kDecimal4:
    case kDecimal8:
    case kDecimal16:
      return VariantDecimalText(bytes, 4U << (type - kDecimal4));
    case kDate:
      return JsonString(FormatDate(SignedAt(bytes, 0, 4)));
    case kTimestamp:
    case kTimestampNtz:
      return VariantTimeText(SignedAt(bytes, 0, 8), 1'000, type == kTimestamp);
    case kTimestampNanos:
    case kTimestampNtzNanos:
      return VariantTimeText(SignedAt(bytes, 0, 8), 1, type == kTimestampNanos);
    case kTime:
      return JsonString(FormatTimeOfDay(SignedAt(bytes, 0, 8), 1'000));
    case kBinary:
      return JsonString(ToBase64(with_length()));
    case kString:
      return JsonString(with_length());
    case kUuid: {
      std::string text;
      for (const char byte : PartOf(bytes, 0, 16)) text += fmt::format("{:02x}", static_cast<uint8_t>(byte));
      for (const size_t at : {20, 16, 12, 8}) text.insert(at, "-");
      return JsonString(text);
    }
    default:
      variant::Damaged();
  }
}

class VariantPrinter {
 public:
  VariantPrinter(std::string_view metadata, std::string_view value, std::string& json)
      : metadata_(metadata), values_left_(value.size()), json_(json) {
    if ((UnsignedAt(metadata, 0, 1) & 0xF) != 1) variant::Damaged();
  }

  void Print(std::string_view whole, int depth) {
    // Each value takes a byte, so there can be more only if offsets lead to one value again and again.
    if (depth > variant::kMostDepth || values_left_-- == 0) variant::Damaged();
    const uint64_t header = UnsignedAt(whole, 0, 1);
    const auto detail = static_cast<uint8_t>(header >> 2);
    const std::string_view value = whole.substr(1);
    switch (header & 3) {
      case variant::kPrimitive:
        json_ += PrimitiveJson(detail, value);
        break;
      case variant::kShortString:
        json_ += JsonString(PartOf(value, 0, detail));
        break;
      default:
        PrintItems(variant::ItemsOf(whole), (header & 3) == variant::kObject, depth);
    }
  }

 private:
  void PrintItems(std::span<const variant::Part> items, bool is_object, int depth) {
    json_ += is_object ? '{' : '[';
    for (const variant::Part& item : items) {
      if (&item != items.data()) json_ += ',';
      if (is_object) json_ += JsonString(variant::KeyOf(metadata_, item.key_id)) + ':';
      Print(item.value, depth + 1);
    }
    json_ += is_object ? '}' : ']';
  }

  const std::string_view metadata_;
  size_t values_left_;
  std::string& json_;
};

}  // namespace

namespace variant {

void Damaged() { throw Error(kInvalidData, "a VARIANT value is damaged"); }

void AppendNumber(__int128 number, size_t size, std::string& bytes) {
  for (; size > 0; --size, number >>= 8) bytes += static_cast<char>(number & 0xFF);
}

size_t BytesFor(size_t number) { return std::max<size_t>((std::bit_width(number) + 7) / 8, 1); }

std::string_view KeyOf(std::string_view metadata, uint64_t id) {
  const uint64_t size = (UnsignedAt(metadata, 0, 1) >> 6) + 1;
  const uint64_t count = UnsignedAt(metadata, 1, size);
  if (id >= count) Damaged();
  const uint64_t begin = UnsignedAt(metadata, 1 + (id + 1) * size, size);
  return PartOf(metadata, 1 + (count + 2) * size + begin,
                UnsignedAt(metadata, 1 + (id + 2) * size, size) - begin);
}

// After the header comes a count, the ids of an object's keys, the items' offsets, and the items in any
// order.
std::vector<Part> ItemsOf(std::string_view value) {
  const uint64_t header = UnsignedAt(value, 0, 1);
  if ((header & 3) < kObject) Damaged();
  const bool is_object = (header & 3) == kObject;
  const uint64_t count_size = (header >> (is_object ? 6 : 4) & 1) != 0 ? 4 : 1;
  const uint64_t id_size = is_object ? (header >> 4 & 3) + 1 : 0;
  const uint64_t offset_size = (header >> 2 & 3) + 1;
  const uint64_t count = UnsignedAt(value, 1, count_size);
  const uint64_t offsets_at = 1 + count_size + count * id_size;
  const auto offset = [&](uint64_t item) {
    return UnsignedAt(value, offsets_at + item * offset_size, offset_size);
  };
  const std::string_view items = PartOf(value, offsets_at + (count + 1) * offset_size, offset(count));
  std::vector<uint64_t> ends;
  for (uint64_t item = 0; item <= count; ++item) ends.push_back(offset(item));
  std::ranges::sort(ends);
  std::vector<Part> parts;
  for (uint64_t item = 0; item < count; ++item) {
    const auto end = std::ranges::upper_bound(ends, offset(item));
    if (end == ends.end()) Damaged();
    parts.push_back({UnsignedAt(value, 1 + count_size + item * id_size, id_size),
                     PartOf(items, offset(item), *end - offset(item))});
  }
  return parts;
}

std::string Container(Form form, std::span<const uint64_t> key_ids, std::span<const std::string> values) {
  std::vector<size_t> offsets{0};
  for (const std::string& value : values) offsets.push_back(offsets.back() + value.size());
  const size_t is_large = values.size() > 255 ? 1 : 0;
  const size_t id_size = BytesFor(key_ids.empty() ? 0 : std::ranges::max(key_ids));
  const size_t offset_size = BytesFor(offsets.back());
  const size_t sizes = form == kObject ? is_large << 4 | (id_size - 1) << 2 : is_large << 2;
  std::string bytes{HeaderOf(form, sizes | (offset_size - 1))};
  AppendNumber(values.size(), is_large != 0 ? 4 : 1, bytes);
  for (const uint64_t id : key_ids) AppendNumber(id, id_size, bytes);
  for (const size_t offset : offsets) AppendNumber(offset, offset_size, bytes);
  for (const std::string& value : values) bytes += value;
  return bytes;
}

}  // namespace variant

TypePtr VariantType() {
  static const TypePtr type = arrow::struct_(
      {arrow::field("value", arrow::binary(), false), arrow::field("metadata", arrow::binary(), false)});
  return type;
}

bool IsVariant(const arrow::DataType& type) {
  if (type.id() != arrow::Type::STRUCT || type.num_fields() != 2 || type.field(0)->nullable()) return false;
  return std::ranges::is_permutation(type.fields(), VariantType()->fields(),
                                     [](const FieldPtr& a, const FieldPtr& b) { return a->Equals(b); });
}

bool ContainsVariant(const arrow::DataType& type) {
  return IsVariant(type) || std::ranges::any_of(type.fields(), [](const FieldPtr& field) {
           return ContainsVariant(*field->type());
         });
}

TypePtr WithVariantsAsText(const TypePtr& type) {
  if (!ContainsVariant(*type)) return type;
  if (IsVariant(*type)) return arrow::utf8();
  arrow::FieldVector fields = type->fields();
  for (FieldPtr& field : fields) field = field->WithType(WithVariantsAsText(field->type()));
  if (type->id() == arrow::Type::MAP) return std::make_shared<arrow::MapType>(fields[0]);
  return type->id() == arrow::Type::STRUCT ? arrow::struct_(fields) : ListType(fields[0]->type());
}

void AppendVariantAsJson(const arrow::Array& variants, int64_t row, std::string& json) {
  const auto bytes_of = [&](const std::string& field) {
    return static_cast<const arrow::BinaryArray&>(
               *static_cast<const arrow::StructArray&>(variants).GetFieldByName(field))
        .GetView(row);
  };
  const std::string_view value = bytes_of("value");
  VariantPrinter(bytes_of("metadata"), value, json).Print(value, 0);
}

}  // namespace lakefold
