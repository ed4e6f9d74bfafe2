#include "lakefold/changes/key_shifts.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "lakefold/changes/key_halves.h"
#include "lakefold/changes/logged_columns.h"

namespace lakefold {

void KeyShifts::Follow(Change& change, const RawEvent& message) {
  if (change.place) return;
  const bool is_at_delete = follows_delete_ && latest_->position == change.point.position;
  StartOrGoOn(change);
  follows_delete_ = change.kind == Change::Kind::kDelete;
  // MySQL checks a key after each row, so there no two rows ever share the primary key.
  const bool may_share_key =
      change.point.connector != Connector::kMySql && change.point.connector != Connector::kMariaDb;
  if (change.kind == Change::Kind::kDelete) {
    change.keeps_old_key = !arrivals_.empty() && ShowsWholeRow(change) &&
                           !arrivals_.Leave(TextOf(change, change.before, nullptr));
  } else if (change.kind == Change::Kind::kInsert && may_share_key &&
             (is_at_delete || IsMarkedAsInsertHalf(message))) {
    if (!options_.keys.empty()) arrivals_.Add(TextOf(change, change.after, nullptr));
  } else if (change.kind == Change::Kind::kUpdate && change.ChangesKey(options_)) {
    change.keeps_old_key = !arrivals_.Leave(TextOf(change, change.before, nullptr));
    arrivals_.Add(TextOf(change, change.before, change.after));
  } else {
    arrivals_.Clear();
  }
}

void KeyShifts::StartOrGoOn(const Change& change) {
  const LogPoint& point = change.point;
  if (!latest_) {
    for (const ShiftTail& tail : tails_) {
      if (tail.time_us == point.time_us && tail.position <= point.position) arrivals_.Include(*tail.arrivals);
    }
  } else if (point.time_us == 0 || point.time_us != latest_->time_us || point.position < latest_->position) {
    arrivals_.Clear();
  }
  latest_ = point;
}

// Under its default replica identity, PostgreSQL's connector pads all but the key.
bool KeyShifts::ShowsWholeRow(const Change& change) const {
  if (!change.has_null_for_unlogged || options_.logs_whole_rows) return !change.is_key_only;
  for (const JsonNode& cell : *change.before) {
    if (change.IsColumn(cell.key) && !change.IsKey(cell.key, options_) && !MayBePadding(change, cell))
      return true;
  }
  return false;
}

// The row is `base` with the cells of `top` in place of its own. Only rows with the same columns can be
// compared, so the names of those count as part of the key.
RowText KeyShifts::TextOf(const Change& change, const JsonNode* base, const JsonNode* top) const {
  std::map<std::string_view, const JsonNode*> cells;
  for (const JsonNode* image : {base, top}) {
    if (image == nullptr) continue;
    for (const JsonNode& cell : *image) {
      if (change.IsColumn(cell.key) && !options_.IsUnavailable(cell)) cells[cell.key] = &cell;
    }
  }
  RowText text;
  for (const auto& [name, cell] : cells) {
    text.Add(name, true);
    text.Add(cell->ToJson(), change.IsKey(name, options_));
  }
  return text;
}

std::optional<ShiftTail> KeyShifts::tail() const {
  if (arrivals_.empty() || latest_->time_us == 0) return std::nullopt;
  return ShiftTail{latest_->time_us, latest_->position,
                   std::make_shared<const Arrivals::Digests>(arrivals_.digests())};
}

std::vector<ShiftTail> StorableShifts(const std::vector<ShiftTail>& tails) {
  constexpr size_t kMostStoredArrivals = 10'000;
  int64_t newest_us = 0;
  for (const ShiftTail& tail : tails) newest_us = std::max(newest_us, tail.time_us);
  std::vector<ShiftTail> stored;
  size_t arrivals = 0;
  for (auto tail = tails.rbegin(); tail != tails.rend(); ++tail) {
    if (tail->time_us != newest_us) continue;
    arrivals += tail->arrivals->size();
    if (arrivals <= kMostStoredArrivals) stored.insert(stored.begin(), *tail);
  }
  return stored;
}

void to_json(nlohmann::json& json, const ShiftTail& tail) {
  json = {{"time_us", tail.time_us},
          {"position", tail.position},
          {"arrivals", std::map(tail.arrivals->begin(), tail.arrivals->end())}};
}

void from_json(const nlohmann::json& json, ShiftTail& tail) {
  tail = {json.at("time_us"), json.at("position"),
          std::make_shared<const Arrivals::Digests>(json.at("arrivals").get<Arrivals::Digests>())};
}

}  // namespace lakefold
