#include "lakefold/connect/postgres/connection.h"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <mutex>

#include "lakefold/base/io/late_library.h"
#include "lakefold/base/secrets.h"
#include "lakefold/base/text.h"
#include "lakefold/connect/errors.h"
#include "lakefold/formats/errors.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::postgres {
namespace {

LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQcancel);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQclear);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQconnectdbParams);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQconnectionNeedsPassword);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQconninfoFree);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQconninfoParse);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQconsumeInput);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQerrorMessage);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQexec);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQfinish);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQflush);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQfreeCancel);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQfreemem);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQgetCancel);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQgetCopyData);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQgetResult);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQgetvalue);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQisBusy);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQnfields);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQntuples);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQputCopyData);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQresultErrorField);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQresultStatus);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQsendQuery);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQserverVersion);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQsetNoticeProcessor);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQsocket);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQstatus);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQtransactionStatus);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_PQ_LIBRARY, PQuser);

constexpr size_t kMostSpareSessions = 4;
// A new login finds out whether the address now means another server, and whether the role is still let in.
constexpr std::chrono::seconds kSessionReuseTime(30);

// Row security would filter the copy but not the log, and turning it off makes that an error. Each scan
// starts at the table's start, so that two copies of one snapshot have the same order. The last two timeouts
// are set through pg_settings because older servers lack them.
constexpr const char* kSessionSettings =
    "SET DateStyle = ISO; SET TimeZone = UTC; SET IntervalStyle = iso_8601; SET extra_float_digits = 3; "
    "SET bytea_output = hex; SET client_encoding = UTF8; SET standard_conforming_strings = on; "
    "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET row_security = off; "
    "SET jit = off; SET synchronize_seqscans = off; SELECT set_config(name, '0', false) FROM pg_settings "
    "WHERE name IN ('transaction_timeout', 'idle_session_timeout')";

using ParameterList = std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)>;

// The reason why a text cannot be parsed is not passed on, as it quotes the text.
ParameterList ParseParameters(const std::string& text) {
  ParameterList parameters(PQconninfoParse(text.c_str(), nullptr), PQconninfoFree);
  if (parameters) return parameters;
  KeepSecret(text);
  throw Error(kInvalidOption, "the option `connection` is not a connection string")
      .Help("write 'host=db user=me dbname=shop' or 'postgresql://me@db/shop'");
}

// Without these timeouts, libpq would wait for hours for a server that has vanished.
Address DefaultAddress() {
  return {{"fallback_application_name", "lakefold"},
          {"connect_timeout", "15"},
          {"keepalives_idle", "30"},
          {"keepalives_interval", "10"},
          {"keepalives_count", "3"},
          {"tcp_user_timeout", "60000"}};
}

ErrorCode CodeOfState(std::string_view state) {
  if (state == "55006" || state == "42710") return kInUse;  // 42710: another run has just made the object.
  if (state == "42501") return kAccessDenied;
  // These classes are faults of the connection, rollbacks, a lack of resources and the server's shutdown.
  return sql::IsOneOf(state.substr(0, 2), "08 40 53 57") ? kIoError : kServerError;
}

std::string FirstLineOf(std::string_view message) {
  return std::string(Trim(message.substr(0, message.find('\n'))));
}

// libpq gives no code for a failed login.
Error CannotConnect(const PGconn* connection) {
  const std::string message = FirstLineOf(PQerrorMessage(connection));
  const auto says = [&](const char* words) { return message.find(words) != std::string::npos; };
  if (says("walsender") || says("WAL sender")) {
    return Error(kAccessDenied, "PostgreSQL: " + message)
        .Help(fmt::format("have a superuser run: ALTER ROLE {} REPLICATION", QuoteName(PQuser(connection))));
  }
  if (PQconnectionNeedsPassword(connection) || says("authentication failed") || says("pg_hba.conf"))
    return Error(kAccessDenied, "PostgreSQL: " + message)
        .Help("give the password in PGPASSWORD or ~/.pgpass");
  return {kIoError, "PostgreSQL: " + message};
}

}  // namespace

std::string FormatLsn(Lsn lsn) { return fmt::format("{:X}/{:X}", lsn >> 32, static_cast<uint32_t>(lsn)); }

Lsn ParseLsn(std::string_view text) {
  Lsn lsn = 0;
  for (const std::string_view half : sql::Split(text, "/")) {
    uint32_t value = 0;
    Require(std::from_chars(half.begin(), half.end(), value, 16).ec == std::errc(), "an LSN is hexadecimal");
    lsn = lsn << 32 | value;
  }
  return lsn;
}

Address TakeAddress(OptionReader& options) {
  Address address = DefaultAddress();
  const ParameterList parameters = ParseParameters(options.Text("connection").value_or(""));
  for (const PQconninfoOption* parameter = parameters.get(); parameter->keyword != nullptr; ++parameter) {
    std::optional<std::string> value = options.Text(parameter->keyword);
    if (!value && parameter->val != nullptr) value = parameter->val;
    if (!value) continue;
    if (std::string_view(parameter->dispchar) == "*") KeepSecret(*value);
    address.emplace_back(parameter->keyword, *value);
  }
  if (auto database = options.Text("database")) address.emplace_back("dbname", *database);
  return address;
}

std::string PublicConnectionString(const Address& address) {
  std::vector<std::string> parameters;
  for (const auto& [keyword, value] : std::span(address).subspan(DefaultAddress().size())) {
    if (keyword.ends_with("password") || keyword.ends_with("secret") || keyword.ends_with("_key")) continue;
    const bool is_plain = !value.empty() && value.find_first_of(" \t\n'\\") == std::string::npos;
    parameters.push_back(
        keyword + "=" +
        (is_plain ? value : "'" + sql::ReplaceAll(sql::ReplaceAll(value, "\\", "\\\\"), "'", "\\'") + "'"));
  }
  return sql::Join(parameters, " ");
}

std::string QuoteName(std::string_view name) { return sql::Quote(name, '"'); }
std::string QuoteText(std::string_view text) { return sql::Quote(text, '\''); }

void Connection::Deleter::operator()(pg_conn* connection) const { PQfinish(connection); }
void Connection::Deleter::operator()(pg_result* result) const { PQclear(result); }
void Connection::Deleter::operator()(char* buffer) const { PQfreemem(buffer); }

class Connection::SpareSessions {
 public:
  static SpareSessions& OfProcess() {
    static SpareSessions spare;
    return spare;
  }

  // The result has no connection if there is none to spare.
  Session Take(const Address& address) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(sessions_, IsExpired);
    const auto found = std::ranges::find(sessions_, address, &Session::address);
    if (found == sessions_.end()) return {};
    Session session = std::move(*found);
    sessions_.erase(found);
    return session;
  }

  void Offer(Session session) {
    if (IsExpired(session) || PQtransactionStatus(session.connection.get()) != PQTRANS_IDLE) return;
    const std::scoped_lock lock(mutex_);
    if (sessions_.size() < kMostSpareSessions) sessions_.push_back(std::move(session));
  }

 private:
  static bool IsExpired(const Session& session) {
    return session.reusable_until <= std::chrono::steady_clock::now();
  }

  std::mutex mutex_;
  std::vector<Session> sessions_;
};

Connection::~Connection() {
  if (session_.connection) SpareSessions::OfProcess().Offer(std::move(session_));
}

Connection::Connection(Address address, Kind kind) {
  address.emplace_back("replication", kind == Kind::kReplication ? "database" : "false");
  session_ = SpareSessions::OfProcess().Take(address);
  if (handle() != nullptr && PQresultStatus(Result(PQexec(handle(), "")).get()) == PGRES_EMPTY_QUERY) return;
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  for (const auto& [keyword, value] : address) {
    keywords.push_back(keyword.c_str());
    values.push_back(value.c_str());
  }
  keywords.push_back(nullptr);
  values.push_back(nullptr);
  session_.connection.reset(PQconnectdbParams(keywords.data(), values.data(), 0));
  if (PQstatus(handle()) != CONNECTION_OK) throw CannotConnect(handle());
  PQsetNoticeProcessor(handle(), [](void*, const char*) {}, nullptr);
  Query(kSessionSettings);
  session_.address = std::move(address);
  if (kind == Kind::kOrdinary) session_.reusable_until = std::chrono::steady_clock::now() + kSessionReuseTime;
}

int Connection::server_version() const { return PQserverVersion(handle()); }

std::vector<Connection::Row> Connection::Query(const std::string& statements) {
  return RowsOf(Checked(PQexec(handle(), statements.c_str())));
}

std::optional<Connection::Row> Connection::QueryRowWithin(const std::string& statement, int timeout_ms) {
  if (PQsendQuery(handle(), statement.c_str()) == 0) throw Lost();
  while (PQisBusy(handle()) != 0) {
    pollfd readable{PQsocket(handle()), POLLIN};
    if (poll(&readable, 1, timeout_ms) == 0) {
      std::array<char, 256> problem{};
      const std::unique_ptr<PGcancel, decltype(&PQfreeCancel)> cancel(PQgetCancel(handle()), PQfreeCancel);
      PQcancel(cancel.get(), problem.data(), problem.size());
      return std::nullopt;
    }
    if (PQconsumeInput(handle()) == 0) throw Lost();
  }
  Result first(PQgetResult(handle()));
  while (Result(PQgetResult(handle()))) {
  }
  return RowsOf(Checked(first.release())).at(0);
}

std::vector<Connection::Row> Connection::RowsOf(const Result& result) {
  std::vector<Row> rows(PQntuples(result.get()));
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (int column = 0; column < PQnfields(result.get()); ++column)
      rows[row].emplace_back(PQgetvalue(result.get(), row, column));
  }
  return rows;
}

Connection::Row Connection::QueryRow(const std::string& statements) {
  std::vector<Row> rows = Query(statements);
  Require(rows.size() == 1, "the statement gives one row");
  return std::move(rows.front());
}

std::optional<std::span<char>> Connection::Receive(std::optional<int> timeout_ms) {
  while (true) {
    char* buffer = nullptr;
    const int size = PQgetCopyData(handle(), &buffer, timeout_ms.has_value());
    received_.reset(buffer);
    if (size > 0) return std::span(buffer, size);
    if (size < -1) throw Lost();
    if (size == -1) break;
    pollfd readable{PQsocket(handle()), POLLIN};
    if (poll(&readable, 1, *timeout_ms) == 0) return std::span<char>();
    if (PQconsumeInput(handle()) == 0) throw Lost();
  }
  Checked(PQgetResult(handle()));
  return std::nullopt;
}

void Connection::Send(std::string_view message) {
  if (PQputCopyData(handle(), message.data(), static_cast<int>(message.size())) != 1 ||
      PQflush(handle()) != 0)
    throw Lost();
}

Connection::Result Connection::Checked(pg_result* result) const {
  Result owned(result);
  if (PQresultStatus(result) != PGRES_FATAL_ERROR && PQresultStatus(result) != PGRES_BAD_RESPONSE)
    return owned;
  const auto field = [&](int code) {
    const char* text = PQresultErrorField(result, code);
    return std::string(text ? text : "");
  };
  if (field(PG_DIAG_SQLSTATE).empty()) throw Lost();
  const Error error(CodeOfState(field(PG_DIAG_SQLSTATE)), "PostgreSQL: " + field(PG_DIAG_MESSAGE_PRIMARY));
  const std::string detail = field(PG_DIAG_MESSAGE_DETAIL);
  throw(detail.empty() ? error : error.Note(detail)).Help(field(PG_DIAG_MESSAGE_HINT));
}

Error Connection::Lost() const {
  return {kIoError, "the connection to PostgreSQL was lost: " + FirstLineOf(PQerrorMessage(handle()))};
}

}  // namespace lakefold::postgres
