#include "lakefold/table/properties.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "lakefold/base/text.h"
#include "lakefold/delta/protocol/errors.h"
#include "lakefold/delta/snapshot.h"
#include "lakefold/table/commit.h"
#include "lakefold/table/errors.h"

namespace lakefold {
namespace {

std::optional<std::string_view> PropertyText(const TableProperties& properties, std::string_view key) {
  const auto found = std::ranges::find_if(
      properties, [&](const auto& property) { return EqualsIgnoreCase(property.first, key); });
  return found == properties.end() ? std::nullopt : std::optional(Trim(found->second));
}

Error NotUnderstood(std::string_view key, std::string_view expected, std::string_view text) {
  return {delta::kInvalidProperty,
          fmt::format("the table property {} must be {}, not '{}'", key, expected, text)};
}

// Databricks has many more `pipelines.` properties, so only a near miss among them counts as a misspelling.
void RefuseMisspelling(const std::string& key, const std::vector<std::string>& known) {
  constexpr size_t kMostLettersLeftOut = 3;
  const std::string lower = ToLower(key);
  const std::optional<std::string> meant = ClosestName(key, known);
  const bool is_near_miss =
      meant && lower.starts_with("pipeline") &&
      std::max(key.size(), meant->size()) - std::min(key.size(), meant->size()) <= kMostLettersLeftOut;
  if (!is_near_miss && !lower.starts_with("lakefold.snapshot") && !lower.starts_with("lakefold.on")) return;
  throw Error(delta::kInvalidProperty, fmt::format("there is no table property {}", key))
      .Help(meant ? fmt::format("did you mean {}?", *meant) : "");
}

std::optional<bool> SaysQuarantine(const TableProperties& properties) {
  const auto text = PropertyText(properties, kOnBadEvent);
  if (!text) return std::nullopt;
  const bool quarantines = EqualsIgnoreCase(*text, "quarantine");
  if (!quarantines && !EqualsIgnoreCase(*text, "stop"))
    throw NotUnderstood(kOnBadEvent, "stop or quarantine", *text);
  return quarantines;
}

}  // namespace

std::string CheckProperty(const std::string& key, const std::string& value) {
  const TableProperties alone{{key, value}};
  FlagProperty(alone, kResetAllowed);
  FlagProperty(alone, kAllowFutureVersions);
  MaxDeletedFraction(alone);
  TombstoneThresholdUs(alone);
  SaysQuarantine(alone);
  const std::vector<std::string> known{std::string(kResetAllowed), std::string(kTombstoneThreshold),
                                       std::string(kMaxDeletedFraction), std::string(kAllowFutureVersions),
                                       std::string(kOnBadEvent)};
  for (const std::string& proper : known) {
    if (EqualsIgnoreCase(key, proper)) return proper;
  }
  RefuseMisspelling(key, known);
  return key;
}

std::optional<bool> FlagProperty(const TableProperties& properties, std::string_view key) {
  const auto text = PropertyText(properties, key);
  if (!text) return std::nullopt;
  const bool is_true = EqualsIgnoreCase(*text, "true");
  if (!is_true && !EqualsIgnoreCase(*text, "false")) throw NotUnderstood(key, "true or false", *text);
  return is_true;
}

std::optional<double> MaxDeletedFraction(const TableProperties& properties) {
  const auto text = PropertyText(properties, kMaxDeletedFraction);
  if (!text) return std::nullopt;
  double fraction = -1;
  const char* end = std::from_chars(text->begin(), text->end(), fraction).ptr;
  if (end == text->end() && fraction >= 0 && fraction <= 1) return fraction;
  throw NotUnderstood(kMaxDeletedFraction, "a number from 0 to 1", *text);
}

std::optional<int64_t> TombstoneThresholdUs(const TableProperties& properties) {
  constexpr int64_t kMostSeconds = int64_t{1} << 40;
  const auto text = PropertyText(properties, kTombstoneThreshold);
  if (!text) return std::nullopt;
  const int64_t seconds = ParseInteger(*text).value_or(-1);
  if (seconds < 0) throw NotUnderstood(kTombstoneThreshold, "a whole number of seconds", *text);
  return std::min(seconds, kMostSeconds) * 1'000'000;
}

bool QuarantinesBadEvents(const TableState& table) {
  if (const std::optional<bool> defined = SaysQuarantine(table.definition().properties)) return *defined;
  return table.snapshot() &&
         SaysQuarantine(table.snapshot()->config().metadata().configuration).value_or(false);
}

bool IsProtected(const TableState& table) {
  if (!table.snapshot()) return false;
  const auto text = PropertyText(table.snapshot()->config().metadata().configuration, kResetAllowed);
  return text && !EqualsIgnoreCase(*text, "true");
}

void SetResetAllowed(Table& table, bool is_allowed) {
  if (IsProtected(table) != is_allowed) return;
  RepeatUntilWon(table, [&](Turn& turn) {
    PreparedWrite write(turn.state(), "SET TBLPROPERTIES");
    delta::Metadata metadata = write.config().metadata();
    std::erase_if(metadata.configuration,
                  [](const auto& property) { return EqualsIgnoreCase(property.first, kResetAllowed); });
    metadata.configuration.emplace(kResetAllowed, is_allowed ? "true" : "false");
    write.Reconfigure({write.config().protocol(), std::move(metadata)});
    return turn.Commit(std::move(write));
  });
}

void RefuseIfProtected(const TableState& table, std::string_view action) {
  if (!IsProtected(table)) return;
  throw Error(kResetNotAllowed, fmt::format("`{}` may not be {}: its {} is false", table.definition().name,
                                            action, kResetAllowed))
      .Help(
          fmt::format("to allow that, run ALTER TABLE ... SET TBLPROPERTIES ('{}' = 'true')", kResetAllowed));
}

}  // namespace lakefold
