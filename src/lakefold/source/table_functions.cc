#include "lakefold/source/table_functions.h"

#include "lakefold/source/dataframe_source.h"
#include "lakefold/source/kafka_source.h"
#include "lakefold/source/odbc_source.h"
#include "lakefold/source/postgres_source.h"
#include "lakefold/source/sharing_source.h"

namespace lakefold::source {

std::span<const TableFunction> TableFunctions() {
  static constexpr TableFunction kFunctions[] = {
      {"read_kafka", "read_kafka(bootstrapServers => 'host:9092', subscribe => 'topic', ...)", 0, 0,
       KafkaLabel, OpenKafka, true},
      {"spark_dataframe", "spark_dataframe(schema [, batch id])", 1, 2, DataFrameLabel, OpenDataFrame},
      {"read_odbc", "read_odbc('connection string', table => 'name')", 1, 1, OdbcLabel, OpenOdbc},
      {"read_delta_sharing", "read_delta_sharing('profile.share#share.schema.table', ...)", 1, 1,
       SharedTableLabel, OpenSharedTable},
      {"read_postgres", "read_postgres('schema.table', connection => 'host=db dbname=shop', ...)", 1, 1,
       PostgresLabel, OpenPostgres, true},
  };
  return kFunctions;
}

}  // namespace lakefold::source
