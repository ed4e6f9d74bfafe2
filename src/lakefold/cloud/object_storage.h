#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "lakefold/base/io/storage.h"

namespace lakefold::cloud {

// Credentials that a catalog has handed out for one table.
struct LentKeys {
  std::string access_key;  // Only S3 has this and the next.
  std::string secret_key;
  std::string token;  // It is S3's session token, Azure's SAS token or Google's access token.

  auto operator<=>(const LentKeys&) const = default;
};

// Gives the present keys for a URL, which are empty if it is to be reached with the environment's.
using KeyLender = std::function<LentKeys(const std::string& url)>;

// Serves s3://, abfss:// and gs:// URLs, and passes other paths on to `local`, which must outlive it. It
// costs nothing until the first URL. Lock() of a URL returns null at once, so writers there race to commit.
std::unique_ptr<Storage> WithObjectStores(Storage& local, int64_t cache_bytes, KeyLender lender = {});

// Whether `path` is a URL that WithObjectStores() serves.
bool IsObjectUrl(std::string_view path);

}  // namespace lakefold::cloud
