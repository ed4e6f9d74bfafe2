#include "lakefold/connect/postgres/table_changes.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/connect/postgres/cut.h"
#include "lakefold/connect/postgres/log_reader.h"
#include "lakefold/connect/postgres/opened_table.h"
#include "lakefold/connect/postgres/publication.h"
#include "lakefold/connect/postgres/server_role.h"
#include "lakefold/connect/postgres/slot_use.h"

namespace lakefold::postgres {
namespace {

// What a stream does about rows that have left the table without a delete in the log.
enum class UnloggedDeletes { kFail, kIgnore, kTruncate };

// A comparison reports such rows, and a new copy that the user has asked for deletes them.
UnloggedDeletes ReadUnloggedDeletes(OptionReader& options, Recopy recopy) {
  const auto chosen = static_cast<UnloggedDeletes>(
      options.Choice("unloggedDeletes", {"fail", "ignore", "truncate"}).value_or(0));
  return recopy == Recopy::kWhenNeeded ? chosen : UnloggedDeletes::kTruncate;
}

struct CatalogEntry {
  TableDescription table;
  ReplicaIdentity identity;
};

// Gives a table's object id or 0, whether it has partitions, and a text that tells this run of this database
// from any other.
constexpr std::string_view kFindTableQuery = R"(
  SELECT coalesce(to_regclass({0})::oid, 0), (SELECT relkind = 'p' FROM pg_class WHERE oid = to_regclass({0})),
         concat_ws('/', pg_postmaster_start_time(), (SELECT oid FROM pg_database WHERE datname = current_database())))";

class TableChanges final : public OpenedTable {
 public:
  TableChanges(const Context& context, const std::string& name, OptionReader& options,
               const StreamStart& start)
      : OpenedTable(options),
        context_(context),
        is_plan_(!start.commits),
        has_started_(start.position),
        is_mirrored_(start.is_mirrored),
        recopy_(start.recopy),
        reader_(start.reader),
        cut_(reader_, address_, [this]() -> Connection& { return *session_; }),
        enough_changes_(options.Integer("maxRowsPerTrigger", 1).value_or(LogRange::kUsualChanges)),
        unlogged_deletes_(ReadUnloggedDeletes(options, start.recopy)) {
    const bool is_standby = IsStandby(*session_);
    if (is_standby) CheckStandbySettings(*session_);
    auto [table, identity] =
        DescribeStamped(name, start.position ? Offset::Of(*start.position).transactions : "");
    offset_ = start.position ? Offset::Of(*start.position) : FirstOffset(table, start);
    offset_.is_abandoned = false;
    ChooseSlot(options, start);
    OpenPublication(table, std::move(identity), options);
    table.LeaveOutGenerated(offset_.has_stored_columns);
    SetTable(std::move(table), &start);
    CheckHeirs(options.Flag("only").value_or(false));
    std::ranges::move(options.Warnings(), std::back_inserter(warnings_));
    CheckReplicable(*session_, *table_);
    footprint_ = TakeFootprint(*session_, *table_);
    const CutEnd now = cut_.Present();
    end_ = now.lsn;
    const int64_t timeline = TimelineOf(*session_, address_);
    if (has_started_ && offset_.table_id == table_->id)
      CheckDescends(address_, timeline, offset_.timeline, offset_.lsn);
    offset_.timeline = timeline;
    if (has_started_) Resume(Offset::Of(*start.position));
    truncates_ = truncates_ || start.replaces_rows;
    if (start.replaces_rows && start.former_position) former_ = Offset::Of(*start.former_position);
    if (former_ && !is_mirrored_ && !former_->slot.empty()) CheckComesAfter(former_->lsn);
    ChooseEnd(now);
    if (has_started_ && !is_plan_ && !is_standby) FlushLastRecord(*session_, end_);
  }

  Renamings renamed_columns() const override { return RenamedSince(offset_.columns); }

  // The log splits only a change of a key, and may lack the old values of other columns.
  FeedFacts feed_facts() const override {
    FeedFacts facts{.tables = {{"", table_->name}}};
    for (const Column& column : table_->columns) {
      if (has_started_ && !column.is_key) facts.changed_in_place.insert(ToLower(column.name));
      if (has_started_ && !column.is_logged_as_old) facts.unlogged.insert(ToLower(column.name));
    }
    return facts;
  }

  std::optional<SourceBatch> Next() override {
    // In a dry run, an empty batch stands for whatever a run would find, and the slot is not touched.
    if (is_plan_) return std::exchange(has_news_, false) ? std::optional(EmptyBatch({})) : std::nullopt;
    do {
      if (wants_copy_ && !snapshot_) TakeSnapshot();
      if (std::optional<SourceBatch> batch = offset_.lsn < end_ ? FromLog() : std::nullopt) return batch;
    } while (offset_.lsn < end_);  // A shared session ends early once any of its tables has enough changes.
    return snapshot_ ? std::optional(FromSnapshot()) : std::nullopt;
  }

 private:
  static Offset FirstOffset(const TableDescription& table, const StreamStart& start) {
    Offset first{.table_id = table.id,
                 .slot = SharedSlotName(table.id, start.slots ? start.slots->Fellowship() : ""),
                 .publication = PublicationName(table.name)};
    if (!start.former_position) return first;
    const Offset former = Offset::Of(*start.former_position);
    if (former.table_id == table.id && start.is_mirrored && !former.publication.empty())
      first.publication = former.publication;
    if (SharedSlotName(former.table_id, "") == SharedSlotName(table.id, "") && IsNamedByLakefold(former.slot))
      first.slot = former.slot;
    return first;
  }

  Slot slot() const { return {address_, offset_.slot}; }

  // The stamp is taken first, so that it is never newer than the description. Describing a table costs the
  // server more than a small batch does, so a run does it once for each stamp. A stamp leaves out partitions.
  CatalogEntry DescribeStamped(const std::string& name, const std::string& seen_transactions) {
    const auto describe = [&] {
      CatalogEntry entry{DescribeTable(*session_, name)};
      entry.identity = DescribeReplicaIdentity(*session_, entry.table);
      return entry;
    };
    if (!is_mirrored_ || is_plan_) return describe();
    if (reader_ != nullptr) cut_.End(seen_transactions, recopy_ == Recopy::kToCompare);
    const Connection::Row found = session_->QueryRow(fmt::format(kFindTableQuery, QuoteText(name)));
    stamp_ = cut_.StampOf(std::stoul(found[0]));
    if (reader_ == nullptr || stamp_.empty() || found[1] != "f") return describe();
    return *reader_->WhileUnchanged("description of " + name,
                                    fmt::format("{} {} {}", found[0], found[2], stamp_), describe);
  }

  void ChooseSlot(OptionReader& options, const StreamStart& start) {
    const std::optional<std::string> named_slot = options.Text("slot");
    has_named_slot_ = named_slot.has_value();
    offset_.slot = named_slot.value_or(offset_.slot);
    const std::string former_slot = start.former_position ? Offset::Of(*start.former_position).slot : "";
    had_slot_ = former_slot == offset_.slot;
    if (!former_slot.empty() && !had_slot_) WarnOfLeftSlot(former_slot);
    if (!is_plan_) slot_use_ = std::make_shared<SlotUse>(address_, offset_.slot, start.slots, !is_mirrored_);
  }

  void WarnOfLeftSlot(const std::string& name) {
    if (!Slot(address_, name).Exists(*session_)) return;
    warnings_.push_back(
        fmt::format("this stream no longer reads the replication slot {}; unless others do, drop it "
                    "with pg_drop_replication_slot, or the server keeps its log for ever",
                    name));
  }

  // All streams of a cut end where the server stood when the first of them looked. A stream ends at its own
  // `now` instead if it is past that place, or waits for a truncate, which may have come since.
  void ChooseEnd(const CutEnd& now) {
    CutEnd cut = reader_ == nullptr ? now
                                    : cut_.End(is_plan_ ? now.transactions : offset_.transactions,
                                               recopy_ == Recopy::kToCompare);
    if (now.lsn > cut.lsn && (awaited_truncate_ || offset_.lsn > cut.lsn)) {
      reader_->NoteOvershoot();
      cut = now;
    }
    end_ = cut.lsn;
    snapshot_of_cut_ = cut.snapshot;
    has_news_ = cut.HasNewsFor(offset_.lsn, offset_.transactions) || recopy_ != Recopy::kWhenNeeded;
    offset_.transactions = cut.transactions;
  }

  // The log sends a partition's changes as its root's if any publication of the session says so. So a table
  // that has partitions, or is one, is read in a session of its own.
  bool MayShareSession() const {
    return table_->kind != 'p' &&
           session_->QueryRow(fmt::format("SELECT relispartition FROM pg_class WHERE oid = {}", table_->oid))
                   .front() == "f";
  }

  // This runs before all other checks, so that none of them can stop the run while the table's writers fail.
  void OpenPublication(const TableDescription& table, ReplicaIdentity identity, OptionReader& options) {
    offset_.publication = options.Text("publication").value_or(offset_.publication);
    publication_.emplace(*session_, table, std::move(identity), offset_.publication,
                         IsNamedByLakefold(offset_.publication));
    publication_->SpareWriters(is_plan_);
    const bool has_stored = std::ranges::count(table.columns, Generated::kStored, &Column::generated) > 0;
    if (!has_started_) {
      offset_.has_stored_columns = publication_->SendsStoredColumns();
    } else if (offset_.has_stored_columns && has_stored && !publication_->SendsStoredColumns()) {
      throw Unreplicable(fmt::format("the publication {} no longer sends the generated columns of {}",
                                     offset_.publication, table.name),
                         "set its publish_generated_columns to stored again");
    }
  }

  void CheckHeirs(bool reads_only_own_rows) const {
    if (!table_->is_inherited || reads_only_own_rows) return;
    throw Unreplicable(
        fmt::format("other tables inherit from {}, and its log lacks their rows", table_->name),
        "add only => true to read its own rows, and give each of those tables a flow");
  }

  // A table stores LSNs signed, so they must not cross the highest bit either.
  void CheckComesAfter(Lsn read) const {
    if (end_ >= read && static_cast<int64_t>(end_) >= static_cast<int64_t>(read)) return;
    if (end_ >= read) {
      throw Error(kUnsupported,
                  "the server's log has passed LSN 80000000/0, from where `_position.lsn` is negative, so "
                  "new changes would count as old")
          .Help("run a full refresh, or copy the table into a new target");
    }
    throw Error(
        kSourceReplaced,
        fmt::format("the log of {} has not reached the place that this flow has read up to", table_->name))
        .Note("the server is another, or has been restored, so its changes would count as old")
        .Help(
            "RESTORE the flow's target to a version from before the server's state, and run with --adopt; or "
            "run a full refresh");
  }

  // Throws unless the stream can go on.
  void Resume(const Offset& committed) {
    CheckComesAfter(offset_.lsn);
    if (offset_.table_id != table_->id) {
      throw Error(kSourceReplaced,
                  fmt::format("{} is not the table that this flow has been reading", table_->name))
          .Note("it has been dropped and made again, or the server is another");
    }
    if (offset_.slot != committed.slot && !slot().Exists(*session_)) {
      throw Error(kInvalidOption,
                  fmt::format("there is no replication slot {}, and this flow has been reading {}",
                              offset_.slot, committed.slot))
          .Help(fmt::format(
              "remove the option `slot`, or first run SELECT pg_copy_logical_replication_slot('{}', '{}')",
              committed.slot, offset_.slot));
    }
    const Lsn released = slot().CheckKeeps(*session_, offset_.lsn);
    wants_copy_ =
        offset_.needs_copy || ChangedOutsideLog(*table_, offset_.columns, offset_.files, offset_.last_column);
    if (publication_->Membership() != offset_.membership) Rejoin();
    MeetUnloggedChanges();
    if (recopy_ != Recopy::kWhenNeeded) wants_copy_ = truncates_ = true;
    if (is_plan_) return;
    if (std::optional<std::string> warning = slot_use_->Resume(committed, released, end_))
      warnings_.push_back(std::move(*warning));
    offset_.left_slot.clear();
  }

  void Rejoin() {
    if (!publication_->HasWithdrawn(offset_.membership)) {
      throw Error(kDataLoss, fmt::format("{} has not been in the publication {} all along", table_->name,
                                         offset_.publication));
    }
    MeetUnloggedDeletes("it was out of its publication while it had no replica identity that could be sent");
    wants_copy_ = true;
  }

  void MeetUnloggedChanges() {
    const UnloggedChanges changes = FindUnloggedChanges(*session_, *table_, offset_.footprint, footprint_);
    wants_copy_ = wants_copy_ || changes.changes_values;
    truncates_ = truncates_ || changes.changes_keys;
    if (!changes.removed_partition.empty())
      MeetUnloggedDeletes(
          fmt::format("its partition {} has been detached or dropped", changes.removed_partition));
    if (changes.truncated_partition.empty()) return;
    const std::string cause = fmt::format("its partition {} has been truncated", changes.truncated_partition);
    if (changes.may_be_logged && unlogged_deletes_ == UnloggedDeletes::kFail) {
      awaited_truncate_ = cause;
    } else {
      MeetUnloggedDeletes(cause);
    }
  }

  // Old partitions are often dropped because their rows are kept elsewhere, so the user must choose.
  void MeetUnloggedDeletes(const std::string& cause) {
    if (unlogged_deletes_ == UnloggedDeletes::kTruncate) wants_copy_ = truncates_ = true;
    if (unlogged_deletes_ != UnloggedDeletes::kFail) return;
    throw Error(kDataLoss,
                fmt::format("{} may have lost rows that its log does not tell of: {}", table_->name, cause))
        .Help(
            "add unloggedDeletes => 'ignore' to keep such rows, or unloggedDeletes => 'truncate' to empty "
            "the "
            "target and copy the table again");
  }

  // The table is published before the snapshot, because the log is decoded with the catalog of its time.
  void TakeSnapshot() {
    if (!has_started_) slot_use_->Join(*session_, had_slot_);
    membership_ = publication_->Publish();
    snapshot_ = ChooseSnapshot();
    if (reader_ != nullptr && snapshot_->lsn != end_) reader_->NoteOvershoot();
    end_ = snapshot_->lsn;
    if (!has_started_) offset_.lsn = end_;
    if (former_) offset_.bias = BiasAfter(*std::exchange(former_, std::nullopt), end_);
    snapshot_->bias = offset_.bias;
    is_altered_ = DescribeAgain(offset_.has_stored_columns).Identities() != table_->Identities();
    footprint_ = TakeFootprint(*session_, *table_);
  }

  // The tables of a mirror share a snapshot, unless one has been altered or published since that was taken.
  ExportedSnapshot ChooseSnapshot() {
    const auto serves = [&](const ExportedSnapshot& snapshot) {
      return snapshot.lsn >= std::max(offset_.lsn, has_started_ ? end_ : 0) &&
             cut_.IsUnaltered(table_->oid, snapshot) &&
             (has_started_ || slot_use_->JoinsAt(*session_, snapshot.lsn));
    };
    if (snapshot_of_cut_ && serves(*snapshot_of_cut_)) return *std::exchange(snapshot_of_cut_, std::nullopt);
    if (is_mirrored_ && reader_ != nullptr && !std::exchange(has_shared_snapshot_, true)) {
      if (ExportedSnapshot shared = cut_.SharedSnapshot(slot()); serves(shared)) return shared;
    }
    return slot().TakeSnapshot();
  }

  // A batch may have no change of this table, and serve only to move the slot past other transactions.
  std::optional<SourceBatch> FromLog() {
    const bool may_share = reader_ != nullptr && MayShareSession();
    if (!may_share) stamp_.clear();
    const LogSharing sharing{may_share ? reader_ : nullptr, [&] { return slot_use_->Fellows(offset_.lsn); }};
    const LogStretch stretch = ReadLog(context_, slot(),
                                       {*table_,
                                        offset_.columns,
                                        offset_.publication,
                                        {offset_.lsn, end_, enough_changes_},
                                        sharing,
                                        offset_.bias});
    offset_.lsn = stretch.end;
    offset_.needs_copy = offset_.needs_copy || stretch.met_unknown_column;
    wants_copy_ = wants_copy_ || stretch.met_unknown_column;
    if (stretch.met_truncate) NoteTruncate();
    MeetPassingPartitions(stretch.partitions);
    if (awaited_truncate_ && offset_.lsn >= end_) MeetUnloggedDeletes(*awaited_truncate_);
    if (stretch.changes == 0 && (offset_.lsn < end_ || snapshot_ || !has_news_)) return std::nullopt;
    const bool is_idle = stretch.changes == 0 && offset_.columns == table_->Identities();
    if (!wants_copy_ && offset_.lsn >= end_) NoteColumns();
    // The shared slot has moved on with the other streams, and is sure to have the log from a cut's end on.
    if (!has_named_slot_) slot_use_->MoveToSharedSlot(*session_, offset_, warnings_);
    SourceBatch batch = Committing(BatchOfRows(stretch.rows, offset_.ToPosition()));
    batch.is_idle = is_idle;
    return batch;
  }

  // Only the log tells of a partition that was made, filled and dropped since the last run. It joins the
  // stored footprint, so that a run that is killed before its copy finds it gone again.
  void MeetPassingPartitions(const std::set<uint32_t>& partitions) {
    for (const uint32_t number : partitions) {
      const std::string oid = std::to_string(number);
      if (footprint_.leaves.contains(oid) || offset_.footprint.leaves.contains(oid) ||
          TakeFootprint(*session_, *table_).leaves.contains(oid))
        continue;
      MeetUnloggedDeletes("a partition that had new rows has been detached or dropped");
      offset_.footprint.leaves[oid] = {oid};
    }
  }

  // A TRUNCATE in the log explains the partitions' new files, even if it came after the footprint was taken.
  void NoteTruncate() {
    awaited_truncate_.reset();
    if (table_->kind != 'p') return;
    for (const auto& [oid, leaf] : TakeFootprint(*session_, *table_).leaves) {
      if (footprint_.leaves.contains(oid)) footprint_.leaves[oid] = leaf;
      if (!wants_copy_ && offset_.footprint.leaves.contains(oid)) offset_.footprint.leaves[oid] = leaf;
    }
  }

  SourceBatch FromSnapshot() {
    const bool truncates = std::exchange(truncates_, false) || HasRetypedKey(*table_, offset_.columns) ||
                           ((is_mirrored_ || table_->is_bag) && !offset_.columns.empty());
    if (!MayShareSession()) stamp_.clear();
    NoteColumns();
    offset_.membership = membership_;
    offset_.needs_copy = is_altered_;
    wants_copy_ = false;
    return Committing(CopyBatch(*std::exchange(snapshot_, std::nullopt), offset_.ToPosition(), truncates));
  }

  void NoteColumns() {
    offset_.columns = table_->Identities();
    offset_.excluded = table_->excluded;
    offset_.stamp = stamp_;
    offset_.files = table_->files;
    offset_.last_column = table_->last_column;
    offset_.footprint = footprint_;
  }

  SourceBatch Committing(SourceBatch batch) const {
    batch.committed = [use = slot_use_, offset = offset_] { use->NoteCommitted(offset); };
    return batch;
  }

  const Context& context_;
  const bool is_plan_;
  const bool has_started_;
  const bool is_mirrored_;
  const Recopy recopy_;
  Reader* const reader_;
  const ServerCut cut_;
  const int64_t enough_changes_;
  const UnloggedDeletes unlogged_deletes_;
  Offset offset_;
  std::shared_ptr<SlotUse> slot_use_;  // Null if the stream does not commit.
  bool has_named_slot_ = false;
  bool had_slot_ = false;  // Whether the stream had the same slot before its full refresh.
  std::optional<Publication> publication_;
  Footprint footprint_;
  std::string membership_;  // The table's membership in its publication, as of the snapshot.
  Lsn end_ = 0;
  bool has_news_ = false;
  bool wants_copy_ = true;
  bool truncates_ = false;  // Whether the next copy starts by deleting all rows.
  // This names the loss to report, unless the log turns out to have a TRUNCATE of the whole table.
  std::optional<std::string> awaited_truncate_;
  bool is_altered_ = false;  // Whether the columns changed between the opening and the snapshot.
  std::optional<ExportedSnapshot> snapshot_;
  std::optional<ExportedSnapshot> snapshot_of_cut_;
  bool has_shared_snapshot_ = false;
  std::optional<Offset>
      former_;  // Where the stream stood, if its first copy replaces the rows that it had brought.
  std::string stamp_;
};

}  // namespace

std::unique_ptr<Source> OpenTableChanges(const Context& context, const std::string& name,
                                         OptionReader& options, const StreamStart& start) {
  return std::make_unique<TableChanges>(context, name, options, start);
}

}  // namespace lakefold::postgres
