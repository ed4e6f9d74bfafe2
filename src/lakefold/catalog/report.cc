#include "lakefold/catalog/report.h"

#include <algorithm>

namespace lakefold {

Metrics& Metrics::operator+=(const Metrics& other) {
  new_files += other.new_files;
  counts += other.counts;
  if (other.refresh) refresh = other.refresh;
  dropped_rows += other.dropped_rows;
  quarantined_events += other.quarantined_events;
  for (const ExpectationCount& added : other.expectations) {
    const auto known = std::ranges::find_if(expectations, [&](const ExpectationCount& count) {
      return count.name == added.name && count.dataset == added.dataset;
    });
    if (known == expectations.end()) {
      expectations.push_back(added);
    } else {
      known->passed += added.passed;
      known->failed += added.failed;
    }
  }
  return *this;
}

}  // namespace lakefold
