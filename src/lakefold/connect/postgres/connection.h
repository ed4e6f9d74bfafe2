#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/connect/errors.h"
#include "lakefold/formats/option_reader.h"

struct pg_conn;
struct pg_result;

namespace lakefold::postgres {

inline constexpr ErrorCode kServerError{"POSTGRES_ERROR"};
inline constexpr ErrorCode kInUse{"POSTGRES_SLOT_IN_USE"};
inline constexpr ErrorCode kNotReplicable{"POSTGRES_NOT_REPLICABLE"};

// An Lsn is a place in the write-ahead log.
using Lsn = uint64_t;
std::string FormatLsn(Lsn lsn);
Lsn ParseLsn(std::string_view text);

// An Address lists libpq's parameters, of which later ones override earlier ones. libpq takes whatever they
// leave out from its environment variables, its service file and its password file.
using Address = std::vector<std::pair<std::string, std::string>>;

// Reads the option `connection` and those named like libpq's parameters. Any password is kept as a secret.
Address TakeAddress(OptionReader& options);

// Returns the parameters that the options give, apart from secrets, as a connection string.
std::string PublicConnectionString(const Address& address);

std::string QuoteName(std::string_view name);
std::string QuoteText(std::string_view text);

// A session in which values are spelt as values.h reads them. Failures throw kIoError if they may pass,
// and otherwise kAccessDenied, kInUse or kServerError.
//
// Logging in costs the server more than a small batch does, so a few ordinary sessions that end outside a
// transaction are used again. Their users must not change a setting for longer than a transaction.
class Connection {
 public:
  enum class Kind { kOrdinary, kReplication };
  using Row = std::vector<std::string>;  // NULL is empty.

  explicit Connection(Address address, Kind kind = Kind::kOrdinary);

  Connection(Connection&&) = default;
  ~Connection();

  // Returns a number such as 180006 for version 18.6.
  int server_version() const;

  // Returns the rows of the last statement, or none if that statement starts a COPY or a replication.
  std::vector<Row> Query(const std::string& statements);
  Row QueryRow(const std::string& statements);
  // Works like QueryRow(), but returns nothing if no answer comes in time. The session is then unusable.
  std::optional<Row> QueryRowWithin(const std::string& statement, int timeout_ms);

  // Returns the next row or message of a COPY or a replication, or nothing at its end. The caller may change
  // the bytes, which are valid until the next call. They are empty if `timeout_ms` passed without any.
  std::optional<std::span<char>> Receive(std::optional<int> timeout_ms = std::nullopt);
  void Send(std::string_view message);

 private:
  struct Deleter {
    void operator()(pg_conn* connection) const;
    void operator()(pg_result* result) const;
    void operator()(char* buffer) const;
  };
  using Result = std::unique_ptr<pg_result, Deleter>;

  struct Session {
    std::unique_ptr<pg_conn, Deleter> connection;
    Address address;
    std::chrono::steady_clock::time_point reusable_until;
  };
  class SpareSessions;

  static std::vector<Row> RowsOf(const Result& result);
  pg_conn* handle() const { return session_.connection.get(); }
  Result Checked(pg_result* result) const;
  Error Lost() const;

  Session session_;
  std::unique_ptr<char, Deleter> received_;
};

}  // namespace lakefold::postgres
