#include <fmt/chrono.h>
#include <openssl/hmac.h>

#include <ctime>

#include "lakefold/base/base64.h"
#include "lakefold/base/io/storage.h"
#include "lakefold/base/text.h"
#include "lakefold/cloud/errors.h"
#include "lakefold/cloud/store.h"

namespace lakefold::cloud {
namespace {

// Reads the file that the environment variable `name`_FILE names, or else the variable `name` itself.
std::string AzureSecret(const std::string& name) {
  const std::string file = FirstVariable({(name + "_FILE").c_str()});
  return std::string(Trim(file.empty() ? FirstVariable({name.c_str()}) : MakeLocalStorage()->Read(file)));
}

// Returns the setting `name` of a connection string such as `Name=value;Name=value`, or empty text.
std::string ConnectionSetting(const std::string& connection, std::string_view name) {
  const size_t found = (';' + connection).find(fmt::format(";{}=", name));
  if (found == std::string::npos) return {};
  const size_t start = found + name.size() + 1;
  return connection.substr(start, connection.find(';', start) - start);
}

// `host` has the form account.dfs.core.windows.net.
AzureSettings AzureSettingsFor(const std::string& host) {
  const size_t account_end = host.find('.');
  const size_t service_end = host.find('.', account_end + 1);
  const std::string domain =
      service_end == std::string::npos ? ".core.windows.net" : host.substr(service_end);
  AzureSettings settings{host.substr(0, account_end), {.host = ".blob" + domain}};

  const std::string connection = AzureSecret("AZURE_STORAGE_CONNECTION_STRING");
  const auto setting = [&](const std::string& variable, std::string_view name) {
    return connection.empty() ? AzureSecret(variable) : ConnectionSetting(connection, name);
  };
  const std::string owner = setting("AZURE_STORAGE_ACCOUNT_NAME", "AccountName");
  if (!owner.empty() && owner != settings.account) return settings;
  settings.key = setting("AZURE_STORAGE_ACCOUNT_KEY", "AccountKey");
  settings.sas_token = setting("AZURE_STORAGE_SAS_TOKEN", "SharedAccessSignature");
  if (settings.sas_token.starts_with('?')) settings.sas_token.erase(0, 1);
  if (const std::string url = setting("AZURE_STORAGE_ENDPOINT", "BlobEndpoint"); !url.empty()) {
    settings.endpoint = ParseEndpoint(url);
    if (settings.endpoint.host.starts_with(settings.account + '.'))
      settings.endpoint.host.erase(0, settings.account.size());
  }
  return settings;
}

std::string HmacSha256(std::string_view key, std::string_view text) {
  std::string digest(32, '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(text.data()), text.size(),
       reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return digest;
}

// Implements azure's "Authorize with Shared Key", for a request without a query.
std::string SharedKeyAuthorization(const AzureSettings& settings, const std::string& path,
                                   const HttpRequest& request) {
  HttpHeaders headers = request.headers;
  if (!request.body.empty()) headers["content-length"] = std::to_string(request.body.size());
  std::string text = request.method + '\n';
  for (const char* name :
       {"content-encoding", "content-language", "content-length", "content-md5", "content-type", "date",
        "if-modified-since", "if-match", "if-none-match", "if-unmodified-since", "range"}) {
    text += headers[name] + '\n';
  }
  for (const auto& [name, value] : headers) {
    if (name.starts_with("x-ms-")) text += fmt::format("{}:{}\n", name, value);
  }
  text += fmt::format("/{}{}", settings.account, path);
  return fmt::format("SharedKey {}:{}", settings.account,
                     ToBase64(HmacSha256(FromBase64(settings.key), text)));
}

HttpRequest SignForAzure(const AzureSettings& settings, const std::string& blob, HttpRequest request) {
  if (settings.key.empty() && settings.sas_token.empty()) {
    throw Error(kUnsupported,
                fmt::format("writing to the account {} needs its key or a SAS token", settings.account))
        .Help("set AZURE_STORAGE_ACCOUNT_KEY, AZURE_STORAGE_SAS_TOKEN or AZURE_STORAGE_CONNECTION_STRING");
  }
  const auto& [scheme, host] = settings.endpoint;
  const bool account_in_host = host.starts_with('.');
  const std::string path = (account_in_host ? "/" : '/' + settings.account + '/') + PercentEncode(blob, "/");
  request.url = fmt::format("{}://{}{}{}", scheme, account_in_host ? settings.account : "", host, path);
  request.headers["x-ms-version"] = "2021-08-06";
  request.headers["x-ms-date"] = fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(std::time(nullptr)));
  if (request.method == "PUT") request.headers["x-ms-blob-type"] = "BlockBlob";
  if (settings.key.empty()) {
    request.url += '?' + settings.sas_token;
  } else {
    request.headers["authorization"] = SharedKeyAuthorization(settings, path, request);
  }
  return request;
}

}  // namespace

Store OpenAzureStore(Plugin& plugin, const std::string& authority, const LentKeys& lent) {
  const size_t at = authority.find('@');
  if (at == 0 || at >= authority.size() - 1) {
    throw Error(kInvalidUrl, "it lacks a container or an account")
        .Help("write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH");
  }
  const std::string container = authority.substr(0, at);
  AzureSettings settings = AzureSettingsFor(authority.substr(at + 1));
  if (!lent.token.empty()) settings = {settings.account, settings.endpoint, "", lent.token};
  const auto sign = [settings, container](const std::string& key, const HttpRequest& request) {
    return SignForAzure(settings, JoinPath(container, key), request);
  };
  return {Unwrap(plugin.OpenAzure(settings)), container, sign};
}

}  // namespace lakefold::cloud
