#include "lakefold/query/rescued_values.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <numeric>
#include <span>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/formats/option_reader.h"
#include "lakefold/formats/row_builder.h"
#include "lakefold/formats/tally.h"
#include "lakefold/formats/type_guess.h"
#include "lakefold/graph/pipeline.h"
#include "lakefold/query/columns.h"
#include "lakefold/sql/incremental/incremental_query.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/sql/syntax/walk.h"
#include "lakefold/write/slices/cdc_flow.h"

namespace lakefold {
namespace {

constexpr const char* kKeyRole = "a key";

bool Overlap(const NameSet& a, const NameSet& b) {
  return std::ranges::any_of(a, [&](const std::string& name) { return b.contains(name); });
}

NameSet StepsOf(std::string_view path) {
  NameSet steps{ToLower(path)};
  for (size_t start = 0; start <= path.size();) {
    const size_t end = std::min(path.find('.', start), path.size());
    steps.insert(ToLower(path.substr(start, end - start)));
    start = end + 1;
  }
  return steps;
}

// Returns the type of the column or field at a dotted path, or null if there is none.
TypePtr TypeAtPath(const arrow::FieldVector& fields, std::string_view path) {
  if (const auto whole = FindField(fields, path)) return fields[*whole]->type();
  const size_t dot = path.find('.');
  const auto outer = dot == std::string_view::npos ? std::nullopt : FindField(fields, path.substr(0, dot));
  if (!outer) return nullptr;
  TypePtr type = fields[*outer]->type();
  while (type->id() == arrow::Type::LIST) type = type->field(0)->type();
  return type->id() == arrow::Type::MAP ? type : TypeAtPath(type->fields(), path.substr(dot + 1));
}

std::optional<int> FindRescuedColumn(const arrow::Schema& schema, const NameSet& names) {
  for (const std::string& name : names) {
    const std::optional<int> index = FindField(schema.fields(), name);
    if (index && schema.field(*index)->type()->id() == arrow::Type::STRING) return index;
  }
  return std::nullopt;
}

// Returns `columns`, and each name that they have had in the flows of the input's table.
NameSet EarlierNames(const Input& input, const NameSet& columns) {
  NameSet names = columns;
  if (input.dataset == nullptr) return names;
  for (const Flow& flow : input.dataset->flows) names.merge(ColumnTrail().Follow(flow.source, columns));
  return names;
}

// Returns the text of a value that is given as JSON.
std::string Unquoted(const std::string& json) {
  const nlohmann::json value = nlohmann::json::parse(json);
  return value.is_string() ? value.get<std::string>() : json;
}

bool IsNameOfExtraCell(std::string_view name) {
  return name.starts_with("_c") && ParseInteger(name.substr(2));
}

bool HasNullOperand(const sql::Expr& expr, const arrow::RecordBatch& events, int64_t row, int64_t rows) {
  return std::ranges::any_of(sql::ColumnsIn(expr), [&](const std::string& name) {
    const std::optional<int> operand = FindField(events.schema()->fields(), name);
    return operand && events.column(*operand)->Slice(row, rows)->null_count() > 0;
  });
}

bool IsDelete(const arrow::RecordBatch& events, int64_t row) {
  const auto deletes = events.GetColumnByName(std::string(kIsDeleteColumn));
  return deletes && static_cast<const arrow::BooleanArray&>(*deletes)[row] == true;
}

}  // namespace

RescuedValues::RescuedValues(const LinkedQuery& source, const sql::CreateDataset& target,
                             const sql::AutoCdc* clauses)
    : columns_{"_rescued_data"}, mentions_(source, target) {
  const auto note_name = [this](const Input& input, const NameSet& /*names*/) {
    if (const auto name = OptionReader(input.options).Text("rescuedDataColumn"))
      columns_.insert(ToLower(*name));
  };
  ColumnTrail{.arrives = note_name}.Follow(source, {ColumnMentions::kEveryName});
  if (clauses == nullptr) return;
  for (const sql::Name& key : clauses->keys)
    AddClause(kKeyRole, sql::ColumnExpr(key.parts.back(), key.span), source);
  AddClause("a sequence value", clauses->sequence_by, source);
  AddClause("a sequence value", clauses->system_sequence_by, source);
  AddClause("what tells a delete", clauses->delete_when, source);
  AddClause("what tells a truncate", clauses->truncate_when, source);
  if (const auto& list = clauses->columns_to_update)
    AddClause("the list of columns to update", sql::ColumnExpr(list->parts.back(), list->span), source);
}

// A clause that is made from the rescued data column is taken to handle rescued values itself.
void RescuedValues::AddClause(std::string role, const sql::ExprPtr& expr, const LinkedQuery& source) {
  mentions_.AddRead(expr);
  const ColumnTrail trail;
  NameSet names = trail.Follow(source, trail.NamesIn(expr));
  if (expr && !Overlap(names, columns_)) clauses_.push_back({std::move(role), expr, std::move(names)});
}

bool RescuedValues::IsLookedAt() const {
  return mentions_.read.contains(ColumnMentions::kEveryName) || Overlap(columns_, mentions_.read);
}

sql::QueryInput RescuedValues::Watched(const Input& input, sql::QueryInput table, bool is_replaced) {
  if (table.change && table.change->added) {
    sql::TableChange change = *table.change;
    change.added = Watched(input, *change.added);
    table.change = std::make_shared<const sql::TableChange>(std::move(change));
  }
  const std::optional<int> rescued = FindRescuedColumn(*table.schema, columns_);
  if (!rescued) return table;
  inputs_.insert(&input);
  table.open = [this, &input, open = table.open, schema = table.schema, is_replaced,
                rescued = *rescued](std::vector<int> positions) {
    std::vector<int> wanted(positions.size());
    std::iota(wanted.begin(), wanted.end(), 0);
    if (const auto place = std::ranges::lower_bound(positions, rescued);
        place == positions.end() || *place != rescued) {
      // A file reader that is not asked for the column refuses such values itself, and names their lines. But
      // it cannot tell which fields of a struct are used.
      const auto is_struct = [&](int position) {
        return schema->field(position)->type()->id() == arrow::Type::STRUCT;
      };
      if (input.kind == Input::Kind::kFiles && !is_replaced && std::ranges::none_of(positions, is_struct))
        return open(positions);
      for (int& position : std::span(wanted).subspan(place - positions.begin())) ++position;
      positions.insert(place, rescued);
    }
    const Stream rows = open(positions);
    const auto inspect = [this, &input](const BatchPtr& batch) {
      Inspect(input, *batch);
      return batch;
    };
    return SelectColumns(Transform(rows, rows.schema, inspect), wanted);
  };
  return table;
}

void RescuedValues::ForEachValue(const arrow::Array& rescued,
                                 const std::function<void(const Value&)>& visit) {
  for (int64_t row = 0; row < rescued.length() && rescued.null_count() < rescued.length(); ++row) {
    const std::optional<std::string_view> text = static_cast<const arrow::StringArray&>(rescued)[row];
    const auto data =
        text ? nlohmann::json::parse(*text, nullptr, /*allow_exceptions=*/false) : nlohmann::json();
    if (!data.is_object()) continue;
    Value value{.row = row};
    for (const auto& [path, member] : data.items()) {
      if (path == kFilePathKey && member.is_string()) value.file = member.get<std::string>();
      value.has_extra_cells |= IsNameOfExtraCell(path);
    }
    for (const auto& [path, member] : data.items()) {
      value.path = path;
      value.json = member.dump();
      if (path != kFilePathKey) visit(value);
    }
  }
}

RescuedValues::Loss RescuedValues::Weigh(const Input& input, const arrow::Schema& read,
                                         const std::string& path) const {
  Loss loss{&input, TypeAtPath(read.fields(), path), nullptr, path == kCorruptRecordKey};
  const NameSet steps = StepsOf(path);
  for (const Clause& clause : clauses_) {
    if (loss.clause == nullptr && Overlap(steps, clause.names)) loss.clause = &clause;
  }
  // A table may have renamed the column, or have made one of the field.
  const auto is_among = [&](const NameSet& mentioned) {
    if (loss.type || input.kind == Input::Kind::kFiles) return loss.type && Overlap(steps, mentioned);
    NameSet columns;
    for (const FieldPtr& field : read.fields()) {
      if (mentioned.contains(ToLower(field->name()))) columns.insert(ToLower(field->name()));
    }
    return EarlierNames(input, columns).contains(ToLower(path.substr(path.rfind('.') + 1)));
  };
  loss.is_used |= is_among(mentions_.used);
  loss.is_compared =
      loss.clause == nullptr && !Overlap(columns_, mentions_.filtered) && is_among(mentions_.compared);
  return loss;
}

void RescuedValues::Inspect(const Input& input, const arrow::RecordBatch& rows) {
  const bool is_looked_at = IsLookedAt();
  if (is_looked_at && clauses_.empty() && mentions_.compared.empty()) return;
  std::set<std::string> weighed;
  ForEachValue(*rows.column(FindRescuedColumn(*rows.schema(), columns_).value()), [&](const Value& value) {
    if (!weighed.insert(value.path).second) return;
    const Loss loss = Weigh(input, *rows.schema(), value.path);
    if (loss.is_compared || (loss.is_used && !is_looked_at && !AreEventsChecked()))
      throw Refusal(loss, value);
    const std::scoped_lock lock(mutex_);
    if (loss.clause != nullptr || loss.is_used) met_.emplace(value.path, std::pair(loss, value));
  });
}

Stream RescuedValues::Checked(const Stream& events) {
  const std::optional<int> column = FindRescuedColumn(*events.schema, columns_);
  do_events_carry_it_ = column.has_value();
  return Transform(events, events.schema, [this, column](const BatchPtr& batch) {
    if (column) {
      ForEachValue(*batch->column(*column), [&](const Value& value) { CheckEvent(*batch, value); });
    } else {
      CheckNulls(*batch);
    }
    return batch;
  });
}

// With a cell too many, any of a record's cells may have moved. With too few, those at its end are NULL.
void RescuedValues::CheckEvent(const arrow::RecordBatch& events, const Value& value) {
  const std::scoped_lock lock(mutex_);
  const auto found = met_.find(value.path);
  if (found == met_.end()) return;
  Loss loss = found->second.first;
  const bool is_record = value.path == kCorruptRecordKey;
  for (const Clause& clause : clauses_) {
    if (is_record && loss.clause == nullptr &&
        (value.has_extra_cells || HasNullOperand(*clause.expr, events, value.row, 1)))
      loss.clause = &clause;
  }
  if (loss.clause != nullptr || (!IsLookedAt() && !IsDelete(events, value.row))) throw Refusal(loss, value);
}

// The query has read the rescued data and left it out. Unless it chose its rows by it, a NULL operand may be
// the value that was rescued.
void RescuedValues::CheckNulls(const arrow::RecordBatch& events) {
  if (Overlap(columns_, mentions_.filtered)) return;
  const std::scoped_lock lock(mutex_);
  for (const auto& [path, met] : met_) {
    const auto& [loss, value] = met;
    if (loss.clause != nullptr && HasNullOperand(*loss.clause->expr, events, 0, events.num_rows()))
      throw Refusal(loss, value);
  }
}

Error RescuedValues::Refusal(const Loss& loss, const Value& value) {
  const bool is_record = value.path == kCorruptRecordKey;
  const std::string place = value.file.empty() ? "" : value.file + ": ";
  const std::string excerpt = Excerpt(value.json);
  Error error(kValueDoesNotFit,
              is_record
                  ? fmt::format("{}the record {} does not have the cells of its columns", place, excerpt)
                  : fmt::format("{}{} does not fit `{}`, and was rescued", place, excerpt, value.path));
  std::string cure = "mend the file";
  if (!is_record) {
    const std::string text = Unquoted(value.json);
    const bool is_key = loss.clause != nullptr && loss.clause->role == kKeyRole;
    const Typing typing = is_key ? Typing::kInferredKey : Typing::kInferred;
    cure = SuggestHint(value.path, text, loss.type ? loss.type : Settled(GuessType(text, {}, typing), false),
                       typing);
  }
  if (loss.input->kind != Input::Kind::kFiles) {
    cure += fmt::format(
        ", and then RESTORE `{}` and the tables that read it to their versions from before that value",
        loss.input->Label(loss.input->names));
  }
  if (loss.clause != nullptr) {
    error = error.At(loss.clause->expr->span,
                     fmt::format("{} would be {}", loss.clause->role, is_record ? "in doubt" : "NULL"));
  } else {
    error = error.Note(loss.is_compared ? "a filter would see NULL in its place"
                                        : "the flow neither keeps nor reads the rescued data column");
  }
  return error.Help(cure + "; or leave such rows out, as with WHERE _rescued_data IS NULL");
}

}  // namespace lakefold
