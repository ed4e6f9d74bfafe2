// These tests have no Oracle server, and so start from how its driver describes a column.

#include <arrow/array.h>
#include <gmock/gmock.h>
#include <sqlext.h>

#include "lakefold/base/error.h"
#include "lakefold/base/types.h"
#include "lakefold/connect/odbc/column.h"

namespace lakefold::odbc {
namespace {

std::string TypeOf(const Description& description) {
  return TypeName(*ColumnOf("c", description, {}).field->type());
}

TEST(OdbcColumn, KeepsEveryDigitOfOraclesNumber) {
  EXPECT_EQ(TypeOf({.type = SQL_FLOAT, .size = 38, .type_name = "number"}), "string");
  EXPECT_EQ(TypeOf({.type = SQL_DECIMAL, .size = 12, .scale = 2, .type_name = "number"}), "decimal(12,2)");
  EXPECT_EQ(TypeOf({.type = SQL_DOUBLE, .size = 15, .type_name = "binary_double"}), "double");
}

TEST(OdbcColumn, ReadsAZonedTimeAsItsInstant) {
  const Column column =
      ColumnOf("c", {.type = SQL_TYPE_TIMESTAMP, .type_name = "timestamp with time zone"}, {});
  EXPECT_EQ(column.c_type(), SQL_C_CHAR);
  ColumnBuilder builder(column);
  builder.Append("1970-01-01 02:00:01.500000000 +02:00");
  builder.Append("1969-12-31 18:30:00 -05:30");
  EXPECT_THROW(builder.Append("01-JAN-70 02.00.00 AM EUROPE/PARIS"), Error);
  const auto instants = std::static_pointer_cast<arrow::TimestampArray>(builder.Finish());
  EXPECT_EQ(instants->Value(0), 1'500'000);
  EXPECT_EQ(instants->Value(1), 0);
}

}  // namespace
}  // namespace lakefold::odbc
