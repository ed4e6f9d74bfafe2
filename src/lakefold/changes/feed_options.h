#pragma once

#include <arrow/type.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/base/avro/registry.h"
#include "lakefold/changes/wire_type.h"
#include "lakefold/formats/option_reader.h"
#include "lakefold/formats/options.h"

namespace lakefold {

// Recognises Debezium's stand-in for a value that it does not have, in all forms that it takes in JSON.
class Placeholder {
 public:
  explicit Placeholder(std::string text);

  bool Matches(const JsonNode& value) const;

 private:
  std::string text_;
  std::string base64_;
  std::string hex_;
  std::string uuid_;
  std::string hstore_;
  std::string byte_values_;
};

struct GoldenGateNames {
  std::string table = "table";
  std::string op_type = "op_type";
  std::string op_ts = "op_ts";
  std::string pos = "pos";
  std::string primary_keys = "primary_keys";
  std::vector<std::string> operations = {"I", "U", "D", "T"};
};

// These say how AWS DMS has been set to write its files. A column's name is empty if it has not been given.
struct DmsOptions {
  std::optional<bool> has_header;
  std::optional<std::string> null_value;
  std::string timestamp_column;
  std::string sequence_column;
};

// Holds what the user has said of a feed of changes.
struct FeedOptions {
  FeedOptions(std::string_view format, OptionReader& reader);

  // Returns the type that the user has given a whole column, or null.
  const arrow::DataType* DeclaredType(std::string_view column) const;
  bool is_debezium() const { return !golden_gate && !dms; }
  // Whether several tables of one name are taken, so that `_table` must give their qualified names.
  bool takes_namesakes() const;
  bool IsUnavailable(const JsonNode& value) const { return placeholder && placeholder->Matches(value); }

  SchemaPtr schema;  // Null if it is inferred.
  std::vector<SchemaHint> hints;
  Evolution evolution = Evolution::kAddNewColumns;
  std::vector<std::string> tables;
  std::vector<std::string> keys;
  std::vector<std::string> excluded_columns;  // These are patterns.
  bool lists_tables = false;
  bool passes_malformed = false;  // Whether a record that is no change event is left out, with a warning.

  std::optional<GoldenGateNames> golden_gate;
  std::optional<DmsOptions> dms;
  std::optional<Placeholder> placeholder;

  // The other fields are Debezium's alone.
  std::shared_ptr<avro::Registry> registry;
  bool has_partial_snapshots = false;
  bool logs_whole_rows = false;
  bool flattened = false;
  std::optional<Encoding> decimal_encoding;
  std::optional<Encoding> timestamp_unit;
};

}  // namespace lakefold
