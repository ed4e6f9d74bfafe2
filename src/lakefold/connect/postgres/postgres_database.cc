#include "lakefold/connect/postgres/postgres_database.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/connect/database/kept_session.h"
#include "lakefold/connect/postgres/cut.h"
#include "lakefold/connect/postgres/log_reader.h"
#include "lakefold/connect/postgres/offset.h"
#include "lakefold/connect/postgres/publication.h"
#include "lakefold/connect/postgres/server_role.h"
#include "lakefold/connect/postgres/slot_use.h"
#include "lakefold/connect/postgres/table_list.h"

namespace lakefold {
namespace postgres {
namespace {

// Each row is a statement that the server needs, or NULL. Amazon's RDS has a role in place of the attribute.
// A mirror takes one slot and, for a moment, a second for a snapshot.
constexpr std::string_view kSettingsQuery = R"(
SELECT CASE WHEN current_setting('wal_level') <> 'logical'
  THEN 'ALTER SYSTEM SET wal_level = logical;  -- Then restart the server.' END
UNION ALL SELECT CASE WHEN current_setting(name)::int < used + 2
  THEN format('ALTER SYSTEM SET %s = %s;  -- Then restart the server.', name, used + 10) END
  FROM (VALUES ('max_replication_slots', (SELECT count(*) FROM pg_replication_slots
                                          WHERE NOT temporary AND slot_name NOT LIKE 'lakefold%')),
               ('max_wal_senders', 0)) AS limits (name, used)
UNION ALL SELECT CASE WHEN NOT rolsuper AND NOT rolreplication AND NOT EXISTS (
    SELECT FROM pg_roles r WHERE r.rolname = 'rds_replication' AND pg_has_role(r.oid, 'USAGE'))
  THEN format('ALTER ROLE %I REPLICATION;', rolname) END FROM pg_roles WHERE rolname = current_user
UNION ALL SELECT CASE WHEN pg_is_in_recovery() AND current_setting('hot_standby_feedback') = 'off'
  THEN 'ALTER SYSTEM SET hot_standby_feedback = on; SELECT pg_reload_conf();' END)";

constexpr std::string_view kGrantsQuery = R"(
SELECT CASE WHEN NOT has_schema_privilege(relnamespace, 'USAGE')
    THEN format('GRANT USAGE ON SCHEMA %s TO %I;', relnamespace::regnamespace, current_user) END,
  CASE WHEN NOT has_table_privilege(oid, 'SELECT')
    THEN format('GRANT SELECT ON %s.%I TO %I;', relnamespace::regnamespace, relname, current_user) END,
  CASE WHEN row_security_active(oid) THEN format('ALTER ROLE %I BYPASSRLS;', current_user) END, relkind
FROM pg_class WHERE oid = {})";

constexpr std::string_view kUnreadPublicationsQuery = R"(
  SELECT pubname FROM pg_publication WHERE pg_has_role(pubowner, 'USAGE') AND NOT pg_is_in_recovery() AND NOT EXISTS (
    SELECT FROM pg_replication_slots WHERE database = current_database() AND plugin = 'pgoutput' AND NOT temporary))";

constexpr std::string_view kHeldLogQuery = R"(
  SELECT slot_name, coalesce(greatest({} - restart_lsn, 0), 0)::bigint FROM pg_replication_slots
  WHERE database = current_database() AND NOT temporary)";

class PostgresDatabase final : public SourceDatabase {
 public:
  explicit PostgresDatabase(OptionReader options)
      : address_(TakeAddress(options)),
        publication_(options.Text("publication")),
        enough_changes_(options.Integer("maxRowsPerTrigger", 1).value_or(LogRange::kUsualChanges)) {}

  DatabaseLogin Login() const override {
    DatabaseLogin login{.connection = PublicConnectionString(address_),
                        .every_table = "*.*",
                        .password_variable = "PGPASSWORD"};
    for (const auto& [keyword, value] : address_) {
      if (keyword == "dbname") login.database = value;
      if (keyword == "password") login.password = value;
    }
    return login;
  }

  // A table that inherits from another is mirrored by itself.
  OptionMap OptionsOfMirror() const override { return {{"only", "true"}, {"unloggedDeletes", "truncate"}}; }

  std::vector<SourceTable> ListTables(const TableChoice& choice) override {
    std::vector<SourceTable> tables = session_.Use(ListUsersTables);
    std::erase_if(tables, [&](const SourceTable& table) { return !choice.Takes(table.qualified); });
    return tables;
  }

  SourceTable FindTable(const std::string& reference) override {
    return session_.Use([&](Connection& session) { return FindSourceTable(session, reference); });
  }

  std::string IdOf(const Position& position) const override { return Offset::Of(position).table_id; }

  std::vector<std::string> MissingStatements(const TableChoice& /*choice*/,
                                             std::span<const SourceTable> joining) override {
    std::vector<std::string> statements;
    const auto add = [&](const std::string& statement) {
      if (!statement.empty() && std::ranges::count(statements, statement) == 0)
        statements.push_back(statement);
    };
    session_.Use([&](Connection& session) {
      for (const Connection::Row& row : session.Query(std::string(kSettingsQuery))) add(row[0]);
      for (const SourceTable& table : joining) {
        const uint32_t oid = Offset{.table_id = table.id}.table_oid();
        for (const Connection::Row& row : session.Query(fmt::format(kGrantsQuery, oid))) {
          std::for_each(row.begin(), row.end() - 1, add);
          const TableDescription outline{.oid = oid, .name = table.reference, .kind = row.back().front()};
          const auto statement = table.why_not_logged.empty()
                                     ? PublicationOf(session, outline).StatementForOwner()
                                     : std::nullopt;
          if (statement) add(*statement + ";");
        }
      }
    });
    return statements;
  }

  void Prepare(const SourceTable& listed) override {
    session_.Use([&](Connection& session) {
      const TableDescription table = DescribeTable(session, listed.reference);
      if (listed.why_not_logged.empty()) {
        Publication publication = PublicationOf(session, table);
        publication.SpareWriters(false);
        publication.Publish();
        return;
      }
      for (const Connection::Row& row :
           session.Query(fmt::format("SELECT pubname FROM pg_publication p JOIN pg_publication_rel ON "
                                     "prpubid = p.oid WHERE prrelid = {}",
                                     table.oid))) {
        if (IsNamedByLakefold(row[0]))
          Publication(session, table, DescribeReplicaIdentity(session, table), row[0], true)
              .SpareWriters(false);
      }
    });
  }

  std::string Activity() override {
    constexpr int kLogBytesToNotice = 24;  // As a power of 2.
    const CutEnd now = Present();
    return fmt::format("{} {}", now.transactions, now.lsn >> kLogBytesToNotice);
  }

  WaitingInput FindWaiting(const Position& position) override {
    const Offset offset = Offset::Of(position);
    const CutEnd now = Present();
    WaitingInput waiting;
    if (now.transactions != offset.transactions && now.lsn > offset.lsn)
      waiting.log_bytes = static_cast<int64_t>(now.lsn - offset.lsn);
    session_.Use([&](Connection& session) {
      for (const Connection::Row& row : session.Query(fmt::format(kHeldLogQuery, kEndOfLog))) {
        if (row[0] == offset.slot || IsNamedByLakefold(row[0]))
          waiting.held_log_bytes[row[0]] = std::stoll(row[1]);
      }
    });
    return waiting;
  }

  std::optional<Position> PassIdle(const Position& position, const MirrorCut& mirror) override {
    Offset offset = Offset::Of(position);
    if (offset.stamp.empty() || offset.needs_copy || offset.is_abandoned) return std::nullopt;
    std::optional<Connection> session;
    const auto connect = [&]() -> Connection& { return session ? *session : session.emplace(address_); };
    const ServerCut cut(&mirror.reader, address_, connect);
    const CutEnd end = cut.End(offset.transactions);
    const Slot slot(address_, offset.slot);
    const auto [released, timeline] = *mirror.reader.Once("slot " + offset.slot, [&] {
      return std::pair(slot.Released(connect()), TimelineOf(connect(), address_));
    });
    if (!released || *released > offset.lsn || offset.lsn > end.lsn || timeline != offset.timeline ||
        cut.StampOf(offset.table_oid()) != offset.stamp)
      return std::nullopt;
    if (!end.HasNewsFor(offset.lsn, offset.transactions)) return position;
    if (MayEndWithinRecord(end.lsn)) return std::nullopt;
    const auto fellows = [&] {
      SlotUse use(address_, offset.slot, mirror.slots, false);
      use.LookAtSlot(connect());
      return use.Fellows(offset.lsn);
    };
    while (offset.lsn < end.lsn) {
      const auto log = SharedLog(slot, offset.table_oid(), offset.publication,
                                 {offset.lsn, end.lsn, enough_changes_}, {&mirror.reader, fellows});
      if (!log || log->changed.contains(offset.table_oid())) return std::nullopt;
      offset.lsn = log->end;
    }
    offset.transactions = end.transactions;
    return offset.ToPosition();
  }

  std::optional<Position> Abandoned(const Position& position, int64_t most_bytes) override {
    Offset offset = Offset::Of(position);
    const auto holds_too_much = [&](Connection& session) {
      return ParseLsn(session.QueryRow(fmt::format("SELECT {}", kEndOfLog))[0]) > offset.lsn + most_bytes;
    };
    if (offset.slot.empty() || std::exchange(offset.is_abandoned, true) ||
        (most_bytes > 0 && !session_.Use(holds_too_much)))
      return std::nullopt;
    return offset.ToPosition();
  }

  void ReleaseLog(const Position& position, const std::shared_ptr<SlotMember>& slots) override {
    SlotUse use(address_, Offset::Of(position).slot, slots, true);
    session_.Use([&](Connection& session) { use.LookAtSlot(session); });
    use.Release();
  }

  // Other warehouses may read the same publications, so those go only with the database's last slot.
  void DropSlot(const std::string& slot) override {
    if (IsNamedByLakefold(slot)) Slot(address_, slot).Drop();
    session_.Use([&](Connection& session) {
      for (const Connection::Row& row : session.Query(std::string(kUnreadPublicationsQuery))) {
        if (IsNamedByLakefold(row[0])) session.Query("DROP PUBLICATION " + QuoteName(row[0]));
      }
    });
  }

 private:
  CutEnd Present() {
    return session_.Use([&](Connection& session) {
      return ServerCut(nullptr, address_, [&]() -> Connection& { return session; }).Present();
    });
  }

  Publication PublicationOf(Connection& session, const TableDescription& table) const {
    const std::string name = publication_.value_or(PublicationName(table.name));
    return {session, table, DescribeReplicaIdentity(session, table), name, IsNamedByLakefold(name)};
  }

  const Address address_;
  const std::optional<std::string> publication_;
  const int64_t enough_changes_;
  KeptSession<Connection, Address> session_{address_};
};

}  // namespace
}  // namespace postgres

std::unique_ptr<SourceDatabase> OpenPostgresDatabase(const Context& /*context*/, const FunctionCall& call) {
  return std::make_unique<postgres::PostgresDatabase>(OptionReader(call.options));
}

}  // namespace lakefold
