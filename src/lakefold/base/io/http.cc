#include "lakefold/base/io/http.h"

#include <curl/curl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <thread>

#include "lakefold/base/error.h"
#include "lakefold/base/io/late_library.h"
#include "lakefold/base/text.h"

namespace lakefold {
namespace {

LAKEFOLD_LATE_FUNCTION(LAKEFOLD_CURL_LIBRARY, curl_easy_cleanup);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_CURL_LIBRARY, curl_easy_getinfo);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_CURL_LIBRARY, curl_easy_init);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_CURL_LIBRARY, curl_easy_nextheader);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_CURL_LIBRARY, curl_easy_perform);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_CURL_LIBRARY, curl_easy_reset);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_CURL_LIBRARY, curl_easy_setopt);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_CURL_LIBRARY, curl_easy_strerror);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_CURL_LIBRARY, curl_global_init);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_CURL_LIBRARY, curl_slist_append);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_CURL_LIBRARY, curl_slist_free_all);

// libcurl takes its numbers as `long`.
using CurlNumber = long;  // NOLINT(google-runtime-int)

CURL* CurlOfThisThread() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  thread_local const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(), curl_easy_cleanup);
  if (started != CURLE_OK || !handle) throw Error(kInternal, "libcurl cannot start");
  return handle.get();
}

class HttpExchange {
 public:
  explicit HttpExchange(const HttpRequest& request) : request_(request) {}
  ~HttpExchange() {
    curl_easy_reset(curl_);
    curl_slist_free_all(header_lines_);
  }
  HttpExchange(const HttpExchange&) = delete;
  HttpExchange& operator=(const HttpExchange&) = delete;

  HttpResponse Run() {
    SetConnection();
    SetMethod();
    SetHeaders();
    Set(CURLOPT_WRITEFUNCTION, &TakeBody);
    Set(CURLOPT_WRITEDATA, this);
    if (const CURLcode code = curl_easy_perform(curl_); code != CURLE_OK) throw Failure(code);
    CurlNumber status = 0;
    curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &status);
    return {static_cast<int>(status), ReplyHeaders(), std::move(body_)};
  }

 private:
  template <typename Value>
  void Set(CURLoption option, Value value) {
    if (const CURLcode code = curl_easy_setopt(curl_, option, value); code != CURLE_OK) throw Failure(code);
  }

  void SetConnection() {
    Set(CURLOPT_ERRORBUFFER, reason_.data());
    Set(CURLOPT_URL, request_.url.c_str());
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    Set(CURLOPT_USERAGENT, "lakefold");
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_CONNECTTIMEOUT, std::min(20L, request_.stall_seconds));
    Set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    Set(CURLOPT_LOW_SPEED_TIME, request_.stall_seconds);
    if (!TrustedCertificatesFile().empty()) Set(CURLOPT_CAINFO, TrustedCertificatesFile().c_str());
  }

  void SetMethod() {
    if (request_.method == "HEAD") return Set(CURLOPT_NOBODY, 1L);
    if (request_.method == "GET") {
      Set(CURLOPT_MAXREDIRS, 5L);
      return Set(CURLOPT_FOLLOWLOCATION, 1L);
    }
    Set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    Set(CURLOPT_POSTFIELDS, request_.body.empty() ? "" : request_.body.data());
  }

  void SetHeaders() {
    for (const auto& [name, value] : request_.headers) {
      if (value.find_first_of("\r\n") != std::string::npos)
        throw Error(kInvalidData, fmt::format("the value for the HTTP header {} has a line break", name));
      header_lines_ = curl_slist_append(header_lines_, fmt::format("{}: {}", name, value).c_str());
    }
    Set(CURLOPT_HTTPHEADER, header_lines_);
    if (const std::optional<AwsSigner>& signer = request_.s3_signer) {
      Set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", signer->region).c_str());
      Set(CURLOPT_USERNAME, signer->access_key.c_str());
      Set(CURLOPT_PASSWORD, signer->secret_key.c_str());
    }
  }

  // Taking less than is offered ends the transfer with CURLE_WRITE_ERROR.
  static size_t TakeBody(const char* bytes, size_t /*one*/, size_t size, HttpExchange* self) try {
    if (std::cmp_greater(self->body_.size() + size, self->request_.max_reply_bytes)) return 0;
    self->body_.append(bytes, size);
    return size;
  } catch (const std::bad_alloc&) {
    return 0;
  }

  HttpHeaders ReplyHeaders() const {
    HttpHeaders headers;
    for (curl_header* at = nullptr; (at = curl_easy_nextheader(curl_, CURLH_HEADER, -1, at)) != nullptr;)
      headers[ToLower(at->name)] = at->value;
    return headers;
  }

  Error Failure(CURLcode code) const {
    const std::string what = fmt::format("{} {}", request_.method, WithoutSecrets(request_.url));
    if (code == CURLE_WRITE_ERROR) {
      return {kLimitExceeded,
              fmt::format("the reply to {} has more than {}", what, CountOf(std::ssize(body_), "byte"))};
    }
    const bool is_hopeless = code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL;
    return {is_hopeless ? kInvalidData : kIoError,
            fmt::format("{} failed: {}", what, reason_[0] != 0 ? reason_.data() : curl_easy_strerror(code))};
  }

  const HttpRequest& request_;
  CURL* const curl_ = CurlOfThisThread();
  curl_slist* header_lines_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> reason_{};
  std::string body_;
};

std::chrono::seconds RetryAfter(const HttpResponse& response) {
  constexpr int64_t kLongestSeconds = 30;
  const auto found = response.headers.find("retry-after");
  const int64_t seconds = found == response.headers.end() ? 0 : ParseInteger(found->second).value_or(0);
  return std::chrono::seconds(std::clamp<int64_t>(seconds, 0, kLongestSeconds));
}

std::string FindTrustedCertificates() {
  if (const char* chosen = std::getenv("SSL_CERT_FILE")) return chosen;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return {};
}

}  // namespace

HttpResponse SendHttp(const HttpRequest& request) { return HttpExchange(request).Run(); }

HttpResponse SendHttpWithRetries(const HttpRequest& request) {
  for (const int pause_ms : {50, 150, 450, 1350}) {
    std::chrono::milliseconds pause(pause_ms);
    try {
      HttpResponse response = SendHttp(request);
      if (!response.is_passing_fault()) return response;
      pause = std::max<std::chrono::milliseconds>(pause, RetryAfter(response));
    } catch (const Error& error) {
      if (error.code() != kIoError) throw;
    }
    std::this_thread::sleep_for(pause);
  }
  return SendHttp(request);
}

std::string WithoutSecrets(std::string_view url) {
  std::string shown(url.substr(0, url.find_first_of("?#")));
  const size_t scheme_end = shown.find("://");
  const size_t host = scheme_end == std::string::npos ? 0 : scheme_end + 3;
  const size_t user_end = shown.rfind('@', shown.find('/', host));
  if (user_end != std::string::npos && user_end >= host) shown.erase(host, user_end + 1 - host);
  return shown;
}

std::string PercentEncode(std::string_view text, std::string_view kept) {
  const std::string plain = fmt::format("-._~{}", kept);
  std::string encoded;
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    const bool is_plain = std::isalnum(code) != 0 || plain.find(byte) != std::string::npos;
    encoded += is_plain ? std::string(1, byte) : fmt::format("%{:02X}", code);
  }
  return encoded;
}

const std::string& TrustedCertificatesFile() {
  static const std::string path = FindTrustedCertificates();
  return path;
}

}  // namespace lakefold
