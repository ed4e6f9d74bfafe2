#include "lakefold/connect/mysql/binlog_session.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "lakefold/connect/database/table_choice.h"

namespace lakefold::mysql {
namespace {

constexpr uint8_t kDumpCommand = 0x12;
constexpr uint8_t kDumpByGtidsCommand = 0x1E;
constexpr uint64_t kFirstOffset = 4;

// With the server id 0 and the flag 1, the server ends at the end of its log, and throws no other reader off.
// MariaDB's flag 2 has it send annotations, without which the sizes of events would not add up.
Connection StartDump(const Address& address, const BinlogPlace& from) {
  Connection session(address);
  const bool is_mariadb = session.is_mariadb();
  session.Query(
      "SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @mariadb_slave_capability = "
      "4");
  std::string arguments;
  if (from.file.empty() && !is_mariadb) {
    GtidSet gtids;
    gtids.Include(from.gtids);
    const std::string encoded = gtids.Encoded();
    for (const auto& [number, size] :
         {std::pair<uint64_t, size_t>{1, 2}, {0, 4}, {0, 4}, {kFirstOffset, 8}, {encoded.size(), 4}})
      AppendNumber(arguments, number, size);
    session.StartLog(kDumpByGtidsCommand, arguments + encoded);
    return session;
  }
  if (from.file.empty())
    session.Query(
        fmt::format("SET @slave_connect_state = {}, @slave_gtid_strict_mode = 1", QuoteText(from.gtids)));
  for (const auto& [number, size] :
       {std::pair<uint64_t, size_t>{std::max(from.offset, kFirstOffset), 4}, {is_mariadb ? 3 : 1, 2}, {0, 4}})
    AppendNumber(arguments, number, size);
  session.StartLog(kDumpCommand, arguments + from.file);
  return session;
}

// MySQL's GTIDs at the end also have those that a copy's place may have lacked.
ReceivedBinlog Receive(const Address& address, const BinlogPlace& from, const BinlogRequest& request,
                       const std::shared_ptr<ShelfRoom>& room) {
  Connection session = StartDump(address, from);
  BinlogParser parser(from, request.end.number(), request.wanted, room);
  for (bool is_known = from.file.empty();
       const std::optional<std::string_view> event = session.NextEvent();) {
    try {
      if (!parser.Take(*event)) break;
    } catch (const Error& error) {
      throw error.While("after " + parser.place().ToString());
    }
    if (is_known || parser.place().stamp.empty()) continue;
    is_known = parser.place().stamp == from.stamp;
    if (!is_known)
      throw Error(kDataLoss, fmt::format("the server's {} is another file of that name", from.file));
  }
  const bool is_whole = !parser.has_stopped_early();
  ReceivedBinlog log = std::move(parser).Finish();
  if (!is_whole) return log;
  // A server that shuts down ends its dumps as if the log ended there.
  if (log.end.file != request.end.file || (log.end.offset < request.end.offset && !from.file.empty()))
    throw Error(kIoError, fmt::format("MySQL has stopped sending its log at {}", log.end.ToString()));
  GtidSet gtids;
  gtids.Include(log.end.gtids);
  GtidSet at_end;
  at_end.Include(request.end.gtids);
  if (from.file.empty() && !session.is_mariadb() && !gtids.Contains(at_end) &&
      log.end.offset < request.end.offset)
    throw Error(kIoError, fmt::format("MySQL has stopped sending its log at {}", log.end.ToString()));
  if (!session.is_mariadb()) gtids.Include(request.end.gtids);
  log.end.offset = request.end.offset;
  log.end.gtids = gtids.ToString();
  return log;
}

Error LogGone(const BinlogPlace& place, std::string_view reason) {
  return Error(kDataLoss,
               fmt::format(
                   "the server's binary log no longer goes on from {}, so the changes after that are gone",
                   place.ToString()))
      .Note(std::string(reason));
}

BinlogPart ReceiveByFileOrGtids(const Address& address, const BinlogRequest& request,
                                const std::shared_ptr<ShelfRoom>& room) {
  const BinlogPlace& begin = request.begin;
  BinlogPlace from = request.first_prepared.value_or(begin);
  from.gtids = begin.gtids;
  try {
    if (begin.number() > request.end.number()) throw Error(kDataLoss, "it ends before that place");
    return {std::make_shared<ReceivedBinlog>(Receive(address, from, request, room)), begin.number()};
  } catch (const Error& error) {
    if (error.code() != kDataLoss) throw;
    if (begin.gtids.empty()) throw LogGone(begin, error.message());
  }
  GtidSet read;
  GtidSet present;
  read.Include(begin.gtids);
  present.Include(request.end.gtids);
  if (!present.Contains(read))
    throw LogGone(begin,
                  "the server lacks transactions that have been read, so it is another or has been restored");
  try {
    auto log = std::make_shared<ReceivedBinlog>(Receive(address, {.gtids = begin.gtids}, request, room));
    log->begin = log->end.number();  // It serves no stream that stands elsewhere.
    return {std::move(log), 0};
  } catch (const Error& error) {
    throw error.code() == kDataLoss ? LogGone(begin, error.message()) : error;
  }
}

// The stretches that the streams of a cut have read up to one end, each with the place from which it was
// asked for.
struct SharedStretches {
  std::mutex mutex;
  std::vector<std::pair<BinlogPlace, BinlogPart>> parts;
};

std::optional<BinlogPart> PartWithin(const BinlogPlace& asked_from, const BinlogPart& part,
                                     const BinlogRequest& request) {
  const ReceivedBinlog& log = *part.log;
  const BinlogPlace& begin = request.begin;
  const auto is_wanted = [&](const TableId& table) { return IsWanted(log.wanted, table); };
  if (!std::ranges::all_of(request.wanted, is_wanted)) return std::nullopt;
  if (asked_from == begin && !request.first_prepared) return part;
  const auto stamp = log.stamps.find(begin.file);
  const bool covers = log.begin <= request.first_prepared.value_or(begin).number() &&
                      begin.number() < log.end.number() && stamp != log.stamps.end() &&
                      stamp->second == begin.stamp;
  return covers ? std::optional(BinlogPart{part.log, begin.number()}) : std::nullopt;
}

}  // namespace

BinlogPlace EndOfLog(Connection& session, BinlogFilters* filters) {
  constexpr int64_t kVersionWithNewWords = 80200;
  const bool is_mariadb = session.is_mariadb();
  // MariaDB's GTIDs are asked for first, so that they are never ahead of the place.
  const std::string gtids = is_mariadb ? session.QueryRow("SELECT @@gtid_binlog_pos")[0] : "";
  const std::vector<Connection::Row> rows =
      session.Query(is_mariadb || session.server_version() < kVersionWithNewWords ? "SHOW MASTER STATUS"
                                                                                  : "SHOW BINARY LOG STATUS");
  if (rows.empty())
    throw Error(kNotReplicable, "the server keeps no binary log")
        .Help("set log_bin in its configuration, and restart it");
  if (filters != nullptr) *filters = {rows[0].at(2), rows[0].at(3)};
  GtidSet set;
  set.Include(is_mariadb ? gtids : rows[0].at(4));
  return {rows[0][0], std::stoull(rows[0][1]), "", set.ToString()};
}

BinlogPlace EndOfCut(const Address& address, Reader* reader, const BinlogPlace& place) {
  const auto ask = [&] {
    Connection session(address);
    return EndOfLog(session);
  };
  BinlogPlace end = OncePerCut(reader, "end", ask);
  if (reader == nullptr || place.number() <= end.number()) return end;
  BinlogPlace now = ask();
  if (place.number() > now.number()) return end;  // The stream has been reading another server.
  reader->NoteOvershoot();
  return now;
}

std::string StampOfFile(const Address& address, const std::string& file) {
  Connection session = StartDump(address, {file, kFirstOffset});
  BinlogParser parser({}, std::numeric_limits<int64_t>::max(), {}, std::make_shared<ShelfRoom>(Context()));
  while (parser.place().stamp.empty()) {
    const std::optional<std::string_view> event = session.NextEvent();
    if (!event) throw Error(kIoError, "MySQL has stopped sending its log");
    parser.Take(*event);
  }
  return parser.place().stamp;
}

ServerFacts ServerFacts::Of(Connection& session) {
  constexpr int64_t kMariaDbWithSharedCollations = 101000;
  ServerFacts facts{session.is_mariadb()};
  const bool has_shared = facts.is_mariadb && session.server_version() >= kMariaDbWithSharedCollations;
  for (const Connection::Row& row :
       session.Query(fmt::format("SELECT id, character_set_name FROM information_schema.{}",
                                 has_shared ? "collation_character_set_applicability" : "collations")))
    facts.character_sets[std::stoull(row[0])] = row[1];
  return facts;
}

// A shared session keeps the rows of all tables in the databases that its streams read.
BinlogPart ReadBinlog(const Context& context, const Address& address, const BinlogRequest& request,
                      Reader* reader) {
  if (reader == nullptr || reader->room()->is_full())
    return ReceiveByFileOrGtids(address, request, std::make_shared<ShelfRoom>(context));
  const auto shared =
      *reader->Once("log " + request.end.ToString(), [] { return std::make_shared<SharedStretches>(); });
  const std::lock_guard lock(shared->mutex);
  for (const auto& [asked_from, part] : shared->parts) {
    if (std::optional<BinlogPart> own = PartWithin(asked_from, part, request)) return *own;
  }
  BinlogRequest for_all = request;
  for (const OptionMap& options : reader->subscribers()) {
    const std::vector<std::string> name = SplitDottedName(options.at(Reader::kArgument));
    for_all.wanted.insert({name.size() > 1 ? name.front() : address.database});
  }
  return shared->parts.emplace_back(request.begin, ReceiveByFileOrGtids(address, for_all, reader->room()))
      .second;
}

}  // namespace lakefold::mysql
