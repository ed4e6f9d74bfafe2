#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lakefold/catalog/report.h"
#include "lakefold/graph/followed_table.h"
#include "lakefold/graph/input.h"
#include "lakefold/graph/project/project.h"
#include "lakefold/graph/sink_definition.h"
#include "lakefold/graph/snapshot_function.h"
#include "lakefold/sql/syntax/statement.h"

namespace lakefold {

// Says what AUTO CDC needs of the decoded changes in a query's result. The names are in lower case.
struct ChangeNeeds {
  bool operator==(const ChangeNeeds&) const = default;

  std::set<std::string> keys;  // If there are none, the changes are mere rows.
  std::set<std::string> sequence;
  bool needs_sent = false;  // Whether a NULL must be told from a cell that was not sent.
};

// A flow is a query whose rows go to a table. A materialized view has one too.
struct Flow {
  TableName name;
  Namespace names;  // The catalog and schema in force where the flow was written.
  Span span;
  std::string text;  // Its statement, namespace and parameters, which change if its meaning does.
  bool once = false;
  LinkedQuery source;
  std::optional<sql::AutoCdc> auto_cdc;
  LinkedQuery version;             // The WITH VERSION query, if a snapshot flow has one.
  SnapshotFunction next_snapshot;  // If set, it takes the place of `source`.
  ChangeNeeds change_needs;  // These are the needs of its own clauses, or of the flows that read its table.

  std::optional<sql::Replacing> replacing;
  std::vector<sql::Identifier> depends_on;  // The flows that must have succeeded before this one starts.
  bool sends_updates = false;               // Whether its sink gets the result rows that each batch changes.
  bool is_ansi = true;

  sql::Session SessionAt(int64_t now_us) const { return {now_us, names.catalog, names.schema, is_ansi}; }
  bool replaces_where() const { return replacing && replacing->where; }
  bool is_snapshot() const { return auto_cdc && auto_cdc->from_snapshot; }
  // Whether the input only serves the lookups of a stream, so that a change of it is no new input.
  bool LooksUp(const Input& input) const { return !input.stream && source.ReadsStream(); }
  // Returns the tables and files that the flow reads, also through views and in its WITH VERSION query.
  std::vector<const Input*> Leaves() const;
};

// A dataset is a table or a view.
struct Dataset {
  TableName name;
  Namespace names;
  sql::CreateDataset syntax;
  std::string text;         // Its statement, namespace and parameters.
  std::vector<Flow> flows;  // ONCE flows come first. A view has one flow, which is never run.
  std::optional<int64_t> trigger_interval_us;  // Without one, a continuous run updates it as input arrives.
  // This is set if its only flow keeps it equal to a table of a database, and in all tables of a mirror.
  std::optional<FollowedTable> followed;
  // The tables of the pipeline that it reads, through views too, and those of the flows that its own depend
  // on.
  std::vector<const Dataset*> upstream;
  std::optional<SinkDefinition> sink;  // If this is set, the dataset is that sink's outbox.
  bool is_ansi = true;
  std::vector<Error> faults;  // In a dry run, what is wrong with its definition. It then has no flows.

  // Returns the name by which users know it, which for an outbox is its sink's.
  TableName PublicName() const;

  bool is_mirrored() const { return followed && !followed->target.empty(); }
  bool follows_database() const { return followed && (followed->database || !is_mirrored()); }
  bool is_view() const { return syntax.kind == sql::DatasetKind::kView; }
  bool is_temporary_view() const { return is_view() && syntax.temporary; }
  bool is_materialized_view() const { return syntax.kind == sql::DatasetKind::kMaterializedView; }
  const Span& span() const { return syntax.name.span; }
  UpdateKind kind() const;
  std::optional<std::string> Property(std::string_view key) const;
};

struct Definitions;
struct WrittenFlow;

// Holds a project's definitions as a graph, checked as far as possible without opening a table or a source.
class Pipeline {
 public:
  Pipeline(const Project& project, Definitions definitions, const Catalog& catalog, int64_t now_us);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  const std::string& name() const { return name_; }
  // Returns the folder of the pipeline's spec file, or empty text if it has none.
  const std::string& folder() const { return folder_; }
  const Namespace& defaults() const { return defaults_; }
  // Returns how long the pipeline's events stay in the event log.
  int64_t event_retention_us() const { return event_retention_us_; }
  // Returns the datasets, each after all that it reads, and otherwise in the order of the text.
  const std::vector<const Dataset*>& datasets() const { return order_; }
  std::vector<TableName> Names() const;

  // Returns the dataset that the name `written` means, or null if the pipeline does not define it.
  // `qualified` is that name with its catalog and schema. A temporary view is in no schema: a bare name finds
  // it before any table, and a qualified name only if it was declared with one. A name after `LIVE.` also
  // finds a dataset in another schema, if no other dataset has that name.
  const Dataset* Find(const sql::Name& written, const TableName& qualified) const;
  // Finds a flow's target as Find() would, except that a dataset with the qualified name always wins.
  const Dataset* FindTarget(const sql::Name& written, const TableName& qualified) const;
  // Returns the pipeline's table or stored view that has exactly this name, or null.
  const Dataset* FindStored(const TableName& name) const;

 private:
  void IndexDatasets();
  void AddStandIns(Definitions& definitions);
  void Attach(WrittenFlow written);
  void LinkFlow(Linker& linker, Dataset& dataset, Flow& flow, SourceCatalog* sources) const;
  void Link(const Catalog& catalog, int64_t now_us, SourceCatalog* sources);
  void Order();
  // Runs `check`. In a dry run, what it throws becomes a fault of `dataset`.
  void Checking(Dataset& dataset, const std::function<void()>& check) const;
  void SupplyColumnRoles();

  std::string name_;
  std::string folder_;
  Namespace defaults_;
  int64_t event_retention_us_ = 0;
  bool keeps_faults_;
  std::vector<Dataset> datasets_;
  std::map<TableName, Dataset*> by_name_;
  std::vector<const Dataset*> order_;
};

// Returns the file and the line of a span, as in `etl/orders.sql:12`.
std::string PlaceOf(const Span& written);

}  // namespace lakefold
