#include "lakefold/connect/postgres/pgoutput.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/types.h"
#include "lakefold/connect/errors.h"
#include "lakefold/connect/postgres/values.h"
#include "lakefold/formats/errors.h"

namespace lakefold::postgres {
namespace {

bool CanHold(const Column& column, uint32_t type_oid, int32_t modifier) {
  if (column.type_oid == type_oid || column.type->id() == arrow::Type::STRING) return true;
  return HoldsWithoutLoss(column.type, TypeOfOid(type_oid, modifier));
}

}  // namespace

std::string_view Fields::Bytes(size_t size) {
  if (size > rest_.size()) throw Error(kMalformedRecord, "PostgreSQL sent a message that ends too soon");
  const std::string_view bytes = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return bytes;
}

uint64_t Fields::Number(size_t size) {
  uint64_t number = 0;
  for (const unsigned char byte : Bytes(size)) number = number << 8 | byte;
  return number;
}

std::string_view Fields::Name() {
  const std::string_view name = Bytes(rest_.find('\0'));
  Byte();
  return name;
}

void ChangeDecoder::Decode(char kind, Fields fields) {
  if (kind == 'O' || kind == 'Y') return;  // A transaction's origin, or a type's name.
  const std::optional<uint32_t> described = std::exchange(just_described_, std::nullopt);
  if (kind == 'T') return ReadTruncate(fields);
  if (std::string_view("RIUD").find(kind) == std::string_view::npos) {
    throw Error(kMalformedRecord, fmt::format("PostgreSQL sent a message of the unknown kind '{}' at LSN {}",
                                              kind, FormatLsn(commit_lsn_)));
  }
  if (const auto relation = static_cast<uint32_t>(fields.Number(4)); relation != table_.oid) {
    if (kind == 'R') just_described_ = relation;
    return;
  }
  if (kind == 'R') return ReadRelation(fields);
  // A partition is described just before its first change, which is sent as the table's.
  if (described && table_.kind == 'p') partitions_.insert(*described);
  if (kind != 'I' && unlogged_key_) {
    throw Error(kDataLoss, fmt::format("at LSN {} the key `{}` was not in the replica identity of {}",
                                       FormatLsn(commit_lsn_), *unlogged_key_, table_.name));
  }
  if (kind == 'U') return ReadUpdate(fields);
  fields.Byte();
  ReadTuple(fields, new_cells_);
  kind == 'D' ? changes_.Delete(new_cells_) : changes_.Insert(new_cells_);
}

// Reads the table's columns as of this place in the log. Without logged keys, deletes would hit wrong rows.
void ChangeDecoder::ReadRelation(Fields& fields) {
  fields.Name();
  fields.Name();
  fields.Byte();
  changes_.ForgetArrivals();  // An ALTER TABLE may have changed the text of the rows' values.
  logged_.resize(fields.Number(2));
  for (LoggedColumn& column : logged_) {
    column.has_old_value = (fields.Byte() & 1) != 0;
    const std::string_view name = fields.Name();
    const auto type_oid = static_cast<uint32_t>(fields.Number(4));
    column.position = ColumnCalled(name, type_oid, static_cast<int32_t>(fields.Number(4)));
  }
  unlogged_key_.reset();
  for (size_t i = 0; i < table_.columns.size(); ++i) {
    const Column& column = table_.columns[i];
    const auto logged = std::ranges::find(logged_, std::optional(i), &LoggedColumn::position);
    if (column.is_key && (logged == logged_.end() || !logged->has_old_value)) unlogged_key_ = column.name;
    if (table_.is_bag && logged != logged_.end() && !logged->has_old_value) unlogged_key_ = column.name;
    if (column.generated != Generated::kNo && logged == logged_.end()) met_unknown_column_ = true;
  }
}

// Finds a logged column among the present ones. One that `earlier_` lacks matches only if its values fit.
std::optional<size_t> ChangeDecoder::ColumnCalled(std::string_view name, uint32_t type_oid,
                                                  int32_t modifier) {
  if (std::ranges::count(table_.left_out, name) +
          std::ranges::count(table_.excluded, name, &ColumnIdentity::name) >
      0)
    return std::nullopt;
  const auto old = std::ranges::find(earlier_, name, &ColumnIdentity::name);
  auto column = std::ranges::find(table_.columns, name, &Column::name);
  if (column == table_.columns.end() && old != earlier_.end())
    column = std::ranges::find(table_.columns, old->number, &Column::number);
  if (column != table_.columns.end() && (old != earlier_.end() || CanHold(*column, type_oid, modifier)))
    return column - table_.columns.begin();
  met_unknown_column_ = met_unknown_column_ || old == earlier_.end();
  return std::nullopt;
}

// A column that the table did not have yet is NULL, and `u` is a large value that has not changed.
void ChangeDecoder::ReadTuple(Fields& fields, std::vector<WireCell>& cells) const {
  if (fields.Number(2) != logged_.size())
    throw Error(kMalformedRecord, "PostgreSQL sent a row with other columns than it announced");
  cells.assign(table_.columns.size(), {});
  for (const LoggedColumn& column : logged_) {
    const char kind = fields.Byte();
    WireCell cell{kind == 'n'   ? WireCell::Kind::kNull
                  : kind == 'u' ? WireCell::Kind::kNotSent
                                : WireCell::Kind::kText};
    if (cell.kind == WireCell::Kind::kText) cell.text = fields.Bytes(fields.Number(4));
    if (column.position) cells[*column.position] = cell;
  }
}

// The old row is sent only under REPLICA IDENTITY FULL, and otherwise the old key if it changed or is large.
void ChangeDecoder::ReadUpdate(Fields& fields) {
  const bool has_old = fields.Byte() != 'N';
  if (has_old) {
    ReadTuple(fields, old_cells_);
    fields.Byte();
  }
  ReadTuple(fields, new_cells_);
  // Any identity but FULL is a unique index, under which no two rows ever share a key.
  changes_.Update(has_old ? &old_cells_ : nullptr, new_cells_,
                  has_old && std::ranges::all_of(logged_, &LoggedColumn::has_old_value));
}

void ChangeDecoder::ReadTruncate(Fields& fields) {
  uint64_t tables = fields.Number(4);
  for (fields.Byte(); tables > 0; --tables) {
    if (fields.Number(4) != table_.oid) continue;
    met_truncate_ = true;
    changes_.Truncate();
  }
}

}  // namespace lakefold::postgres
