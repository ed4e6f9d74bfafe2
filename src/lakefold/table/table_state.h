#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lakefold/base/arrow.h"
#include "lakefold/base/error.h"
#include "lakefold/base/io/context.h"
#include "lakefold/delta/snapshot.h"
#include "lakefold/table/manifest.h"

namespace lakefold {

// The generated columns of an AUTO CDC target that depend on more than one event: on the end of a version, or
// on cells that an update leaves as they are. The fold sees them as NULL, and `fill` works them out from its
// rows.
struct DerivedColumns {
  std::vector<std::string> names;
  std::function<BatchPtr(const BatchPtr&)> fill;
};

// What a pipeline says of a table.
struct TableDefinition {
  std::string name;  // Messages call the table by this name.
  std::string path;
  // This has the declared columns, or is null. Their field metadata goes into the Delta schema.
  SchemaPtr declared_schema;
  std::string comment;
  std::map<std::string, std::string> properties;
  std::vector<std::string> partition_columns;          // An AUTO CDC target only records them.
  std::map<std::string, std::string> column_comments;  // By lower-case name, if no schema is declared.
  std::optional<Identity> identity;                    // It is one of the declared columns.
  std::set<std::string> not_null_columns;              // By lower-case name, if no schema is declared.
  DerivedColumns derived;
};

// A table at one version: its Delta snapshot, and the hidden state that was committed beside it. The files of
// a version never change, so reading them needs no lock. The table need not exist yet.
class TableState {
 public:
  // Makes the state of a table before its first commit. The context must outlive it. With only a name and a
  // path, `definition` leaves the table's comment and properties as they are.
  TableState(const Context& context, TableDefinition definition)
      : context_(&context), definition_(std::move(definition)) {}

  const Context& context() const { return *context_; }
  const TableDefinition& definition() const { return definition_; }
  // Returns null before the first commit.
  const delta::Snapshot* snapshot() const { return snapshot_ ? &*snapshot_ : nullptr; }
  // Returns the stored columns, or null before the first commit and during a full refresh.
  SchemaPtr schema() const { return snapshot_ && !is_being_refreshed_ ? snapshot_->schema() : nullptr; }
  // During a full refresh the table looks empty and without progress, which its next commit makes true.
  bool is_being_refreshed() const { return is_being_refreshed_; }

  // These three throw if the hidden state is damaged, or no longer fits the rows. A full refresh mends both.
  const Manifest& manifest() const;
  const FlowProgress& Progress(const std::string& flow) const;
  std::vector<std::string> Seen(const std::string& flow) const;
  // Returns the entries of Manifest::erasures, also during a full refresh.
  std::vector<std::string> Erasures() const;

 protected:
  friend class PreparedWrite;
  friend class Turn;
  friend class Draft;

  const Context* context_;
  TableDefinition definition_;
  std::optional<delta::Snapshot> snapshot_;
  Manifest manifest_;
  std::optional<Error> problem_;  // Says why the manifest cannot be used.
  std::optional<Owner> claim_;    // Each write records this owner.
  bool is_being_refreshed_ = false;
  bool is_draft_ = false;  // If so, writes need no change feed, as only their joint result will be committed.
};

// Reads the manifest that `snapshot` names, which is an empty one if it names none.
Manifest ReadManifest(const delta::Snapshot& snapshot);
Manifest ReadManifest(const delta::Snapshot& snapshot, int64_t id);

// Whether the table is a materialized view whose rows no other engine has changed since its latest manifest.
bool IsAsRefreshed(const TableState& table);

// Whether the table has had this write of another application, or a later one.
bool HasApplied(const TableState& table, const delta::Txn& txn);

// Throws if `table` holds what another kind of flow wrote.
void CheckKind(const TableState& table, StoredKind kind);

}  // namespace lakefold
