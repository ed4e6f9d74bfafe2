#include "lakefold/connect/postgres/cut.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/connect/database/table_choice.h"
#include "lakefold/connect/postgres/server_role.h"

namespace lakefold::postgres {
namespace {

// A row of the catalog has a new xmin whenever it is changed. Enums, other people's publications and the tree
// of partitions are taken as a whole.
constexpr std::string_view kStampsQuery = R"(
SELECT c.oid, md5(concat_ws('|', c.xmin, c.relfilenode,
  (SELECT sum(xmin::text::bigint) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0),
  (SELECT sum(xmin::text::bigint) FROM pg_index WHERE indrelid = c.oid),
  (SELECT sum(r.oid::bigint + p.xmin::text::bigint) FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
    WHERE prrelid = c.oid),
  (SELECT sum(xmin::text::bigint) FROM pg_publication WHERE pubname NOT LIKE 'lakefold%'),
  (SELECT sum(xmin::text::bigint) FROM pg_enum),
  CASE WHEN relkind = 'p' THEN (SELECT sum(xmin::text::bigint) FROM pg_inherits) END))
FROM pg_class c WHERE relkind IN ('r', 'p') AND {})";
constexpr std::string_view kIsUsersTable = "c.oid >= 16384";

CatalogStamps ReadStamps(Connection& session, std::string_view condition) {
  CatalogStamps stamps;
  for (Connection::Row& row : session.Query(fmt::format(kStampsQuery, condition)))
    stamps[std::stoul(row[0])] = std::move(row[1]);
  return stamps;
}

// Reads the stamps of all tables once for a reader, and without one only that of the table.
template <typename Read>
std::string StampFrom(Reader* reader, const std::string& question, uint32_t oid, const Read& read) {
  const auto stamps = reader != nullptr
                          ? reader->Once(question, [&] { return read(kIsUsersTable); })
                          : std::make_shared<CatalogStamps>(read(fmt::format("c.oid = {}", oid)));
  return stamps->contains(oid) ? stamps->at(oid) : "";
}

}  // namespace

// Vacuuming writes to the log without any transaction, and enough of that is worth releasing.
bool CutEnd::HasNewsFor(Lsn from, const std::string& seen_transactions) const {
  constexpr Lsn kLogWorthReleasing = 16 << 20;
  return seen_transactions != transactions || lsn - std::min(from, lsn) >= kLogWorthReleasing;
}

CutEnd ServerCut::Present() const {
  const Connection::Row now =
      session_().QueryRow(fmt::format("SELECT {}, txid_current_snapshot()", kEndOfLog));
  return {ParseLsn(now[0]), now[1]};
}

CutEnd ServerCut::End(const std::string& seen_transactions, bool needs_copy) const {
  return OncePerCut(reader_, "end", [&] {
    CutEnd end = Present();
    const auto is_compared = [](const OptionMap& options) { return options.contains(kComparedOption); };
    if (needs_copy || (reader_ != nullptr && end.transactions != seen_transactions &&
                       std::ranges::any_of(reader_->subscribers(), is_compared)))
      end.lsn = end.snapshot.emplace(TakePassingSnapshot(address_)).lsn;
    return end;
  });
}

std::string ServerCut::StampOf(uint32_t oid) const {
  return StampFrom(reader_, "stamps", oid,
                   [&](std::string_view condition) { return ReadStamps(session_(), condition); });
}

ExportedSnapshot ServerCut::SharedSnapshot(const Slot& slot) const {
  return OncePerCut(reader_, "snapshot " + slot.name(), [&] { return slot.TakeSnapshot(); });
}

bool ServerCut::IsUnaltered(uint32_t oid, const ExportedSnapshot& snapshot) const {
  const std::string then =
      StampFrom(reader_, "stamps in " + snapshot.name, oid, [&](std::string_view condition) {
        Connection session(address_);
        snapshot.Enter(session);
        return ReadStamps(session, condition);
      });
  return then == ServerCut(nullptr, address_, session_).StampOf(oid);
}

}  // namespace lakefold::postgres
