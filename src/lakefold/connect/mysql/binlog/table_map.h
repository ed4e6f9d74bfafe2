#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/connect/mysql/binlog/statements.h"

namespace lakefold::mysql {

// These are the types by which the log says how a value is stored.
enum class StoredType : uint8_t {
  kTiny = 1,
  kShort = 2,
  kLong = 3,
  kFloat = 4,
  kDouble = 5,
  kOldTimestamp = 7,
  kLongLong = 8,
  kInt24 = 9,
  kDate = 10,
  kOldTime = 11,
  kOldDateTime = 12,
  kYear = 13,
  kVarchar = 15,
  kBit = 16,
  kTimestamp = 17,
  kDateTime = 18,
  kTime = 19,
  kCompressedBlob = 140,
  kCompressedVarchar = 141,
  kVector = 242,
  kJson = 245,
  kDecimal = 246,
  kEnum = 247,
  kSet = 248,
  kBlob = 252,
  kChar = 254,
  kGeometry = 255,
};

struct StoredColumn {
  std::string name;
  StoredType type = StoredType::kTiny;
  // By the type, this is the most bytes of a value, the bytes of its length, or a decimal's digits.
  uint64_t size = 0;
  uint64_t scale = 0;  // The digits after the point, of a decimal or a time.
  bool is_unsigned = false;
  uint64_t collation = 0;
  std::vector<std::string> labels;  // Those of an ENUM or a SET, in the column's character set.
};

// A Table_map event describes a table as it was when the rows that follow were changed.
struct TableMap {
  // Each of these takes the event's body from after the table's number.
  static TableId TableOf(std::string_view body);
  static TableMap Parse(std::string_view body, bool is_mariadb);

  std::vector<StoredColumn> columns;
  bool has_names = false;
};

}  // namespace lakefold::mysql
