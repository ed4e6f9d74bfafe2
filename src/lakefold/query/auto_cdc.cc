#include "lakefold/query/auto_cdc.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/fold/layout.h"
#include "lakefold/graph/short_form.h"
#include "lakefold/query/changes/change_states.h"
#include "lakefold/query/changes/following.h"
#include "lakefold/query/changes/sent_lists.h"
#include "lakefold/query/derived_columns.h"
#include "lakefold/query/skipped_rows.h"
#include "lakefold/sql/incremental/trees.h"
#include "lakefold/sql/plan/change_state.h"
#include "lakefold/sql/syntax/walk.h"

namespace lakefold {
namespace {

using Names = std::vector<std::string>;

fold::StoredAs StoredAs(sql::Storing storing) {
  if (storing == sql::Storing::kScd1) return fold::StoredAs::kScd1;
  return storing == sql::Storing::kScd2 ? fold::StoredAs::kScd2 : fold::StoredAs::kBitemporal;
}

bool HoldsMap(const arrow::DataType& type) {
  return type.id() == arrow::Type::MAP ||
         std::ranges::any_of(type.fields(), [](const FieldPtr& field) { return HoldsMap(*field->type()); });
}

// Resolves the names in a flow's clauses against its source's columns.
class ClauseBinder {
 public:
  ClauseBinder(const sql::AutoCdc& clauses, const SchemaPtr& source) : clauses_(clauses), source_(source) {
    for (const std::string& name : source->field_names())
      (IsSelected(name) ? kept_ : flow_.dropped).push_back(name);
    CheckReservedNames();
    flow_.stored_as = StoredAs(clauses.stored_as);
    for (const sql::Name& key : clauses.keys) flow_.keys.push_back(KeptColumn(key, "KEYS"));
    if (clauses.track_history) BindTracked(*clauses.track_history);
    if (clauses.ignore_null_updates) BindIgnoreNulls(*clauses.ignore_null_updates);
    if (clauses.columns_to_update) BindColumnsToUpdate(*clauses.columns_to_update);
  }

  const CdcFlow& flow() const { return flow_; }

  // Returns the source's spelling of a column's name, which may be qualified by the source's own name.
  std::string Column(const sql::Name& name) const {
    if (name.parts.size() > 1 && FindField(source_->fields(), name.parts.front())) {
      throw Error(kInvalidCdcClause,
                  fmt::format("`{}` is a field, and this clause takes whole columns", name.ToString()))
          .At(name.span)
          .Help("make it a column in the flow's source");
    }
    const std::optional<int> found = FindField(source_->fields(), name.parts.back());
    if (!found) throw UnknownColumn(name.parts.back(), name.span, *source_, "the flow's source");
    return source_->field(*found)->name();
  }

 private:
  bool IsSelected(const std::string& column) {
    if (!clauses_.columns) return true;
    if (listed_.empty()) {
      for (const sql::Name& name : clauses_.columns->names) listed_.push_back(Column(name));
    }
    return ContainsIgnoreCase(listed_, column) != clauses_.columns->except;
  }

  std::string KeptColumn(const sql::Name& name, std::string_view clause) const {
    std::string column = Column(name);
    if (!ContainsIgnoreCase(flow_.dropped, column)) return column;
    throw Error(kInvalidCdcClause,
                fmt::format("{} names `{}`, which COLUMNS leaves out of the target", clause, column))
        .At(name.span);
  }

  void CheckReservedNames() const {
    for (const FieldPtr& interval :
         fold::IntervalFields(StoredAs(clauses_.stored_as), arrow::null(), arrow::null())) {
      const std::string& reserved = interval->name();
      if (!ContainsIgnoreCase(kept_, reserved)) continue;
      throw Error(kInvalidCdcClause,
                  fmt::format("the flow's source has a column `{}`, which the target adds itself", reserved))
          .At(clauses_.stored_as_span)
          .Help(fmt::format("rename it in the source, or add COLUMNS * EXCEPT ({})", reserved));
    }
  }

  void BindTracked(const sql::ColumnList& list) {
    flow_.tracks_all_except = list.except;
    for (const sql::Name& name : list.names) {
      if (list.except && ContainsIgnoreCase(flow_.dropped, Column(name))) continue;
      flow_.tracked.push_back(KeptColumn(name, "TRACK HISTORY ON"));
      if (!ContainsIgnoreCase(flow_.keys, flow_.tracked.back())) continue;
      throw Error(kInvalidCdcClause, fmt::format("TRACK HISTORY ON names the key `{}`", flow_.tracked.back()))
          .At(name.span, "a key never changes within its history");
    }
  }

  void BindIgnoreNulls(const sql::ColumnList& list) {
    Names listed;
    for (const sql::Name& name : list.names) listed.push_back(KeptColumn(name, "IGNORE NULL UPDATES ON"));
    for (const std::string& column : kept_) {
      if (ContainsIgnoreCase(listed, column) != list.except && !ContainsIgnoreCase(flow_.keys, column)) {
        flow_.ignore_nulls.push_back(column);
      }
    }
  }

  void BindColumnsToUpdate(const sql::Name& name) {
    Names sent{Column(name)};
    const TypePtr type = source_->GetFieldByName(sent.front())->type();
    if (!type->Equals(ListType(arrow::utf8()))) {
      throw Error(kInvalidCdcClause, "COLUMNS TO UPDATE needs a column of type array<string>")
          .At(name.span, "this is " + TypeName(*type));
    }
    std::ranges::move(sql::ColumnsIn(*clauses_.sequence_by), std::back_inserter(sent));
    std::ranges::copy_if(kept_, std::back_inserter(flow_.always_sent),
                         [&](const std::string& column) { return ContainsIgnoreCase(sent, column); });
  }

  const sql::AutoCdc& clauses_;
  const SchemaPtr source_;
  Names listed_;  // The columns that the COLUMNS clause lists.
  Names kept_;
  CdcFlow flow_;
};

TypePtr DeclaredType(const sql::CreateDataset& table, std::string_view name) {
  for (const sql::ColumnDefinition& column : table.columns.empty() ? table.overrides : table.columns) {
    if (EqualsIgnoreCase(column.name.text, name)) return column.type;
  }
  return nullptr;
}

std::vector<sql::Projection> WithControlColumns(const arrow::Schema& source, const sql::AutoCdc& clauses,
                                                const ClauseBinder& binder, const sql::CreateDataset& table) {
  std::vector<sql::Projection> projections = PlainColumns(source);
  const auto add = [&](const sql::ExprPtr& expr, std::string_view name, TypePtr type) {
    if (expr) projections.push_back({expr, std::string(name), std::move(type)});
  };
  add(clauses.sequence_by, kSequenceColumn, DeclaredType(table, fold::kStartAt));
  add(clauses.system_sequence_by, kSystemSequenceColumn, DeclaredType(table, fold::kSystemStartAt));
  add(clauses.delete_when, kIsDeleteColumn, arrow::boolean());
  add(clauses.truncate_when, kIsTruncateColumn, arrow::boolean());
  if (clauses.columns_to_update)
    add(sql::ColumnExpr(binder.Column(*clauses.columns_to_update)), kSentColumn, {});
  return projections;
}

void CheckOrderable(const arrow::Schema& events, std::string_view column, const Span& span) {
  const TypePtr type = events.GetFieldByName(std::string(column))->type();
  if (!HoldsMap(*type)) return;
  throw Error(kInvalidCdcClause, "a key or a sequence value cannot hold a map, which has no order")
      .At(span, "this is " + TypeName(*type));
}

// A row that has gone carries only the sequence value at which it came. A delete there would erase its
// version.
Stream RefusingGoneRows(const Stream& source, const sql::AutoCdc& clauses, const std::string& table) {
  return Transform(source, source.schema, [span = clauses.source->span, table](const BatchPtr& batch) {
    if (static_cast<const arrow::BooleanArray&>(*batch->columns().back()).true_count() == 0) return batch;
    throw Error(
        kRowLeftQuery,
        fmt::format("a row has left the result of the query, and nothing tells when its version in `{}` ends",
                    table))
        .At(span)
        .Help(
            "keep such rows in the query, and give their condition as APPLY AS DELETE WHEN in place of "
            "HAVING");
  });
}

// A column that the table fills in itself follows the others, so it never starts a version.
void UntrackFilledColumns(const arrow::Schema& given, const sql::AutoCdc& clauses,
                          const sql::CreateDataset& table, CdcFlow& flow) {
  for (const sql::ColumnDefinition& column : table.columns) {
    if (FindField(given.fields(), column.name.text) || !(column.generated || column.default_value)) continue;
    if (flow.tracks_all_except && flow.stored_as != fold::StoredAs::kScd1)
      flow.tracked.push_back(column.name.text);
    if (clauses.columns_to_update) flow.always_sent.push_back(column.name.text);
  }
}

bool HasGeneratedColumn(const sql::CreateDataset& table) {
  return std::ranges::any_of(table.columns,
                             [](const sql::ColumnDefinition& column) { return column.generated != nullptr; });
}

// A query with state gives its changes without riders. If a query has not selected `_sent`, its rider takes
// that name.
Stream WithRidersAndSent(Stream source, const FeedFacts& feed) {
  if (!HasRiders(*source.schema)) {
    source = Transform(source, SchemaWithRiders(source.schema),
                       [is_filtered = feed.is_filtered](const BatchPtr& batch) {
                         return WithRiders(batch, {.is_filtered = is_filtered});
                       });
  }
  if (FindField(source.schema->fields(), decoded::kSent)) return source;
  std::vector<std::string> names = source.schema->field_names();
  std::ranges::replace(names, sql::riders::kSent, decoded::kSent);
  return Rename(std::move(source), names);
}

// The clauses of a flow as they apply to its source, with all that decoded changes imply.
struct FullClauses {
  sql::AutoCdc clauses;
  std::optional<ChangeEffects> effects;
};

FullClauses CompleteClauses(const sql::AutoCdc& written, const arrow::Schema& selected,
                            const arrow::Schema& columns, const sql::CreateDataset& table,
                            const std::optional<SourceChanges>& changes) {
  if (!changes) return {IsShortForm(written) ? SpellOut(written, columns, false) : written};
  ImpliedClauses implied = ImpliedClausesOf(written, changes->shape);
  implied.sent_cells = implied.sent_cells && (IsShortForm(written) || !HasGeneratedColumn(table));
  sql::AutoCdc clauses =
      IsShortForm(written) ? SpellOut(written, columns, true) : WithImplied(written, columns, implied);
  if (!FindField(selected.fields(), decoded::kSent)) {
    if (!clauses.columns) clauses.columns = {.except = true};
    if (clauses.columns->except) clauses.columns->names.push_back({{std::string(decoded::kSent)}});
  }
  const bool has_op = FindField(columns.fields(), decoded::kOp).has_value();
  const ChangeEffects effects{.place = changes->place,
                              .feed = changes->shape.feed,
                              .span = written.sequence_by ? written.sequence_by->span : written.keys_span,
                              .deletes = implied.deletes && !has_op,
                              .truncates = implied.truncates && !has_op,
                              .asks_for_truncates = written.truncate_when != nullptr,
                              .is_bitemporal = written.stored_as == sql::Storing::kBitemporal,
                              .needs_whole_rows = !clauses.columns_to_update && !clauses.ignore_null_updates};
  return {std::move(clauses), effects};
}

// Works out the columns that tell the fold what each event is, and notes in `flow` what it must know of
// decoded changes.
Stream WithControls(const Stream& source, const arrow::Schema& columns, FullClauses& full,
                    const ClauseBinder& binder, const sql::CreateDataset& table, const Evaluator& evaluator,
                    CdcFlow& flow) {
  std::vector<sql::Projection> projections = WithControlColumns(columns, full.clauses, binder, table);
  if (!full.effects) return evaluator.Project(source, projections);
  for (const std::string_view rider : {sql::riders::kState, sql::riders::kFeed})
    projections.push_back({sql::ColumnExpr(std::string(rider)), std::string(rider)});
  for (const std::string& column :
       DeclaredSchema(table) ? columns.field_names() : std::vector<std::string>()) {
    if (!ContainsIgnoreCase(flow.keys, column) && decoded::IsCell(column))
      full.effects->blanked.push_back(column);
  }
  const FeedFacts& feed = full.effects->feed;
  flow.dropped.emplace_back(decoded::kIfPresent);
  flow.lasting_flows = full.effects->place.lasting_flows;
  flow.reads_feed_twice = ReadsFeedTwice(feed);
  flow.is_sole_feed =
      full.effects->place.is_only_flow && std::set(feed.tables.begin(), feed.tables.end()).size() <= 1;
  return WithChangeEffects(evaluator.Project(source, projections), *full.effects);
}

}  // namespace

BoundCdc BindCdc(const Stream& rows, const sql::AutoCdc& written, const sql::CreateDataset& table,
                 const std::string& name, const Evaluator& evaluator, Expectations& expectations,
                 RescuedValues& rescued, const std::optional<SourceChanges>& changes) {
  const int gone = rows.schema->GetFieldIndex(std::string(kIsGoneColumn));
  Stream source =
      gone >= 0 && written.stored_as != sql::Storing::kScd1 ? RefusingGoneRows(rows, written, name) : rows;
  if (changes) source = WithRidersAndSent(std::move(source), changes->shape.feed);
  const SchemaPtr columns =
      SchemaWithoutRiders(gone < 0 ? source.schema : Unwrap(source.schema->RemoveField(gone)));
  CheckColumnNames(*columns, written.source->span);
  FullClauses full = CompleteClauses(written, *rows.schema, *columns, table, changes);
  sql::AutoCdc& clauses = full.clauses;
  const ClauseBinder binder(clauses, columns);
  CdcFlow flow = binder.flow();
  if (gone >= 0) {
    const sql::ExprPtr is_gone = sql::ColumnExpr(std::string(kIsGoneColumn));
    clauses.delete_when =
        clauses.delete_when ? sql::incremental::Filled("_0 OR _1", {is_gone, clauses.delete_when}) : is_gone;
  }
  flow.is_decoded =
      UpdatesSentCells(clauses) && (changes || FindField(source.schema->fields(), decoded::kPosition));
  Stream events = WithControls(source, *columns, full, binder, table, evaluator, flow);
  for (size_t i = 0; i < flow.keys.size(); ++i)
    CheckOrderable(*events.schema, flow.keys[i], clauses.keys[i].span);
  if (clauses.sequence_by) CheckOrderable(*events.schema, kSequenceColumn, clauses.sequence_by->span);
  if (const auto& system = clauses.system_sequence_by)
    CheckOrderable(*events.schema, kSystemSequenceColumn, system->span);

  std::vector<int> kept;
  for (int i = 0; i < events.schema->num_fields(); ++i) {
    if (!ContainsIgnoreCase(flow.dropped, events.schema->field(i)->name())) kept.push_back(i);
  }
  const auto dropped = std::make_shared<SkippedRows>(flow.keys, events.schema);
  events = expectations.Check(std::move(events), table, name, evaluator,
                              clauses.from_snapshot ? dropped : nullptr);
  events = SelectColumns(rescued.Checked(events), kept);
  rescued.NoteKept(*events.schema);
  // No source lists the rescued data column, though it may hold the only copy of a value that was sent.
  if (clauses.columns_to_update)
    std::ranges::copy(rescued.column_names(), std::back_inserter(flow.always_sent));
  UntrackFilledColumns(*events.schema, clauses, table, flow);
  events = FitToDeclared(std::move(events), table, evaluator, true, DerivedColumnNames(table, written));
  if (clauses.from_snapshot && !table.expectations.empty())
    events = WithSkippedRows(events, dropped, evaluator);
  return {std::move(flow), std::move(events)};
}

}  // namespace lakefold
