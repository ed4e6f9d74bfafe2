#include "lakefold/fold/inherit_numbers.h"

#include <algorithm>
#include <vector>

namespace lakefold::fold {
namespace {

bool IsWithin(const Timeline& timeline, Moment moment, Moment start, Moment end) {
  return timeline.Compare(start, moment) <= 0 && (end == kNever || timeline.Compare(moment, end) < 0);
}

bool Covers(const Universe& universe, const Version& row, Place place) {
  return IsWithin(universe.business, place.at, row.place.at, row.end) &&
         IsWithin(universe.system, place.known_at, row.place.known_at, row.system_end);
}

}  // namespace

void InheritNumbers(const Universe& universe, std::span<const StoredRow> stored, std::span<Version> rows) {
  std::vector<const StoredRow*> displaced;
  auto row = rows.begin();
  for (const StoredRow& old : stored) {
    while (row != rows.end() && universe.Compare(row->place, old.place) < 0) ++row;
    if (row != rows.end() && universe.Compare(row->place, old.place) == 0) {
      row->number = old.number;
    } else {
      displaced.push_back(&old);
    }
  }
  for (const StoredRow* old : displaced) {
    auto heir =
        std::ranges::find_if(rows, [&](const Version& row) { return Covers(universe, row, old->place); });
    if (heir == rows.end())
      heir =
          std::ranges::find_if(rows, [&](const Version& row) { return Covers(universe, *old, row.place); });
    if (heir != rows.end() && heir->number == kNoNumber) heir->number = old->number;
  }
}

}  // namespace lakefold::fold
