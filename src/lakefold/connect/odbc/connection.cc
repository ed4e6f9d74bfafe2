#include "lakefold/connect/odbc/connection.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "lakefold/base/secrets.h"
#include "lakefold/base/text.h"

namespace lakefold::odbc {
namespace {

constexpr SQLULEN kLoginTimeoutSeconds = 30;
constexpr std::string_view kMySqlSettings = "NO_CACHE=1;STREAMRS=1";

constexpr Dialect kDialects[] = {
    {"PostgreSQL",
     "UseDeclareFetch=1;Fetch=10000;BoolsAsChar=0;ByteaAsLongVarBinary=1;LFConversion=0;UnknownSizes=1;"
     "NumericAs=-1",
     "SET TIME ZONE 'UTC'", "timestamptz"},
    {"MySQL", kMySqlSettings, "SET time_zone = '+00:00'", "timestamp"},
    {"MariaDB", kMySqlSettings, "SET time_zone = '+00:00'", "timestamp"},
    {"Oracle", "",
     "ALTER SESSION SET TIME_ZONE = 'UTC' NLS_NUMERIC_CHARACTERS = '.,' "
     "NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM'",
     "timestamp with local time zone"},
};

// Takes a value from the front of `rest`. In braces it may hold anything, with `}}` for `}`.
std::string TakeSettingValue(std::string_view& rest) {
  rest = Trim(rest);
  std::string value;
  size_t at = 0;
  if (rest.starts_with('{')) {
    for (at = 1; at < rest.size(); ++at) {
      const bool is_brace = rest[at] == '}';
      if (is_brace) ++at;
      if (is_brace && !rest.substr(at).starts_with('}')) break;
      value += rest[at];
    }
  }
  const size_t end = std::min(rest.find(';', at), rest.size());
  value += Trim(rest.substr(at, end - at));
  rest.remove_prefix(end);
  return value;
}

// Returns the settings of a connection string, by their names in lower case.
std::map<std::string, std::string> ParseSettings(std::string_view rest) {
  std::map<std::string, std::string> settings;
  for (size_t equals = rest.find('='); equals != std::string_view::npos; equals = rest.find('=')) {
    const std::string_view before = rest.substr(0, equals);
    rest.remove_prefix(equals + 1);
    settings.emplace(ToLower(Trim(before.substr(before.rfind(';') + 1))), TakeSettingValue(rest));
  }
  return settings;
}

SQLHANDLE AsVersion3(const Handle& environment) {
  environment.Check(SQLSetEnvAttr(environment.get(), SQL_ATTR_ODBC_VERSION, AsAttribute(SQL_OV_ODBC3), 0));
  return environment.get();
}

}  // namespace

Connection::Connection(const std::string& settings) : handle_(SQL_HANDLE_DBC, AsVersion3(environment_)) {
  try {
    Prepare(settings);
  } catch (...) {
    Close();
    throw;
  }
}

// Which settings a driver needs is known only once it has connected.
void Connection::Prepare(const std::string& settings) {
  Open(settings);
  std::u16string product(128, 0);
  handle_.Check(SQLGetInfoW(handle_.get(), SQL_DBMS_NAME, product.data(),
                            static_cast<SQLSMALLINT>(product.size()), nullptr));
  const auto* known = std::ranges::find(kDialects, ToUtf8(product.data()), &Dialect::product);
  if (known != std::end(kDialects)) dialect_ = *known;
  std::string added;
  for (const auto& [name, value] : ParseSettings(dialect_.settings))
    added += ParseSettings(settings).contains(name) ? "" : Setting(name, value);
  if (!added.empty()) {
    Close();
    Open(settings + added);
  }
  if (std::u16string to_utc = ToUtf16(dialect_.to_utc); !to_utc.empty()) {
    const Handle statement(SQL_HANDLE_STMT, handle_.get());
    statement.Check(SQLExecDirectW(statement.get(), Wide(to_utc), SQL_NTS));
  }
  // The result is ignored, because a driver without transactions refuses this.
  SQLSetConnectAttrW(handle_.get(), SQL_ATTR_AUTOCOMMIT, AsAttribute(SQL_AUTOCOMMIT_OFF), 0);
}

void Connection::Open(const std::string& settings) {
  std::u16string wide = ToUtf16(settings);
  SQLSetConnectAttrW(handle_.get(), SQL_ATTR_LOGIN_TIMEOUT, AsAttribute(kLoginTimeoutSeconds), 0);
  handle_.Check(SQLDriverConnectW(handle_.get(), nullptr, Wide(wide), SQL_NTS, nullptr, 0, nullptr,
                                  SQL_DRIVER_NOPROMPT));
}

void Connection::Close() {
  SQLEndTran(SQL_HANDLE_DBC, handle_.get(), SQL_ROLLBACK);
  SQLDisconnect(handle_.get());
}

// MySQL's drivers claim that they can refetch, but cannot while they stream a result.
bool Connection::CanRefetch() const {
  constexpr SQLUINTEGER kNeeded = SQL_GD_BLOCK | SQL_GD_BOUND | SQL_GD_ANY_COLUMN;
  SQLUINTEGER offered = 0;
  handle_.Check(SQLGetInfoW(handle_.get(), SQL_GETDATA_EXTENSIONS, &offered, sizeof offered, nullptr));
  return (offered & kNeeded) == kNeeded && dialect_.settings != kMySqlSettings;
}

std::string Setting(std::string_view name, std::string_view value) {
  if (value.find_first_of(";{}= ") == std::string_view::npos) return fmt::format(";{}={}", name, value);
  std::string escaped;
  for (const char letter : value) escaped.append(letter == '}' ? 2 : 1, letter);
  return fmt::format(";{}={{{}}}", name, escaped);
}

void KeepSettingsSecret(std::string_view settings) {
  for (const auto& [name, value] : ParseSettings(settings)) {
    const auto has = [&name = name](std::string_view word) { return name.find(word) != std::string::npos; };
    if (!has("pwd") && !has("password") && !has("secret") && !has("token")) continue;
    KeepSecret(value);
    KeepSecret(Setting("", value).substr(2));
  }
}

}  // namespace lakefold::odbc
