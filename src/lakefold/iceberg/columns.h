#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <string>
#include <vector>

#include "lakefold/delta/protocol/table_config.h"

namespace lakefold::iceberg {

// The id and the type that Iceberg's readers know a field by.
struct KnownField {
  int id = 0;
  std::string type;  // For a field with parts, this is `struct`, `list` or `map`.
};

// The keys are the fields' paths in data files, as JSON pointers.
using KnownFields = std::map<std::string, KnownField>;

// A column of the table itself that has no parts.
struct PlainColumn {
  std::string name_in_files;
  int id = 0;
  TypePtr type;
};

// A table's columns in Iceberg's terms. A column without a type is left out, as it is of data files.
struct MappedColumns {
  // With column mapping, fields have Delta's ids. Otherwise they keep those in `known`, and new ones get ids
  // after `last_id`. Throws kUnsupportedFeature if the table has a type that Iceberg lacks.
  MappedColumns(const delta::TableConfig& config, const KnownFields& known, int last_id);

  nlohmann::json fields = nlohmann::json::array();  // Those of the schema.
  nlohmann::json name_mapping =
      nlohmann::json::array();  // By this, readers find fields in files without ids.
  nlohmann::json partition_spec = nlohmann::json::array();
  std::vector<PlainColumn> plain;
  std::vector<PlainColumn> partitions;
  KnownFields ids;
  int last_id = 0;
  bool extends_known =
      true;  // Whether each of `known` is still there, under its id and with a type that holds it.
};

inline constexpr int kFirstPartitionId = 1000;

}  // namespace lakefold::iceberg
