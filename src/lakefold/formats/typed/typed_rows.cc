#include "lakefold/formats/typed/typed_rows.h"

#include <arrow/api.h>
#include <fmt/core.h>

#include <optional>
#include <utility>

#include "lakefold/base/field_index.h"
#include "lakefold/base/json_text.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"
#include "lakefold/formats/exact_times.h"
#include "lakefold/formats/json/json_rows.h"

namespace lakefold {
namespace {

// Returns how many digits a whole number or a decimal may have before and after the point.
std::optional<std::pair<int, int>> DigitsOf(const arrow::DataType& type) {
  if (arrow::is_signed_integer(type.id())) return std::pair(type.id() == arrow::Type::INT64 ? 20 : 10, 0);
  if (type.id() != arrow::Type::DECIMAL128) return std::nullopt;
  const auto& decimal = static_cast<const arrow::DecimalType&>(type);
  return std::pair(decimal.precision() - decimal.scale(), decimal.scale());
}

class ConvertingReader {
 public:
  ConvertingReader(const FileTask& task, Stream input, int64_t first_row)
      : input_(std::move(input)),
        rows_before_(first_row),
        rows_(task, [this] { return FilePlace{rows_.task().file.path, rows_before_ + row_, 0, "row"}; }),
        objects_(rows_) {}

  RowBuilder& rows() { return rows_; }

  bool ReadRecord() {
    while (!batch_ || row_ == batch_->length()) {
      BatchPtr next = input_.next();
      if (!next) return false;
      exact_times_ =
          std::static_pointer_cast<arrow::Int64Array>(next->GetColumnByName(ExactTimeField()->name()));
      if (exact_times_) next = Unwrap(next->RemoveColumn(next->num_columns() - 1));
      rows_before_ += std::exchange(row_, 0);
      batch_ = Unwrap(next->ToStructArray());
    }
    if (exact_times_) rows_.SetExactTime((*exact_times_)[row_]);
    std::string json;
    AppendJson(*batch_, row_++, json);
    const size_t length = json.size();
    objects_.Add(std::string_view(json.append(TextInput::kPaddingBytes, ' ')).substr(0, length));
    return true;
  }

 private:
  Stream input_;
  ArrayPtr batch_;
  std::shared_ptr<arrow::Int64Array> exact_times_;
  int64_t rows_before_;
  int64_t row_ = 0;
  RowBuilder rows_;
  JsonRows objects_;
};

}  // namespace

TypePtr MergeTyped(const TypePtr& a, const TypePtr& b) {
  if (TypePtr wider = WiderType(a, b)) return wider;
  if (const auto first = DigitsOf(*a), second = DigitsOf(*b); first && second) {
    const int scale = std::max(first->second, second->second);
    return arrow::Decimal128Type::Make(std::max(first->first, second->first) + scale, scale).ValueOr(a);
  }
  if (a->id() != b->id()) return a;
  if (a->id() == arrow::Type::LIST) return ListType(MergeTyped(a->field(0)->type(), b->field(0)->type()));
  if (a->id() == arrow::Type::MAP) {
    const TypePtr entry = MergeTyped(a->field(0)->type(), b->field(0)->type());
    return MapType(entry->field(0)->type(), entry->field(1)->type());
  }
  return a->id() == arrow::Type::STRUCT && !IsVariant(*a) ? MergeStructs(*a, *b, MergeTyped) : a;
}

Stream ConvertedRows(const FileTask& task, Stream rows, int64_t first_row) {
  return StreamOfRecords(std::make_shared<ConvertingReader>(task, std::move(rows), first_row));
}

void NoteUnmatchedColumns(const FileTask& task, const arrow::Schema& stored, int64_t rows) {
  const auto note = [&](Finding finding, const std::string& detail, int64_t count) {
    task.tally->Count(finding, [&] { return Tally::Example{{task.file.path}, detail}; }, count);
  };
  for (const std::string& name : task.ExpectedNames()) {
    if (!FindField(stored.fields(), name))
      note(Finding::kMissingColumn, fmt::format("it has no `{}`", name), 1);
  }
  for (const std::string& name : stored.field_names()) {
    if (FindField(task.columns->fields(), name) || !task.options->rescued_column.empty()) continue;
    note(Finding::kIgnoredValue, fmt::format("there is no column `{}`", name), rows);
  }
}

Stream FittedRows(const FileTask& task, const Stream& file) {
  if (task.options->evolution != Evolution::kAddNewColumns) NoteUnmatchedColumns(task, *file.schema, 1);
  const FieldIndex known(task.columns->fields());
  const FieldIndex stored(file.schema->fields());
  bool fits = true;
  std::vector<int> relevant;
  for (int index = 0; const FieldPtr& field : file.schema->fields()) {
    const std::optional<int> column = known.Find(field->name());
    const TypePtr wider = column ? WiderType(task.columns->field(*column)->type(), field->type()) : nullptr;
    if (column || !task.options->rescued_column.empty()) {
      relevant.push_back(index);
      fits = fits && wider && wider->Equals(task.columns->field(*column)->type()) &&
             stored.Find(field->name()) == index;
    }
    ++index;
  }
  const Stream rows{file.schema, [file, relevant]() -> BatchPtr {
                      const BatchPtr batch = file.next();
                      return batch ? Unwrap(batch->SelectColumns(relevant)) : nullptr;
                    }};
  return fits ? rows : ConvertedRows(task, rows, 0);
}

}  // namespace lakefold
