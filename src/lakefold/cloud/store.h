#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "lakefold/base/io/http.h"
#include "lakefold/cloud/object_storage.h"
#include "lakefold/cloud/plugin.h"

namespace lakefold::cloud {

// A store is a bucket or a container. Arrow reads, lists and uploads its objects. Arrow has no conditional
// write, and takes several requests for a removal, so lakefold signs and sends those requests itself.
struct Store {
  std::shared_ptr<arrow::fs::FileSystem> files;
  std::string bucket;  // The first part of Arrow's paths.
  // Addresses a request to an object and signs it. Throws kUnsupported if the store can only be read.
  std::function<HttpRequest(const std::string& key, HttpRequest)> sign;
  // Whether Arrow leaves out a folder that is only a prefix of names, unless it lists to any depth.
  bool hides_folders = false;
};

// These open a store, with settings from the environment, and its keys too unless some are `lent`.
// `authority` is between a URL's `://` and its path.
Store OpenS3Store(Plugin& plugin, const std::string& authority, const LentKeys& lent);
Store OpenAzureStore(Plugin& plugin, const std::string& authority, const LentKeys& lent);
Store OpenGcsStore(Plugin& plugin, const std::string& authority, const LentKeys& lent);

// Returns the first of these environment variables that is not empty, or else empty text.
std::string FirstVariable(std::initializer_list<const char*> names);

// Takes the endpoint from a URL such as `http://host:port/anything`. Without a scheme it is HTTPS.
Endpoint ParseEndpoint(std::string_view url);

}  // namespace lakefold::cloud
