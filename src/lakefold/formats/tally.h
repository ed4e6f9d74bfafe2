#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "lakefold/formats/text_input.h"

namespace lakefold {

// What a reader got past without failing.
enum class Finding {
  kRescuedValue,
  kNulledValue,
  kIgnoredValue,
  kKeptRecord,
  kDroppedRecord,
  kRaggedRow,
  kSkippedTitle,
  kMissingColumn,
  kMissingRowTag,
  kIgnoredHeader,
  kCutTimestamp,
  kInferredText,
};

// The progress and the findings of one reading of a batch, from all of its threads.
class Tally {
 public:
  struct Example {
    FilePlace place;
    std::string detail;
  };

  // `example` is called only for the first finding of its kind.
  void Count(Finding finding, const std::function<Example()>& example, int64_t count = 1);
  std::vector<std::string> Warnings(Storage& storage) const;

  std::atomic<int64_t> pieces = 0;
  std::atomic<int64_t> pieces_started = 0;

 private:
  mutable std::mutex mutex_;
  std::map<Finding, std::pair<int64_t, Example>> findings_;
};

// Returns the start of a user's text, on one line, for a message.
std::string Excerpt(std::string_view text);

}  // namespace lakefold
