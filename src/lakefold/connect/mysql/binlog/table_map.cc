#include "lakefold/connect/mysql/binlog/table_map.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/connect/mysql/binlog/event_bytes.h"

namespace lakefold::mysql {
namespace {

TableId ReadTableId(EventBytes& fields) {
  const auto name = [&] {
    const std::string_view text = fields.Bytes(fields.Number(1));
    fields.Bytes(1);
    return std::string(text);
  };
  fields.Bytes(2);  // These are flags.
  std::string database = name();
  return {std::move(database), name()};
}

// CHAR, ENUM and SET share a type. Their true one is in the first byte, with two bits of a long CHAR's
// length.
void ReadCharMetadata(EventBytes& metadata, StoredColumn& column) {
  const uint64_t first = metadata.Number(1);
  column.size = metadata.Number(1) | ((first & 0x30) ^ 0x30) << 4;
  column.type = static_cast<StoredType>(first | 0x30);
}

void ReadMetadata(EventBytes& metadata, StoredColumn& column) {
  using enum StoredType;
  switch (column.type) {
    case kTiny:
    case kShort:
    case kInt24:
    case kLong:
    case kLongLong:
    case kYear:
    case kDate:
    case kOldTimestamp:
    case kOldTime:
    case kOldDateTime:
      return;
    case kFloat:
    case kDouble:
    case kBlob:
    case kCompressedBlob:
    case kGeometry:
    case kJson:
    case kVector:
      column.size = metadata.Number(1);
      return;
    case kTimestamp:
    case kDateTime:
    case kTime:
      column.scale = metadata.Number(1);
      return;
    case kVarchar:
    case kCompressedVarchar:
      column.size = metadata.Number(2);
      return;
    case kBit:
      column.size = metadata.Number(1) > 0 ? 1 : 0;
      column.size += metadata.Number(1);
      return;
    case kDecimal:
      column.size = metadata.Number(1);
      column.scale = metadata.Number(1);
      return;
    case kChar:
      return ReadCharMetadata(metadata, column);
    default:
      Malformed(fmt::format("a column of the unknown type {}", static_cast<int>(column.type)));
  }
}

using ColumnList = std::vector<StoredColumn*>;

// The first collation is the usual one, and pairs of a column's index and its own follow.
void ReadUsualCollation(EventBytes values, const ColumnList& columns) {
  const uint64_t usual = values.Packed();
  for (StoredColumn* column : columns) column->collation = usual;
  while (!values.empty()) {
    const uint64_t index = values.Packed();
    if (index >= columns.size()) Malformed("a collation of a column that its table lacks");
    columns[index]->collation = values.Packed();
  }
}

// Each kind of optional metadata has a value for each column of certain types.
void ReadOptional(uint64_t kind, EventBytes values, bool is_mariadb, TableMap& map) {
  using enum StoredType;
  enum Kind {
    kSigns = 1,
    kUsualCollation,
    kCollations,
    kNames,
    kSetLabels,
    kEnumLabels,
    kUsualLabelCollation = 10,
    kLabelCollations
  };
  const auto columns_of = [&](std::initializer_list<StoredType> types) {
    ColumnList columns;
    for (StoredColumn& column : map.columns) {
      if (std::ranges::count(types, column.type) > 0) columns.push_back(&column);
    }
    return columns;
  };
  const auto with_collation = [&] {
    return kind >= kUsualLabelCollation
               ? columns_of({kEnum, kSet})
               : columns_of({kChar, kVarchar, kBlob, kCompressedVarchar, kCompressedBlob, kVector,
                             is_mariadb ? kGeometry : kBlob});
  };
  if (kind == kSigns) {
    const ColumnList numbers =
        columns_of({kTiny, kShort, kInt24, kLong, kLongLong, kYear, kDecimal, kFloat, kDouble});
    const std::string_view bits = values.Bitmap(numbers.size());
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i]->is_unsigned = IsBitSet(bits, i ^ 7);
  } else if (kind == kUsualCollation || kind == kUsualLabelCollation) {
    ReadUsualCollation(values, with_collation());
  } else if (kind == kCollations || kind == kLabelCollations) {
    for (StoredColumn* column : with_collation()) column->collation = values.Packed();
  } else if (kind == kNames) {
    for (StoredColumn& column : map.columns) column.name = values.PackedText();
    map.has_names = true;
  } else if (kind == kSetLabels || kind == kEnumLabels) {
    for (StoredColumn* column : columns_of({kind == kSetLabels ? kSet : kEnum})) {
      for (uint64_t count = values.Packed(); count > 0; --count)
        column->labels.emplace_back(values.PackedText());
    }
  }
}

}  // namespace

TableId TableMap::TableOf(std::string_view body) {
  EventBytes fields(body);
  return ReadTableId(fields);
}

TableMap TableMap::Parse(std::string_view body, bool is_mariadb) {
  EventBytes fields(body);
  ReadTableId(fields);
  const std::string_view types = fields.PackedText();
  EventBytes metadata(fields.PackedText());
  TableMap map;
  for (const char type : types)
    ReadMetadata(metadata, map.columns.emplace_back(StoredColumn{.type = static_cast<StoredType>(type)}));
  fields.Bitmap(types.size());  // It says which columns may be NULL.
  while (!fields.empty()) {
    const uint64_t kind = fields.Number(1);
    ReadOptional(kind, EventBytes(fields.PackedText()), is_mariadb, map);
  }
  return map;
}

}  // namespace lakefold::mysql
