#include "lakefold/source/table_functions.h"

#include "lakefold/source/kafka_source.h"

namespace lakefold::source {

std::span<const TableFunction> TableFunctions() {
  static constexpr TableFunction kFunctions[] = {
      {"read_kafka", "read_kafka(bootstrapServers => 'host:9092', subscribe => 'topic', ...)", 0, 0,
       KafkaLabel, OpenKafka, true},
  };
  return kFunctions;
}

}  // namespace lakefold::source
