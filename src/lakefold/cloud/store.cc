#include "lakefold/cloud/store.h"

#include <cstdlib>

namespace lakefold::cloud {

std::string FirstVariable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return {};
}

Endpoint ParseEndpoint(std::string_view url) {
  Endpoint endpoint;
  if (const size_t end = url.find("://"); end != std::string_view::npos) {
    endpoint.scheme = url.substr(0, end);
    url.remove_prefix(end + 3);
  }
  endpoint.host = url.substr(0, url.find('/'));
  return endpoint;
}

}  // namespace lakefold::cloud
