#include "lakefold/connect/postgres/postgres_source.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/digest.h"
#include "lakefold/base/text.h"
#include "lakefold/connect/errors.h"
#include "lakefold/connect/postgres/log_reader.h"
#include "lakefold/connect/postgres/logged_rows.h"
#include "lakefold/connect/postgres/offset.h"
#include "lakefold/connect/postgres/publication.h"
#include "lakefold/connect/postgres/server_role.h"
#include "lakefold/connect/postgres/slot_use.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold {
namespace postgres {
namespace {

constexpr int64_t kDefaultChangesPerBatch = 5'000'000;
// Vacuuming writes to the log without any transaction. This much of it is worth a commit to release it.
constexpr Lsn kLogWorthReleasing = 16 << 20;
constexpr Lsn kLogPageBytes = 8192;
constexpr size_t kReadableNameBytes = 36;

// Returns `lakefold_public_orders_` or the like and a digest, within the server's 63 lower-case bytes.
std::string PublicationName(const TableDescription& table) {
  std::string readable = ToLower(table.name).substr(0, kReadableNameBytes);
  std::ranges::replace_if(
      readable, [](char byte) { return !sql::IsLetter(byte) && !sql::IsDigit(byte); }, '_');
  return fmt::format("lakefold_{}_{}", readable, Digest(table.name));
}

// Applies `keys` and `asText`. A key that is no column of the table is ignored, as the query may make it.
void ApplyColumnOptions(OptionReader& options, TableDescription& table) {
  const std::vector<std::string> keys = options.List(decoded::kKeysOption);
  for (Column& column : table.columns) {
    column.is_key = (column.is_key && column.is_logged_as_old) || ContainsIgnoreCase(keys, column.name);
  }
  for (const std::string& name : options.List("asText")) {
    const auto column = std::ranges::find_if(
        table.columns, [&](const Column& own) { return EqualsIgnoreCase(own.name, name); });
    if (column == table.columns.end()) throw InvalidOption("asText", "columns of " + table.name, name);
    column->type = arrow::utf8();
  }
}

SourceBatch BatchOfChanges(std::function<Stream()> rows, Position end) {
  const auto open = [rows = std::move(rows)](const std::vector<std::string>& columns) {
    const Stream all = rows();
    std::vector<int> positions;
    arrow::FieldVector fields;
    for (const std::string& column : columns) {
      positions.push_back(all.schema->GetFieldIndex(column));
      fields.push_back(all.schema->field(positions.back()));
    }
    return Transform(all, arrow::schema(fields),
                     [positions](const BatchPtr& batch) { return Unwrap(batch->SelectColumns(positions)); });
  };
  return {open, [] { return 0.0; }, [] { return std::vector<std::string>(); }, std::move(end)};
}

// This base of both sources holds a session, and the table as the server described it at the opening.
class OpenedTable : public Source {
 public:
  std::vector<std::string> warnings() const override { return warnings_; }

 protected:
  explicit OpenedTable(OptionReader& options)
      : address_(TakeAddress(options)), session_(std::make_shared<Connection>(address_)) {}

  void SetTable(TableDescription table, OptionReader& options) {
    ApplyColumnOptions(options, table);
    table_ = std::make_shared<const TableDescription>(std::move(table));
    changes_schema_ = LoggedRows::SchemaOf(*table_);
  }

  SourceBatch CopyBatch(const ExportedSnapshot& snapshot, Position end, bool truncates = false) const {
    SourceBatch batch =
        BatchOfChanges(std::bind_front(CopyTable, address_, table_, snapshot, truncates), std::move(end));
    std::vector<std::string> warnings;
    for (const std::string& column : table_->left_out) {
      warnings.push_back(fmt::format("the generated column `{}` of {} is not in the log, and is left out",
                                     column, table_->name));
    }
    batch.warnings = [warnings] { return warnings; };
    return batch;
  }

  const Address address_;
  std::shared_ptr<Connection> session_;
  std::shared_ptr<const TableDescription> table_;
  SchemaPtr changes_schema_;
  std::vector<std::string> warnings_;
};

class TableRows final : public OpenedTable {
 public:
  TableRows(const std::string& name, OptionReader& options) : OpenedTable(options) {
    TableDescription table = DescribeTable(*session_, name);
    table.reads_heirs = !options.Flag("only").value_or(false);
    SetTable(std::move(table), options);
    for (const char* of_streams : {"slot", "publication", "maxRowsPerTrigger", "unloggedDeletes"})
      options.Text(of_streams);
    warnings_ = options.Warnings();
  }

  SchemaPtr schema() const override { return Part(0, table_->columns.size()); }
  SchemaPtr hidden_schema() const override {
    return Part(table_->columns.size(), changes_schema_->num_fields());
  }

  // A view may change with the time or with another server's rows, so only a table has a lasting fingerprint.
  std::optional<SourceBatch> Next() override {
    if (!session_) return std::nullopt;
    const Connection::Row row =
        session_->QueryRow(fmt::format("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT "
                                       "pg_export_snapshot(), txid_current_snapshot(), {}",
                                       kServerTimeUs));
    const std::string fingerprint = fmt::format("{} {}", table_->id, row[table_->kind == 'r' ? 1 : 2]);
    return CopyBatch({std::move(session_), row[0], 0, std::stoll(row[2])}, Fingerprint(fingerprint));
  }

 private:
  SchemaPtr Part(size_t begin, size_t end) const {
    return arrow::schema(arrow::FieldVector(changes_schema_->fields().begin() + begin,
                                            changes_schema_->fields().begin() + end));
  }
};

// What a stream does about rows that have left the table without a delete in the log.
enum class UnloggedDeletes { kFail, kIgnore, kTruncate };

// Streams a table: first a copy, which stands at a place in the log, and then the log from exactly there. If
// rows get values that the log lacks, the log is read up to a new snapshot, and the table is copied again.
class TableChanges final : public OpenedTable {
 public:
  TableChanges(const Context& context, const std::string& name, OptionReader& options,
               const StreamStart& start)
      : OpenedTable(options),
        context_(context),
        is_plan_(!start.commits),
        has_started_(start.position),
        reader_(start.reader),
        enough_changes_(options.Integer("maxRowsPerTrigger", 1).value_or(kDefaultChangesPerBatch)),
        unlogged_deletes_(static_cast<UnloggedDeletes>(
            options.Choice("unloggedDeletes", {"fail", "ignore", "truncate"}).value_or(0))) {
    const bool is_standby = IsStandby(*session_);
    if (is_standby) CheckStandbySettings(*session_);
    TableDescription table = DescribeTable(*session_, name);
    offset_ = start.position ? Offset::Of(*start.position) : FirstOffset(table, start);
    const std::optional<std::string> named_slot = options.Text("slot");
    has_named_slot_ = named_slot.has_value();
    offset_.slot = named_slot.value_or(offset_.slot);
    had_slot_ = start.former_position && Offset::Of(*start.former_position).slot == offset_.slot;
    if (!is_plan_) slot_use_ = std::make_shared<SlotUse>(address_, offset_.slot, start.slots);
    OpenPublication(table, options);
    table.LeaveOutGenerated(offset_.has_stored_columns);
    SetTable(std::move(table), options);
    CheckHeirs(options.Flag("only").value_or(false));
    warnings_ = options.Warnings();
    if (start.former_position && !had_slot_) WarnOfLeftSlot(Offset::Of(*start.former_position).slot);
    CheckReplicable(*session_, *table_);
    footprint_ = TakeFootprint(*session_, *table_);
    const Connection::Row now =
        session_->QueryRow(fmt::format("SELECT {}, txid_current_snapshot()", kEndOfLog));
    end_ = ParseLsn(now[0]);
    const int64_t timeline = TimelineOf(*session_, address_);
    if (has_started_ && offset_.table_id == table_->id)
      CheckDescends(address_, timeline, offset_.timeline, offset_.lsn);
    offset_.timeline = timeline;
    if (has_started_) Resume(Offset::Of(*start.position));
    truncates_ = truncates_ || start.replaces_rows;
    if (start.replaces_rows && start.former_position) CheckComesAfter(Offset::Of(*start.former_position).lsn);
    ChooseEnd(now);
    if (!has_started_ || is_plan_) return;
    if (end_ % kLogPageBytes == 0 && !is_standby) FlushLastRecord();
  }

  SchemaPtr schema() const override { return changes_schema_; }
  SchemaPtr hidden_schema() const override { return arrow::schema(arrow::FieldVector()); }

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
    if (is_plan_) return std::exchange(has_news_, false) ? std::optional(Unread()) : std::nullopt;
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
                 .publication = PublicationName(table)};
    if (!start.former_position) return first;
    const Offset former = Offset::Of(*start.former_position);
    if (SharedSlotName(former.table_id, "") == SharedSlotName(table.id, "") && IsNamedByLakefold(former.slot))
      first.slot = former.slot;
    return first;
  }

  Slot slot() const { return {address_, offset_.slot}; }

  void WarnOfLeftSlot(const std::string& name) {
    if (!Slot(address_, name).Exists(*session_)) return;
    warnings_.push_back(
        fmt::format("this stream no longer reads the replication slot {}; unless others do, drop it "
                    "with pg_drop_replication_slot, or the server keeps its log for ever",
                    name));
  }

  // All streams of a cut end where the server stood when the first of them looked. A stream ends at its own
  // `now` instead if it is past that place, or waits for a truncate, which may have come since.
  void ChooseEnd(const Connection::Row& now) {
    const Connection::Row cut =
        OncePerCut(reader_, "end " + SharedSlotName(table_->id, ""), [&] { return now; });
    const bool overshoots = cut != now && (awaited_truncate_ || offset_.lsn > ParseLsn(cut[0]));
    if (overshoots) reader_->NoteOvershoot();
    const Connection::Row& end = overshoots ? now : cut;
    end_ = ParseLsn(end[0]);
    has_news_ =
        std::exchange(offset_.transactions, end[1]) != end[1] || end_ - offset_.lsn >= kLogWorthReleasing;
  }

  // The log sends a partition's changes as its root's if any publication of the session says so. So a table
  // that has partitions, or is one, is read in a session of its own.
  bool MayShareSession() const {
    return table_->kind != 'p' &&
           session_->QueryRow(fmt::format("SELECT relispartition FROM pg_class WHERE oid = {}", table_->oid))
                   .front() == "f";
  }

  // This runs before all other checks, so that none of them can stop the run while the table's writers fail.
  void OpenPublication(const TableDescription& table, OptionReader& options) {
    offset_.publication = options.Text("publication").value_or(offset_.publication);
    publication_.emplace(*session_, table, offset_.publication, IsNamedByLakefold(offset_.publication));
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

  // A log that is flushed up to the end of a page may end within a record, which the server cannot decode
  // before the next commit. So this commits a transaction that changes nothing.
  void FlushLastRecord() { session_->Query("SELECT txid_current()"); }

  // The table is published before the snapshot, because the log is decoded with the catalog of its time.
  void TakeSnapshot() {
    if (!has_started_) slot_use_->Join(*session_, had_slot_);
    if (reader_ != nullptr) reader_->NoteOvershoot();
    membership_ = publication_->Publish();
    snapshot_ = slot().TakeSnapshot();
    end_ = snapshot_->lsn;
    if (!has_started_) offset_.lsn = end_;
    TableDescription now = DescribeTable(*session_, table_->name);
    now.LeaveOutGenerated(offset_.has_stored_columns);
    is_altered_ = now.Identities() != table_->Identities();
    footprint_ = TakeFootprint(*session_, *table_);
  }

  // A batch may have no change of this table, and serve only to move the slot past other transactions.
  std::optional<SourceBatch> FromLog() {
    const LogStretch stretch = ReadLog(context_, slot(),
                                       {*table_,
                                        offset_.columns,
                                        offset_.publication,
                                        {offset_.lsn, end_, enough_changes_},
                                        reader_ != nullptr && MayShareSession() ? reader_ : nullptr,
                                        [&] { return slot_use_->Fellows(offset_.lsn); }});
    offset_.lsn = stretch.end;
    offset_.needs_copy = offset_.needs_copy || stretch.met_unknown_column;
    wants_copy_ = wants_copy_ || stretch.met_unknown_column;
    if (stretch.met_truncate) NoteTruncate();
    MeetPassingPartitions(stretch.partitions);
    if (awaited_truncate_ && offset_.lsn >= end_) MeetUnloggedDeletes(*awaited_truncate_);
    if (stretch.changes == 0 && (offset_.lsn < end_ || snapshot_ || !has_news_)) return std::nullopt;
    if (!wants_copy_ && offset_.lsn >= end_) NoteColumns();
    // The shared slot has moved on with the other streams, and is sure to have the log from a cut's end on.
    if (!has_named_slot_) slot_use_->MoveToSharedSlot(*session_, offset_, warnings_);
    return Committing(BatchOfChanges(stretch.rows, offset_.ToPosition()));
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
    const bool truncates = std::exchange(truncates_, false) || HasRetypedKey(*table_, offset_.columns);
    NoteColumns();
    offset_.membership = membership_;
    offset_.needs_copy = is_altered_;
    wants_copy_ = false;
    return Committing(CopyBatch(*std::exchange(snapshot_, std::nullopt), offset_.ToPosition(), truncates));
  }

  // Returns an empty batch, which in a dry run stands for whatever a run would find. The slot is not touched.
  SourceBatch Unread() const {
    return BatchOfChanges([schema = changes_schema_] { return StreamOf(schema, {}); }, {});
  }

  void NoteColumns() {
    offset_.columns = table_->Identities();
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
  Reader* const reader_;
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
};

}  // namespace
}  // namespace postgres

// Taking the address makes its password a secret before any error can quote the call.
std::string PostgresLabel(const FunctionCall& call) {
  OptionReader options(call.options);
  postgres::TakeAddress(options);
  return call.arguments.front();
}

std::string PostgresDatabase(const FunctionCall& call) {
  OptionReader options(call.options);
  return fmt::format("{}", postgres::TakeAddress(options));
}

std::optional<SlotPlace> PostgresPlace(const Position& position) {
  if (position.kind != postgres::Offset::kKind) return std::nullopt;
  return SlotPlace{position.value.at("slot"), position.value.at("lsn")};
}

bool IsPostgresSlotOf(const Position& position, const std::string& stream) {
  return postgres::IsSlotOfStream(postgres::Offset::Of(position), stream);
}

std::unique_ptr<Source> OpenPostgres(const Context& context, const FunctionCall& call,
                                     const std::optional<StreamStart>& start) {
  OptionReader options(call.options);
  if (!start) return std::make_unique<postgres::TableRows>(call.arguments.front(), options);
  return std::make_unique<postgres::TableChanges>(context, call.arguments.front(), options, *start);
}

}  // namespace lakefold
