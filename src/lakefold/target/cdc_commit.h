#pragma once

#include <functional>
#include <optional>

#include "lakefold/target/cdc_flow.h"
#include "lakefold/target/slice_runner.h"

// The steps that a batch of events and a snapshot share.
namespace lakefold::target {

// What differs between them. The methods are called in this order.
class CdcBatch {
 public:
  CdcBatch(const CdcFlow& flow, SchemaPtr events) : flow_(flow), events_(std::move(events)) {}
  virtual ~CdcBatch() = default;

  const CdcFlow& flow() const { return flow_; }
  const SchemaPtr& events() const { return events_; }

  // What to sort by key: the kept columns, and perhaps more.
  virtual Stream Records(const fold::Layout& layout) = 0;
  // What to do with each slice of those, all of which have been read. Notes in `state` what holds for all
  // keys.
  virtual SliceWork Work(const fold::Layout& layout, WholeTableEvents& state) = 0;
  // Adds the records that depend on what is stored.
  virtual void Complete(const CdcFiles& /*files*/, const fold::Rules& /*rules*/, Sorter& /*records*/) {}
  // Whether to commit the result, whose counts it may complete. It may also throw.
  virtual bool Accepts(const Transaction& transaction, CdcCounts& counts) const = 0;

 private:
  const CdcFlow& flow_;
  const SchemaPtr events_;
};

// Sorts, folds and commits, within a turn. Returns nothing if another writer came first.
std::optional<CdcCounts> CommitCdcBatch(Table& table, CdcBatch& batch, const Progress& progress);

// Runs `commit` in the flow's turn, and then compacts if that is due.
std::optional<CdcCounts> InOneTurn(Table& table, const Progress& progress,
                                   const std::function<std::optional<CdcCounts>()>& commit);

}  // namespace lakefold::target
