#include "lakefold/mirror/slot_ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lakefold/catalog/errors.h"
#include "lakefold/connect/postgres/postgres_source.h"
#include "lakefold/graph/followed_table.h"
#include "lakefold/table/table.h"

namespace lakefold {

class SlotLedger::Member final : public SlotMember {
 public:
  Member(SlotLedger& ledger, StreamIdentity stream, std::string fellowship, std::string label,
         bool takes_over)
      : ledger_(ledger),
        stream_(std::move(stream)),
        fellowship_(std::move(fellowship)),
        label_(std::move(label)),
        takes_over_(takes_over) {}

  std::string Fellowship() const override { return fellowship_; }

  // A copy of a warehouse has the notes of its original, which name another place.
  std::optional<Error> Refusal(const std::string& slot) override {
    const std::lock_guard lock(ledger_.mutex_);
    const auto is_own = [here = Warehouse()](const auto& entry) {
      return entry.second.note && entry.second.note->warehouse == here;
    };
    if (takes_over_ || std::ranges::any_of(ledger_.EntriesOf(slot), is_own)) return std::nullopt;
    return Error(kNotOwned,
                 fmt::format("the replication slot {} exists, and this warehouse did not make it", slot))
        .Note("moving the slot would lose its reader the changes that it has not read")
        .Help(fmt::format("give the option `slot` another name; or, if nothing reads this one any more, take "
                          "it over with --adopt {}",
                          label_));
  }

  void Enlist(const std::string& slot, std::optional<uint64_t> joins_at) override {
    const std::optional<std::string> path =
        SlotNote{stream_, Warehouse(), joins_at}.Write(ledger_.workspace_, slot);
    const std::lock_guard lock(ledger_.mutex_);
    if (path) ledger_.entries_[slot].erase(*path);
  }

  std::vector<Position> Positions(const std::string& slot) override {
    const std::lock_guard lock(ledger_.mutex_);
    std::vector<Position> positions;
    for (const auto& [path, entry] : ledger_.EntriesOf(slot)) {
      if (entry.position) positions.push_back(*entry.position);
    }
    return positions;
  }

  // A stream only moves forward, so a remembered position is a lower bound. It is enough to read anew the
  // table of the member that seems the earliest, until one stays the earliest.
  std::optional<Need> EarliestNeed(const std::string& slot, uint64_t released) override {
    const std::lock_guard lock(ledger_.mutex_);
    std::multimap<uint64_t, Entry*> by_place;
    for (auto& [path, entry] : ledger_.EntriesOf(slot)) {
      if (entry.is_unknown || entry.position || entry.note->joins_at)
        by_place.emplace(NeedOf(entry, released).value_or(0), &entry);
    }
    for (std::set<const Entry*> current; !by_place.empty();) {
      const auto [place, entry] = *by_place.begin();
      by_place.erase(by_place.begin());
      if (!current.insert(entry).second) return Need{place, Describe(*entry), entry->file.path};
      ledger_.ReadPosition(slot, *entry);
      // The entry goes ahead of those with the same need, whose tables then need not be read.
      if (const std::optional<uint64_t> need = NeedOf(*entry, released))
        by_place.emplace_hint(by_place.lower_bound(*need), *need, entry);
    }
    return std::nullopt;
  }

 private:
  std::string Warehouse() const { return RealPath(ledger_.workspace_.catalog.warehouse()); }

  static std::string Describe(const Entry& entry) {
    if (!entry.note) return "a stream whose note is damaged";
    return fmt::format("the flow `{}` of `{}`", entry.note->stream.flow, entry.note->stream.table.ToString());
  }

  static std::optional<uint64_t> NeedOf(const Entry& entry, uint64_t released) {
    if (entry.is_unknown) return released;
    std::optional<uint64_t> place =
        entry.position ? std::optional(PostgresPlace(*entry.position)->lsn) : std::nullopt;
    if (place < released) place.reset();
    return place || !entry.note->joins_at ? place : std::max(*entry.note->joins_at, released);
  }

  SlotLedger& ledger_;
  const StreamIdentity stream_;
  const std::string fellowship_;
  const std::string label_;
  const bool takes_over_;
};

std::shared_ptr<SlotMember> SlotLedger::MemberFor(StreamIdentity stream, std::string fellowship,
                                                  std::string label, bool takes_over) {
  return std::make_shared<Member>(*this, std::move(stream), std::move(fellowship), std::move(label),
                                  takes_over);
}

void SlotLedger::NoteCommitted(const std::string& slot,
                               const std::map<TableName, const Position*>& by_table) {
  const std::lock_guard lock(mutex_);
  for (auto& [path, entry] : entries_[slot]) {
    if (!entry.position || entry.note->stream.flow != kMirrorFlow) continue;
    const auto found = by_table.find(entry.note->stream.table);
    if (found != by_table.end() && PostgresPlace(*found->second)->lsn > PostgresPlace(*entry.position)->lsn)
      entry.position = entry.committed = *found->second;
  }
}

std::map<std::string, SlotLedger::Entry>& SlotLedger::EntriesOf(const std::string& slot) {
  std::map<std::string, Entry> known = std::exchange(entries_[slot], {});
  std::map<std::string, Entry>& entries = entries_[slot];
  for (const FileInfo& file : ListSlotNotes(workspace_, slot)) {
    Entry& entry = entries[file.path] = std::move(known[file.path]);
    if (entry.file.modified_us == file.modified_us && entry.file.size_bytes == file.size_bytes) continue;
    entry = {file, SlotNote::Read(workspace_.storage(), file.path)};
    ReadPosition(slot, entry);
  }
  return entries;
}

// A member of which nothing can be told holds the log, since it may need all of it. So does one whose table
// is away from its LOCATION, as on a disk that is not mounted.
void SlotLedger::ReadPosition(const std::string& slot, Entry& entry) const {
  const std::optional<Position> known = std::exchange(entry.position, std::nullopt);
  entry.is_unknown = !entry.note;
  if (entry.is_unknown) return;
  const StreamIdentity& stream = entry.note->stream;
  try {
    // An idle table of a mirror moves on without a commit, so its log need not be read to see that.
    if (known && stream.flow == kMirrorFlow) entry.position = idle_.Stored(stream.table, *entry.committed);
    if (entry.position && entry.position != known) return;
    entry.position.reset();
    const Table table(workspace_.context, {stream.table.table, workspace_.catalog.TablePath(stream.table)});
    entry.is_unknown = !table.snapshot() && workspace_.catalog.HasBeenMadeAtLocation(stream.table);
    const FlowProgress& progress = table.Progress(stream.flow);
    if (!progress.MayReadOn() || stream.index >= progress.sources.size() ||
        !progress.sources[stream.index].position)
      return;
    const Position& committed = entry.committed.emplace(*progress.sources[stream.index].position);
    const Position position =
        stream.flow == kMirrorFlow ? idle_.Stored(stream.table, committed).value_or(committed) : committed;
    if (const std::optional<SlotPlace> place = PostgresPlace(position); place && place->slot == slot)
      entry.position = position;
  } catch (const Error&) {
    entry.is_unknown = true;
  }
}

}  // namespace lakefold
