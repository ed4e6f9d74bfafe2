#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/base/io/shelf.h"
#include "lakefold/query/sources.h"
#include "lakefold/query/state_folder.h"

namespace lakefold {

// Whether one event can be the cause of the error. A broken FAIL UPDATE expectation does not count, since its
// author has asked for the failure.
bool MayBeFaultOfEvent(const Error& error);

// What happens when a flow is run, without writing, over the rows that its sources give at the moment.
struct TrialResult {
  int64_t rows = 0;  // How many rows the flow gave.
  std::optional<Error> fault;
  std::vector<int32_t>
      faulty_rows;  // The positions, among those rows, of all that have this fault, if known.
};

// Parts the rows of a batch's streams into sound and bad ones, by running the flow over ever fewer of them.
// Afterwards the sources give only the sound rows, until they advance. The flow must need no state.
class Screening {
 public:
  // A fault that a trial cannot trace to its rows takes several more trials, so only so many are looked for.
  static constexpr int64_t kMostSearchedEvents = 10'000;

  // `folder` is where the flow keeps its files, and `stored` is its quarantine so far. `trial` may throw.
  Screening(const Context& context, Sources& sources, std::string folder, RetainedFiles stored,
            std::function<TrialResult()> trial);

  // Screens the current batch.
  void ScreenBatch();
  // Screens the stored events in place of a batch. Those that are sound by now leave the quarantine.
  void ScreenStored();

  int64_t bad_events() const { return bad_events_; }

  // Writes the bad events, hands their files to `write`, and returns the flow's quarantine after it.
  RetainedFiles Record(PreparedWrite& write);

 private:
  class StreamScreen;

  void Screen(const std::function<Stream(const Input&, const SchemaPtr&)>& open_with_places);

  const Context& context_;
  Sources& sources_;
  StateFolder folder_;
  RetainedFiles stored_;
  const std::function<TrialResult()> trial_;
  const std::shared_ptr<ShelfRoom> room_;
  std::map<std::string, std::shared_ptr<Shelf>> bad_;  // By stream.
  int64_t bad_events_ = 0;
  int64_t searched_events_ = 0;
};

}  // namespace lakefold
