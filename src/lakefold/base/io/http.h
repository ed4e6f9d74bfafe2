#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// These functions speak HTTP and HTTPS through libcurl, which reads the usual proxy variables. They are safe
// to use from several threads, each of which keeps its connections open.
namespace lakefold {

using HttpHeaders = std::map<std::string, std::string>;  // Names are in lower case.

struct AwsSigner {
  std::string region;
  std::string access_key;
  std::string secret_key;
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  HttpHeaders headers;
  std::string_view body;
  std::optional<AwsSigner> s3_signer;
  int64_t max_reply_bytes = int64_t{1} << 30;  // A longer reply throws kLimitExceeded.
  int64_t stall_seconds = 60;
};

struct HttpResponse {
  int status = 0;
  HttpHeaders headers;
  std::string body;

  bool ok() const { return status / 100 == 2; }
  // Whether the server may answer otherwise if asked again.
  bool is_passing_fault() const { return status == 408 || status == 429 || (status >= 500 && status != 501); }
};

// Returns the reply, whatever its status. Only a GET follows redirects. Throws kIoError if the reply does not
// come, is cut off or stalls for `stall_seconds`, in which case the server may have acted all the same.
HttpResponse SendHttp(const HttpRequest& request);

// Sends a request that is safe to repeat. After kIoError or a passing fault, it tries up to four more times
// within about two seconds, or more slowly if `Retry-After` asks for that.
HttpResponse SendHttpWithRetries(const HttpRequest& request);

// Returns the URL without its user and its query, which may hold secrets, so that a message can show it.
std::string WithoutSecrets(std::string_view url);

// Escapes all but letters, digits, `-._~` and the characters of `kept`.
std::string PercentEncode(std::string_view text, std::string_view kept = {});

// Returns $SSL_CERT_FILE, or else this system's file of trusted certificates, or else an empty path. A
// bundled library would look only where the system that built it keeps that file.
const std::string& TrustedCertificatesFile();

}  // namespace lakefold
