#include "lakefold/changes/tombstones.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "lakefold/base/digest.h"

namespace lakefold {
namespace {

std::string PartitionName(const RawEvent& message) {
  return fmt::format("{}/{}", message.topic, message.partition);
}

}  // namespace

std::optional<Change> Tombstones::DeleteOf(const RawEvent& tombstone, const FeedOrder& order) const {
  const auto partition = partitions.find(PartitionName(tombstone));
  if (partition == partitions.end() || !partition->second.orphans) return std::nullopt;
  const std::vector<Orphan>& orphans = *partition->second.orphans;
  const auto orphan = std::ranges::lower_bound(orphans, tombstone.offset, {}, &Orphan::offset);
  if (orphan == orphans.end() || orphan->offset != tombstone.offset) return std::nullopt;

  const std::string& table = partition->second.end.table;
  const LogPoint* const neighbour = orphan->neighbour ? &*orphan->neighbour : order.epochs.Newest();
  FinalPlace place = neighbour != nullptr ? order.Place(*neighbour, table) : FinalPlace();
  if (orphan->precedes_neighbour) --place.position.serial;
  place.changed_at_us = orphan->precedes_neighbour
                            ? orphan->time_us
                            : std::max(orphan->time_us, place.changed_at_us.value_or(0) + 1);
  return Change{.kind = Change::Kind::kDelete, .table = table, .place = place};
}

bool TombstoneSurvey::Start(const RawEvent& message) {
  if (!partition_.empty()) return false;
  partition_ = PartitionName(message);
  if (const auto known = known_.partitions.find(partition_); known != known_.partitions.end()) {
    for (const PartitionTail* tail : {&known->second.start, &known->second.end}) {
      if (tail->offset < message.offset) history_.start = *tail;
    }
  }
  history_.end = history_.start;
  history_.end.is_mixed = history_.end.is_mixed || has_other_tables_;
  return true;
}

void TombstoneSurvey::NoteChange(const RawEvent& message, const Change& change, const std::string* table) {
  Start(message);
  PartitionTail& tail = history_.end;
  tail.deleted_key = change.kind == Change::Kind::kDelete ? DigestNumber(message.key) : 0;
  if (table == nullptr) {
    tail.is_mixed = true;
    return;
  }
  for (auto orphan = orphans_.rbegin(); tail.offset < 0 && orphan != orphans_.rend(); ++orphan)
    *orphan = {orphan->offset, orphan->time_us, change.point, true};
  if (tail.table != *table) tail.table = *table;
  tail.offset = message.offset.value();
  tail.point = change.point;
}

bool TombstoneSurvey::MayBeOrphan(const RawEvent& tombstone) const {
  return !tombstone.key.empty() && history_.end.deleted_key != DigestNumber(tombstone.key);
}

// Among several tables, a first tombstone may follow another table's delete, which the last batch has passed
// over.
void TombstoneSurvey::NoteTombstone(const RawEvent& message, std::optional<bool> is_own,
                                    bool takes_any_table) {
  const bool is_first = Start(message);
  PartitionTail& tail = history_.end;
  if (message.key.empty() || std::exchange(tail.deleted_key, 0) == DigestNumber(message.key) ||
      is_own == false)
    return;
  if (!is_own && tail.offset < 0 && !takes_any_table) return;
  if (!is_own && tail.is_mixed) {
    if (is_first) return;
    throw Error(kMalformedRecord,
                "the tombstone has lost its delete, and in a topic of several tables it names none")
        .Help("have Debezium's router add the table to each key, with key.enforce.uniqueness=true");
  }
  orphans_.push_back({message.offset.value(), message.time_ms * 1000,
                      tail.offset < 0 ? std::nullopt : std::optional(tail.point)});
}

void TombstoneSurvey::AddTo(Tombstones& tombstones) {
  if (partition_.empty()) return;
  history_.orphans = std::make_shared<const std::vector<Orphan>>(std::move(orphans_));
  tombstones.partitions[partition_] = std::move(history_);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PartitionTail, offset, point, table, deleted_key, is_mixed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PartitionHistory, start, end)

void to_json(nlohmann::json& json, const Tombstones& tombstones) { json = tombstones.partitions; }

void from_json(const nlohmann::json& json, Tombstones& tombstones) { json.get_to(tombstones.partitions); }

}  // namespace lakefold
