#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/connect/errors.h"
#include "lakefold/formats/option_reader.h"

// NOLINTBEGIN(readability-identifier-naming): these are the library's names.
struct st_mysql;
struct st_mysql_res;
// NOLINTEND(readability-identifier-naming)

namespace lakefold::mysql {

inline constexpr ErrorCode kServerError{"MYSQL_ERROR"};
inline constexpr ErrorCode kNotReplicable{"MYSQL_NOT_REPLICABLE"};

// Says how to reach a server. What is empty comes from the group [client] of ~/.my.cnf, or from MYSQL_PWD and
// the like.
struct Address {
  enum class Tls { kPreferred, kDisabled, kRequired, kVerified };

  // Reads the option `connection` and those that override its parts. Any password is kept as a secret.
  static Address Of(OptionReader& options);
  // Returns a value for `connection`, without the password.
  std::string Url() const;

  std::string host;
  int port = 0;
  std::string user;
  std::optional<std::string> password;
  std::string database;
  std::string socket;
  Tls tls = Tls::kPreferred;
  std::string authority_file;
};

std::string QuoteName(std::string_view name);
std::string QuoteText(std::string_view text);

// A session in UTC and UTF-8. Failures throw kIoError if they may pass, kDataLoss if the server cannot send
// its log from the place asked for, and otherwise kAccessDenied, kPathNotFound or kServerError.
class Connection {
 public:
  using Row = std::vector<std::string>;  // NULL is empty.

  explicit Connection(const Address& address);

  bool is_mariadb() const;
  // Returns a number such as 80400 for version 8.4.0.
  int64_t server_version() const;

  std::vector<Row> Query(const std::string& statement);
  Row QueryRow(const std::string& statement);

  // These two fetch a large result a row at a time. The cells are valid until the next call, and one that is
  // NULL has no data. NextRow() returns false at the end.
  void StartRows(const std::string& statement);
  bool NextRow(std::span<std::string_view> cells);

  // Sends a command that has the server send its binary log, and then gives that an event at a time. An event
  // is valid until the next call, and there is none at the log's end.
  void StartLog(uint8_t command, std::string_view arguments);
  std::optional<std::string_view> NextEvent();

 private:
  struct Deleter {
    void operator()(st_mysql* connection) const;
    void operator()(st_mysql_res* result) const;
  };

  void Execute(const std::string& statement);
  Error Failure() const;

  std::unique_ptr<st_mysql, Deleter> connection_;
  std::unique_ptr<st_mysql_res, Deleter> rows_;
};

}  // namespace lakefold::mysql
