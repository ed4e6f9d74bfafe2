#include "lakefold/write/cdc/snapshot_guards.h"

#include <arrow/array/array_nested.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include "lakefold/base/json_text.h"
#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/time_units.h"
#include "lakefold/table/errors.h"
#include "lakefold/table/prepared_write.h"
#include "lakefold/table/properties.h"
#include "lakefold/write/cdc/apply_snapshot.h"

namespace lakefold {
namespace {

// By default, a snapshot is refused if it deletes more than this many keys and more than this share.
constexpr int64_t kDeletesAlwaysAllowed = 100;
constexpr double kDefaultDeletedFraction = 0.5;

void CheckHasKeys(const std::string& name, const fold::Counts& counts) {
  if (counts.snapshot_rows == 0 && counts.live_keys > 0) {
    throw Error(kEmptySnapshot, fmt::format("the snapshot is empty, and `{}` has {}", name,
                                            CountOf(counts.live_keys, "live key")))
        .Note("later ones wait for it: remove a broken export, or give a table's versions skipEmptyVersions")
        .Help(fmt::format("if the source really is empty, set the table property {} to 1",
                          kMaxDeletedFraction));
  }
  // An error page or a renamed header leaves an export like this.
  if (counts.null_key_events >= counts.snapshot_rows && counts.missing_keys > 0 &&
      counts.missing_keys == counts.live_keys) {
    throw Error(kEmptySnapshot, fmt::format("no row of the snapshot has its whole key, and `{}` has {}", name,
                                            CountOf(counts.live_keys, "live key")))
        .Help("check that the export has the key columns");
  }
}

// Returns the time that a version is or spells, as in '2026-01-31'. A struct counts by its first field.
// Digits such as 20260131 count only if `reads_digits`.
std::optional<int64_t> TimeOfVersionUs(const arrow::Array& version, bool reads_digits) {
  constexpr size_t kDateDigits = 8;
  if (version.IsNull(0)) return std::nullopt;
  if (version.type_id() == arrow::Type::STRUCT && version.num_fields() > 0)
    return TimeOfVersionUs(*static_cast<const arrow::StructArray&>(version).field(0), reads_digits);
  const std::string text = PlainText(version, 0);
  if (reads_digits && text.size() == kDateDigits && ParseInteger(text))
    return ParseTimestamp(fmt::format("{}-{}-{}", text.substr(0, 4), text.substr(4, 2), text.substr(6)));
  return text.find('-') == 4 ? ParseTimestamp(text) : std::nullopt;
}

bool IsAheadOfClock(const TableState& table, std::optional<int64_t> time_us) {
  return time_us > table.context().now_us() + kDayUs &&
         !FlagProperty(table.definition().properties, kAllowFutureVersions).value_or(false);
}

std::string ClockNote(const TableState& table) {
  return fmt::format("this machine's clock says {} UTC", FormatTimestamp(table.context().now_us()));
}

void CheckDeletedShare(const PreparedWrite& write, int64_t deleted, int64_t live_keys,
                       std::string_view remedy) {
  if (deleted == 0) return;
  const double stored = MaxDeletedFraction(write.config().metadata().configuration).value_or(1);
  const double allowed =
      MaxDeletedFraction(write.definition().properties)
          .value_or(std::min(stored, deleted > kDeletesAlwaysAllowed ? kDefaultDeletedFraction : 1));
  if (static_cast<double>(deleted) / static_cast<double>(live_keys) <= allowed) return;
  throw Error(kTooManyDeletes, fmt::format("the snapshot would delete {} of the {} of `{}`, and {} is {}",
                                           WithCommas(deleted), CountOf(live_keys, "live key"),
                                           write.definition().name, kMaxDeletedFraction, allowed))
      .Help(fmt::format("{}, or raise that property in the table's definition; 1 allows any share", remedy));
}

}  // namespace

void CheckDeletions(const PreparedWrite& write, const fold::Counts& counts) {
  if (MaxDeletedFraction(write.definition().properties) != 1.0) CheckHasKeys(write.definition().name, counts);
  const bool spares_newer_rows = write.manifest.cdc->stored_as == fold::StoredAs::kScd1;
  CheckDeletedShare(write, spares_newer_rows ? counts.deleted_rows : counts.missing_keys, counts.live_keys,
                    "mend the export");
}

void CheckDeletionsOfConnector(const PreparedWrite& write, const fold::Counts& counts) {
  CheckDeletedShare(write, counts.missing_keys, counts.live_keys,
                    "if the connector's snapshots are filtered, give the source partialSnapshots => true");
}

// A number may well be a counter, so it counts as a date only if the last version reads as a past date.
void CheckNotInFuture(const TableState& table, const ArrayPtr& version) {
  const ArrayPtr last = LastSnapshotVersion(table);
  const std::optional<int64_t> last_us = last ? TimeOfVersionUs(*last, true) : std::nullopt;
  const bool follows_date = last_us > 0 && last_us <= table.context().now_us() + kDayUs;
  if (!IsAheadOfClock(table, TimeOfVersionUs(*version, follows_date))) return;
  throw Error(kFutureSnapshot,
              fmt::format("the snapshot at version {} is dated in the future, and would make every later "
                          "one of `{}` stale",
                          PlainText(*version, 0), table.definition().name))
      .Note(ClockNote(table))
      .Help(
          fmt::format("correct its date; if it is dated ahead on purpose, set the table property {} to true",
                      kAllowFutureVersions));
}

void CheckLastNotInFuture(const TableState& table) {
  const ArrayPtr last = LastSnapshotVersion(table);
  if (!last || !IsAheadOfClock(table, TimeOfVersionUs(*last, false))) return;
  throw Error(
      kFutureSnapshot,
      fmt::format("the last snapshot of `{}` is dated {}, in the future, so new input counts as stale",
                  table.definition().name, PlainText(*last, 0)))
      .Note(ClockNote(table))
      .Help(fmt::format(
          "correct the clock, or else RESTORE the table to a version before that snapshot; to pass over such "
          "input, set the table property {} to true",
          kAllowFutureVersions));
}

}  // namespace lakefold
