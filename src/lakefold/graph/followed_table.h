#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/catalog/table_name.h"
#include "lakefold/connect/database/database.h"
#include "lakefold/formats/option_reader.h"
#include "lakefold/sql/syntax/statement.h"

namespace lakefold {

struct Dataset;
struct Input;

// The column that is the key of a bag, which is a table whose source has no key.
inline constexpr std::string_view kRowIdColumn = "_row_id";
// The flow into each of a mirror's tables has this name, which outlasts a rename of the table.
inline constexpr const char* kMirrorFlow = "mirror";

// A table of a database or a feed, whose keys a flow takes from that source.
struct FollowedTable {
  // Whether it is a feed's table for which neither the feed nor KEYS names a key. Its update fails.
  bool lacks_keys() const { return !is_bag && source.keys.empty(); }
  // Returns the flow's KEYS, as if they were written at `span`. They are never empty.
  std::vector<sql::Name> KeyNames(const Span& span) const {
    std::vector<sql::Name> names;
    for (const std::string& key :
         is_bag || lacks_keys() ? std::vector{std::string(kRowIdColumn)} : source.keys)
      names.push_back({{key}, span});
    return names;
  }

  SourceTable source;
  bool is_bag = false;
  OptionMap options;  // The table's stream has these options.

  // The rest is set only in a mirror.
  std::string target;                        // The name of its table in the mirror's schema.
  std::shared_ptr<SourceDatabase> database;  // It is null for a feed.
};

// What CREATE STREAMING SCHEMA says.
struct MirrorDefinition {
  Namespace schema;  // The catalog and schema that get its tables.
  Namespace names;   // Those in force where it was written.
  sql::AutoCdc clauses;
  Span span;
};

// Tells what only the sources of a pipeline know.
class SourceCatalog {
 public:
  virtual ~SourceCatalog() = default;

  virtual std::vector<FollowedTable> TablesOf(const MirrorDefinition& mirror) = 0;
  // Describes the one table that `input` streams into `target`.
  virtual FollowedTable TableOf(const Input& input, const Dataset& target) = 0;
};

}  // namespace lakefold
