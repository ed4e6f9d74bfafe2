#include "lakefold/connect/kafka/options.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "lakefold/base/secrets.h"
#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/formats/errors.h"
#include "lakefold/sql/values/regex.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::kafka {
namespace {

std::set<Partition> ParseAssignment(const std::string& text) {
  std::set<Partition> partitions;
  try {
    using Assignment = std::map<std::string, std::vector<int32_t>>;
    for (const auto& [topic, numbers] : nlohmann::json::parse(text).get<Assignment>()) {
      for (const int32_t number : numbers) partitions.insert({topic, number});
    }
  } catch (const nlohmann::json::exception&) {
    throw InvalidOption("assign", R"(partitions by topic, as in {"orders": [0, 1]})", text);
  }
  return partitions;
}

// `side` is "starting" or "ending". Of its three options, the first that is given counts, as in Spark.
std::optional<Bound> ReadBound(OptionReader& options, const std::string& side) {
  const auto time = options.Text(side + "Timestamp");
  const auto times = options.Text(side + "OffsetsByTimestamp");
  const auto offsets = options.Text(side + "Offsets");
  if (time) {
    Bound bound{side + "Timestamp", true, ParseInteger(Trim(*time))};
    if (const auto time_us = ParseTimestamp(Trim(*time)); time_us && !bound.everywhere)
      bound.everywhere = *time_us / 1000;
    if (bound.everywhere.value_or(-1) < 0)
      throw InvalidOption(bound.option, "a time, or milliseconds since 1970", *time);
    return bound;
  }
  if (!times && !offsets) return std::nullopt;
  Bound bound{side + (times ? "OffsetsByTimestamp" : "Offsets"), times.has_value()};
  const std::string_view text = Trim(times ? *times : *offsets);
  if (sql::IsOneOf(text, "earliest latest")) {
    bound.everywhere = EqualsIgnoreCase(text, "latest") ? kLatest : kEarliest;
  } else if (const auto parsed = ParseOffsets(text)) {
    bound.by_partition = *parsed;
  } else {
    throw InvalidOption(bound.option, R"(earliest, latest, or as in {"orders": {"0": 23, "1": -2}})", text);
  }
  return bound;
}

}  // namespace

Properties ReadProperties(OptionReader& options, Storage& storage, const PathResolver& resolve_path) {
  Properties written = options.WithPrefix("kafka.");
  if (const auto servers = options.Text("bootstrapServers")) written["bootstrap.servers"] = *servers;
  if (written.contains("auto.offset.reset"))
    throw Error(kInvalidOption, "kafka.auto.offset.reset is not supported").Help("use startingOffsets");
  Properties properties = FromJava(written);
  if (const auto path = options.Text("configFile"))
    properties.merge(FromJava(ParseProperties(storage.Read(resolve_path(*path)))));
  properties.merge(FromJava(PropertiesInEnvironment()));
  for (auto& [name, value] : properties) {
    if (name.ends_with(".password") || name.ends_with(".secret") || name == "ssl.key.pem") KeepSecret(value);
    if (name.ends_with(".location") && value.starts_with('/')) value = resolve_path(value);
  }
  if (Trim(properties["bootstrap.servers"]).empty())
    throw Error(kInvalidOption, "the address of a Kafka broker is missing")
        .Help("give the option bootstrapServers or kafka.bootstrap.servers, as in 'host:9092'");
  return properties;
}

Subscription Subscription::Read(OptionReader& options) {
  Subscription subscription{.pattern = options.Text("subscribePattern")};
  for (const std::string& topic : options.List("subscribe")) subscription.topics.insert(topic);
  if (const auto assignment = options.Text("assign")) subscription.partitions = ParseAssignment(*assignment);
  if (int{subscription.pattern.has_value()} + int{!subscription.topics.empty()} +
          int{!subscription.partitions.empty()} !=
      1)
    throw Error(kInvalidOption, "read_kafka needs exactly one of subscribe, subscribePattern and assign");
  return subscription;
}

bool Subscription::Covers(const Partition& partition) const {
  if (!pattern) return topics.contains(partition.topic) || partitions.contains(partition);
  const bool is_internal =
      sql::IsOneOf(partition.topic, "__consumer_offsets __transaction_state __share_group_state");
  return !is_internal && sql::Regex(fmt::format(R"(\A(?:{})\z)", *pattern)).Matches(partition.topic);
}

std::string Subscription::ToString() const {
  std::vector<std::string> names(topics.begin(), topics.end());
  for (const Partition& partition : partitions)
    names.push_back(fmt::format("{}-{}", partition.topic, partition.number));
  return pattern.value_or(sql::Join(names, ","));
}

ReadOptions ReadKafkaOptions(OptionReader& options, Storage& storage, const PathResolver& resolve_path) {
  // These only tune how Spark spreads and paces its work.
  for (const char* name :
       {"minPartitions", "maxRecordsPerPartition", "minOffsetsPerTrigger", "maxTriggerDelay", "groupIdPrefix",
        "fetchOffset.numRetries", "fetchOffset.retryIntervalMs", "kafkaConsumer.pollTimeoutMs"}) {
    options.Text(name);
  }
  return {Subscription::Read(options),
          ReadBound(options, "starting"),
          ReadBound(options, "ending"),
          options.Integer("maxOffsetsPerTrigger", 1),
          options.Flag("failOnDataLoss").value_or(true),
          options.Flag("includeHeaders").value_or(false),
          options.Choice("startingOffsetsByTimestampStrategy", {"error", "latest"}) == 1U,
          ReadProperties(options, storage, resolve_path)};
}

}  // namespace lakefold::kafka
