#include "lakefold/query/changes/change_follower.h"

#include <arrow/api.h>
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "lakefold/base/bitmap.h"
#include "lakefold/base/types.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/query/changes/sent_lists.h"

namespace lakefold {
namespace {

template <typename Keeps>
BatchPtr RowsThat(const BatchPtr& batch, const Keeps& keeps) {
  const auto kept =
      std::make_shared<arrow::BooleanArray>(batch->num_rows(), BitmapWhere(batch->num_rows(), keeps));
  return kept->true_count() == batch->num_rows() ? batch : Filter(batch, kept);
}

// Returns the positions of the columns that say what a change is, and of those of `wanted` that `table` has.
std::vector<int> ColumnsToOpen(const arrow::Schema& table, const std::vector<int>& wanted) {
  std::set<int> columns(wanted.begin(), std::ranges::lower_bound(wanted, table.num_fields()));
  for (const std::string_view name : {decoded::kOp, decoded::kSent, decoded::kTable, sql::riders::kState,
                                      sql::riders::kSent, sql::riders::kFeed}) {
    if (const std::optional<int> index = FindField(table.fields(), name)) columns.insert(*index);
  }
  return {columns.begin(), columns.end()};
}

std::vector<int> SentColumns(const arrow::Schema& schema) {
  std::set<int> columns{schema.GetFieldIndex(std::string(sql::riders::kSent)),
                        SentLists::Find(schema).value_or(-1)};
  columns.erase(-1);
  return {columns.begin(), columns.end()};
}

}  // namespace

sql::QueryInput ChangeFollower::Watched(sql::QueryInput table, const ChangeShape& shape,
                                        const std::string& place) {
  const bool has_changes = shape.has_changes() && (table.stream || !following_.has_streams);
  const bool has_riders =
      has_changes && form_ != Form::kAsWritten && (HasRiders(*table.schema) || HoldsChanges(*table.schema));
  const bool screens = has_changes && following_.snapshot_ends != Following::SnapshotEnds::kKeep &&
                       HoldsChanges(*table.schema);
  const SchemaPtr given = table.schema;
  // The copy's address tells this reading from others of the same table.
  if (has_changes) table.schema = has_riders ? SchemaWithRiders(given) : arrow::schema(given->fields());
  if (has_changes) inputs_[table.schema] = shape;
  if (!has_riders && !screens && !(following_.aligns_sent && SentLists::Find(*given))) return table;

  std::optional<RiderSource> source;
  if (has_riders) {
    source = {static_cast<int32_t>(inputs_.size()), shape.feed.is_filtered,
              following_.mixes_feeds ? place : ""};
    table.hidden_columns += table.schema->num_fields() - given->num_fields();
    table.stream = true;
    table.changes = {source->number, following_.key_cells, following_.kept_cells};
  }
  table.open = [this, given, all = table.schema, open = table.open, source,
                screens](const std::vector<int>& wanted) {
    const std::vector<int> opened = ColumnsToOpen(*given, wanted);
    const int first_rider = SchemaWithoutRiders(all)->num_fields();
    const auto own_count = static_cast<int>(std::ranges::lower_bound(opened, first_rider) - opened.begin());
    std::vector<int> positions;
    arrow::FieldVector fields;
    for (const int column : wanted) {
      fields.push_back(all->field(column));
      positions.push_back(column >= first_rider
                              ? own_count + column - first_rider
                              : static_cast<int>(std::ranges::lower_bound(opened, column) - opened.begin()));
    }
    return Transform(open(opened), arrow::schema(fields), [=, this](const BatchPtr& batch) {
      return Unwrap(Prepare(batch, source ? &*source : nullptr, screens)->SelectColumns(positions));
    });
  };
  return table;
}

// A departure's empty list must be read before the values of its row are listed.
BatchPtr ChangeFollower::Prepare(BatchPtr changes, const RiderSource* source, bool screens) const {
  if (screens && following_.flags_deletes) CheckFlaggable(*changes);
  if (screens) changes = WithoutSnapshotEnds(changes);
  if (source == nullptr) return updates_.Inspect(changes);
  changes = WithRiders(changes, *source);
  changes = Blanked(changes, SentColumns(*changes->schema()), sql::riders::kNoRow);
  const BatchPtr listed = updates_.Inspect(changes);
  return listed == changes ? changes : WithRiders(listed, {source->number});
}

void ChangeFollower::CheckFlaggable(const arrow::RecordBatch& changes) const {
  const auto& ops = static_cast<const arrow::StringArray&>(
      *changes.column(*FindField(changes.schema()->fields(), decoded::kOp)));
  const std::optional<int> sent = SentLists::Find(*changes.schema());
  const auto refuse = [&](std::string_view what, std::string help) {
    throw Error(kChangesLost,
                fmt::format("the flow keeps deleted rows with a flag, and so cannot take {}", what))
        .At(span_)
        .Help(std::move(help));
  };
  for (int64_t row = 0; row < changes.num_rows(); ++row) {
    const std::string_view op = ops.GetView(row);
    if (op == decoded::kSnapshotEnd)
      refuse("a connector's new snapshot",
             "to leave the keys that it lacks unflagged, give the source partialSnapshots => true");
    if (op == decoded::kTruncate && following_.refuses_truncates)
      refuse("a truncate", "add APPLY AS TRUNCATE WHEN, or WHERE _op <> 'truncate' to keep the rows");
    if (op == decoded::kUpsert && following_.refuses_unsent_cells && sent &&
        changes.column(*sent)->IsValid(row))
      refuse("an update that leaves cells out", "select _sent along with the row");
  }
}

BatchPtr ChangeFollower::WithoutSnapshotEnds(const BatchPtr& changes) const {
  const auto ops = std::static_pointer_cast<arrow::StringArray>(
      changes->column(*FindField(changes->schema()->fields(), decoded::kOp)));
  BatchPtr others =
      RowsThat(changes, [&](int64_t row) { return ops->GetView(row) != decoded::kSnapshotEnd; });
  if (others == changes || following_.snapshot_ends == Following::SnapshotEnds::kDrop) return others;
  throw Error(kChangesLost,
              "the connector has taken a new snapshot, and this query cannot pass on which keys that lacks")
      .At(span_)
      .Help(
          "select _op, _position and _sent under those names; or, to keep those keys, give the source "
          "partialSnapshots => true");
}

ChangeShape ChangeFollower::Learn(const sql::CompiledQuery& query, const Span& span) {
  span_ = span;
  if (following_.aligns_sent || form_ != Form::kAsWritten) updates_.Learn(query, span);
  ChangeShape shape;
  if (inputs_.empty()) return shape;
  const SchemaPtr result = SchemaWithoutRiders(query.schema());
  for (const sql::TableUse& use :
       query.UsesOfTablesWith(form_ == Form::kAsWritten ? "" : sql::riders::kState)) {
    if (const auto input = inputs_.find(use.table); input != inputs_.end())
      shape.AddInput(input->second, use, *result);
  }
  if (form_ == Form::kAsWritten || !shape.has_changes()) return shape;
  shape.filters.clear();
  shape.feed.is_filtered = shape.feed.is_filtered || query.judges_cells();
  sent_columns_ = SentColumns(*query.schema());
  ChooseBlanked(shape);
  return shape;
}

// What a filter keeps out must not be stored, nor reach a cast. AUTO CDC ignores a delete's cells by itself.
void ChangeFollower::ChooseBlanked(ChangeShape& shape) {
  const auto is_kept = [&](const std::string& name) {
    return !decoded::IsCell(name) || following_.kept_cells.contains(name);
  };
  for (int i = 0; i < std::ssize(shape.columns); ++i) {
    const ChangeShape::Column& column = shape.columns[i];
    const bool is_key = is_whole_flow_ && following_.needs.keys.contains(column.name);
    if (is_key && (!column.is_copy || column.inputs.empty())) computed_keys_.push_back(i);
    if (is_key || !decoded::IsCell(column.name) || (is_whole_flow_ && !following_.is_for_table)) continue;
    if (is_whole_flow_ ? following_.needs.sequence.contains(column.name)
                       : std::ranges::all_of(column.inputs, is_kept))
      continue;
    blanked_.push_back(i);
    if (shape.feed.is_filtered && is_whole_flow_) shape.feed.unlogged.insert(column.name);
  }
}

// A departure whose key cannot be worked out is that of a row that never had one.
BatchPtr ChangeFollower::WithoutIdleRows(const BatchPtr& result) const {
  const std::span<const int32_t> states = StatesOf(*result);
  arrow::ArrayVector keys;
  for (const int column : computed_keys_) keys.push_back(result->column(column));
  return RowsThat(result, [&](int64_t row) {
    if ((states[row] & sql::riders::kDropped) != 0) return false;
    return (states[row] & sql::riders::kDeparted) == 0 || (states[row] & sql::riders::kWholeTable) != 0 ||
           std::ranges::none_of(keys, [&](const ArrayPtr& key) { return key->IsNull(row); });
  });
}

BatchPtr ChangeFollower::Finish(BatchPtr result) const {
  result = Blanked(WithoutIdleRows(result), sent_columns_, sql::riders::kNoRow);
  result = WithDeparturesAsDeletes(Blanked(updates_.Align(result), blanked_, sql::riders::kDeparted));
  if (form_ == Form::kRiders) return result;
  const bool lacks_sent = sent_columns_.size() == 1 && following_.needs.needs_sent;
  if (lacks_sent && result->column(sent_columns_.front())->null_count() < result->num_rows()) {
    throw Error(kUnsentCell, "an update leaves cells out, and without `_sent` they would count as NULL")
        .At(span_)
        .Help("select _sent along with _op and _position");
  }
  return WithoutRiders(result);
}

Stream ChangeFollower::Finished(Stream result) const {
  const SchemaPtr schema = result.schema;
  if (HasRiders(*schema) && form_ != Form::kAsWritten) {
    return Transform(std::move(result), form_ == Form::kRiders ? schema : SchemaWithoutRiders(schema),
                     std::bind_front(&ChangeFollower::Finish, this));
  }
  if (!following_.aligns_sent) return result;
  return Transform(std::move(result), schema, std::bind_front(&PartialUpdates::Align, &updates_));
}

}  // namespace lakefold
