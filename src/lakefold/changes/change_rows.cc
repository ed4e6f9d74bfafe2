#include "lakefold/changes/change_rows.h"

#include <arrow/array/builder_decimal.h>
#include <arrow/record_batch.h>
#include <arrow/util/decimal.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/changes/key_halves.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/tally.h"

namespace lakefold {
namespace {

// Chooses the encoding of a declared column for events without a schema.
Encoding SchemalessEncoding(const arrow::Field& column, const FeedOptions& options, const FeedState& state) {
  const arrow::DataType* type = column.type().get();
  while (type->id() == arrow::Type::LIST) type = type->field(0)->type().get();
  const auto found = state.encodings.find(ToLower(column.name()));
  const Encoding learnt = found == state.encodings.end() ? Encoding::kUndecidedDecimal : found->second;
  if (type->id() == arrow::Type::TIMESTAMP)
    return options.timestamp_unit.value_or(learnt >= Encoding::kMillis ? learnt : Encoding::kPlain);
  if (type->id() != arrow::Type::DECIMAL128 || !options.is_debezium()) return Encoding::kPlain;
  return options.decimal_encoding.value_or(learnt);
}

Error UnsentKey(const Change& change, std::string_view column) {
  return Error(kMalformedRecord, fmt::format("the event has no value for the key `{}`", column))
      .Help(change.is_postgres() ? "use the source table's primary key, or give it REPLICA IDENTITY FULL"
                                 : "use the source table's primary key, or have the source log this column");
}

}  // namespace

const arrow::FieldVector& DecodedColumns() {
  static const TypePtr number = arrow::decimal128(38, 0);
  static const arrow::FieldVector columns = ChangeBuilder::AddedColumns(
      {arrow::field("major", number), arrow::field("minor", number), arrow::field("serial", number)});
  return columns;
}

ChangeRows::ChangeRows(SchemaPtr schema, const FeedOptions& options, const FeedState& state)
    : schema_(std::move(schema)), options_(options), state_(state), builder_(schema_) {
  for (const FieldPtr& field :
       std::span(schema_->fields()).first(schema_->num_fields() - DecodedColumns().size())) {
    const bool declared = options.DeclaredType(field->name()) != nullptr;
    const Encoding encoding = declared ? SchemalessEncoding(*field, options, state) : Encoding::kPlain;
    columns_.push_back({field->name(),
                        field->type(),
                        declared,
                        ContainsIgnoreCase(options.keys, field->name()),
                        options.logs_whole_rows || state.logged.logged.contains(ToLower(field->name())),
                        {field->name(), field->type(), encoding}});
  }
  UseRowType(nullptr);
}

BatchPtr ChangeRows::Finish() {
  const BatchPtr batch = builder_.Flush();
  return batch->num_rows() > 0 ? batch : nullptr;
}

void ChangeRows::Add(const Change& change, const RawEvent& message) {
  place_ = change.place ? *change.place : state_.order.Place(change.point, change.table);
  if (change.row_type != row_type_) UseRowType(change.row_type);
  Spread(change, change.before, before_);
  Spread(change, change.after, after_);
  unsent_.assign(columns_.size(), false);
  if (change.kind == Change::Kind::kTruncate) {
    AppendRow(change, decoded::kTruncate, after_);
  } else if (change.kind == Change::Kind::kDelete) {
    CheckDeletedKey(change);
    AddDelete(change);
  } else {
    AddUpsert(change, message);
  }
  deleted_at_ = change.kind == Change::Kind::kDelete ? std::optional(change.point.position) : std::nullopt;
}

void ChangeRows::AddSnapshotEnd(const TableSnapshot& snapshot) {
  place_ = state_.order.Place(snapshot.point, snapshot.table);
  after_.assign(columns_.size(), nullptr);
  AppendRow({.table = snapshot.table}, decoded::kSnapshotEnd, after_);
}

void ChangeRows::UseRowType(const std::shared_ptr<const WireType>& row_type) {
  row_type_ = row_type;
  for (Column& column : columns_) column.wire = &column.schemaless;
  for (size_t turn = 0; row_type && turn < row_type->parts.size(); ++turn) {
    const WireType& part = row_type->parts[turn];
    if (const auto index = FindColumn(part.name, turn)) columns_[*index].wire = &part;
  }
}

void ChangeRows::Spread(const Change& change, const JsonNode* image, Cells& cells) {
  cells.assign(columns_.size(), nullptr);
  if (image == nullptr) return;
  size_t turn = 0;
  for (const JsonNode& member : *image) {
    const auto index = FindColumn(member.key, turn++);
    if (!index || !change.IsColumn(member.key)) continue;
    if (std::exchange(cells[*index], &member) != nullptr)
      throw Error(kMalformedRecord, fmt::format("the row has `{}` twice, letter case aside", member.key));
  }
}

// Images mostly list their columns alike, so the name that was at this place last time is tried first.
std::optional<int> ChangeRows::FindColumn(std::string_view name, size_t turn) {
  if (turn < turns_.size() && turns_[turn].first == name) return turns_[turn].second;
  const auto index = FindField(schema_->fields(), name);
  if (turn == turns_.size()) turns_.emplace_back();
  turns_[turn] = {std::string(name), index && *index < std::ssize(columns_) ? index : std::nullopt};
  return turns_[turn].second;
}

// A NULL is a value if other events have shown that its column is logged.
bool ChangeRows::IsLogged(const Change& change, size_t index) const {
  const JsonNode* const old_value = before_[index];
  return old_value != nullptr && !options_.IsUnavailable(*old_value) &&
         (old_value->kind != JsonNode::Kind::kNull || columns_[index].is_logged ||
          !MayBePadding(change, *old_value));
}

bool ChangeRows::IsKey(const Change& change, const Column& column) const {
  return column.is_key || (change.primary_keys != nullptr && change.IsKey(column.name, options_));
}

// Throws if a delete lacks its key. A key of mere padding beside other values is taken for one that was not
// logged.
void ChangeRows::CheckDeletedKey(const Change& change) const {
  const Column* empty_key = nullptr;
  bool has_key = false;
  bool has_other_value = false;
  for (size_t index = 0; index < columns_.size(); ++index) {
    const bool is_logged = IsLogged(change, index);
    const bool has_value = is_logged && !MayBePadding(change, *before_[index]);
    if (!IsKey(change, columns_[index])) {
      has_other_value = has_other_value || has_value;
      continue;
    }
    if (!is_logged) throw UnsentKey(change, columns_[index].name);
    has_key = has_key || has_value ||
              (columns_[index].is_logged && before_[index]->kind != JsonNode::Kind::kNull) ||
              options_.logs_whole_rows;
    if (!has_value) empty_key = &columns_[index];
  }
  if (empty_key == nullptr || has_key || !has_other_value) return;
  throw UnsentKey(change, empty_key->name)
      .Note(
          "its value looks like what the connector writes for a column that was not logged; if the table has "
          "REPLICA "
          "IDENTITY FULL, say so with replicaIdentity => 'full'");
}

void ChangeRows::AddDelete(const Change& change) {
  if (change.keeps_old_key) return;
  for (size_t index = 0; index < columns_.size(); ++index) {
    if (!IsLogged(change, index)) before_[index] = nullptr;
  }
  AppendRow(change, decoded::kDelete, before_);
}

// In a whole row, an absent column is one that the table did not have at the time.
void ChangeRows::AddUpsert(const Change& change, const RawEvent& message) {
  for (size_t index = 0; index < columns_.size(); ++index) {
    if (after_[index] == nullptr ? !change.may_lack_cells : !options_.IsUnavailable(*after_[index])) continue;
    unsent_[index] = true;
    after_[index] = nullptr;
  }
  const bool moves = CompleteKey(change);
  if (moves || !change.is_postgres()) FillFromBefore(change);
  if (moves) AddDelete(change);
  const bool inherits =
      std::ranges::find(unsent_, true) != unsent_.end() && (moves || FollowsDelete(change, message));
  AppendRow(change, decoded::kUpsert, after_, inherits);
}

// Gives each image the key columns that only the other has, and returns whether any differs between them.
bool ChangeRows::CompleteKey(const Change& change) {
  bool has_old_key = false;
  for (size_t index = 0; change.before != nullptr && index < columns_.size(); ++index)
    has_old_key = has_old_key || (IsKey(change, columns_[index]) && IsLogged(change, index));
  bool moves = false;
  for (size_t index = 0; index < columns_.size(); ++index) {
    if (!IsKey(change, columns_[index])) continue;
    // Beside a part of the key that was logged, a NULL is a value.
    const bool was_null = has_old_key && !unsent_[index] && before_[index] != nullptr &&
                          before_[index]->kind == JsonNode::Kind::kNull;
    if (!was_null && !IsLogged(change, index)) before_[index] = after_[index];
    if (unsent_[index]) after_[index] = before_[index];
    if (after_[index] == nullptr) throw UnsentKey(change, columns_[index].name);
    unsent_[index] = false;
    moves = moves || !IsSameValue(*before_[index], *after_[index]);
  }
  return moves;
}

void ChangeRows::FillFromBefore(const Change& change) {
  for (size_t index = 0; index < columns_.size(); ++index) {
    if (!unsent_[index] || !IsLogged(change, index) || MayBePadding(change, *before_[index])) continue;
    after_[index] = before_[index];
    unsent_[index] = false;
  }
}

// Whether an upsert that lacks a value is the second half of a change of key.
bool ChangeRows::FollowsDelete(const Change& change, const RawEvent& message) const {
  return change.kind == Change::Kind::kInsert &&
         (deleted_at_ == change.point.position || LacksValueOfOldKey(change, message));
}

void ChangeRows::AppendRow(const Change& change, std::string_view op, const Cells& cells, bool new_key) {
  for (size_t index = 0; index < columns_.size(); ++index) {
    if (cells[index] != nullptr) {
      AppendCell(index, *cells[index]);
    } else {
      builder_.AppendNull(index, op != decoded::kUpsert || !unsent_[index]);
    }
  }
  int field = 0;
  for (const sql::Int128 number : {place_.position.major, place_.position.minor, place_.position.serial}) {
    const arrow::Decimal128 decimal(static_cast<int64_t>(number >> 64), static_cast<uint64_t>(number));
    builder_.AppendOrder<arrow::Decimal128Builder>(field++, decimal);
  }
  builder_.EndRow(op, change.table, new_key, place_.changed_at_us);
}

void ChangeRows::AppendCell(size_t index, const JsonNode& value) {
  const Column& column = columns_[index];
  size_t size_bytes = value.text.size();
  for (const JsonNode& inner : std::span(&value, value.size).subspan(1))
    size_bytes += inner.key.size() + inner.text.size() + sizeof(int64_t);
  arrow::ArrayBuilder& builder = builder_.ColumnForValue(index, size_bytes);
  // Cut to microseconds, two keys could become one.
  const bool is_too_fine =
      column.is_key && column.type->id() == arrow::Type::TIMESTAMP && HasNanoseconds(value, *column.wire);
  // A CSV cell such as 007 is text, and would lose its spelling in a column that was taken for numbers.
  const bool is_respelt = options_.dms && !column.declared && !row_type_ &&
                          value.kind == JsonNode::Kind::kString && arrow::is_numeric(column.type->id());
  if (!is_too_fine && !is_respelt &&
      AppendWireValue(value, *column.wire, *column.type, column.declared, builder))
    return;
  throw Error(kMalformedRecord, fmt::format("{} does not fit `{}`, which is {}", Excerpt(value.ToJson()),
                                            column.name, TypeName(*column.type)))
      .Help(fmt::format(
          "declare a type that holds it, as in schemaHints => '{} STRING'; in a target that has the "
          "column, first keep its old values with ALTER TABLE ... RENAME COLUMN, and ADD COLUMN it anew",
          column.name));
}

}  // namespace lakefold
