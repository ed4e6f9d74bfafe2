#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/avro/schema.h"

namespace lakefold::avro {

inline constexpr ErrorCode kRegistryError{"SCHEMA_REGISTRY_ERROR"};
inline constexpr std::string_view kRegistryOption = "schemaRegistryAddress";

// A message in Confluent's framing: the byte 0 and the 4 bytes of a schema's id, or the byte 1 and the 16 of
// its GUID, and then one datum.
struct Framed {
  // Returns nothing unless `message` starts in that way.
  static std::optional<Framed> Of(std::string_view message);

  std::string_view header;
  std::string_view datum;
};

// Fetches schemas from a registry with Confluent's API, each only once. Safe to use from several threads.
// A failure throws kIoError if it may pass, and otherwise kRegistryError.
class Registry {
 public:
  // Gives the value of an option, by its name in any letter case.
  using Options = std::function<std::optional<std::string>(std::string_view)>;

  // Returns null unless the options name a registry. Any password or token is kept as a secret.
  static std::shared_ptr<Registry> FromOptions(const Options& options);

  Registry(std::string address, std::string authorization)
      : address_(std::move(address)), authorization_(std::move(authorization)) {}

  const std::string& address() const { return address_; }

  // Returns the schema that the header of a framed message names.
  SchemaHandle WriterSchema(std::string_view header);
  SchemaHandle LatestSchema(const std::string& subject) const;

 private:
  nlohmann::json Get(const std::string& path) const;
  SchemaHandle Fetch(const std::string& path) const;
  void AddReferenced(const nlohmann::json& reply, std::set<std::string>& paths,
                     std::vector<std::string>& texts) const;

  const std::string address_;
  const std::string authorization_;
  std::mutex mutex_;
  std::map<std::string, SchemaHandle, std::less<>> schemas_;  // By header.
};

}  // namespace lakefold::avro
