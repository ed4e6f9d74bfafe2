#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "lakefold/graph/definitions.h"

namespace lakefold::python {

// A query of Python's, with what was in force where it was made.
struct GuestQuery {
  sql::QueryPtr query;
  Namespace names;
  bool is_ansi = true;
};

// A pipeline's definitions while Python is still adding to them. The query of a flow may be a function that
// has not been called yet; it is called when something first needs that query.
class Drafts {
 public:
  using Function = std::function<GuestQuery()>;

  // `definitions` are those of the SQL files.
  Drafts(const Project& project, const Catalog& catalog, int64_t now_us, Definitions definitions)
      : project_(project), catalog_(catalog), now_us_(now_us), definitions_(std::move(definitions)) {}

  // Adds the statements of a script. Returns false if a dry run has noted a fault in their place.
  bool Add(const sql::SourcePtr& script, const ScriptStart& start);
  // Throws the error, unless a dry run lists it under that name.
  void AddFault(const std::string& name, const Error& error) {
    definitions_.AddFault({project_.defaults.catalog, project_.defaults.schema, name}, error);
  }
  // Makes the last flow's query a placeholder for what `function` will give. If that reads a stream and
  // `may_stream`, the flow's materialized view becomes a streaming table.
  void Defer(Function function, bool may_stream);
  Flow& last_flow() { return definitions_.flows.back().flow; }
  Dataset& last_dataset() { return definitions_.datasets.back(); }

  // Returns the datasets that `query` reads, directly or not, as a pipeline, or null if there are none.
  std::unique_ptr<Pipeline> PartFor(const sql::QueryPtr& query, const Namespace& names);
  // Returns a pipeline of all datasets, without their flows.
  const Pipeline& Outline();
  // Returns the dataset whose function is running, or null.
  const Dataset* BeingDefined();
  // Calls the remaining functions, and returns the complete definitions.
  Definitions Finish();

 private:
  struct Deferred {
    Function function;
    bool may_stream;
  };

  void Call(size_t flow);
  void Gather(const LinkedQuery& query, std::set<TableName>& needed);
  void Gather(const TableName& dataset, std::set<TableName>& needed);
  void Gather(const sql::QueryPtr& query, const Namespace& names, std::set<TableName>& needed);
  Error Cycle(size_t flow) const;

  const Project& project_;
  const Catalog& catalog_;
  const int64_t now_us_;
  Definitions definitions_;
  std::map<size_t, Deferred> deferred_;  // By the position of the flow among the definitions.
  std::vector<size_t> being_called_;
  std::unique_ptr<Pipeline> outline_;
  std::multimap<TableName, size_t> flows_by_target_;  // The positions of the flows, as of the outline.
};

}  // namespace lakefold::python
