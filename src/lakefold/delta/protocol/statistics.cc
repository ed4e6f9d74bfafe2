// Statistics are put together as text, since a JSON library would round decimals.
#include "lakefold/delta/protocol/statistics.h"

#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/util/utf8.h>
#include <fmt/core.h>
#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <array>
#include <cmath>

#include "lakefold/base/json_text.h"
#include "lakefold/base/leaves.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/variant.h"

namespace lakefold::delta {
namespace {

constexpr int kIndexedLeaves = 32;
constexpr int kBoundCharacters = 32;
constexpr std::string_view kLastCharacter = "\xF4\x8F\xBF\xBF";
// Readers disagree on the text of times outside the years 1 to 9999.
constexpr int64_t kFirstDay = -719'162;
constexpr int64_t kLastDay = 2'932'896;
constexpr int64_t kMillisecondsPerDay = 86'400'000;

// Holds the JSON text of minValues, maxValues and nullCount. A section that is absent is empty.
using Sections = std::array<std::string, 3>;

std::string TextBound(std::string_view text, bool is_max) {
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(text)) return "";
  size_t end = 0;
  for (int characters = 0; end < text.size(); ++end) {
    if ((text[end] & 0xC0) != 0x80 && ++characters > kBoundCharacters) break;
  }
  std::string bound(text.substr(0, end));
  if (is_max && text.substr(end).starts_with(kLastCharacter)) return "";
  if (is_max && end < text.size()) bound += kLastCharacter;
  return JsonString(bound);
}

// Formats a bound in whole milliseconds, rounding a minimum down and a maximum up.
std::string TimestampBound(const arrow::TimestampScalar& time, bool is_max) {
  const int64_t rest = time.value % 1000;
  const int64_t ms = time.value / 1000 + (is_max ? rest > 0 : -(rest < 0));
  if (ms < kFirstDay * kMillisecondsPerDay || ms >= (kLastDay + 1) * kMillisecondsPerDay) return "";
  const bool zoned = !static_cast<const arrow::TimestampType&>(*time.type).timezone().empty();
  const std::string text = FormatTimestamp(ms * 1000, 'T');
  return JsonString(text.substr(0, text.size() - 3) + (zoned ? "Z" : ""));
}

template <typename ScalarType>
std::string FloatBound(const arrow::Scalar& value) {
  const double number = static_cast<const ScalarType&>(value).value;
  return std::isfinite(number) ? fmt::format("{:#}", number) : "";
}

std::string BoundJson(const arrow::Scalar& value, bool is_max) {
  switch (value.type->id()) {
    case arrow::Type::STRING:
      return TextBound(static_cast<const arrow::StringScalar&>(value).view(), is_max);
    case arrow::Type::TIMESTAMP:
      return TimestampBound(static_cast<const arrow::TimestampScalar&>(value), is_max);
    case arrow::Type::DATE32: {
      const int32_t day = static_cast<const arrow::Date32Scalar&>(value).value;
      return day < kFirstDay || day > kLastDay ? "" : JsonString(FormatDate(day));
    }
    case arrow::Type::FLOAT:
      return FloatBound<arrow::FloatScalar>(value);
    case arrow::Type::DOUBLE:
      return FloatBound<arrow::DoubleScalar>(value);
    default:
      return arrow::is_integer(value.type->id()) || arrow::is_decimal(value.type->id()) ? value.ToString()
                                                                                        : "";
  }
}

template <typename PhysicalType>
void MergeAs(parquet::Statistics& total, const parquet::Statistics& part) {
  using Typed = parquet::TypedStatistics<PhysicalType>;
  static_cast<Typed&>(total).Merge(static_cast<const Typed&>(part));
}

void MergeStatistics(parquet::Statistics& total, const parquet::Statistics& part) {
  switch (total.physical_type()) {
    case parquet::Type::BOOLEAN:
      return MergeAs<parquet::BooleanType>(total, part);
    case parquet::Type::INT32:
      return MergeAs<parquet::Int32Type>(total, part);
    case parquet::Type::INT64:
      return MergeAs<parquet::Int64Type>(total, part);
    case parquet::Type::FLOAT:
      return MergeAs<parquet::FloatType>(total, part);
    case parquet::Type::DOUBLE:
      return MergeAs<parquet::DoubleType>(total, part);
    case parquet::Type::BYTE_ARRAY:
      return MergeAs<parquet::ByteArrayType>(total, part);
    default:
      return MergeAs<parquet::FLBAType>(total, part);
  }
}

Sections LeafSections(const parquet::FileMetaData& footer, int leaf, bool bounded) {
  std::shared_ptr<parquet::Statistics> total;
  for (int group = 0; group < footer.num_row_groups(); ++group) {
    const auto part = footer.RowGroup(group)->ColumnChunk(leaf)->statistics();
    if (!part || !part->HasNullCount()) return {};
    // Parquet leaves out the bounds of very long values.
    bounded &= part->num_values() == 0 || part->HasMinMax();
    if (!total) total = parquet::Statistics::Make(part->descr());
    MergeStatistics(*total, *part);
  }
  if (!total) return {};
  const std::string nulls = std::to_string(total->null_count());
  if (!bounded || !total->HasMinMax()) return {"", "", nulls};
  std::shared_ptr<arrow::Scalar> min;
  std::shared_ptr<arrow::Scalar> max;
  Check(parquet::arrow::StatisticsAsScalars(*total, &min, &max));
  return {BoundJson(*min, false), BoundJson(*max, true), nulls};
}

// `leaf` is the first Parquet column of `fields`.
Sections StructSections(const arrow::FieldVector& fields, const parquet::FileMetaData& footer, int leaf,
                        const std::set<int>& has_nan) {
  Sections objects;
  for (const FieldPtr& field : fields) {
    if (leaf >= kIndexedLeaves) break;
    const arrow::DataType& type = *field->type();
    Sections values;
    if (type.id() == arrow::Type::STRUCT && !IsVariant(type))
      values = StructSections(type.fields(), footer, leaf, has_nan);
    if (type.num_fields() == 0) values = LeafSections(footer, leaf, !has_nan.contains(leaf));
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i].empty()) continue;
      objects[i] +=
          fmt::format("{}{}:{}", objects[i].empty() ? '{' : ',', JsonString(field->name()), values[i]);
    }
    leaf += CountLeaves(type);
  }
  for (std::string& object : objects) {
    if (!object.empty()) object += '}';
  }
  return objects;
}

}  // namespace

std::string FileStatistics(const arrow::Schema& schema, const parquet::FileMetaData& footer,
                           const std::set<int>& has_nan) {
  Sections sections = StructSections(schema.fields(), footer, 0, has_nan);
  std::ranges::replace(sections, std::string(), std::string("{}"));
  return fmt::format(R"({{"numRecords":{},"minValues":{},"maxValues":{},"nullCount":{},"tightBounds":true}})",
                     footer.num_rows(), sections[0], sections[1], sections[2]);
}

std::string LoosenStatistics(const std::string& stats, int64_t num_records) {
  constexpr std::string_view kTight = R"(,"tightBounds":true})";
  constexpr std::string_view kLoose = R"(,"tightBounds":false})";
  const bool counted = stats.starts_with(R"({"numRecords":)");
  if (counted && stats.ends_with(kLoose)) return stats;
  if (counted && stats.ends_with(kTight)) return stats.substr(0, stats.size() - kTight.size()).append(kLoose);
  if (counted && stats.ends_with('}') && stats.find("tightBounds") == std::string::npos) {
    return stats.substr(0, stats.size() - 1).append(kLoose);
  }
  // Bounds are optional, and those laid out in another way cannot be edited as text.
  return fmt::format(R"({{"numRecords":{}{})", num_records, kLoose);
}

}  // namespace lakefold::delta
