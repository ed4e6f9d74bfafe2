#pragma once

#include <functional>
#include <string>
#include <string_view>

struct MHD_Daemon;

namespace lakefold::cli {

struct HttpAnswer {
  unsigned status = 200;
  std::string text;
};

// Answers GET and HEAD requests with plain text, on threads of its own, for as long as it lives.
class HttpServer {
 public:
  using Handler = std::function<HttpAnswer(std::string_view path)>;

  // `address` is HOST:PORT, or a port alone, which means loopback. Port 0 means any that is free. Throws
  // kIoError if it cannot listen there.
  HttpServer(const std::string& address, Handler handler);
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  // Returns where it listens, as in "http://127.0.0.1:9464".
  const std::string& url() const { return url_; }

 private:
  Handler handler_;
  MHD_Daemon* daemon_ = nullptr;
  std::string url_;
};

}  // namespace lakefold::cli
