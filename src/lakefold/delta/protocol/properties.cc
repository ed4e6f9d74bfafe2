#include "lakefold/delta/protocol/properties.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "lakefold/base/text.h"
#include "lakefold/delta/protocol/errors.h"
#include "lakefold/delta/protocol/table_config.h"

namespace lakefold::delta {
namespace {

enum class ValueKind { kBoolean, kCount, kInterval, kMappingMode, kCodec, kFormats };

struct KnownProperty {
  std::string_view key;
  ValueKind kind;
  std::string_view feature;
};

constexpr auto kKnownProperties = std::to_array<KnownProperty>({
    {kAppendOnlyProperty, ValueKind::kBoolean, "appendOnly"},
    {kEnableChangeDataFeed, ValueKind::kBoolean, "changeDataFeed"},
    {kEnableDeletionVectors, ValueKind::kBoolean, "deletionVectors"},
    {kEnableInCommitTimestamps, ValueKind::kBoolean, "inCommitTimestamp"},
    {kEnableTypeWidening, ValueKind::kBoolean, "typeWidening"},
    {kEnableLogCleanup, ValueKind::kBoolean},
    {kCheckpointInterval, ValueKind::kCount},
    {kDeletedFileRetention, ValueKind::kInterval},
    {kLogRetention, ValueKind::kInterval},
    {kColumnMappingMode, ValueKind::kMappingMode},
    {kCodecProperty, ValueKind::kCodec},
    {kStoredUniversalFormats, ValueKind::kFormats},
});

// Properties with these lower-case prefixes are dropped: without their features, engines refuse the table.
constexpr auto kIgnoredPrefixes = std::to_array<std::string_view>(
    {"delta.enablerowtracking", "delta.feature.", "delta.minreaderversion", "delta.minwriterversion",
     "delta.checkpointpolicy", "delta.enableicebergcompat", "delta.universalformat.",
     "delta.enablevariantshredding", "delta.columnmapping.maxcolumnid"});

constexpr auto kParquetCodecs = std::to_array<std::string_view>(
    {"brotli", "gzip", "lz4", "lz4_raw", "lzo", "none", "snappy", "uncompressed", "zstd"});

const KnownProperty* FindProperty(std::string_view key) {
  if (EqualsIgnoreCase(key, kUniversalFormats)) key = kStoredUniversalFormats;
  const auto* found = std::ranges::find_if(
      kKnownProperties, [&](const KnownProperty& known) { return EqualsIgnoreCase(known.key, key); });
  return found == kKnownProperties.end() ? nullptr : found;
}

std::string CheckedValue(const KnownProperty& property, const std::string& written) {
  std::string value = ToLower(Trim(written));
  const auto expect = [&](bool valid, std::string_view expected) {
    if (valid) return;
    throw Error(kInvalidProperty,
                fmt::format("the table property {} must be {}, not '{}'", property.key, expected, written));
  };
  switch (property.kind) {
    case ValueKind::kBoolean:
      expect(value == "true" || value == "false", "true or false");
      break;
    case ValueKind::kCount:
      expect(ParseInteger(value).value_or(0) > 0, "a positive whole number");
      break;
    case ValueKind::kInterval:
      expect(ParseIntervalMs(value).has_value(), "like 'interval 7 days'");
      break;
    case ValueKind::kMappingMode:
      expect(value == "none" || value == "name" || value == "id", "none, name or id");
      break;
    case ValueKind::kFormats:
      expect(value == "iceberg" || value.empty(), "iceberg or empty");
      break;
    case ValueKind::kCodec:
      expect(std::ranges::count(kParquetCodecs, value) > 0, "a codec of Parquet's, such as snappy or zstd");
      break;
  }
  return value;
}

std::optional<int64_t> UnitMs(std::string_view unit) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, int64_t>>({{"millisecond", 1},
                                                                               {"second", 1000},
                                                                               {"minute", 60'000},
                                                                               {"hour", 3'600'000},
                                                                               {"day", 86'400'000},
                                                                               {"week", 604'800'000}});
  if (unit.ends_with('s')) unit.remove_suffix(1);
  for (const auto& [name, milliseconds] : kUnits) {
    if (name == unit) return milliseconds;
  }
  return std::nullopt;
}

}  // namespace

void SetProperties(const StringMap& wanted, StringMap& properties) {
  for (const auto& [key, value] : wanted) {
    const auto starts_key = [lower = ToLower(key)](std::string_view prefix) {
      return lower.starts_with(prefix);
    };
    if (const KnownProperty* known = FindProperty(key)) {
      properties[std::string(known->key)] = CheckedValue(*known, value);
    } else if (std::ranges::none_of(kIgnoredPrefixes, starts_key)) {
      properties[key] = value;
    }
  }
}

std::string_view FeatureOfProperty(std::string_view key) {
  const KnownProperty* known = FindProperty(key);
  return known ? known->feature : "";
}

std::string StoredKey(const std::string& key) {
  const KnownProperty* known = FindProperty(key);
  return known ? std::string(known->key) : key;
}

std::string_view PropertyOfFeature(std::string_view feature) {
  const auto* found = std::ranges::find(kKnownProperties, feature, &KnownProperty::feature);
  return found == kKnownProperties.end() ? "" : found->key;
}

std::set<std::string> FeaturesOfProperties(const StringMap& properties) {
  std::set<std::string> features;
  for (const auto& [key, value] : properties) {
    const std::string_view feature = FeatureOfProperty(key);
    if (!feature.empty() && EqualsIgnoreCase(value, "true")) features.emplace(feature);
  }
  return features;
}

std::optional<int64_t> ParseIntervalMs(std::string_view text) {
  constexpr int64_t kLongestMs = int64_t{1} << 52;
  std::istringstream words(ToLower(text));
  std::optional<int64_t> total_ms;
  for (std::string number, unit; words >> number;) {
    if (number == "interval" && !total_ms) continue;
    const int64_t count = ParseInteger(number).value_or(-1);
    const auto unit_ms = words >> unit ? UnitMs(unit) : std::nullopt;
    if (count < 0 || !unit_ms || count > (kLongestMs - total_ms.value_or(0)) / *unit_ms) return std::nullopt;
    total_ms = total_ms.value_or(0) + count * *unit_ms;
  }
  return total_ms;
}

}  // namespace lakefold::delta
