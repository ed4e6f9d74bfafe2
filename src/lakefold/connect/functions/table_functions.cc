#include "lakefold/connect/functions/table_functions.h"

#include "lakefold/connect/functions/dataframe_source.h"
#include "lakefold/connect/functions/rate_source.h"
#include "lakefold/connect/kafka/kafka_source.h"
#include "lakefold/connect/mysql/mysql_database.h"
#include "lakefold/connect/mysql/mysql_source.h"
#include "lakefold/connect/odbc/odbc_source.h"
#include "lakefold/connect/postgres/postgres_database.h"
#include "lakefold/connect/postgres/postgres_source.h"
#include "lakefold/connect/sharing/sharing_source.h"

namespace lakefold {
namespace {

std::optional<LostInput> LostDataFrames(const Context& /*context*/, const FunctionCall& /*call*/,
                                        const PastReading& /*past*/) {
  return LostInput{"the DataFrames that were applied cannot be read again"};
}

std::optional<LostInput> LostDatabaseRows(const Context& /*context*/, const FunctionCall& /*call*/,
                                          const PastReading& /*past*/) {
  return LostInput{"the database gives only its present rows, and no longer their earlier values and changes",
                   true};
}

// The rows are made up, so none are worth keeping.
std::optional<LostInput> NothingLost(const Context& /*context*/, const FunctionCall& /*call*/,
                                     const PastReading& /*past*/) {
  return std::nullopt;
}

std::string RateLabel(const FunctionCall& /*call*/) { return "rate"; }

}  // namespace

std::span<const TableFunction> TableFunctions() {
  static constexpr TableFunction kFunctions[] = {
      {"read_kafka", "read_kafka(bootstrapServers => 'host:9092', subscribe => 'topic', ...)", 0, 0,
       KafkaLabel, OpenKafka, FindLostMessages, true, KafkaLabel, false, nullptr, ProbeKafka,
       FindWaitingMessages},
      {"spark_dataframe", "spark_dataframe(schema [, batch id])", 1, 2, DataFrameLabel, OpenDataFrame,
       LostDataFrames},
      {"read_rate", "read_rate(rowsPerSecond => 10)", 0, 0, RateLabel, OpenRate, NothingLost},
      {"read_odbc", "read_odbc('connection string', table => 'name')", 1, 1, OdbcLabel, OpenOdbc,
       LostDatabaseRows},
      {"read_delta_sharing", "read_delta_sharing('profile.share#share.schema.table', ...)", 1, 1,
       SharedTableLabel, OpenSharedTable, FindLostSharedVersions},
      {"read_postgres", "read_postgres('schema.table', connection => 'host=db dbname=shop', ...)", 1, 1,
       PostgresLabel, OpenPostgres, LostDatabaseRows, true, DescribePostgresServer, true,
       OpenPostgresDatabase},
      {"read_mysql", "read_mysql('database.table', connection => 'mysql://user@host:3306', ...)", 1, 1,
       MySqlLabel, OpenMySql, LostDatabaseRows, true, DescribeMySqlServer, true, OpenMySqlDatabase},
  };
  return kFunctions;
}

}  // namespace lakefold
