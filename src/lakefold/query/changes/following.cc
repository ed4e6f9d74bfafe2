#include "lakefold/query/changes/following.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/query/changes/change_states.h"
#include "lakefold/query/changes/sent_lists.h"

namespace lakefold {
namespace {

bool HasOp(const NameSet& inputs) { return inputs.contains(std::string(decoded::kOp)); }

bool ConditionReadsOp(const sql::ExprPtr& condition, const ChangeShape& shape) {
  return HasOp(shape.InputsOf(ColumnTrail().NamesIn(condition)));
}

bool IsKeptInTarget(const std::string& column, const sql::AutoCdc& clauses) {
  if (!clauses.columns) return true;
  const auto is_column = [&](const sql::Name& name) { return EqualsIgnoreCase(name.parts.back(), column); };
  return std::ranges::any_of(clauses.columns->names, is_column) != clauses.columns->except;
}

bool KeepsEachEvent(const NameSet& key_cells) {
  return HasOp(key_cells) || key_cells.contains(std::string(decoded::kPosition));
}

// Such a flow marks deleted rows in a column of its own, as in `_op = 'delete' AS gone`.
bool FlagsDeletes(const sql::AutoCdc& clauses, const ChangeShape& shape) {
  return !ConditionReadsOp(clauses.delete_when, shape) &&
         std::ranges::any_of(shape.columns, [&](const ChangeShape::Column& column) {
           return decoded::IsCell(column.name) && HasOp(column.inputs) &&
                  IsKeptInTarget(column.name, clauses);
         });
}

bool MixesFeeds(const FeedFacts& feed) {
  return std::ranges::any_of(feed.tables,
                             [&](const auto& entry) { return entry.first != feed.tables.front().first; });
}

void CheckKeys(const FeedFacts& feed, const Following& following, const Span& span) {
  for (const std::string& key : following.needs.keys) {
    if (!feed.changed_in_place.contains(key) && !feed.unlogged.contains(key)) continue;
    throw Error(
        kChangesLost,
        fmt::format(
            fmt::runtime(feed.unlogged.contains(key)
                             ? "deletes have come without the key `{}`"
                             : "an update may have changed the key `{}`, and left no trace of the old one"),
            key))
        .At(span)
        .Help(
            "list what the key is made from in the option keys of the source that decodes the changes, as in "
            "keys => "
            "'id, login'; a streaming table that has stored them without it needs a --full-refresh");
  }
  for (const std::string& column : following.needs.sequence) {
    if (!feed.unlogged.contains(column)) continue;
    throw Error(kChangesLost,
                fmt::format("deletes have come without `{}`, by which the flow orders its events", column))
        .At(span)
        .Help("leave out SEQUENCE BY, so that the source's log gives the order");
  }
}

}  // namespace

void ChooseFollowing(const ChangeShape& shape, const arrow::Schema& result, bool has_state,
                     const sql::AutoCdc* clauses, Following& following) {
  following.key_cells = shape.InputsOf(following.needs.keys);
  following.kept_cells = shape.InputsOf(following.needs.sequence);
  following.kept_cells.insert(following.key_cells.begin(), following.key_cells.end());
  following.mixes_feeds = MixesFeeds(shape.feed);

  const bool keeps_op = HoldsChanges(result);
  const bool has_own_sequence = clauses != nullptr && !IsShortForm(*clauses);
  if (has_own_sequence && KeepsEachEvent(following.key_cells)) {
    following.snapshot_ends = Following::SnapshotEnds::kDrop;
  } else if (has_own_sequence && FlagsDeletes(*clauses, shape)) {
    following.flags_deletes = true;
    following.refuses_truncates =
        !clauses->truncate_when && std::ranges::none_of(shape.filters, HasOp, &ChangeShape::Filter::inputs);
    const bool needs_sent = ImpliedClausesOf(*clauses, shape).sent_cells;
    following.aligns_sent = following.aligns_sent || (needs_sent && !has_state && SentLists::Find(result));
    following.refuses_unsent_cells = needs_sent && !following.aligns_sent;
    following.snapshot_ends = Following::SnapshotEnds::kRefuse;
  } else if (!following.needs.keys.empty() && (keeps_op || (clauses != nullptr && !has_state))) {
    following.reach = has_state ? Following::Reach::kViews : Following::Reach::kAll;
    following.aligns_sent = following.aligns_sent || !has_state;
  } else if (!keeps_op && (clauses != nullptr || !has_state)) {
    const bool shows_op = std::ranges::any_of(shape.columns, HasOp, &ChangeShape::Column::inputs);
    const bool is_needed = shows_op && !following.needs.keys.empty();
    following.snapshot_ends = is_needed ? Following::SnapshotEnds::kRefuse : Following::SnapshotEnds::kDrop;
  }
}

ImpliedClauses ImpliedClausesOf(const sql::AutoCdc& clauses, const ChangeShape& shape) {
  if (IsShortForm(clauses)) return {};
  return {.deletes = !ConditionReadsOp(clauses.delete_when, shape),
          .truncates = !ConditionReadsOp(clauses.truncate_when, shape),
          .sent_cells = !clauses.columns_to_update && !clauses.ignore_null_updates &&
                        clauses.stored_as != sql::Storing::kBitemporal};
}

void CheckFollowed(const ChangeShape& shape, const Following& following, const Span& keys) {
  const bool is_followed = following.reach != Following::Reach::kNone;
  if (!is_followed &&
      (following.flags_deletes || following.snapshot_ends != Following::SnapshotEnds::kRefuse))
    return;
  if (const ChangeShape::Filter* filter = shape.FindFilterOnCells(following.key_cells, is_followed)) {
    throw Error(kChangesLost,
                "this condition would lose deletes, and the rows that an update takes out of it")
        .At(filter->span)
        .Help(is_followed ? "apply it in a view of its own, before the step that combines rows"
                          : "select _op, _position and _sent under those names");
  }
  if (!is_followed || following.is_for_table) return;
  if (shape.feed.has_lost_changes) {
    throw Error(kChangesLost,
                "a streaming table has filtered these changes as mere rows, and so has lost deletes")
        .At(keys)
        .Help(
            "give that table a --full-refresh; if another pipeline defines it, first give its source the "
            "option keys");
  }
  CheckKeys(shape.feed, following, keys);
}

FeedFacts FactsForReaders(const ChangeShape& shape, const Following& following, FeedFacts known) {
  known.tables.clear();
  known.Include(shape.feed);
  known.has_lost_changes |= shape.FindFilterOnCells(following.key_cells, false) != nullptr;
  return known;
}

}  // namespace lakefold
