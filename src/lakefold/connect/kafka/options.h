#pragma once

#include <optional>
#include <set>
#include <string>

#include "lakefold/base/io/storage.h"
#include "lakefold/connect/kafka/offsets.h"
#include "lakefold/connect/kafka/properties.h"
#include "lakefold/connect/source.h"
#include "lakefold/formats/option_reader.h"

namespace lakefold::kafka {

// A Bound says where reading starts or ends, as offsets or times in milliseconds, kEarliest or kLatest.
struct Bound {
  std::string option;  // The name of the option that gave the bound.
  bool is_time = false;
  std::optional<int64_t> everywhere;
  Offsets by_partition;  // This applies if `everywhere` is unset.
};

// A Subscription has exactly one of `topics`, `pattern` and `partitions`.
struct Subscription {
  std::set<std::string> topics;
  std::optional<std::string> pattern;
  std::set<Partition> partitions;

  static Subscription Read(OptionReader& options);
  bool Covers(const Partition& partition) const;
  std::string ToString() const;
};

struct ReadOptions {
  Subscription subscription;
  std::optional<Bound> start;
  std::optional<Bound> end;
  std::optional<int64_t> max_offsets;
  bool fail_on_data_loss = true;
  bool include_headers = false;
  bool latest_if_time_is_ahead = false;
  Properties properties;  // In librdkafka's terms.
};

// A client's property comes from the options `kafka.*`, or else from `configFile`, or else the environment.
ReadOptions ReadKafkaOptions(OptionReader& options, Storage& storage, const PathResolver& resolve_path);

// Reads a client's settings from the options `kafka.*` and `configFile`, and from the environment.
Properties ReadProperties(OptionReader& options, Storage& storage, const PathResolver& resolve_path);

}  // namespace lakefold::kafka
