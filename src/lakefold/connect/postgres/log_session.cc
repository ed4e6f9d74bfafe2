#include "lakefold/connect/postgres/log_session.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "lakefold/connect/postgres/pgoutput.h"

namespace lakefold::postgres {
namespace {

constexpr int64_t kServerEpochUs = 946'684'800'000'000;  // The server counts from 2000-01-01.
constexpr int kSilenceBeforeAskingMs = 200;
constexpr int kLogReadAttempts = 6;
constexpr auto kFirstReconnectPause = std::chrono::milliseconds(250);

std::set<std::string> PublicationsOf(const PublishedTables& tables) {
  std::set<std::string> all;
  for (const auto& [oid, publications] : tables) all.insert(publications.begin(), publications.end());
  return all;
}

// Invariant: `log_.end` is a place in the log before which every transaction has been received whole.
class LogSession {
 public:
  LogSession(const Slot& slot, const PublishedTables& tables, const LogRange& range,
             const std::shared_ptr<ShelfRoom>& room)
      : range_(range),
        connection_(slot.StartReading(range.begin, PublicationsOf(tables))),
        log_{tables, RoutedMessages(RoutedMessages::NewShelf(room)), range.begin} {}

  ReceivedLog Receive() && {
    while (in_transaction_ || (log_.end < range_.end && !has_enough_)) {
      const std::optional<std::span<char>> message = connection_.Receive(kSilenceBeforeAskingMs);
      if (!message) throw Error(kIoError, "PostgreSQL has ended the replication session");
      message->empty() ? SendStatus(true) : Take(Fields({message->data(), message->size()}));
    }
    log_.messages.Close();
    return std::move(log_);
  }

 private:
  void Take(Fields fields) {
    if (fields.Byte() == 'k') return TakeKeepalive(fields);
    fields.Bytes(24);  // These are two places in the log and the time of sending.
    latest_.value = fields.rest();
    const char kind = fields.Byte();
    if (kind == 'B') return TakeBegin(fields);
    if (kind != 'C') return Route(kind, fields);
    fields.Bytes(9);  // These are flags, and the start of the commit record.
    log_.end = fields.Number(8);
    in_transaction_ = false;
    has_enough_ = has_enough_ || log_.messages.is_full();
  }

  // Transactions come in the order of their commits, so a later one shows that none is missing.
  void TakeBegin(Fields& fields) {
    const Lsn commit = fields.Number(8);
    in_transaction_ = commit < range_.end;
    if (!in_transaction_) log_.end = range_.end;
    latest_.place = static_cast<int64_t>(commit);
    latest_.time = static_cast<int64_t>(fields.Number(8)) + kServerEpochUs;
  }

  // Files a message under its table. A truncate may name several tables, so it goes to the common route.
  void Route(char kind, Fields& fields) {
    ++latest_.number;
    const bool is_change = kind == 'I' || kind == 'U' || kind == 'D';
    if (!is_change && kind != 'R') return log_.messages.Add(RoutedMessages::kCommonRoute, latest_);
    const auto oid = static_cast<uint32_t>(fields.Number(4));
    const bool is_wanted = log_.tables.contains(oid);
    if (is_wanted && is_change && ++changes_[oid] >= range_.enough_changes) has_enough_ = true;
    if (is_wanted && !is_change)
      log_.changed.insert(oid);  // A session describes a table before its first change.
    if (is_wanted) return log_.messages.Add(std::to_string(oid), latest_);
    // Of another table's change, the decoder looks only at the kind and the object id.
    if (is_change) latest_.value = latest_.value.substr(0, 5);
    if (log_.tables.size() == 1) log_.messages.Add(RoutedMessages::kCommonRoute, latest_);
  }

  void TakeKeepalive(Fields& fields) {
    const Lsn decoded = fields.Number(8);
    if (!in_transaction_) log_.end = std::max(log_.end, std::min(decoded, range_.end));
    fields.Bytes(8);
    if (fields.Byte() != 0) SendStatus(false);
  }

  // The status acknowledges nothing: its three places and its time are zero.
  void SendStatus(bool wants_reply) {
    connection_.Send('r' + std::string(32, '\0') + static_cast<char>(wants_reply));
  }

  const LogRange range_;
  Connection connection_;
  ReceivedLog log_;
  RoutedMessage latest_;
  std::map<uint32_t, int64_t> changes_;
  bool in_transaction_ = false;
  bool has_enough_ = false;
};

}  // namespace

ReceivedLog ReceiveLog(const Slot& slot, const PublishedTables& tables, const LogRange& range,
                       const std::shared_ptr<ShelfRoom>& room) {
  const std::unique_lock turn = slot.TakeTurn();
  for (int attempt = 1;; ++attempt) {
    try {
      return LogSession(slot, tables, range, room).Receive();
    } catch (const Error& error) {
      if (error.code() != kIoError || attempt == kLogReadAttempts) throw;
    }
    std::this_thread::sleep_for(kFirstReconnectPause * (1 << (attempt - 1)));
  }
}

}  // namespace lakefold::postgres
