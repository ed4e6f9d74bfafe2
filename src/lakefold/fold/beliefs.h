#pragma once

#include <span>
#include <vector>

#include "lakefold/fold/position_set.h"
#include "lakefold/fold/replay.h"

namespace lakefold::fold {

// Replays bitemporal keys. It walks through system time keeping the type 2 history of the events known so
// far, and looks again only at the runs that a newly known event reaches, so a key costs what sorting its
// events and writing its rows cost. One object serves many keys, to keep its memory.
class Beliefs {
 public:
  explicit Beliefs(Universe& universe) : universe_(universe) {}

  // Appends a key's rows, in order, given its events in order.
  void Replay(std::span<const Event> events, std::vector<Version>& rows);

 private:
  // A distinct business value of the key.
  struct Point {
    Event known;               // The effect of its events so far.
    ValuesId row = kNoValues;  // The key's row there.
    int32_t belief = -1;       // The open row of the run that starts there.
  };

  void Learn(int32_t point, const Event& event);
  void Propagate(int32_t point);
  void Review(int32_t point, Moment now, std::vector<Version>& rows);

  Universe& universe_;
  std::vector<Point> points_;
  std::vector<int32_t> point_of_event_;
  std::vector<int32_t> by_system_time_;
  PositionSet known_;
  PositionSet run_starts_;  // A stretch without a row is a run too.
  std::vector<int32_t> learned_;
  std::vector<int32_t> changed_;
};

}  // namespace lakefold::fold
