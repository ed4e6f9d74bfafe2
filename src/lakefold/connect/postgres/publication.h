#pragma once

#include <optional>
#include <string>

#include "lakefold/connect/postgres/replica_identity.h"

namespace lakefold::postgres {

// Returns `lakefold_public_orders_` or the like and a digest, within the server's 63 lower-case bytes.
std::string PublicationName(const std::string& table);

// Manages the publication through which a table is read, which need not exist yet. It never leaves the
// table's own UPDATE and DELETE statements failing. Refusals throw kNotReplicable.
class Publication {
 public:
  // `is_named_by_lakefold` says that the user did not choose `name`. The connection must outlive this object.
  Publication(Connection& connection, const TableDescription& table, ReplicaIdentity identity,
              std::string name, bool is_named_by_lakefold);

  // Mends a publication of lakefold's under which the table's updates fail, or else takes the table out of
  // it. Throws if the table cannot be published as it is. If `is_plan`, the server is left unchanged.
  void SpareWriters(bool is_plan);

  // Whether the publication sends stored generated columns, or will once it has been made or mended.
  bool SendsStoredColumns() const;

  // Returns an id of the table's place in the publication, which differs if the table is taken out and put
  // back, or an empty text if it has none. Throws if the publication leaves out some of the table's changes.
  std::string Membership() const;
  // Whether it was SpareWriters() that ended this membership.
  bool HasWithdrawn(const std::string& membership) const;

  // Returns the statement that publishes the table, if it is needed and this session may not run it.
  std::optional<std::string> StatementForOwner() const;

  // Makes the publication if there is none, and adds the table to one of lakefold's. Returns the membership.
  std::string Publish();

 private:
  struct State {
    bool sends_stored_columns;
    bool may_alter;
    bool is_lakefolds;
    std::string comment;
  };
  struct Member {
    std::string id;
    bool has_all_changes;
  };

  std::optional<State> Look() const;
  std::optional<Member> FindMember() const;
  bool WillMend(const State& state) const;
  std::string SendStoredStatement() const;
  std::string PublishStatement(const std::optional<State>& state) const;
  Error Withdraw(const State& state, const Member& member, bool is_plan);

  Connection& connection_;
  const uint32_t table_oid_;
  const std::string table_name_;
  const std::string table_target_;
  const bool is_partitioned_;
  const std::string name_;
  const bool is_named_by_lakefold_;
  const bool has_generated_option_;
  const ReplicaIdentity identity_;
};

}  // namespace lakefold::postgres
