#include "lakefold/connect/mysql/connection.h"

#include <arrow/util/uri.h>
#include <errmsg.h>
#include <fmt/core.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <mutex>

#include "lakefold/base/arrow.h"
#include "lakefold/base/io/late_library.h"
#include "lakefold/base/secrets.h"
#include "lakefold/base/text.h"
#include "lakefold/formats/errors.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::mysql {
namespace {

LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mariadb_connection);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_close);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_errno);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_error);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_fetch_lengths);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_fetch_row);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_field_count);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_free_result);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_get_server_version);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_get_socket);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_get_ssl_cipher);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_init);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_net_read_packet);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_optionsv);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_real_connect);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_real_query);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_server_init);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MARIADB_LIBRARY, mysql_use_result);

// The largest packet is the most that a server allows. A server stops sending after net_write_timeout, which
// a slow target must not trip.
constexpr unsigned long kMostPacketBytes =
    1 << 30;  // NOLINT(google-runtime-int): the library asks for this type.
constexpr unsigned kConnectTimeoutS = 15;
constexpr const char* kSessionSettings =
    "SET time_zone = '+00:00', sql_mode = '', autocommit = 1, net_write_timeout = 86400, wait_timeout = "
    "2147483, "
    "sql_select_limit = 18446744073709551615";

constexpr std::array kTlsModes = {"preferred", "disabled", "required", "verify_identity"};

// The library loads MySQL's ways of logging in from a folder, which the packages bring along.
std::string BundledPlugins() {
  std::error_code missing;
  const auto folder =
      std::filesystem::read_symlink("/proc/self/exe", missing).parent_path() / "../lib/lakefold";
  return std::filesystem::exists(folder / "caching_sha2_password.so", missing) ? folder : "";
}

// The reason why a text cannot be parsed is not passed on, as it quotes the text.
arrow::util::Uri ParseUrl(const std::string& text) {
  arrow::util::Uri url;
  if (url.Parse(text).ok() && sql::IsOneOf(url.scheme(), "mysql mariadb")) return url;
  KeepSecret(text);
  throw Error(kInvalidOption, "the option `connection` is not a MySQL URL")
      .Help("write 'mysql://me@db:3306', and give the password in MYSQL_PWD or as the option `password`");
}

// Without these, a read would wait for hours for a server that has vanished. A Unix socket ignores them.
void KeepAlive(int socket) {
  const auto set = [&](int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

const char* OrNull(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

ErrorCode CodeOfNumber(unsigned number) {
  constexpr std::array<unsigned, 6> kDenied = {
      ER_ACCESS_DENIED_ERROR,       ER_DBACCESS_DENIED_ERROR,        ER_TABLEACCESS_DENIED_ERROR,
      ER_COLUMNACCESS_DENIED_ERROR, ER_SPECIFIC_ACCESS_DENIED_ERROR, ER_ACCESS_DENIED_NO_PASSWORD_ERROR};
  constexpr std::array<unsigned, 9> kPassing = {
      ER_CON_COUNT_ERROR,   ER_SERVER_SHUTDOWN,           ER_LOCK_WAIT_TIMEOUT,
      ER_LOCK_DEADLOCK,     ER_QUERY_INTERRUPTED,         ER_TABLE_DEF_CHANGED,
      ER_CONNECTION_KILLED, ER_TOO_MANY_USER_CONNECTIONS, ER_NET_READ_ERROR};
  if (std::ranges::count(kDenied, number) > 0) return kAccessDenied;
  if (number == ER_NO_SUCH_TABLE || number == ER_BAD_DB_ERROR) return kPathNotFound;
  if (number == ER_MASTER_FATAL_ERROR_READING_BINLOG) return kDataLoss;
  return std::ranges::count(kPassing, number) > 0 || (number >= CR_MIN_ERROR && number <= CR_MAX_ERROR)
             ? kIoError
             : kServerError;
}

}  // namespace

Address Address::Of(OptionReader& options) {
  const arrow::util::Uri url = ParseUrl(options.Text("connection").value_or("mysql://"));
  const auto items = Unwrap(url.query_items());
  OptionReader in_url({items.begin(), items.end()});
  const auto text = [&](const char* name, const std::string& otherwise) {
    return Either(options.Text(name), in_url.Text(name)).value_or(otherwise);
  };
  const auto tls = [](OptionReader& from) {
    return from.Choice("sslMode", {kTlsModes[0], kTlsModes[1], kTlsModes[2], kTlsModes[3]});
  };
  const std::string password = text("password", url.password());
  if (!password.empty()) KeepSecret(password);
  Address address{text("host", url.host()),
                  static_cast<int>(options.Integer("port", 1).value_or(std::max(url.port(), 0))),
                  text("user", url.username()),
                  password.empty() ? std::nullopt : std::optional(password),
                  text("database", arrow::util::UriUnescape(url.path().substr(url.path().starts_with('/')))),
                  text("socket", ""),
                  static_cast<Tls>(Either(tls(options), tls(in_url)).value_or(0)),
                  text("sslCa", "")};
  if (const std::vector<std::string> unknown = in_url.Warnings(); !unknown.empty())
    throw Error(kInvalidOption, "in the option `connection`, " + unknown.front());
  return address;
}

std::string Address::Url() const {
  using arrow::util::UriEscape;
  std::vector<std::string> items;
  if (!socket.empty()) items.push_back("socket=" + UriEscape(socket));
  if (tls != Tls::kPreferred)
    items.push_back(fmt::format("sslMode={}", kTlsModes.at(static_cast<size_t>(tls))));
  if (!authority_file.empty()) items.push_back("sslCa=" + UriEscape(authority_file));
  return fmt::format("mysql://{}{}{}{}{}", user.empty() ? "" : UriEscape(user) + "@",
                     arrow::util::UriEncodeHost(host), port == 0 ? "" : fmt::format(":{}", port),
                     database.empty() ? "" : "/" + UriEscape(database),
                     items.empty() ? "" : "?" + sql::Join(items, "&"));
}

std::string QuoteName(std::string_view name) { return sql::Quote(name, '`'); }
std::string QuoteText(std::string_view text) { return sql::Quote(sql::ReplaceAll(text, "\\", "\\\\"), '\''); }

void Connection::Deleter::operator()(st_mysql* connection) const { mysql_close(connection); }
void Connection::Deleter::operator()(st_mysql_res* result) const { mysql_free_result(result); }

Connection::Connection(const Address& address) {
  static std::once_flag started;
  std::call_once(started, [] { mysql_library_init(0, nullptr, nullptr); });
  connection_.reset(mysql_init(nullptr));
  MYSQL* const handle = connection_.get();
  const unsigned no_local_files = 0;
  const my_bool uses_tls = address.tls != Address::Tls::kDisabled;
  const my_bool verifies = address.tls == Address::Tls::kVerified || !address.authority_file.empty();
  mysql_optionsv(handle, MYSQL_READ_DEFAULT_GROUP, "client");
  mysql_optionsv(handle, MYSQL_OPT_LOCAL_INFILE, &no_local_files);
  mysql_optionsv(handle, MYSQL_OPT_CONNECT_TIMEOUT, &kConnectTimeoutS);
  mysql_optionsv(handle, MYSQL_OPT_MAX_ALLOWED_PACKET, &kMostPacketBytes);
  mysql_optionsv(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_optionsv(handle, MYSQL_OPT_SSL_ENFORCE, &uses_tls);
  mysql_optionsv(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
  if (!address.authority_file.empty())
    mysql_optionsv(handle, MYSQL_OPT_SSL_CA, address.authority_file.c_str());
  if (static const std::string plugins = BundledPlugins(); !plugins.empty())
    mysql_optionsv(handle, MYSQL_PLUGIN_DIR, plugins.c_str());
  if (mysql_real_connect(handle, OrNull(address.host), OrNull(address.user),
                         address.password ? address.password->c_str() : nullptr, nullptr, address.port,
                         OrNull(address.socket), 0) == nullptr) {
    const Error error = Failure();
    throw error.code() == kAccessDenied ? error.Help("give the password in MYSQL_PWD or ~/.my.cnf") : error;
  }
  if (address.tls >= Address::Tls::kRequired && mysql_get_ssl_cipher(handle) == nullptr)
    throw Error(kAccessDenied, "MySQL: the server offers no TLS, which the option sslMode requires");
  KeepAlive(mysql_get_socket(handle));
  Execute(kSessionSettings);
  Execute("SET NAMES utf8mb4");
  Execute(is_mariadb() ? "SET max_statement_time = 0" : "SET max_execution_time = 0");
}

bool Connection::is_mariadb() const { return mariadb_connection(connection_.get()) != 0; }
int64_t Connection::server_version() const {
  return static_cast<int64_t>(mysql_get_server_version(connection_.get()));
}

void Connection::Execute(const std::string& statement) {
  rows_.reset();
  if (mysql_real_query(connection_.get(), statement.data(), statement.size()) != 0) throw Failure();
}

std::vector<Connection::Row> Connection::Query(const std::string& statement) {
  StartRows(statement);
  std::vector<Row> rows;
  for (std::vector<std::string_view> cells(mysql_field_count(connection_.get())); rows_ && NextRow(cells);)
    rows.emplace_back(cells.begin(), cells.end());
  return rows;
}

Connection::Row Connection::QueryRow(const std::string& statement) {
  std::vector<Row> rows = Query(statement);
  Require(rows.size() == 1, "the statement gives one row");
  return std::move(rows.front());
}

void Connection::StartRows(const std::string& statement) {
  Execute(statement);
  rows_.reset(mysql_use_result(connection_.get()));
  if (!rows_ && mysql_field_count(connection_.get()) > 0) throw Failure();
}

bool Connection::NextRow(std::span<std::string_view> cells) {
  MYSQL_ROW row = mysql_fetch_row(rows_.get());
  if (row == nullptr && mysql_errno(connection_.get()) != 0) throw Failure();
  if (row == nullptr) return false;
  const auto* const lengths = mysql_fetch_lengths(rows_.get());
  for (size_t i = 0; i < cells.size(); ++i) cells[i] = {row[i], lengths[i]};
  return true;
}

// The library has a reader of the log too, but that misreads MySQL's events.
void Connection::StartLog(uint8_t command, std::string_view arguments) {
  rows_.reset();
  if (connection_->methods->db_command(connection_.get(), static_cast<enum_server_command>(command),
                                       arguments.data(), arguments.size(), 1, nullptr) != 0)
    throw Failure();
}

std::optional<std::string_view> Connection::NextEvent() {
  const auto size = mysql_net_read_packet(connection_.get());
  if (size == packet_error || size == 0) throw Failure();
  const std::string_view packet(reinterpret_cast<const char*>(connection_->net.read_pos), size);
  return packet.front() == '\0' ? std::optional(packet.substr(1)) : std::nullopt;
}

Error Connection::Failure() const {
  return {CodeOfNumber(mysql_errno(connection_.get())),
          fmt::format("MySQL: {}", mysql_error(connection_.get()))};
}

}  // namespace lakefold::mysql
