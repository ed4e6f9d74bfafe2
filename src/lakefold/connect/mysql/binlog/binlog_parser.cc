#include "lakefold/connect/mysql/binlog/binlog_parser.h"

#include <arrow/util/compression.h>
#include <fmt/format.h>
#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <bit>

#include "lakefold/base/text.h"
#include "lakefold/connect/errors.h"
#include "lakefold/connect/mysql/binlog/row_images.h"
#include "lakefold/connect/mysql/binlog/table_map.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::mysql {
namespace {

enum EventType : uint8_t {
  kQuery = 2,
  kRotate = 4,
  kFormat = 15,
  kLoadQuery = 18,
  kTableMapEvent = 19,
  kFirstRows = 23,
  kIncident = 26,
  kHeartbeat = 27,
  kFirstRowsV2 = 30,
  kGtid = 33,
  kAnonymousGtid = 34,
  kXaPrepare = 38,
  kJsonUpdate = 39,
  kPayload = 40,
  kHeartbeatV2 = 41,
  kTaggedGtid = 42,
  kMariaGtid = 162,
  kCompressedQuery = 165,
  kFirstCompressedRows = 166,
  kFirstCompressedRowsV2 = 169,
};
// These hold no rows: stops, variables of statements, commits, heartbeats, annotations, checkpoints and the
// like.
constexpr std::array<uint8_t, 18> kEventsWithoutRows = {3,  5,  9,  11, 13, 14, 16,  17,  27,
                                                        28, 29, 35, 36, 37, 41, 160, 161, 163};
constexpr uint8_t kStartOfEncryption = 164;
constexpr size_t kEventHeaderBytes = 19;
constexpr size_t kChecksumBytes = 4;

struct EventHeader {
  explicit EventHeader(EventBytes& fields)
      : time_s(fields.Number(4)),
        type(fields.Number(1)),
        server(fields.Number(4)),
        size(fields.Number(4)),
        end(fields.Number(4)),
        flags(fields.Number(2)) {}

  bool is_artificial() const { return (flags & 0x20) != 0; }
  bool may_be_ignored() const { return (flags & 0x80) != 0; }

  uint64_t time_s;
  uint64_t type;
  uint64_t server;
  uint64_t size;
  uint64_t end;  // The lowest 32 bits of the offset after the event, or 0.
  uint64_t flags;
};

std::string_view WithoutChecksum(std::string_view event) {
  if (event.size() < kEventHeaderBytes + kChecksumBytes) Malformed("an event that ends too soon");
  const std::string_view rest = event.substr(0, event.size() - kChecksumBytes);
  if (libdeflate_crc32(0, rest.data(), rest.size()) !=
      EventBytes(event.substr(rest.size())).Number(kChecksumBytes))
    Malformed("an event with a wrong checksum");
  return rest;
}

std::string UuidText(std::string_view bytes) {
  std::string text = ToLower(sql::ToHex(bytes));
  for (const size_t at : {20, 16, 12, 8}) text.insert(at, "-");
  return text;
}

struct MySqlGtid {
  std::string source;
  uint64_t number = 0;
  int64_t commit_us = 0;  // The time of the commit at the server where the transaction began, or 0.
};

MySqlGtid ReadPlainGtid(EventBytes body) {
  constexpr uint64_t kHasOriginalTime = uint64_t{1} << 55;
  constexpr size_t kClockBytes = 17;
  body.Bytes(1);
  MySqlGtid gtid{UuidText(body.Bytes(16)), body.Number(8)};
  if (body.rest().size() <= kClockBytes) return gtid;
  body.Bytes(kClockBytes);
  const uint64_t time_us = body.Number(7);
  gtid.commit_us = static_cast<int64_t>((time_us & kHasOriginalTime) != 0 ? body.Number(7) : time_us);
  return gtid;
}

// The lowest bits of a number's first byte count its further bytes.
uint64_t ReadVarying(EventBytes& body) {
  const int more = body.empty() ? 0 : std::countr_one(static_cast<uint8_t>(body.rest().front()));
  if (more < 8) return body.Number(more + 1) >> (more + 1);
  body.Bytes(1);
  return body.Number(8);
}

// After a version, a size and the number of the last field that matters, each field follows its number.
MySqlGtid ReadTaggedGtid(EventBytes body) {
  enum Field { kSource = 1, kNumber, kTag, kTime = 6, kOriginalTime };
  for (int skipped = 0; skipped < 3; ++skipped) ReadVarying(body);
  MySqlGtid gtid;
  for (uint64_t field = 0; !body.empty() && (field = ReadVarying(body)) <= kOriginalTime;) {
    if (field == kSource) {
      std::string uuid;
      while (uuid.size() < 16) uuid += static_cast<char>(ReadVarying(body));
      gtid.source = UuidText(uuid);
      continue;
    }
    const uint64_t value = ReadVarying(body);
    if (field == kNumber) gtid.number = value >> 1;
    if (field == kTag && value > 0) gtid.source.append(":").append(body.Bytes(value));
    if (field >= kTime) gtid.commit_us = static_cast<int64_t>(value);
  }
  return gtid;
}

}  // namespace

int64_t BinlogPlace::NumberOf(std::string_view file, uint64_t offset) {
  constexpr int kOffsetBits = 36;
  const auto number = static_cast<uint64_t>(ParseInteger(file.substr(file.rfind('.') + 1)).value_or(0));
  return static_cast<int64_t>((number << kOffsetBits) + offset);
}

std::string BinlogPlace::ToString() const { return fmt::format("{}:{}", file, offset); }

bool IsWanted(const WantedTables& wanted, const TableId& table) {
  return wanted.contains(table) || wanted.contains({table.database});
}

bool ReceivedBinlog::IsRolledBack(int64_t message_number) const {
  const auto next = rolled_back.upper_bound(message_number);
  return next != rolled_back.begin() && std::prev(next)->second >= message_number;
}

BinlogParser::BinlogParser(const BinlogPlace& begin, int64_t end, WantedTables wanted,
                           const std::shared_ptr<ShelfRoom>& room)
    : end_(end),
      log_{.rows = RoutedMessages(RoutedMessages::NewShelf(room)),
           .wanted = std::move(wanted),
           .begin = begin.number()} {
  gtids_.Include(begin.gtids);
}

bool BinlogParser::Take(std::string_view event) {
  EventBytes fields(event);
  const EventHeader header(fields);
  BinlogPlace& place = log_.end;
  if (header.type == kFormat) {
    // The checksum of this event does not count a flag that says whether the file is still open.
    has_checksums_ =
        event.size() > kEventHeaderBytes + kChecksumBytes && event[event.size() - kChecksumBytes - 1] == 1;
    log_.stamps[place.file] = place.stamp = fmt::format("{}@{}", header.server, header.time_s);
  } else {
    fields = EventBytes((has_checksums_ ? WithoutChecksum(event) : event).substr(kEventHeaderBytes));
  }
  if (header.type == kRotate) {
    if (!header.is_artificial()) return true;  // The server sends another as it opens the next file.
    const uint64_t offset = fields.Number(8);
    if (BinlogPlace::NumberOf(fields.rest(), offset) > end_) return false;
    place = {std::string(fields.rest()), offset};
    return true;
  }
  // From MariaDB 11.4 on, the events within a transaction do not say where they end.
  const bool is_in_file = !header.is_artificial() && header.type != kHeartbeat &&
                          header.type != kHeartbeatV2 && (header.type != kFormat || header.end != 0);
  const uint64_t after = header.end != 0 ? place.offset + static_cast<uint32_t>(header.end - place.offset)
                                         : place.offset + header.size;
  if (header.type == kGtid || header.type == kAnonymousGtid || header.type == kTaggedGtid ||
      header.type == kMariaGtid) {
    if (!BeginTransaction(header.type, fields, header.server, static_cast<int64_t>(header.time_s) * 1'000'000,
                          after - header.size))
      return false;
  } else if (header.type != kFormat) {
    TakeInner(header.type, fields, header.may_be_ignored());
  }
  if (is_in_file && (header.type != kFormat || header.end > place.offset)) place.offset = after;
  return true;
}

bool BinlogParser::BeginTransaction(uint64_t type, EventBytes body, uint64_t server, int64_t time_us,
                                    uint64_t start) {
  constexpr uint64_t kIsPreparedXa = 64;
  log_.end.offset = start;
  latest_.place = log_.end.number();
  has_stopped_early_ = latest_.place < end_ && log_.rows.is_full();
  if (latest_.place >= end_ || has_stopped_early_) return false;
  number_at_start_ = latest_.number;
  savepoints_.clear();
  held_.reset();
  latest_.time = time_us;
  if (type == kMariaGtid) {
    const uint64_t number = body.Number(8);
    gtids_.AddOfMariaDb(body.Number(4), server, number);
    if ((body.Number(1) & kIsPreparedXa) != 0) held_ = {log_.end};
  } else {
    const MySqlGtid gtid = type == kTaggedGtid ? ReadTaggedGtid(body) : ReadPlainGtid(body);
    if (type != kAnonymousGtid) gtids_.AddOfMySql(gtid.source, gtid.number, gtid.number);
    if (gtid.commit_us > 0) latest_.time = gtid.commit_us;
  }
  start_ = log_.end;
  return true;
}

void BinlogParser::TakeInner(uint64_t type, EventBytes body, bool may_be_ignored) {
  for (const uint64_t first : {kFirstRows, kFirstRowsV2, kFirstCompressedRows, kFirstCompressedRowsV2}) {
    constexpr std::array kKinds = {RowsKind::kInsert, RowsKind::kUpdate, RowsKind::kDelete};
    if (type < first || type >= first + kKinds.size()) continue;
    return TakeRows(static_cast<char>(kKinds.at(type - first)),
                    first == kFirstRowsV2 || first == kFirstCompressedRowsV2, first >= kFirstCompressedRows,
                    body);
  }
  if (type == kJsonUpdate)
    return TakeRows(static_cast<char>(RowsKind::kUpdateOfJsonParts), true, false, body);
  if (type == kTableMapEvent) return TakeTableMap(body);
  if (type == kQuery || type == kCompressedQuery || type == kLoadQuery) return TakeQuery(type, body);
  if (type == kPayload) return TakeCompressed(body);
  if (type == kXaPrepare && held_) {
    prepared_[xid_] = *std::exchange(held_, std::nullopt);
    if (body.Number(1) != 0) Decide(xid_, true);
  } else if (type == kIncident) {
    throw Error(kDataLoss,
                fmt::format("at {}, the binary log says that it lacks some changes", log_.end.ToString()));
  } else if (!may_be_ignored && type != kStartOfEncryption &&
             std::ranges::count(kEventsWithoutRows, type) == 0) {
    Malformed(fmt::format("an event of the unknown type {}", type));
  }
}

// The header lists fields by kind and size, up to the kind 0. The events inside have no checksums.
void BinlogParser::TakeCompressed(EventBytes body) {
  constexpr size_t kStepBytes = 64 << 10;
  while (body.Packed() != 0) body.PackedText();
  const auto inflater =
      Unwrap(Unwrap(arrow::util::Codec::Create(arrow::Compression::ZSTD))->MakeDecompressor());
  std::string plain;
  std::array<uint8_t, kStepBytes> made;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (bool has_more = true; has_more;) {
    const auto step =
        inflater->Decompress(std::ssize(body.rest()), reinterpret_cast<const uint8_t*>(body.rest().data()),
                             kStepBytes, made.data());
    if (!step.ok()) Malformed("a compressed transaction that is damaged");
    body.Bytes(step->bytes_read);
    plain.append(made.begin(), made.begin() + step->bytes_written);
    plain.erase(0, TakeWholeEvents(plain));
    has_more = step->bytes_read + step->bytes_written > 0;
  }
  if (!plain.empty()) Malformed("a compressed transaction that ends too soon");
}

size_t BinlogParser::TakeWholeEvents(std::string_view events) {
  std::string_view rest = events;
  while (rest.size() >= kEventHeaderBytes) {
    EventBytes fields(rest);
    const EventHeader header(fields);
    if (header.size < kEventHeaderBytes || header.type == kPayload)
      Malformed("a compressed transaction that is damaged");
    if (header.size > rest.size()) break;
    TakeInner(header.type, EventBytes(fields.Bytes(header.size - kEventHeaderBytes)),
              header.may_be_ignored());
    rest = fields.rest();
  }
  return events.size() - rest.size();
}

void BinlogParser::TakeTableMap(EventBytes body) {
  MappedTable& table = tables_[body.Number(6)];
  if (table.map == body.rest()) return;
  table = {TableMap::TableOf(body.rest()), std::string(body.rest())};
  table.is_wanted = IsWanted(log_.wanted, table.id);
}

void BinlogParser::TakeRows(char kind, bool has_extra, bool is_compressed, EventBytes body) {
  const auto table = tables_.find(body.Number(6));
  body.Bytes(2);  // These are flags.
  if (has_extra) body.Bytes(body.Number(2) - 2);
  if (table == tables_.end()) Malformed("rows of a table that it has not described");
  if (!table->second.is_wanted) return;
  std::string plain;
  std::string_view rows = body.rest();
  if (is_compressed) {
    const uint64_t columns = body.Packed();
    for (int bitmaps = kind == static_cast<char>(RowsKind::kUpdate) ? 2 : 1; bitmaps > 0; --bitmaps)
      body.Bitmap(columns);
    rows = plain.assign(rows.substr(0, rows.size() - body.rest().size())).append(Inflated(body.rest()));
  }
  if (!held_) return AddRows(table->second, kind, rows);
  held_->rows.push_back({table->second, kind, std::string(rows)});
}

void BinlogParser::AddRows(const MappedTable& table, char kind, std::string_view body) {
  const std::string route = ReceivedBinlog::RouteOf(table.id);
  const auto add = [&](const char& key, std::string_view value) {
    log_.rows.Add(route, {++latest_.number, latest_.place, latest_.time, value, {&key, 1}, route});
  };
  if (std::string& sent = sent_maps_[table.id]; sent != table.map)
    add(ReceivedBinlog::kTableMap, sent = table.map);
  add(kind, body);
  log_.last_change[table.id] = latest_.place;
}

void BinlogParser::TakeQuery(uint64_t type, EventBytes body) {
  constexpr size_t kLoadBytes = 13;
  body.Bytes(8);  // These are the session and the time that the statement took.
  const uint64_t database_bytes = body.Number(1);
  body.Bytes(2);
  body.Bytes(body.Number(2) + (type == kLoadQuery ? kLoadBytes : 0));
  const std::string database(body.Bytes(database_bytes));
  body.Bytes(1);
  const std::string text = type == kCompressedQuery ? Inflated(body.rest()) : std::string(body.rest());
  std::optional<LoggedStatement> statement =
      TakeControl(text) ? std::nullopt : LoggedStatement::Parse(text, database);
  if (!statement) return;
  statement->number = ++latest_.number;
  statement->place = latest_.place;
  statement->time_us = latest_.time;
  for (const auto& [from, to] : statement->renamed_tables) {
    if (IsWanted(log_.wanted, from)) log_.wanted.insert(to);
    tables_.clear();
  }
  log_.statements.push_back(std::move(*statement));
}

// The server writes these statements itself, and always alike. Rows are logged before a rollback if the
// transaction has also changed a table that knows none.
bool BinlogParser::TakeControl(std::string_view text) {
  const int64_t reached = held_ ? std::ssize(held_->rows) : latest_.number;
  if (sql::Consume(text, "SAVEPOINT ")) {
    savepoints_[ToLower(text)] = reached;
  } else if (sql::Consume(text, "ROLLBACK TO ")) {
    if (const auto savepoint = savepoints_.find(ToLower(text)); savepoint != savepoints_.end())
      RollBackTo(savepoint->second);
  } else if (text == "ROLLBACK") {
    RollBackTo(held_ ? 0 : number_at_start_);
  } else if (sql::Consume(text, "XA START ")) {
    held_ = {start_};
  } else if (sql::Consume(text, "XA END ")) {
    xid_ = text;
  } else if (const bool commits = sql::Consume(text, "XA COMMIT ");
             commits || sql::Consume(text, "XA ROLLBACK ")) {
    Decide(std::string(text), commits);
  } else {
    return text == "BEGIN" || text == "COMMIT";
  }
  return true;
}

void BinlogParser::RollBackTo(int64_t number) {
  if (held_) return held_->rows.resize(std::min<size_t>(number, held_->rows.size()));
  log_.rolled_back.erase(log_.rolled_back.upper_bound(number), log_.rolled_back.end());
  log_.rolled_back[number + 1] = latest_.number;
}

void BinlogParser::Decide(const std::string& xid, bool commits) {
  const auto prepared = prepared_.extract(xid);
  if (!commits) return;
  if (!prepared) log_.last_unknown_commit = latest_.place;
  for (size_t i = 0; prepared && i < prepared.mapped().rows.size(); ++i) {
    const HeldRows& rows = prepared.mapped().rows[i];
    AddRows(rows.table, rows.kind, rows.body);
  }
}

ReceivedBinlog BinlogParser::Finish() && {
  log_.rows.Close();
  log_.end.gtids = gtids_.ToString();
  for (const auto& [xid, prepared] : prepared_) {
    if (!log_.first_prepared || prepared.start.number() < log_.first_prepared->number())
      log_.first_prepared = prepared.start;
  }
  return std::move(log_);
}

}  // namespace lakefold::mysql
