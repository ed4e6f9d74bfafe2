#pragma once

#include <arrow/filesystem/type_fwd.h>
#include <arrow/result.h>

#include <memory>
#include <string>

// Arrow's file systems bring 45 MB of vendors' SDKs, so they are linked to a module of their own, which is
// loaded at the first URL. It knows nothing else of lakefold.
namespace lakefold::cloud {

struct Endpoint {
  std::string scheme = "https";
  std::string host;  // It may end in a port.
};

struct AwsKeys {
  std::string access_key;  // Empty if there are no credentials.
  std::string secret_key;
  std::string session_token;
};

struct S3Settings {
  Endpoint endpoint;
  std::string region;
  bool bucket_in_host = false;
  AwsKeys keys;  // Without them, the SDK looks for its own.
};

// If there is neither a key nor a SAS token, Azure's SDK looks for an identity by itself.
struct AzureSettings {
  std::string account;
  Endpoint endpoint;  // If its host starts with a period, the account's name goes before it.
  std::string key;
  std::string sas_token;
};

class Plugin {
 public:
  using FileSystem = arrow::Result<std::shared_ptr<arrow::fs::FileSystem>>;

  // Every file system that the plugin has opened must be destroyed before the plugin is.
  virtual ~Plugin() = default;

  virtual arrow::Result<std::string> RegionOfBucket(const std::string& bucket) = 0;
  virtual FileSystem OpenS3(const S3Settings& settings) = 0;
  // Returns the keys that the SDK would use now. They can change, as it renews temporary ones.
  virtual AwsKeys KeysOf(const arrow::fs::FileSystem& s3) const = 0;
  virtual FileSystem OpenAzure(const AzureSettings& settings) = 0;
  // Opens Google Cloud Storage. If `emulator` has a host, it opens that instead. `token` may be empty.
  virtual FileSystem OpenGcs(const Endpoint& emulator, const std::string& token) = 0;
};

extern "C" Plugin* MakeLakefoldPlugin();

}  // namespace lakefold::cloud
