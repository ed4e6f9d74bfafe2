// These folds recall each key's events under the layout that stored them, and replay them under another.
#include <arrow/record_batch.h>

#include "lakefold/base/text.h"
#include "lakefold/fold/errors.h"
#include "lakefold/fold/key_folder.h"

namespace lakefold::fold {
namespace {

// A type 1 key has its last delete, and then the last sender of each cell. Only their joint result is known
// to have been the key's row, from the last of them on.
std::vector<Event> AsHistory(Universe& universe, std::span<const Event> events) {
  std::vector<Event> history;
  std::vector<Version> rows;
  ReplayLatest(universe, events, rows);
  if (rows.empty()) return {events.begin(), events.end()};
  if (events.size() > 1 && events.front().deletes)
    history.push_back({.place = events.front().place, .deletes = true});
  Event last = events.back();
  if (last.place.at == kNever) {
    throw Error(kInvalidHistory,
                "the row was not written by an event, so it has no sequence value to start at")
        .Help("send an event for that key first, or DELETE the row");
  }
  last.values = rows.front().values;
  last.sent = kAllCells;
  last.filtered = Filtered::kNo;
  history.push_back(last);
  return history;
}

}  // namespace

FoldResult Retrack(const Layout& former, const Layout& layout, const Rules& rules,
                   const Sets<BatchPtr>& stored, std::span<const std::string> dropped) {
  FoldResult outcome;
  const NewEvents none = NewEvents::None(layout);
  Slice slice(layout, rules, stored, none, outcome.counts);
  Values& values = slice.universe().values;
  KeyFolder folder(layout, rules, slice.universe(), outcome.counts);
  Edits edits(layout, rules, slice, outcome.counts);
  const CellSet tracked = values.tracked();
  const CellSet was_tracked = values.sets().Where([&](int cell) { return former.cells()[cell].tracked; });
  const CellSet gone = values.sets().Where(
      [&](int cell) { return ContainsIgnoreCase(dropped, former.cells()[cell].path.front()); });
  ForEachKey(slice, [&](const KeyRecords& key) {
    if (key.marks.size() < 2 && key.rows.size() < 2) return;
    values.Track(was_tracked);
    values.Overlook(kNoCells);
    folder.Recall(key);
    values.Track(tracked);
    values.Overlook(gone);
    folder.ReplayRecalled(key, edits);
  });
  edits.Finish(outcome);
  return outcome;
}

FoldResult ChangeStoredAs(const Layout& former, const Layout& layout, const Rules& rules,
                          const Sets<BatchPtr>& stored) {
  FoldResult outcome;
  const NewEvents none = NewEvents::None(former);
  Slice slice(former, rules, stored, none, outcome.counts);
  Universe& universe = slice.universe();
  KeyFolder folder(former, rules, universe, outcome.counts);
  Edits edits(layout, rules, slice, outcome.counts);
  std::vector<Version> rows;
  ForEachKey(slice, [&](const KeyRecords& key) {
    std::vector<Event> events = folder.Recall(key);
    rows.clear();
    if (layout.has_history()) {
      events = AsHistory(universe, events);
      ReplayHistory(universe, events, rows);
    } else {
      ForgetOverwritten(layout, universe.values.sets(), events);
      ReplayLatest(universe, events, rows);
    }
    if (!rows.empty()) rows.back().number = key.rows.back().number;
    edits.Record({.key = key.key}, events, rows);
  });
  edits.Finish(outcome);
  outcome.counts.deleted_rows = stored.rows->num_rows();
  return outcome;
}

}  // namespace lakefold::fold
