#include "lakefold/fold/moved_rows.h"

#include <arrow/record_batch.h>
#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/describe_row.h"
#include "lakefold/fold/errors.h"
#include "lakefold/fold/key_folder.h"

namespace lakefold::fold {
namespace {

// Holds one key's stored events and its new ones, each in order.
struct KeyEvents {
  int32_t key = 0;
  std::vector<Event> recalled;
  std::vector<Event> arrived;
};

class MoveResolver {
 public:
  MoveResolver(const Layout& layout, const Rules& rules, const Sets<BatchPtr>& stored,
               const NewEvents& events)
      : layout_(layout),
        slice_(layout, rules, stored, events, counts_),
        universe_(slice_.universe()),
        sets_(universe_.values.sets()),
        found_(events.kept->num_rows()) {
    KeyFolder folder(layout, rules, universe_, counts_);
    ForEachKey(slice_, [&](const KeyRecords& records) {
      KeyEvents& key = keys_.emplace_back(KeyEvents{records.key, folder.Recall(records), records.events});
      for (Event& event : key.arrived) found_[event.place.at] = {&key, &event};
    });
  }

  // Moves are completed in sequence order, since a row may move on from a key that it has just moved to.
  MovedRows Resolve(std::vector<Move> moves) {
    std::ranges::stable_sort(moves, [&](const Move& a, const Move& b) {
      return universe_.business.Compare(a.upsert, b.upsert) < 0;
    });
    MovedRows rows;
    std::vector<ValuesId> values;
    for (const Move& move : moves) {
      if (!Complete(move)) continue;
      rows.upserts.push_back(move.upsert);
      values.push_back(found_[move.upsert].event->values);
    }
    rows.kept = universe_.values.Gather(values);
    return rows;
  }

 private:
  struct Found {
    KeyEvents* key = nullptr;
    Event* event = nullptr;  // Null if a truncate or a snapshot overrules the event.
  };

  bool Complete(const Move& move) {
    const auto [key, upsert] = found_[move.upsert];
    if (upsert == nullptr || IsMoot(*key, *upsert)) return false;
    const Found deleted = move.deleted == Move::kNoDelete ? Found() : found_[move.deleted];
    if (deleted.event != nullptr && HasBeenMade(*deleted.key, deleted.event->place, *key)) return false;
    const ValuesId row =
        deleted.event ? RowBefore(*deleted.key, deleted.event->place, upsert->sent) : kNoValues;
    if (row == kNoValues && upsert->filtered == Filtered::kIfPresent) return false;
    if (row == kNoValues) throw UnknownValues(*key, *upsert, move.deleted != Move::kNoDelete);
    upsert->values = universe_.values.Overlay(row, upsert->values, upsert->sent);
    upsert->sent = kAllCells;
    upsert->filtered = Filtered::kNo;
    return true;
  }

  // Whether `upsert` is a replay, or in type 1 all its unsent cells have been overwritten by later events.
  bool IsMoot(const KeyEvents& key, const Event& upsert) {
    CellSet unknown = sets_.Difference(kAllCells, upsert.sent);
    for (const Event& event : key.recalled) {
      const int order = universe_.Compare(event.place, upsert.place);
      if (order == 0) return true;
      if (order > 0 && !layout_.has_history())
        unknown = event.deletes ? kNoCells : sets_.Difference(unknown, event.sent);
    }
    return unknown == kNoCells;
  }

  // Whether a type 1 move was applied before. Later events of the new key may have left only its delete.
  bool HasBeenMade(const KeyEvents& old_key, Place deleted_at, const KeyEvents& new_key) const {
    const auto is_the_delete = [&](const Event& event) {
      return universe_.Compare(event.place, deleted_at) == 0;
    };
    return !layout_.has_history() && std::ranges::any_of(old_key.recalled, is_the_delete) &&
           !new_key.recalled.empty() && universe_.Compare(new_key.recalled.back().place, deleted_at) > 0;
  }

  // Returns the key's row just before `place`. Returns kNoValues if there was none, or if type 1 has let
  // later events overwrite a cell that is not in `sent`.
  ValuesId RowBefore(const KeyEvents& key, Place place, CellSet sent) {
    const auto is_before = [&](const Event& a, const Event& b) {
      return universe_.Compare(a.place, b.place) < 0;
    };
    std::vector<Event> events;
    std::ranges::merge(key.recalled, key.arrived, std::back_inserter(events), is_before);
    ValuesId row = kNoValues;
    CellSet known = sent;
    for (const Event& event : events) {
      if (!is_before(event, {place})) break;
      row = Apply(universe_.values, row, event);
      known = sets_.Union(event.deletes ? sent : known, event.sent);
    }
    const bool has_forgotten =
        !layout_.has_history() && !key.recalled.empty() && !is_before(key.recalled.back(), {place});
    return has_forgotten && sets_.Difference(kAllCells, known) != kNoCells ? kNoValues : row;
  }

  Error UnknownValues(const KeyEvents& key, const Event& upsert, bool has_delete) const {
    const Error error(kUnknownMovedValues,
                      fmt::format("a row's key changed to {}, and neither the event nor the table has its {}",
                                  DescribeRow(*slice_.keys(), key.key), UnsentName(upsert.sent)));
    if (has_delete) return error.Help(decoded::kWholeRowsHelp);
    return error.Note("the delete of the old key is not in this batch")
        .Help(fmt::format("if an earlier run took it, RESTORE the table to the version before, and both are "
                          "read together; to be safe, {}",
                          decoded::kWholeRowsHelp));
  }

  std::string UnsentName(CellSet sent) const {
    const auto unsent =
        std::ranges::find_if(layout_.column_cells(), [&](int cell) { return !sets_.Contains(sent, cell); });
    return unsent == layout_.column_cells().end()
               ? "other values"
               : fmt::format("`{}`", layout_.cells()[*unsent].path.front());
  }

  const Layout& layout_;
  Counts counts_;
  Slice slice_;
  Universe& universe_;
  CellSets& sets_;
  std::deque<KeyEvents> keys_;
  std::vector<Found> found_;  // By position among the new events, which is also their moment.
};

}  // namespace

MovedRows CompleteMoves(const Layout& layout, const Rules& rules, const Sets<BatchPtr>& stored,
                        const NewEvents& events, std::vector<Move> moves) {
  return MoveResolver(layout, rules, stored, events).Resolve(std::move(moves));
}

}  // namespace lakefold::fold
