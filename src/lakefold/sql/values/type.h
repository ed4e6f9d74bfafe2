#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/arrow.h"

namespace lakefold::sql {

// The numeric kinds are in order of precedence.
enum class Kind {
  kVoid,
  kBoolean,
  kTinyint,
  kSmallint,
  kInt,
  kBigint,
  kDecimal,
  kFloat,
  kDouble,
  kString,
  kBinary,
  kDate,
  kTimestampNtz,
  kTimestamp,
  kYearMonth,
  kDayTime,
  kVariant,
  kArray,
  kMap,
  kStruct,
};

enum class IntervalUnit { kYear, kMonth, kDay, kHour, kMinute, kSecond };

inline constexpr int kMaxPrecision = 38;

struct Field;

// A Spark type, which is cheap to copy.
class Type {
 public:
  Type(Kind kind = Kind::kVoid) : kind_(kind) {}  // NOLINT(google-explicit-constructor)
  static Type Decimal(int precision, int scale);
  static Type Interval(IntervalUnit first, IntervalUnit last);
  static Type Array(Type element);
  static Type Map(Type key, Type value);
  static Type Struct(std::vector<Field> fields);

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool is_integer() const { return kind_ >= Kind::kTinyint && kind_ <= Kind::kBigint; }
  bool is_floating() const { return is(Kind::kFloat) || is(Kind::kDouble); }
  bool is_numeric() const { return kind_ >= Kind::kTinyint && kind_ <= Kind::kDouble; }
  bool is_timestamp() const { return is(Kind::kTimestamp) || is(Kind::kTimestampNtz); }
  bool is_datetime() const { return is(Kind::kDate) || is_timestamp(); }
  bool is_interval() const { return is(Kind::kYearMonth) || is(Kind::kDayTime); }
  bool is_nested() const { return kind_ >= Kind::kArray; }
  // Whether this type, or any type inside it, is of the given kind.
  bool Contains(Kind kind) const;

  // The precision and the scale are 0 unless the type is a decimal.
  int precision() const { return is(Kind::kDecimal) ? first_ : 0; }
  int scale() const { return is(Kind::kDecimal) ? last_ : 0; }
  IntervalUnit first_unit() const { return static_cast<IntervalUnit>(first_); }
  IntervalUnit last_unit() const { return static_cast<IntervalUnit>(last_); }
  // Returns the type of an array's elements. A map's element is the struct of `key` and `value`.
  const Type& element() const;
  const Type& key() const;
  const Type& value() const;
  // Returns a struct's fields. An array or a map has its element as its one field.
  std::span<const Field> fields() const;

  // Returns the type's name as `typeof` gives it.
  std::string Name() const;
  bool operator==(const Type& other) const;

 private:
  Kind kind_;
  int first_ = 0;
  int last_ = 0;
  std::shared_ptr<const std::vector<Field>> fields_;
};

struct Field {
  std::string name;
  Type type;
};

std::string_view UnitName(IntervalUnit unit);

// These two convert from and to the types of base/types.h, which has intervals as text.
Type FromArrow(const arrow::DataType& type);
TypePtr ToArrow(const Type& type);

}  // namespace lakefold::sql
