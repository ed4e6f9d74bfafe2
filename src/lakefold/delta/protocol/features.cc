#include "lakefold/delta/protocol/features.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lakefold/delta/protocol/errors.h"

namespace lakefold::delta {
namespace {

// At these protocol versions, features are listed by name and no longer implied by the version.
constexpr int kListedReader = 3;
constexpr int kListedWriter = 7;

struct Feature {
  std::string_view name;
  int reader_version;  // The first reader version that implies or lists it; 1 if readers can ignore it.
  int writer_version;
};

// Constraints and identity columns pass here; TableConfig refuses a table that uses them.
constexpr auto kFeatures = std::to_array<Feature>({
    {"appendOnly", 1, 2},
    {"invariants", 1, 2},
    {"checkConstraints", 1, 3},
    {"changeDataFeed", 1, 4},
    {"generatedColumns", 1, 4},
    {"columnMapping", 2, 5},
    {"identityColumns", 1, 6},
    {"allowColumnDefaults", 1, kListedWriter},
    {"clustering", 1, kListedWriter},
    {"domainMetadata", 1, kListedWriter},
    {"inCommitTimestamp", 1, kListedWriter},
    {"rowTracking", 1, kListedWriter},
    {"deletionVectors", kListedReader, kListedWriter},
    {"timestampNtz", kListedReader, kListedWriter},
    {"typeWidening", kListedReader, kListedWriter},
    {"typeWidening-preview", kListedReader, kListedWriter},
    {"v2Checkpoint", kListedReader, kListedWriter},
    {"vacuumProtocolCheck", kListedReader, kListedWriter},
    {"variantType", kListedReader, kListedWriter},
    {"variantType-preview", kListedReader, kListedWriter},
    {"variantShredding", kListedReader, kListedWriter},
    {"variantShredding-preview", kListedReader, kListedWriter},
});

const Feature* FindFeature(std::string_view name) {
  const auto* found = std::ranges::find(kFeatures, name, &Feature::name);
  return found == kFeatures.end() ? nullptr : found;
}

void CheckFeatures(std::string_view role, int version, int highest, const std::set<std::string>& names) {
  if (version > highest) {
    throw Error(kUnsupportedFeature, fmt::format("lakefold lacks Delta {} version {}", role, version));
  }
  for (const std::string& name : names) {
    if (FindFeature(name)) continue;
    throw Error(kUnsupportedFeature, fmt::format("lakefold lacks the Delta {} feature `{}`", role, name));
  }
}

// Returns a protocol that lists by name the features of `protocol`, which may be null, and those in `more`.
Protocol Listed(const Protocol* protocol, const std::set<std::string>& more) {
  Protocol listed = protocol ? *protocol : Protocol{};
  listed.min_writer_version = kListedWriter;
  for (const Feature& feature : kFeatures) {
    const std::string name(feature.name);
    if (!more.contains(name) && !(protocol && HasFeature(*protocol, name))) continue;
    listed.writer_features.insert(name);
    if (feature.reader_version > 1) listed.reader_features.insert(name);
  }
  if (!listed.reader_features.empty()) listed.min_reader_version = kListedReader;
  return listed;
}

}  // namespace

void CheckReaderFeatures(const Protocol& protocol) {
  std::set<std::string> features = protocol.reader_features;
  features.erase(kCatalogManaged);
  CheckFeatures("reader", protocol.min_reader_version, kListedReader, features);
}

void CheckWriterFeatures(const Protocol& protocol) {
  CheckFeatures("writer", protocol.min_writer_version, kListedWriter, protocol.writer_features);
}

bool HasFeature(const Protocol& protocol, std::string_view feature) {
  if (protocol.min_writer_version >= kListedWriter)
    return protocol.writer_features.contains(std::string(feature));
  const Feature* known = FindFeature(feature);
  return known && known->writer_version <= protocol.min_writer_version &&
         known->reader_version <= protocol.min_reader_version;
}

Protocol WithFeatures(const Protocol* current, const std::set<std::string>& features) {
  Protocol protocol = current ? *current : Protocol{};
  if (std::ranges::all_of(features, [&](const std::string& name) { return HasFeature(protocol, name); })) {
    return protocol;
  }
  for (const std::string& name : features) {
    const Feature* feature = FindFeature(name);
    Require(feature != nullptr, "a needed feature is known");
    protocol.min_reader_version = std::max(protocol.min_reader_version, feature->reader_version);
    protocol.min_writer_version = std::max(protocol.min_writer_version, feature->writer_version);
  }
  return protocol.min_writer_version < kListedWriter ? protocol : Listed(current, features);
}

std::set<std::string> FeaturesOf(const Protocol& protocol) {
  std::set<std::string> features;
  for (const Feature& feature : kFeatures) {
    if (HasFeature(protocol, feature.name)) features.emplace(feature.name);
  }
  return features;
}

}  // namespace lakefold::delta
