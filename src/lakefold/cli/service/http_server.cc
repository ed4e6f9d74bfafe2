#include "lakefold/cli/service/http_server.h"

#include <fmt/core.h>
#include <microhttpd.h>
#include <netdb.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "lakefold/base/error.h"
#include "lakefold/base/io/late_library.h"
#include "lakefold/base/text.h"

namespace lakefold::cli {
namespace httpd {

LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MICROHTTPD_LIBRARY, MHD_add_response_header);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MICROHTTPD_LIBRARY, MHD_create_response_from_buffer);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MICROHTTPD_LIBRARY, MHD_destroy_response);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MICROHTTPD_LIBRARY, MHD_get_daemon_info);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MICROHTTPD_LIBRARY, MHD_queue_response);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MICROHTTPD_LIBRARY, MHD_start_daemon);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_MICROHTTPD_LIBRARY, MHD_stop_daemon);

}  // namespace httpd
namespace {

constexpr unsigned kMostConnections = 32;
constexpr unsigned kIdleSeconds = 10;

HttpAnswer AnswerTo(const HttpServer::Handler& handler, std::string_view method, const char* path) try {
  if (method != "GET" && method != "HEAD") return {MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET is served.\n"};
  return handler(path);
} catch (...) {
  return {MHD_HTTP_INTERNAL_SERVER_ERROR, fmt::format("error[{}]\n", CurrentError().code().name)};
}

MHD_Result OnRequest(void* handler, MHD_Connection* connection, const char* path, const char* method,
                     const char* /*version*/, const char* /*upload*/, size_t* /*upload_size*/,
                     void** /*state*/) {
  HttpAnswer answer = AnswerTo(*static_cast<const HttpServer::Handler*>(handler), method, path);
  const std::unique_ptr<MHD_Response, decltype(&httpd::MHD_destroy_response)> response(
      httpd::MHD_create_response_from_buffer(answer.text.size(), answer.text.data(), MHD_RESPMEM_MUST_COPY),
      httpd::MHD_destroy_response);
  httpd::MHD_add_response_header(response.get(), "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  return httpd::MHD_queue_response(connection, answer.status, response.get());
}

}  // namespace

HttpServer::HttpServer(const std::string& address, Handler handler) : handler_(std::move(handler)) {
  const size_t colon = address.rfind(':');
  const std::string port = address.substr(colon + 1);
  const std::string host = colon == std::string::npos || colon == 0 ? "127.0.0.1" : address.substr(0, colon);
  const auto refusal = [&](std::string_view reason) {
    return Error(kIoError, fmt::format("cannot listen on {}: {}", address, reason))
        .Help("give a free port, as in --listen 9464 or --listen 0.0.0.0:9464");
  };
  const int64_t number = ParseInteger(port).value_or(-1);
  if (number < 0 || number > UINT16_MAX) throw refusal("the port is not a number from 0 to 65535");
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string bare = host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  if (const int status = getaddrinfo(bare.c_str(), port.c_str(), &wanted, &found); status != 0)
    throw refusal(gai_strerror(status));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> place(found, freeaddrinfo);
  const unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
                         (place->ai_family == AF_INET6 ? MHD_USE_IPv6 : MHD_NO_FLAG);
  daemon_ =
      httpd::MHD_start_daemon(flags, static_cast<uint16_t>(number), nullptr, nullptr, OnRequest, &handler_,
                              MHD_OPTION_SOCK_ADDR, place->ai_addr, MHD_OPTION_CONNECTION_LIMIT,
                              kMostConnections, MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds, MHD_OPTION_END);
  if (daemon_ == nullptr) throw refusal(std::generic_category().message(errno));
  url_ =
      fmt::format("http://{}:{}", host, httpd::MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_BIND_PORT)->port);
}

HttpServer::~HttpServer() { httpd::MHD_stop_daemon(daemon_); }

}  // namespace lakefold::cli
