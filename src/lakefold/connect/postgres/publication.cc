#include "lakefold/connect/postgres/publication.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/digest.h"
#include "lakefold/base/text.h"
#include "lakefold/connect/errors.h"
#include "lakefold/connect/postgres/server_role.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::postgres {
namespace {

// Row filters and column lists came with version 15, so they are read as JSON, where a column may be absent.
constexpr std::string_view kMembershipQuery = R"(
  SELECT concat_ws('/', p.oid, r.oid), pubinsert AND pubupdate AND pubdelete AND pubtruncate
         AND coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NULL
  FROM pg_publication p LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = {0}
  WHERE pubname = {1} AND {0} IN (SELECT relid FROM pg_get_publication_tables(pubname)))";

// The third column says whether the publication is just as lakefold would make it for this table.
constexpr std::string_view kPublicationQuery = R"(
  SELECT to_jsonb(p) ->> 'pubgencols' = 's', pg_has_role(pubowner, 'USAGE') AND NOT pg_is_in_recovery(),
         pubviaroot AND ARRAY(SELECT prrelid FROM pg_publication_rel WHERE prpubid = p.oid) = ARRAY[{0}::oid]
           AND (SELECT count(*) FROM pg_get_publication_tables(pubname)) = 1,
         obj_description(oid, 'pg_publication')
  FROM pg_publication p WHERE pubname = {1})";

// A publication's comment gets this line, from which every flow that reads it learns what has happened.
std::string WithdrawalLine(const std::string& membership) {
  return fmt::format("lakefold took a table out, as its updates were failing ({}).\n", membership);
}

}  // namespace

std::string PublicationName(const std::string& table) {
  constexpr size_t kReadableBytes = 36;
  std::string readable = ToLower(table).substr(0, kReadableBytes);
  std::ranges::replace_if(
      readable, [](char byte) { return !sql::IsLetter(byte) && !sql::IsDigit(byte); }, '_');
  return fmt::format("lakefold_{}_{}", readable, Digest(table));
}

Publication::Publication(Connection& connection, const TableDescription& table, ReplicaIdentity identity,
                         std::string name, bool is_named_by_lakefold)
    : connection_(connection),
      table_oid_(table.oid),
      table_name_(table.name),
      table_target_(table.Target()),
      is_partitioned_(table.kind == 'p'),
      name_(std::move(name)),
      is_named_by_lakefold_(is_named_by_lakefold),
      has_generated_option_(connection.server_version() >= kVersionWithGeneratedColumns),
      identity_(std::move(identity)) {}

std::optional<Publication::State> Publication::Look() const {
  const std::vector<Connection::Row> rows =
      connection_.Query(fmt::format(kPublicationQuery, table_oid_, QuoteText(name_)));
  if (rows.empty()) return std::nullopt;
  const Connection::Row& row = rows.front();
  const bool has_own_comment = row[3].starts_with("lakefold ");
  return State{row[0] == "t", row[1] == "t", is_named_by_lakefold_ || row[2] == "t" || has_own_comment,
               row[3]};
}

std::optional<Publication::Member> Publication::FindMember() const {
  if (!Look()) return std::nullopt;
  const std::vector<Connection::Row> rows =
      connection_.Query(fmt::format(kMembershipQuery, table_oid_, QuoteText(name_)));
  return rows.empty() ? std::nullopt : std::optional(Member{rows[0][0], rows[0][1] == "t"});
}

// A publication that the user has named may have other subscribers, so it is changed only if it must be.
bool Publication::WillMend(const State& state) const {
  return has_generated_option_ && !state.sends_stored_columns && state.may_alter && state.is_lakefolds &&
         (is_named_by_lakefold_ || identity_.needs_stored_columns);
}

bool Publication::SendsStoredColumns() const {
  if (!has_generated_option_) return false;
  const std::optional<State> state = Look();
  return !state || state->sends_stored_columns || WillMend(*state);
}

std::string Publication::SendStoredStatement() const {
  return fmt::format("ALTER PUBLICATION {} SET (publish_generated_columns = stored)", QuoteName(name_));
}

void Publication::SpareWriters(bool is_plan) {
  const std::optional<State> state = Look();
  if (identity_.defect) {
    const std::optional<Member> member = FindMember();
    throw state && member ? Withdraw(*state, *member, is_plan) : *identity_.defect;
  }
  if (!state || state->sends_stored_columns) return;
  if (WillMend(*state)) {
    if (!is_plan) connection_.Query(SendStoredStatement());
  } else if (identity_.needs_stored_columns) {
    throw Unreplicable(
        fmt::format("the publication {} lacks the generated columns that identify the rows of {}, "
                    "whose UPDATE and DELETE fail in it",
                    name_, table_name_),
        "have the publication's owner run: " + SendStoredStatement());
  }
}

Error Publication::Withdraw(const State& state, const Member& member, bool is_plan) {
  const std::string statement =
      fmt::format("ALTER PUBLICATION {} DROP TABLE {}", QuoteName(name_), table_target_);
  if (is_plan || !state.is_lakefolds || !state.may_alter) {
    return identity_.defect->Note(
        fmt::format("it is in the publication {}, so they are failing now; {} ends that", name_, statement));
  }
  connection_.Query(fmt::format("{}; COMMENT ON PUBLICATION {} IS {}", statement, QuoteName(name_),
                                QuoteText(WithdrawalLine(member.id) + state.comment)));
  return identity_.defect->Note(
      fmt::format("they were failing, so the table has been taken out of the publication {}", name_));
}

std::string Publication::Membership() const {
  const std::optional<Member> member = FindMember();
  if (!member || member->has_all_changes) return member ? member->id : "";
  throw Unreplicable(fmt::format("the publication {} leaves out some changes of {}", name_, table_name_),
                     "use one that publishes all operations, rows and columns");
}

bool Publication::HasWithdrawn(const std::string& membership) const {
  const std::optional<State> state = Look();
  return state && state->comment.find(WithdrawalLine(membership)) != std::string::npos;
}

// With publish_generated_columns, a stored column that is added later cannot make updates fail either.
std::string Publication::PublishStatement(const std::optional<State>& state) const {
  if (state) return fmt::format("ALTER PUBLICATION {} ADD TABLE {}", QuoteName(name_), table_target_);
  return fmt::format("CREATE PUBLICATION {} FOR TABLE {} WITH (publish_via_partition_root{})",
                     QuoteName(name_), table_target_,
                     has_generated_option_ ? ", publish_generated_columns = stored" : "");
}

std::optional<std::string> Publication::StatementForOwner() const {
  if (FindMember()) return std::nullopt;
  const std::optional<State> state = Look();
  const Connection::Row rights = connection_.QueryRow(
      fmt::format("SELECT pg_has_role(relowner, 'USAGE') AND NOT pg_is_in_recovery(), "
                  "has_database_privilege(current_database(), 'CREATE') FROM pg_class WHERE oid = {}",
                  table_oid_));
  const bool may_run =
      rights[0] == "t" && (state ? state->is_lakefolds && state->may_alter : rights[1] == "t");
  return may_run ? std::nullopt : std::optional(PublishStatement(state));
}

std::string Publication::Publish() {
  if (std::string membership = Membership(); !membership.empty()) return membership;
  const std::optional<State> state = Look();
  const std::string statement = PublishStatement(state);
  if (identity_.leaves_new_partitions_without) {
    throw Unreplicable(
        fmt::format(
            "{} has no primary key that a new partition could use as its replica identity, so UPDATE and "
            "DELETE would fail on each new one",
            table_name_),
        "give it one that is not deferrable; or if you set REPLICA IDENTITY on each new partition, run: " +
            statement);
  }
  const std::string help = "have the table's owner run: " + statement;
  if (state && !state->is_lakefolds) {
    const Error error = Unreplicable(fmt::format("the publication {} lacks {}", name_, table_name_), help);
    throw is_partitioned_ ? error.Note("for a partitioned table, it also needs publish_via_partition_root")
                          : error;
  }
  if (IsStandby(connection_))
    throw Unreplicable(fmt::format("the server is a standby, and cannot publish {}", table_name_),
                       "have the table's owner run on the primary: " + statement);
  try {
    connection_.Query(state ? statement
                            : fmt::format("{}; COMMENT ON PUBLICATION {} IS 'lakefold made this.'", statement,
                                          QuoteName(name_)));
  } catch (const Error& error) {
    // Another stream or run may have been first.
    if (!state && Look()) return Publish();
    if (Membership().empty()) throw error.code() == kAccessDenied ? error.Help(help) : error;
  }
  return Membership();
}

}  // namespace lakefold::postgres
