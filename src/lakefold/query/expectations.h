#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "lakefold/catalog/errors.h"
#include "lakefold/catalog/report.h"
#include "lakefold/query/columns.h"
#include "lakefold/query/skipped_rows.h"

namespace lakefold {

// Checks the expectations that one batch meets, on its target and on views, and keeps their counts.
class Expectations {
 public:
  // Counts violations, drops rows and throws kExpectationViolation, as `dataset` says. A NULL result is a
  // violation. A flow's deletes and truncates are not checked, nor are cells that a decoded change lacks.
  // Dropped rows go to `dropped`, if that is given.
  Stream Check(Stream rows, const sql::CreateDataset& dataset, const std::string& name,
               const Evaluator& evaluator, std::shared_ptr<SkippedRows> dropped = nullptr);

  void Forget(const std::string& name) { tallies_.erase(name); }
  // Adds the counts, once the streams have ended. A view that was read several times counts once.
  void AddTo(Metrics& metrics) const;

 private:
  struct Tally;

  std::mutex mutex_;
  std::multimap<std::string, std::shared_ptr<Tally>> tallies_;  // By dataset.
};

}  // namespace lakefold
