#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lakefold/catalog/workspace.h"
#include "lakefold/connect/database/database.h"

namespace lakefold {

// Returns the path of one of a mirror's own files, which lie beside the folders of its tables.
std::string MirrorFile(const Workspace& workspace, const Namespace& schema, std::string_view name);

// Returns the JSON in such a file, or an empty object if there is no file.
nlohmann::json ReadMirrorFile(Storage& storage, const std::string& path);

// What the events of a feed have shown so far.
struct FeedListing {
  std::optional<Position> position;
  std::vector<std::string> seen;
  KeysByTable tables;
};

// A mirror's list of which table of its source each of its own tables follows.
struct Roster {
  static constexpr std::string_view kFile = "_mirror.json";

  struct Entry {
    SourceTable source;
    bool is_bag = false;
    // An option such as excludeColumns goes on applying to the table under these names, which it has had.
    std::set<std::vector<std::string>> former_names;
    bool is_retired = false;  // Whether the source's table is gone or left out. Its rows stay.
  };

  // Returns an empty roster for a schema that is no mirror yet.
  static Roster Read(const Workspace& workspace, const Namespace& schema);
  // Does nothing if the stored roster is the same.
  void Write(const Workspace& workspace, const Namespace& schema) const;

  // Returns a name that no entry has, for a table that joins. If it `has_namesake` in another of the source's
  // schemas, that name starts with its schema.
  std::string FreeNameFor(const SourceTable& table, bool has_namesake) const;

  std::string function;                 // The table function that reads the database. It is empty for a feed.
  std::string connection;               // It has no secret.
  std::map<std::string, Entry> tables;  // By the name of the mirror's table.
  std::set<std::string>
      matched_patterns;  // The entries of options that have matched something in the source.
  FeedListing feed;
};

}  // namespace lakefold
