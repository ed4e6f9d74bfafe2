#include "lakefold/formats/parquet/parquet_column.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/extension_type.h>
#include <arrow/util/decimal.h>
#include <fmt/core.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include <algorithm>
#include <cstring>

#include "lakefold/base/error.h"
#include "lakefold/base/leaves.h"
#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/types.h"
#include "lakefold/base/uuid.h"
#include "lakefold/formats/text_input.h"
#include "lakefold/sql/values/number.h"

namespace lakefold {
namespace {

// Makes an array of `type` with `value_at(row)` for each row of `values` that is not NULL.
template <typename Builder, typename ValueAt>
ArrayPtr MapValid(const arrow::Array& values, const TypePtr& type, const ValueAt& value_at) {
  Builder builder(type, arrow::default_memory_pool());
  Check(builder.Reserve(values.length()));
  for (int64_t row = 0; row < values.length(); ++row)
    Check(values.IsNull(row) ? builder.AppendNull() : builder.Append(value_at(row)));
  return Unwrap(builder.Finish());
}

// Turns a function that spells one value of an array into the conversion of a leaf.
template <typename Spell>
auto AsText(Spell spell) {
  return [spell](const ArrayPtr& values, const ArrayPtr& /*nanoseconds*/, Tally& /*tally*/) {
    return MapValid<arrow::StringBuilder>(*values, arrow::utf8(),
                                          [&](int64_t row) { return spell(*values, row); });
  };
}

int64_t CountAt(const arrow::Array& values, int64_t row) {
  const arrow::ArrayData& data = *values.data();
  return values.type()->bit_width() == 32 ? data.GetValues<int32_t>(1)[row] : data.GetValues<int64_t>(1)[row];
}

int64_t NanosecondsIn(arrow::TimeUnit::type unit) {
  return std::array<int64_t, 4>{1'000'000'000, 1'000'000, 1'000, 1}.at(unit);
}

std::string TimeOfDayText(const arrow::Array& times, int64_t row) {
  const int64_t unit_ns = NanosecondsIn(static_cast<const arrow::TimeType&>(*times.type()).unit());
  return FormatTimeOfDay(CountAt(times, row), unit_ns);
}

// Files differ in their units, so a duration becomes a number of seconds.
const TypePtr& SecondsType() {
  static const TypePtr type = arrow::decimal128(28, 9);
  return type;
}

ArrayPtr DurationsInSeconds(const ArrayPtr& values, const ArrayPtr& /*nanoseconds*/, Tally& /*tally*/) {
  const arrow::Decimal128 unit_ns =
      NanosecondsIn(static_cast<const arrow::DurationType&>(*values->type()).unit());
  return MapValid<arrow::Decimal128Builder>(*values, SecondsType(), [&](int64_t row) {
    return arrow::Decimal128(unit_ns * CountAt(*values, row));
  });
}

template <typename Value>
Value FixedBytesAt(const arrow::Array& values, int64_t row) {
  Value value{};
  std::memcpy(&value, static_cast<const arrow::FixedSizeBinaryArray&>(values).GetValue(row), sizeof value);
  return value;
}

std::string UuidText(const arrow::Array& values, int64_t row) {
  return Uuid{FixedBytesAt<std::array<uint8_t, 16>>(values, row)}.ToString();
}

// Writes ISO 8601 as PostgreSQL spells it: `P1Y2M3DT4H5M6.5S`, without the parts that are zero.
std::string IntervalText(const arrow::Array& values, int64_t row) {
  const auto [months, days, ms] = FixedBytesAt<std::array<uint32_t, 3>>(values, row);
  const auto part = [](uint32_t count, char unit) {
    return count == 0 ? "" : fmt::format("{}{}", count, unit);
  };
  const std::string date = part(months / 12, 'Y') + part(months % 12, 'M') + part(days, 'D');
  std::string time = part(ms / 3'600'000, 'H') + part(ms / 60'000 % 60, 'M');
  if (ms % 60'000 != 0 || (date.empty() && time.empty()))
    time += fmt::format("{}{}S", ms / 1000 % 60, FormatFraction(int64_t{ms % 1000} * 1'000'000));
  return "P" + date + (time.empty() ? "" : "T" + time);
}

// Writes `scale` digits after the point, at most as many as are stored. It rounds half up, as Spark does.
std::string WideDecimalText(const arrow::Array& values, int64_t row, int scale) {
  const int stored_scale = static_cast<const arrow::DecimalType&>(*values.type()).scale();
  const arrow::Decimal256 value =
      arrow::Decimal256(static_cast<const arrow::Decimal256Array&>(values).GetValue(row))
          .ReduceScaleBy(stored_scale - scale, true);
  return sql::FormatPlain(
      {value.IsNegative(), arrow::Decimal256(arrow::Decimal256::Abs(value)).ToIntegerString(), -scale});
}

// Rounds down, so that a time before 1970 stays within its second and its day.
int64_t WholeMicroseconds(int64_t time_ns) { return sql::FloorDivide(time_ns, 1000); }

// `nanoseconds` may have wrapped around, which does not change their distance from the microseconds.
int64_t NanosecondsBeyond(int64_t time_us, int64_t nanoseconds) {
  const uint64_t beyond = static_cast<uint64_t>(nanoseconds) - static_cast<uint64_t>(time_us) * 1000;
  // A time that was moved to another calendar has moved by whole seconds.
  return sql::FloorModulo(static_cast<int64_t>(beyond), 1000);
}

Error KeyWithNanoseconds(const Tally::Example& where) {
  return Error(kInvalidData, fmt::format("the key {} in {} has nanoseconds, which a timestamp cannot keep",
                                         where.detail, where.place.path))
      .Help("give it the type STRING in schemaHints or the schema");
}

std::string ExactTimeText(int64_t time_us, int64_t nanoseconds, bool has_zone) {
  std::string text =
      fmt::format("{}{:03}", FormatTimestamp(time_us, 'T'), NanosecondsBeyond(time_us, nanoseconds));
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return has_zone ? text + "Z" : text;
}

// The values are valid if their bytes are so as one text, and none starts within a character.
bool AreUtf8(const arrow::StringArray& texts) {
  if (texts.length() == 0) return true;
  const auto* const bytes = reinterpret_cast<const char*>(texts.raw_data());
  const std::span offsets(texts.raw_value_offsets(), texts.length() + 1);
  const auto is_within_character = [&](int32_t at) {
    return at < offsets.back() && (bytes[at] & 0xC0) == 0x80;
  };
  return IsUtf8({bytes + offsets.front(), bytes + offsets.back()}) &&
         std::ranges::none_of(offsets, is_within_character);
}

// Returns the type of the values themselves, without a dictionary or an extension around them.
TypePtr PlainType(const TypePtr& type) {
  if (type->id() == arrow::Type::DICTIONARY)
    return static_cast<const arrow::DictionaryType&>(*type).value_type();
  if (type->id() == arrow::Type::EXTENSION)
    return static_cast<const arrow::ExtensionType&>(*type).storage_type();
  return type;
}

bool IsUuid(const parquet::ColumnDescriptor& column, const arrow::DataType& stored) {
  return column.logical_type()->is_UUID() ||
         (stored.id() == arrow::Type::EXTENSION &&
          static_cast<const arrow::ExtensionType&>(stored).extension_name() == "arrow.uuid");
}

// Returns the type that `expected` has for the child of `stored` at `index`, or null.
TypePtr ExpectedChild(const arrow::DataType& stored, int index, const TypePtr& expected, bool by_name) {
  if (!expected || expected->id() != stored.id()) return nullptr;
  const auto found = by_name ? FindField(expected->fields(), stored.field(index)->name()) : index;
  return found ? expected->field(*found)->type() : nullptr;
}

}  // namespace

ParquetColumn::ParquetColumn(const delta::ParquetFile& file, const FieldPtr& stored, int first_leaf,
                             const TypePtr& expected, bool is_key)
    : where_{{file.path()}, "`" + stored->name() + "`"}, first_leaf_(first_leaf), is_key_(is_key) {
  AddLeaves(file, stored->type(), expected);
  auto leaf = leaves_.begin();
  const TypePtr type = ChangeLeafTypes(stored->type(), [&](const TypePtr&) { return (leaf++)->type; });
  field_ = arrow::field(stored->name(), CanonicalType(type));
}

void ParquetColumn::AddLeaves(const delta::ParquetFile& file, const TypePtr& stored,
                              const TypePtr& expected) {
  if (stored->num_fields() == 0) {
    const int column = first_leaf_ + static_cast<int>(leaves_.size());
    leaves_.push_back(PlanLeaf(*file.metadata()->schema()->Column(column), stored, expected));
    return;
  }
  // The names of a map's key and value mean nothing.
  const bool is_map = stored->id() == arrow::Type::MAP;
  const TypePtr& parent = is_map ? stored->field(0)->type() : stored;
  const TypePtr expected_parent = is_map ? ExpectedChild(*stored, 0, expected, false) : expected;
  for (int index = 0; index < parent->num_fields(); ++index) {
    AddLeaves(file, parent->field(index)->type(),
              ExpectedChild(*parent, index, expected_parent, stored->id() == arrow::Type::STRUCT));
  }
}

ParquetColumn::Leaf ParquetColumn::PlanLeaf(const parquet::ColumnDescriptor& column, const TypePtr& stored,
                                            const TypePtr& expected) {
  const TypePtr plain = PlainType(stored);
  const arrow::Type::type id = plain->id();
  const arrow::Type::type wanted = expected ? expected->id() : arrow::Type::NA;
  if (id == arrow::Type::TIMESTAMP) return PlanTimestamps(column, plain, wanted == arrow::Type::STRING);
  if (arrow::is_time(id) || id == arrow::Type::DURATION) {
    // As in Spark, a whole number is the count that is stored.
    if (arrow::is_integer(wanted)) return {plain->bit_width() == 32 ? arrow::int32() : arrow::int64()};
    return arrow::is_time(id) ? Leaf{arrow::utf8(), AsText(TimeOfDayText)}
                              : Leaf{SecondsType(), DurationsInSeconds};
  }
  if (const auto* wide = dynamic_cast<const arrow::Decimal256Type*>(plain.get());
      wide && wide->precision() > 38) {
    const auto* narrow = dynamic_cast<const arrow::Decimal128Type*>(expected.get());
    const int scale = narrow ? std::min(narrow->scale(), wide->scale()) : wide->scale();
    return {arrow::utf8(), AsText([scale](const arrow::Array& values, int64_t row) {
              return WideDecimalText(values, row, scale);
            })};
  }
  const TypePtr canonical = CanonicalType(plain);
  if (!arrow::is_binary_like(canonical->id())) return {canonical};
  if (wanted == arrow::Type::BINARY) return {arrow::binary()};
  if (IsUuid(column, *stored)) return {arrow::utf8(), AsText(UuidText)};
  if (column.logical_type()->is_interval()) return {arrow::utf8(), AsText(IntervalText)};
  // Older writers do not mark their strings, so bytes are text wherever text is expected.
  const bool is_text = canonical->id() == arrow::Type::STRING || wanted == arrow::Type::STRING ||
                       column.logical_type()->is_enum() || column.logical_type()->is_JSON();
  return is_text ? PlanText() : Leaf{canonical};
}

ParquetColumn::Leaf ParquetColumn::PlanText() const {
  return {arrow::utf8(), [where = where_](const ArrayPtr& values, const ArrayPtr&, Tally&) {
            const ArrayPtr text = Unwrap(Conform(values, arrow::binary())->View(arrow::utf8()));
            if (AreUtf8(static_cast<const arrow::StringArray&>(*text))) return text;
            throw Error(kInvalidData, fmt::format("{} in {} has a value that is not valid UTF-8",
                                                  where.detail, where.place.path))
                .Help("give it the type BINARY in schemaHints or the schema");
          }};
}

ParquetColumn::Leaf ParquetColumn::PlanTimestamps(const parquet::ColumnDescriptor& column,
                                                  const TypePtr& stored, bool as_text) {
  const TypePtr type = CanonicalType(stored);
  const bool is_int96 = column.physical_type() == parquet::Type::INT96;
  const bool is_nano = static_cast<const arrow::TimestampType&>(*stored).unit() == arrow::TimeUnit::NANO;
  has_int96_ |= is_int96;
  if (!is_nano && !(is_int96 && (as_text || is_key_))) return {type};
  needs_nanoseconds_ |= is_int96;
  if (as_text) {
    return {arrow::utf8(), [is_nano, has_zone = type->Equals(TimestampType())](
                               const ArrayPtr& values, const ArrayPtr& nanoseconds, Tally&) {
              return MapValid<arrow::StringBuilder>(*values, arrow::utf8(), [&](int64_t row) {
                const int64_t count = CountAt(*values, row);
                return ExactTimeText(is_nano ? WholeMicroseconds(count) : count, CountAt(*nanoseconds, row),
                                     has_zone);
              });
            }};
  }
  return {type, [type, is_nano, is_key = is_key_, where = where_](const ArrayPtr& values,
                                                                  const ArrayPtr& nanoseconds, Tally& tally) {
            bool has_cut = false;
            ArrayPtr cut = MapValid<arrow::TimestampBuilder>(*values, type, [&](int64_t row) {
              const int64_t time_us =
                  is_nano ? WholeMicroseconds(CountAt(*values, row)) : CountAt(*values, row);
              has_cut |= NanosecondsBeyond(time_us, CountAt(*nanoseconds, row)) != 0;
              return time_us;
            });
            if (has_cut && is_key) throw KeyWithNanoseconds(where);
            if (has_cut) tally.Count(Finding::kCutTimestamp, [&] { return where; });
            return cut;
          }};
}

ArrayPtr ParquetColumn::Convert(const ArrayPtr& values, const ArrayPtr& nanoseconds, Tally& tally) const {
  arrow::ArrayVector finer;
  ChangeLeaves(nanoseconds, [&](const ArrayPtr& leaf) { return finer.emplace_back(leaf); });
  size_t index = 0;
  const ArrayPtr converted = ChangeLeaves(values, [&](const ArrayPtr& stored) {
    const Leaf& leaf = leaves_[index];
    const ArrayPtr plain = Conform(stored, PlainType(stored->type()));
    const ArrayPtr& fine = finer[index++];
    return leaf.convert ? leaf.convert(plain, fine, tally) : Conform(plain, leaf.type);
  });
  return Conform(converted, field_->type());
}

}  // namespace lakefold
