#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/base/arrow.h"
#include "lakefold/base/context.h"

namespace lakefold::delta {
class Snapshot;
}

namespace lakefold::target {

// What a pipeline says of a table.
struct TableDefinition {
  std::string name;  // For messages.
  std::string path;
  // The declared columns, or null. Their field metadata goes into the Delta schema.
  SchemaPtr declared_schema;
  std::string comment;
  std::map<std::string, std::string> properties;
  std::vector<std::string> partition_columns;  // On an AUTO CDC target, only recorded.
};

// How far a flow gets with one batch. It is committed together with the batch's rows.
struct Progress {
  std::string flow;
  std::string offset;             // Replaces the flow's offset. Small; only the flow's runner reads it.
  std::vector<std::string> seen;  // Joins what the flow has seen, such as names of files. May be large.
};

// A Delta table that a pipeline keeps, as of one version, with the hidden state committed beside it.
// It need not exist yet. After each write, won or lost, it stands at the newest version known.
class Table {
 public:
  Table(const Context& context, TableDefinition definition);
  ~Table();

  // From here on the table looks empty and without progress; the next commit makes that true.
  void BeginFullRefresh();

  // Null before the first commit.
  const delta::Snapshot* snapshot() const;
  // Nothing if the flow has never committed.
  std::optional<std::string> Offset(const std::string& flow) const;
  std::vector<std::string> Seen(const std::string& flow) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lakefold::target
