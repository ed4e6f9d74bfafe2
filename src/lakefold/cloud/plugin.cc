#include "lakefold/cloud/plugin.h"

#include <arrow/filesystem/azurefs.h>
#include <arrow/filesystem/gcsfs.h>
#include <arrow/filesystem/s3fs.h>

#include <cstdlib>

namespace lakefold::cloud {
namespace {

namespace fs = arrow::fs;

arrow::Status StartS3() {
  fs::S3GlobalOptions options = fs::S3GlobalOptions::Defaults();
  options.install_sigpipe_handler = true;
  return fs::IsS3Initialized() ? arrow::Status::OK() : fs::InitializeS3(options);
}

class ArrowPlugin final : public Plugin {
 public:
  ArrowPlugin() {
    if (const char* certificates = std::getenv("SSL_CERT_FILE")) std::ignore = fs::Initialize({certificates});
  }
  ~ArrowPlugin() override { std::ignore = fs::EnsureS3Finalized(); }

  arrow::Result<std::string> RegionOfBucket(const std::string& bucket) override {
    ARROW_RETURN_NOT_OK(StartS3());
    return fs::ResolveS3BucketRegion(bucket);
  }

  FileSystem OpenS3(const S3Settings& settings) override {
    ARROW_RETURN_NOT_OK(StartS3());
    const auto& [access_key, secret_key, session_token] = settings.keys;
    fs::S3Options options = access_key.empty()
                                ? fs::S3Options::Defaults()
                                : fs::S3Options::FromAccessKey(access_key, secret_key, session_token);
    options.scheme = settings.endpoint.scheme;
    options.endpoint_override = settings.endpoint.host;
    options.region = settings.region;
    options.force_virtual_addressing = settings.bucket_in_host;
    options.allow_delayed_open = true;  // A small file is then uploaded in one request.
    options.connect_timeout = 10;
    options.request_timeout = 60;
    options.retry_strategy = fs::S3RetryStrategy::GetAwsDefaultRetryStrategy(/*max_attempts=*/6);
    return fs::S3FileSystem::Make(options);
  }

  AwsKeys KeysOf(const fs::FileSystem& s3) const override {
    const fs::S3Options options = static_cast<const fs::S3FileSystem&>(s3).options();
    return {options.GetAccessKey(), options.GetSecretKey(), options.GetSessionToken()};
  }

  FileSystem OpenAzure(const AzureSettings& settings) override {
    fs::AzureOptions options;
    options.account_name = settings.account;
    options.blob_storage_scheme = options.dfs_storage_scheme = settings.endpoint.scheme;
    options.blob_storage_authority = options.dfs_storage_authority = settings.endpoint.host;
    if (settings.endpoint.host.starts_with(".blob.")) options.dfs_storage_authority.replace(1, 4, "dfs");
    if (!settings.key.empty()) {
      ARROW_RETURN_NOT_OK(options.ConfigureAccountKeyCredential(settings.key));
    } else if (!settings.sas_token.empty()) {
      ARROW_RETURN_NOT_OK(options.ConfigureSASCredential('?' + settings.sas_token));
    }
    return fs::AzureFileSystem::Make(options);
  }

  FileSystem OpenGcs(const Endpoint& emulator, const std::string& token) override {
    const auto until =
        std::chrono::system_clock::now() + std::chrono::hours(24);  // The caller renews it in time.
    fs::GcsOptions options = !token.empty()          ? fs::GcsOptions::FromAccessToken(token, until)
                             : emulator.host.empty() ? fs::GcsOptions::Defaults()
                                                     : fs::GcsOptions::Anonymous();
    options.scheme = emulator.scheme;
    options.endpoint_override = emulator.host;
    options.retry_limit_seconds = 15;
    return fs::GcsFileSystem::Make(options);
  }
};

}  // namespace

Plugin* MakeLakefoldPlugin() { return new ArrowPlugin(); }

}  // namespace lakefold::cloud
