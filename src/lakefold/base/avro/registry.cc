#include "lakefold/base/avro/registry.h"

#include <fmt/format.h>

#include "lakefold/base/base64.h"
#include "lakefold/base/io/http.h"
#include "lakefold/base/secrets.h"

namespace lakefold::avro {
namespace {

using Json = nlohmann::json;

constexpr size_t kIdHeaderBytes = 5;
constexpr size_t kGuidHeaderBytes = 17;
constexpr int64_t kMostReplyBytes = 64 << 20;
constexpr size_t kMostReferences = 1000;

std::string PathOfHeader(std::string_view header) {
  const std::vector<unsigned char> bytes(header.begin() + 1, header.end());
  std::string hex = fmt::format("{:02x}", fmt::join(bytes, ""));
  if (header.size() == kIdHeaderBytes) return fmt::format("/schemas/ids/{}", std::stoul(hex, nullptr, 16));
  for (const size_t at : {20, 16, 12, 8}) hex.insert(at, "-");
  return "/schemas/guids/" + hex;
}

std::string PathOfVersion(const std::string& subject, const std::string& version) {
  return fmt::format("/subjects/{}/versions/{}", PercentEncode(subject), version);
}

std::string_view HelpFor(int status) {
  if (status == 401 || status == 403)
    return "give the option confluent.schema.registry.basic.auth.user.info as 'key:secret', or "
           "confluent.schema.registry.bearer.auth.token";
  return "check that this is the registry that the producer uses, since each numbers its schemas by itself";
}

}  // namespace

std::optional<Framed> Framed::Of(std::string_view message) {
  if (message.empty() || (message.front() != 0 && message.front() != 1)) return std::nullopt;
  const size_t header_bytes = message.front() == 0 ? kIdHeaderBytes : kGuidHeaderBytes;
  if (message.size() < header_bytes) return std::nullopt;
  return Framed{message.substr(0, header_bytes), message.substr(header_bytes)};
}

std::shared_ptr<Registry> Registry::FromOptions(const Options& options) {
  std::optional<std::string> address = options(kRegistryOption);
  if (auto url = options("schema.registry.url"); !address) address = std::move(url);
  const std::optional<std::string> user = options("confluent.schema.registry.basic.auth.user.info");
  const std::optional<std::string> token = options("confluent.schema.registry.bearer.auth.token");
  options("confluent.schema.registry.basic.auth.credentials.source");  // Its usual value says no more than
                                                                       // `user`.
  if (user) KeepSecret(*user);
  if (user) KeepSecret(user->substr(user->find(':') + 1));
  if (token) KeepSecret(*token);
  if (!address) return nullptr;
  if (!address->starts_with("http://") && !address->starts_with("https://"))
    throw Error(kRegistryError,
                fmt::format("the option {} must start with http:// or https://", kRegistryOption));
  while (address->ends_with('/')) address->pop_back();
  return std::make_shared<Registry>(*address, user    ? "Basic " + ToBase64(*user)
                                              : token ? "Bearer " + *token
                                                      : "");
}

Json Registry::Get(const std::string& path) const {
  HttpRequest request{.url = address_ + path,
                      .headers = {{"accept", "application/vnd.schemaregistry.v1+json, application/json"}},
                      .max_reply_bytes = kMostReplyBytes};
  if (!authorization_.empty()) request.headers["authorization"] = authorization_;
  const HttpResponse response = SendHttpWithRetries(request);
  Json reply = Json::parse(response.body, nullptr, false);
  if (response.ok() && reply.is_object() && reply["schema"].is_string()) return reply;
  const std::string reason = reply.is_object() && reply["message"].is_string()
                                 ? reply["message"].get<std::string>()
                                 : "it gave no schema";
  throw Error(response.is_passing_fault() ? kIoError : kRegistryError,
              fmt::format("the schema registry answered {} for {}: {}", response.status,
                          WithoutSecrets(request.url), reason))
      .Help(response.is_passing_fault() ? "run again" : std::string(HelpFor(response.status)));
}

// Adds the texts of the schemas that `reply` refers to, each after those that it refers to itself.
void Registry::AddReferenced(const Json& reply, std::set<std::string>& paths,
                             std::vector<std::string>& texts) const {
  if (!reply.contains("references")) return;
  for (const Json& reference : reply["references"]) {
    const std::string path =
        PathOfVersion(reference.at("subject"), std::to_string(reference.at("version").get<int64_t>()));
    if (!paths.insert(path).second) continue;
    if (paths.size() > kMostReferences)
      throw Error(kLimitExceeded, fmt::format("a schema refers to more than {} others", kMostReferences));
    const Json referenced = Get(path);
    AddReferenced(referenced, paths, texts);
    texts.push_back(referenced.at("schema"));
  }
}

SchemaHandle Registry::Fetch(const std::string& path) const {
  const auto faulty = [&](std::string_view problem) {
    return Error(kRegistryError, fmt::format("{}: {}", WithoutSecrets(address_ + path), problem));
  };
  try {
    const Json reply = Get(path);
    if (const std::string format = reply.value("schemaType", "AVRO"); format != "AVRO")
      throw faulty(fmt::format("the schema is {}, and only AVRO is read", format));
    std::set<std::string> paths;
    std::vector<std::string> referenced;
    AddReferenced(reply, paths, referenced);
    return Schema::Parse(reply.at("schema").get<std::string>(), referenced);
  } catch (const Json::exception&) {
    throw faulty("the reply is not one of a schema registry");
  } catch (const Error& error) {
    throw error.code() == kMalformedAvro ? faulty(error.message()) : error;
  }
}

SchemaHandle Registry::WriterSchema(std::string_view header) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = schemas_.find(header); known != schemas_.end()) return known->second;
  return schemas_.emplace(header, Fetch(PathOfHeader(header))).first->second;
}

SchemaHandle Registry::LatestSchema(const std::string& subject) const {
  return Fetch(PathOfVersion(subject, "latest"));
}

}  // namespace lakefold::avro
