#include "lakefold/connect/odbc/column.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/util/decimal.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "lakefold/base/error.h"
#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/types.h"

namespace lakefold::odbc {
namespace {

constexpr SQLULEN kMostDigits = 38;
constexpr size_t kLongestNumberOrTime = 80;

TypePtr DecimalOrText(const Description& column) {
  const bool fits = column.size > 0 && column.size <= kMostDigits && column.scale >= 0 &&
                    std::cmp_less_equal(column.scale, column.size);
  return fits ? arrow::decimal128(static_cast<int32_t>(column.size), column.scale) : arrow::utf8();
}

// Oracle describes such a time as a plain one, and SQL Server by a code of its own.
bool HasZone(const Description& column) {
  constexpr SQLSMALLINT kDateTimeOffset = -155;
  return column.type == kDateTimeOffset ||
         (column.type_name.starts_with("timestamp") && column.type_name.ends_with(" with time zone"));
}

// A type that Spark lacks, such as a time of day, a UUID or an array, is read as the database's text for it.
TypePtr ExactType(const Description& column, const Dialect& dialect) {
  if (column.type_name == dialect.instant_type && !dialect.instant_type.empty()) return TimestampType();
  if (column.type == SQL_TYPE_TIMESTAMP && HasZone(column)) return TimestampType();
  // Oracle describes a NUMBER without a precision as a floating type, but it holds 38 digits.
  if (column.type_name == "number" && (column.type == SQL_FLOAT || column.type == SQL_DOUBLE))
    return arrow::utf8();
  switch (column.type) {
    case SQL_BIT:
      return arrow::boolean();
    case SQL_TINYINT:
      return column.is_unsigned ? arrow::int16() : arrow::int8();
    case SQL_SMALLINT:
      return column.is_unsigned ? arrow::int32() : arrow::int16();
    case SQL_INTEGER:
      return column.is_unsigned ? arrow::int64() : arrow::int32();
    case SQL_BIGINT:
      return column.is_unsigned ? arrow::decimal128(20, 0) : arrow::int64();
    case SQL_REAL:
      return arrow::float32();
    case SQL_FLOAT:
    case SQL_DOUBLE:
      return arrow::float64();
    case SQL_DECIMAL:
    case SQL_NUMERIC:
      return DecimalOrText(column);
    case SQL_TYPE_DATE:
      return arrow::date32();
    case SQL_TYPE_TIMESTAMP:
      return TimestampNtzType();
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY:
      return arrow::binary();
    default:
      return arrow::utf8();
  }
}

size_t MostCharacters(const Description& column) {
  switch (column.type) {
    case SQL_CHAR:
    case SQL_VARCHAR:
    case SQL_WCHAR:
    case SQL_WVARCHAR:
    case SQL_BINARY:
    case SQL_VARBINARY:
      return column.size;
    case SQL_LONGVARCHAR:
    case SQL_WLONGVARCHAR:
    case SQL_LONGVARBINARY:
      return 0;
    default:
      return column.size == 0 ? 0 : column.size + kLongestNumberOrTime;
  }
}

template <typename T>
T Loaded(std::string_view bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

}  // namespace

// Decimals come as text, as drivers disagree on ODBC's structure for them.
SQLSMALLINT Column::c_type() const {
  switch (field->type()->id()) {
    case arrow::Type::BOOL:
      return SQL_C_BIT;
    case arrow::Type::FLOAT:
      return SQL_C_FLOAT;
    case arrow::Type::DOUBLE:
      return SQL_C_DOUBLE;
    case arrow::Type::DATE32:
    case arrow::Type::TIMESTAMP:
      return has_zone ? SQL_C_CHAR : SQL_C_TYPE_TIMESTAMP;
    case arrow::Type::BINARY:
      return SQL_C_BINARY;
    case arrow::Type::STRING:
      return SQL_C_WCHAR;
    default:
      return SQL_C_CHAR;
  }
}

size_t Column::fixed_bytes() const {
  switch (c_type()) {
    case SQL_C_BIT:
      return 1;
    case SQL_C_FLOAT:
      return sizeof(float);
    case SQL_C_DOUBLE:
      return sizeof(double);
    case SQL_C_TYPE_TIMESTAMP:
      return sizeof(SQL_TIMESTAMP_STRUCT);
    default:
      return 0;
  }
}

Column DescribeColumn(const Handle& statement, SQLUSMALLINT number, const Dialect& dialect) {
  constexpr SQLSMALLINT kLongestName = 1024;
  std::u16string name(kLongestName + 1, 0);
  std::u16string type_name = name;
  Description column;
  SQLSMALLINT ignored = 0;
  SQLLEN is_unsigned = 0;
  const SQLHANDLE handle = statement.get();
  statement.Check(SQLDescribeColW(handle, number, Wide(name), kLongestName, &ignored, &column.type,
                                  &column.size, &column.scale, &ignored));
  statement.Check(SQLColAttributeW(handle, number, SQL_DESC_TYPE_NAME, type_name.data(), kLongestName,
                                   &ignored, nullptr));
  statement.Check(SQLColAttributeW(handle, number, SQL_DESC_UNSIGNED, nullptr, 0, nullptr, &is_unsigned));
  column.type_name = ToLower(ToUtf8(type_name.data()));
  column.is_unsigned = is_unsigned == SQL_TRUE;
  return ColumnOf(ToUtf8(name.data()), column, dialect);
}

Column ColumnOf(const std::string& name, const Description& column, const Dialect& dialect) {
  return {arrow::field(name, ExactType(column, dialect)), MostCharacters(column), column.type == SQL_GUID,
          HasZone(column)};
}

bool IsReadable(const arrow::DataType& type) {
  return type.num_fields() == 0 && type.id() != arrow::Type::NA;
}

ColumnBuilder::ColumnBuilder(const Column& column)
    : field_(column.field),
      is_uuid_(column.is_uuid),
      has_zone_(column.has_zone),
      builder_(Unwrap(arrow::MakeBuilder(field_->type()))) {}
ColumnBuilder::ColumnBuilder(ColumnBuilder&&) noexcept = default;
ColumnBuilder::~ColumnBuilder() = default;

void ColumnBuilder::AppendNull() { Check(builder_->AppendNull()); }
ArrayPtr ColumnBuilder::Finish() { return Unwrap(builder_->Finish()); }

template <typename Builder, typename Value>
void ColumnBuilder::Put(Value value) {
  Check(static_cast<Builder&>(*builder_).Append(value));
}

void ColumnBuilder::Append(std::string_view bytes) {
  const auto whole = [&]<typename Integer>(Integer) {
    const std::optional<int64_t> number = ParseInteger(bytes);
    if (!number || !std::in_range<Integer>(*number)) Misfit(bytes);
    Put<typename arrow::CTypeTraits<Integer>::BuilderType>(static_cast<Integer>(*number));
  };
  switch (field_->type()->id()) {
    case arrow::Type::BOOL:
      return Put<arrow::BooleanBuilder>(bytes[0] != 0);
    case arrow::Type::INT8:
      return whole(int8_t{});
    case arrow::Type::INT16:
      return whole(int16_t{});
    case arrow::Type::INT32:
      return whole(int32_t{});
    case arrow::Type::INT64:
      return whole(int64_t{});
    case arrow::Type::FLOAT:
      return Put<arrow::FloatBuilder>(Loaded<float>(bytes));
    case arrow::Type::DOUBLE:
      return Put<arrow::DoubleBuilder>(Loaded<double>(bytes));
    case arrow::Type::DECIMAL128:
      return AppendDecimal(bytes);
    case arrow::Type::BINARY:
      return Put<arrow::BinaryBuilder>(bytes);
    case arrow::Type::STRING:
      ToUtf8({reinterpret_cast<const char16_t*>(bytes.data()), bytes.size() / sizeof(char16_t)}, text_);
      if (is_uuid_) text_ = ToLower(text_);
      return Put<arrow::StringBuilder>(std::string_view(text_));
    default:
      return has_zone_ ? AppendZonedTime(bytes) : AppendTime(bytes);
  }
}

void ColumnBuilder::AppendDecimal(std::string_view text) {
  const auto& type = static_cast<const arrow::DecimalType&>(*field_->type());
  arrow::Decimal128 number;
  int32_t digits = 0;
  int32_t scale = 0;
  const bool is_number = arrow::Decimal128::FromString(text, &number, &digits, &scale).ok();
  if (!is_number || std::cmp_greater(std::max(digits, std::abs(scale)), kMostDigits)) Misfit(text);
  const arrow::Result<arrow::Decimal128> scaled = number.Rescale(scale, type.scale());
  if (!scaled.ok() || !scaled->FitsInPrecision(type.precision())) Misfit(text);
  Put<arrow::Decimal128Builder>(*scaled);
}

void ColumnBuilder::AppendTime(std::string_view bytes) {
  namespace chrono = std::chrono;
  const auto time = Loaded<SQL_TIMESTAMP_STRUCT>(bytes);
  const chrono::year_month_day day{chrono::year(time.year), chrono::month(time.month), chrono::day(time.day)};
  const chrono::microseconds since_midnight = chrono::hours(time.hour) + chrono::minutes(time.minute) +
                                              chrono::seconds(time.second) +
                                              chrono::microseconds(time.fraction / 1000);
  const bool is_date = field_->type()->id() == arrow::Type::DATE32;
  if (!day.ok() || time.year < 1 || (is_date && since_midnight.count() != 0))
    Misfit(fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}", time.year, time.month, time.day, time.hour,
                       time.minute, time.second));
  const chrono::days days = chrono::sys_days(day).time_since_epoch();
  if (is_date) return Put<arrow::Date32Builder>(static_cast<int32_t>(days.count()));
  Put<arrow::TimestampBuilder>((days + since_midnight).count());
}

// The text is as in `2026-01-31 08:00:00.000000000 +02:00`.
void ColumnBuilder::AppendZonedTime(std::string_view text) {
  std::string compact(Trim(text));
  if (const size_t space = compact.rfind(' '); space != compact.find(' ')) compact.erase(space, 1);
  const std::optional<int64_t> time_us = ParseTimestamp(compact);
  if (!time_us || field_->type()->id() != arrow::Type::TIMESTAMP) Misfit(text);
  Put<arrow::TimestampBuilder>(*time_us);
}

void ColumnBuilder::Misfit(std::string_view value) const {
  throw Error(kInvalidData, fmt::format("`{}` is {}, which cannot hold the value {}", field_->name(),
                                        TypeName(*field_->type()), value.substr(0, kLongestNumberOrTime)))
      .Help(fmt::format("give it another type, as in schemaHints => '`{}` STRING'", field_->name()));
}

}  // namespace lakefold::odbc
