#pragma once

#include <string>
#include <string_view>

#include "lakefold/connect/odbc/handle.h"

namespace lakefold::odbc {

// Says what a kind of database needs so that it gives exact values, and streams a result in parts.
struct Dialect {
  std::string_view product;
  std::string_view settings;      // What to add to the connection string.
  std::string_view to_utc;        // The statement that sets the session's time zone to UTC, and its formats.
  std::string_view instant_type;  // The name of the timestamp that is given in the session's time zone.
};

// Holds a session in UTC, whose one transaction is never committed.
class Connection {
 public:
  explicit Connection(const std::string& settings);
  ~Connection() { Close(); }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  const Handle& handle() const { return handle_; }
  const Dialect& dialect() const { return dialect_; }
  // Whether the driver can give a value again after fetching its block of rows, as one that was cut short.
  bool CanRefetch() const;

 private:
  void Open(const std::string& settings);
  void Close();
  void Prepare(const std::string& settings);

  Handle environment_{SQL_HANDLE_ENV, nullptr};
  Handle handle_;
  Dialect dialect_;
};

// Returns `;name=value` for a connection string, with the value in braces if it needs them.
std::string Setting(std::string_view name, std::string_view value);

// Keeps the passwords and tokens of a connection string secret, so that no message shows them.
void KeepSettingsSecret(std::string_view settings);

}  // namespace lakefold::odbc
