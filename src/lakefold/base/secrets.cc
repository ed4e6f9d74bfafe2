#include "lakefold/base/secrets.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <mutex>
#include <set>

#include "lakefold/base/error.h"
#include "lakefold/base/text.h"

namespace lakefold {
namespace {

constexpr ErrorCode kSecretNotFound{"SECRET_NOT_FOUND"};
constexpr std::string_view kRedaction = "[REDACTED]";

std::mutex secrets_mutex;
std::set<std::string> kept_secrets;

}  // namespace

std::string ReadSecret(std::string_view scope, std::string_view key) {
  std::string variable = ToUpper(fmt::format("LAKEFOLD_SECRET_{}_{}", scope, key));
  std::ranges::replace_if(variable, [](unsigned char byte) { return std::isalnum(byte) == 0; }, '_');
  const char* value = std::getenv(variable.c_str());
  if (value == nullptr) {
    throw Error(kSecretNotFound, fmt::format("there is no secret `{}` in the scope `{}`", key, scope))
        .Help(fmt::format("put it in the environment variable {}", variable));
  }
  KeepSecret(value);
  return value;
}

void KeepSecret(std::string value) {
  const std::lock_guard lock(secrets_mutex);
  if (!value.empty()) kept_secrets.insert(std::move(value));
}

// All are found before any is replaced, as one secret may overlap another.
std::string Redacted(std::string text) {
  const std::lock_guard lock(secrets_mutex);
  if (kept_secrets.empty()) return text;
  std::vector<bool> hidden(text.size());
  for (const std::string& secret : kept_secrets) {
    for (size_t at = 0; (at = text.find(secret, at)) != std::string::npos; ++at) {
      std::fill_n(hidden.begin() + at, secret.size(), true);
    }
  }
  std::string shown;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!hidden[at]) shown += text[at];
    if (hidden[at] && (at == 0 || !hidden[at - 1])) shown += kRedaction;
  }
  return shown;
}

}  // namespace lakefold
