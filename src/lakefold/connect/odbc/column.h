#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>

#include "lakefold/base/arrow.h"
#include "lakefold/connect/odbc/connection.h"

namespace lakefold::odbc {

// Describes a column of a query's result.
struct Column {
  // Returns the C type in which the driver is asked for the column's values.
  SQLSMALLINT c_type() const;
  // Returns the size of each value, or 0 if values come as text or bytes, whose length varies.
  size_t fixed_bytes() const;

  FieldPtr field;
  size_t most_characters = 0;  // 0 if there is no known limit.
  bool is_uuid = false;        // Drivers spell UUIDs in upper case, and lakefold lowers them.
  bool has_zone = false;       // ODBC's structure for times has no zone, so such values come as text.
};

// Holds what a driver says of a column.
struct Description {
  SQLSMALLINT type = 0;
  SQLULEN size = 0;
  SQLSMALLINT scale = 0;
  bool is_unsigned = false;
  std::string type_name;  // In lower case.
};

Column ColumnOf(const std::string& name, const Description& column, const Dialect& dialect);

// Describes the column at `number`, counted from 1, of a prepared statement.
Column DescribeColumn(const Handle& statement, SQLUSMALLINT number, const Dialect& dialect);

// Whether a column can be read as this type.
bool IsReadable(const arrow::DataType& type);

// Makes an array of the driver's values. One that the type cannot hold exactly throws kInvalidData.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(const Column& column);
  ColumnBuilder(ColumnBuilder&&) noexcept;
  ~ColumnBuilder();

  void AppendNull();
  void Append(std::string_view bytes);
  ArrayPtr Finish();

 private:
  template <typename Builder, typename Value>
  void Put(Value value);
  void AppendDecimal(std::string_view text);
  void AppendTime(std::string_view bytes);
  void AppendZonedTime(std::string_view text);
  [[noreturn]] void Misfit(std::string_view value) const;

  FieldPtr field_;
  bool is_uuid_;
  bool has_zone_;
  std::unique_ptr<arrow::ArrayBuilder> builder_;
  std::string text_;
};

}  // namespace lakefold::odbc
