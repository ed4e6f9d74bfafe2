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
  std::string host;  // With any port.
};

struct S3Settings {
  Endpoint endpoint;
  std::string region;
  bool bucket_in_host = false;
};

struct AwsKeys {
  std::string access_key;  // Empty if there are no credentials.
  std::string secret_key;
  std::string session_token;
};

// With neither key nor token, the SDK looks for an identity.
struct AzureSettings {
  std::string account;
  Endpoint endpoint;  // A host that starts with a period follows the account's name.
  std::string key;
  std::string sas_token;
};

class Plugin {
 public:
  using FileSystem = arrow::Result<std::shared_ptr<arrow::fs::FileSystem>>;

  // Its file systems must be gone by then.
  virtual ~Plugin() = default;

  virtual arrow::Result<std::string> RegionOfBucket(const std::string& bucket) = 0;
  virtual FileSystem OpenS3(const S3Settings& settings) = 0;
  // Those that the SDK would use now, as it renews temporary ones.
  virtual AwsKeys KeysOf(const arrow::fs::FileSystem& s3) const = 0;
  virtual FileSystem OpenAzure(const AzureSettings& settings) = 0;
  // Google's, or without credentials the emulator at a host that is not empty.
  virtual FileSystem OpenGcs(const Endpoint& emulator) = 0;
};

extern "C" Plugin* MakeLakefoldPlugin();

}  // namespace lakefold::cloud
