#include <fmt/core.h>

#include "lakefold/base/arrow.h"
#include "lakefold/cloud/store.h"

namespace lakefold::cloud {
namespace {

// The endpoint is always explicit, so that Arrow's requests and ours cannot go to different places.
S3Settings S3SettingsFor(Plugin& plugin, const std::string& bucket) {
  if (const std::string url = FirstVariable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}); !url.empty()) {
    const std::string region = FirstVariable({"AWS_REGION", "AWS_DEFAULT_REGION"});
    return {ParseEndpoint(url), region.empty() ? "us-east-1" : region};
  }
  const std::string region = Unwrap(plugin.RegionOfBucket(bucket));
  // A bucket with periods in its name stays out of the host, as Amazon's certificates would not cover it.
  return {
      {.host = fmt::format("s3.{}.amazonaws.com", region)}, region, bucket.find('.') == std::string::npos};
}

std::string S3BucketUrl(const S3Settings& settings, const std::string& bucket) {
  const auto& [scheme, host] = settings.endpoint;
  return settings.bucket_in_host ? fmt::format("{}://{}.{}", scheme, bucket, host)
                                 : fmt::format("{}://{}/{}", scheme, host, bucket);
}

}  // namespace

Store OpenS3Store(Plugin& plugin, const std::string& authority, const LentKeys& lent) {
  S3Settings settings = S3SettingsFor(plugin, authority);
  settings.keys = {lent.access_key, lent.secret_key, lent.token};
  const auto files = Unwrap(plugin.OpenS3(settings));
  const auto sign = [&plugin, files, settings, authority](const std::string& key, HttpRequest request) {
    request.url = fmt::format("{}/{}", S3BucketUrl(settings, authority), PercentEncode(key, "/"));
    const AwsKeys keys = plugin.KeysOf(*files);
    if (keys.access_key.empty()) return request;
    request.s3_signer = {settings.region, keys.access_key, keys.secret_key};
    request.headers["x-amz-content-sha256"] = "UNSIGNED-PAYLOAD";
    if (!keys.session_token.empty()) request.headers["x-amz-security-token"] = keys.session_token;
    return request;
  };
  return {files, authority, sign};
}

}  // namespace lakefold::cloud
