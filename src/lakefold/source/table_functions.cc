#include "lakefold/source/table_functions.h"

#include "lakefold/source/dataframe_source.h"
#include "lakefold/source/kafka_source.h"

namespace lakefold::source {

std::span<const TableFunction> TableFunctions() {
  static constexpr TableFunction kFunctions[] = {
      {"read_kafka", "read_kafka(bootstrapServers => 'host:9092', subscribe => 'topic', ...)", 0, 0,
       KafkaLabel, OpenKafka, true},
      {"spark_dataframe", "spark_dataframe(schema [, batch id])", 1, 2, DataFrameLabel, OpenDataFrame},
  };
  return kFunctions;
}

}  // namespace lakefold::source
