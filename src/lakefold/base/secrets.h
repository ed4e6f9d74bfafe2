#pragma once

#include <string>
#include <string_view>

// Values that no message, summary or event may show. Safe to use from several threads.
namespace lakefold {

// The value of LAKEFOLD_SECRET_<SCOPE>_<KEY>, a name in upper case with `_` for all but letters and digits.
// It is kept secret from then on. Throws kSecretNotFound.
std::string ReadSecret(std::string_view scope, std::string_view key);

void KeepSecret(std::string value);

// With "[REDACTED]" for each secret.
std::string Redacted(std::string text);

}  // namespace lakefold
