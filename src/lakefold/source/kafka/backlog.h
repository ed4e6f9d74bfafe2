#pragma once

#include <string>
#include <vector>

#include "lakefold/source/kafka/client.h"
#include "lakefold/source/kafka/options.h"

namespace lakefold::source::kafka {

// What there is to read now.
struct Backlog {
  Ranges held;                      // All that the brokers have of the subscribed partitions.
  Ranges unread;                    // Of the same partitions.
  std::vector<std::string> losses;  // Offsets that are gone, where the options allow that.
};

// `committed` has the next offset of each partition that earlier batches knew; others are new, and are read
// from their start. Without it, reading starts where the options say. Throws kDataLoss.
Backlog FindBacklog(const Client& client, const ReadOptions& options,
                    const std::optional<Offsets>& committed);

}  // namespace lakefold::source::kafka
