#include "lakefold/changes/key_halves.h"

#include <algorithm>

#include "lakefold/base/text.h"

namespace lakefold {
namespace {

constexpr std::string_view kHeaderOfDelete = "__debezium.newkey";
constexpr std::string_view kHeaderOfInsert = "__debezium.oldkey";

bool HasHeader(const RawEvent& message, std::string_view name) {
  return std::ranges::find(message.header_names, name) != message.header_names.end();
}

bool HasUnavailableValue(const JsonNode& row, const FeedOptions& options) {
  for (const JsonNode& value : row) {
    if (options.IsUnavailable(value)) return true;
  }
  return false;
}

std::optional<KeyHalf::Kind> KindOfHalf(const Change& change, const RawEvent& message,
                                        const FeedOptions& options) {
  if (options.golden_gate)
    return change.ChangesKey(options) ? std::optional(KeyHalf::Kind::kWhole) : std::nullopt;
  if (HasHeader(message, kHeaderOfDelete)) return KeyHalf::Kind::kDelete;
  if (HasHeader(message, kHeaderOfInsert)) return KeyHalf::Kind::kInsert;
  if (!change.is_postgres()) return std::nullopt;
  if (change.kind == Change::Kind::kInsert && HasUnavailableValue(*change.after, options))
    return KeyHalf::Kind::kInsert;
  const bool shows_headers = std::ranges::any_of(
      message.header_names, [](std::string_view name) { return name.starts_with("__debezium."); });
  if (change.kind == Change::Kind::kDelete && !shows_headers) return KeyHalf::Kind::kUnmarkedDelete;
  return std::nullopt;
}

}  // namespace

std::optional<KeyHalf> KeyHalfOf(const Change& change, const RawEvent& message, const FeedOptions& options) {
  const auto kind = change.flattened || change.place ? std::nullopt : KindOfHalf(change, message, options);
  if (!kind) return std::nullopt;
  KeyHalf half{*kind, change.point.position};
  if (change.numbers_halves) half.place.serial = 0;
  return half;
}

bool IsMarkedAsInsertHalf(const RawEvent& message) { return HasHeader(message, kHeaderOfInsert); }

bool LacksValueOfOldKey(const Change& change, const RawEvent& message) {
  return change.is_postgres() || HasHeader(message, kHeaderOfInsert);
}

}  // namespace lakefold
