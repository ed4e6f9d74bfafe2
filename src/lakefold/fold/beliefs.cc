#include "lakefold/fold/beliefs.h"

#include <algorithm>
#include <numeric>

namespace lakefold::fold {

void Beliefs::Replay(std::span<const Event> events, std::vector<Version>& rows) {
  if (events.size() == 1) return ReplayHistory(universe_, events, rows);

  points_.clear();
  point_of_event_.clear();
  for (size_t i = 0; i < events.size(); ++i) {
    if (i == 0 || !universe_.business.Same(events[i - 1].place.at, events[i].place.at))
      points_.emplace_back();
    point_of_event_.push_back(static_cast<int32_t>(points_.size()) - 1);
  }
  known_.Reset(static_cast<int32_t>(points_.size()));
  run_starts_.Reset(static_cast<int32_t>(points_.size()));
  by_system_time_.resize(events.size());
  std::iota(by_system_time_.begin(), by_system_time_.end(), 0);
  std::ranges::sort(by_system_time_, [&](int32_t a, int32_t b) {
    const int order = universe_.system.Compare(events[a].place.known_at, events[b].place.known_at);
    return order != 0 ? order < 0 : a < b;
  });

  const auto first_row = std::ssize(rows);
  for (auto next = by_system_time_.begin(); next != by_system_time_.end();) {
    const Moment now = events[*next].place.known_at;
    learned_.clear();
    changed_.clear();
    for (; next != by_system_time_.end() && universe_.system.Same(events[*next].place.known_at, now);
         ++next) {
      Learn(point_of_event_[*next], events[*next]);
    }
    for (const int32_t point : learned_) Propagate(point);
    for (const int32_t point : changed_) {
      Review(run_starts_.Before(point), now, rows);
      Review(point, now, rows);
    }
  }
  std::sort(rows.begin() + first_row, rows.end(),
            [&](const Version& a, const Version& b) { return universe_.Compare(a.place, b.place) < 0; });
}

void Beliefs::Learn(int32_t point, const Event& event) {
  points_[point].known = Then(universe_.values, points_[point].known, event);
  known_.Set(point, true);
  learned_.push_back(point);
}

// Works out the rows and run starts from `point` on, until a later point keeps the row that it had.
// A point learned in this step is worked out again in its turn, unless an earlier one has passed over it.
void Beliefs::Propagate(int32_t point) {
  if (!changed_.empty() && point < changed_.back()) return;
  Values& values = universe_.values;
  const int32_t before = known_.Before(point);
  ValuesId previous = before == PositionSet::kNone ? kNoValues : points_[before].row;
  for (int32_t at = point; at != PositionSet::kNone; at = known_.After(at)) {
    const ValuesId old = points_[at].row;
    const ValuesId row = Apply(values, previous, points_[at].known);
    points_[at].row = row;
    run_starts_.Set(at, !SameRun(values, previous, row));
    changed_.push_back(at);
    if (at != point &&
        (old == kNoValues || row == kNoValues ? old == row : values.Equal(old, row, kAllCells)))
      return;
    previous = row;
  }
}

// Brings the belief about the run that starts at `point`, or no longer does, up to date.
void Beliefs::Review(int32_t point, Moment now, std::vector<Version>& rows) {
  if (point == PositionSet::kNone) return;
  Version run{.place = {points_[point].known.place.at, now}};
  if (run_starts_.Contains(point)) {
    const int32_t next = run_starts_.After(point);
    const bool is_last = next == PositionSet::kNone;
    run.end = is_last ? kNever : points_[next].known.place.at;
    run.values = points_[known_.Before(is_last ? static_cast<int32_t>(points_.size()) : next)].row;
  }
  int32_t& belief = points_[point].belief;
  if (belief >= 0) {
    Version& held = rows[belief];
    const bool holds = run.values != kNoValues && universe_.business.Same(held.end, run.end) &&
                       universe_.values.Equal(held.values, run.values, kAllCells);
    if (holds) return;
    held.system_end = now;
    belief = -1;
  }
  if (run.values != kNoValues) {
    belief = static_cast<int32_t>(rows.size());
    rows.push_back(run);
  }
}

}  // namespace lakefold::fold
