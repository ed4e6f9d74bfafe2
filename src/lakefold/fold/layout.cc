#include "lakefold/fold/layout.h"

#include <arrow/type.h>

#include <functional>
#include <map>

#include "lakefold/base/change_types.h"
#include "lakefold/base/field_index.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"

namespace lakefold::fold {
namespace {

CellPath Folded(CellPath path) {
  for (std::string& name : path) name = ToLower(name);
  return path;
}

SchemaPtr Joined(arrow::FieldVector fields, const arrow::FieldVector& more) {
  fields.insert(fields.end(), more.begin(), more.end());
  return arrow::schema(std::move(fields));
}

}  // namespace

Layout::Layout(Shape shape) : shape_(std::move(shape)) {
  for (const std::string& key : shape_.keys) {
    mark_key_columns_.push_back(static_cast<int>(key_columns_.size()));
    key_columns_.push_back(FindField(shape_.kept->fields(), key).value());
  }
  NumberCells();
  MakeSchemas();
}

int Layout::kept_count() const { return shape_.kept->num_fields(); }

void Layout::NumberCells() {
  std::map<CellPath, int> numbers;
  const auto number_of = [&](const CellPath& path) {
    const auto [entry, is_new] = numbers.emplace(Folded(path), cells_.size());
    if (is_new) cells_.push_back({.path = path});
    return entry->second;
  };
  for (const CellPath& path : shape_.numbered_cells) number_of(path);

  const std::function<int(const Cell&, const arrow::DataType&)> add = [&](Cell cell, const auto& type) {
    const int number = number_of(cell.path);
    for (int field = 0; type.id() == arrow::Type::STRUCT && field < type.num_fields(); ++field) {
      Cell child{cell.path, cell.column, number, field, {}, cell.tracked};
      child.path.push_back(type.field(field)->name());
      cell.children.push_back(add(child, *type.field(field)->type()));
    }
    cells_[number] = std::move(cell);
    return number;
  };
  const FieldIndex untracked(shape_.untracked);
  for (int column = 0; column < kept_count(); ++column) {
    const arrow::Field& field = *shape_.kept->field(column);
    const bool tracked = !ContainsIgnoreCase(shape_.keys, field.name()) && !untracked.Find(field.name());
    column_cells_.push_back(
        add({.path = {field.name()}, .column = column, .tracked = tracked}, *field.type()));
  }
}

void Layout::MakeSchemas() {
  arrow::FieldVector kept;
  for (const FieldPtr& field : shape_.kept->fields())
    kept.push_back(arrow::field(field->name(), field->type()));
  arrow::FieldVector sequences = {arrow::field("__lakefold_sequence", shape_.sequence_type)};
  if (is_bitemporal())
    sequences.push_back(arrow::field("__lakefold_system_sequence", shape_.system_sequence_type));
  arrow::FieldVector keys;
  for (const int column : key_columns_) keys.push_back(kept[column]);

  rows_ = Joined(kept, IntervalFields(shape_.stored_as, shape_.sequence_type, shape_.system_sequence_type));
  if (has_identity()) rows_ = Joined(rows_->fields(), {arrow::field(shape_.identity, arrow::int64())});
  changes_ = Joined(rows_->fields(), {arrow::field(std::string(kChangeTypeColumn), arrow::utf8())});
  hidden_ = Joined(kept, sequences);
  marks_ = Joined(Joined(keys, sequences)->fields(), {arrow::field("__lakefold_deleted_at", TimestampType()),
                                                      arrow::field("__lakefold_cell_count", arrow::int32()),
                                                      arrow::field("__lakefold_unsent", arrow::binary()),
                                                      arrow::field("__lakefold_filtered", arrow::int8()),
                                                      arrow::field("__lakefold_origin", arrow::int64())});
}

arrow::FieldVector IntervalFields(StoredAs stored_as, const TypePtr& sequence,
                                  const TypePtr& system_sequence) {
  const auto field = [](std::string_view name, const TypePtr& type) {
    return arrow::field(std::string(name), type);
  };
  if (stored_as == StoredAs::kScd1) return {};
  if (stored_as == StoredAs::kScd2) return {field(kStartAt, sequence), field(kEndAt, sequence)};
  return {field(kStartAt, sequence), field(kEndAt, sequence), field(kSystemStartAt, system_sequence),
          field(kSystemEndAt, system_sequence)};
}

TypePtr TypeAt(const arrow::FieldVector& fields, const CellPath& path) {
  const auto index = FindField(fields, path.front());
  if (!index) return nullptr;
  const TypePtr& type = fields[*index]->type();
  if (path.size() == 1) return type;
  return type->id() == arrow::Type::STRUCT ? TypeAt(type->fields(), {path.begin() + 1, path.end()}) : nullptr;
}

}  // namespace lakefold::fold
