#include "lakefold/connect/postgres/compared_table.h"

#include <fmt/core.h>

#include "lakefold/connect/postgres/cut.h"
#include "lakefold/connect/postgres/opened_table.h"

namespace lakefold::postgres {
namespace {

class ComparedTable final : public OpenedTable {
 public:
  ComparedTable(const std::string& name, OptionReader& options, const StreamStart& start)
      : OpenedTable(options), is_plan_(!start.commits), recopy_(start.recopy), reader_(start.reader) {
    TableDescription table = DescribeTable(*session_, name);
    table.reads_heirs = !options.Flag("only").value_or(false);
    SetTable(std::move(table), &start);
    if (const std::optional<Position>& known = start.position ? start.position : start.former_position)
      before_ = Offset::Of(*known);
    if (!start.position || !before_.slot.empty() || before_.table_id != table_->id) {
      before_.rows_digest.clear();
      before_.transactions.clear();
    }
  }

  Renamings renamed_columns() const override {
    return before_.table_id == table_->id ? RenamedSince(before_.columns) : Renamings();
  }

  std::optional<SourceBatch> Next() override {
    if (std::exchange(is_done_, true)) return std::nullopt;
    const ServerCut cut(reader_, address_, [&]() -> Connection& { return *session_; });
    const CutEnd end =
        is_plan_ ? cut.Present() : cut.End(before_.transactions, recopy_ == Recopy::kToCompare);
    const bool is_same = before_.columns == table_->Identities() && recopy_ != Recopy::kNow;
    if (is_same && end.transactions == before_.transactions && recopy_ == Recopy::kWhenNeeded)
      return std::nullopt;
    if (is_plan_) return EmptyBatch({});
    if (!end.snapshot && reader_ != nullptr) reader_->NoteOvershoot();
    ExportedSnapshot snapshot = end.snapshot ? *end.snapshot : TakePassingSnapshot(address_);
    snapshot.bias = BiasAfter(before_, snapshot.lsn);
    const Offset after{.lsn = snapshot.lsn,
                       .table_id = table_->id,
                       .transactions = end.transactions,
                       .columns = table_->Identities(),
                       .excluded = table_->excluded,
                       .rows_digest = DigestOfRows(snapshot),
                       .bias = snapshot.bias};
    const bool is_unchanged = is_same && after.rows_digest == before_.rows_digest;
    // A comparison would find every change since the last copy, so it is made only if there has been none.
    if (recopy_ == Recopy::kToCompare && !is_unchanged) return std::nullopt;
    if (!is_unchanged || recopy_ == Recopy::kToCompare) return CopyBatch(snapshot, after.ToPosition(), true);
    SourceBatch batch = EmptyBatch(after.ToPosition());
    batch.is_idle = true;
    return batch;
  }

 private:
  // Each version of a row has a place and a transaction of its own, so the server need not send any row for
  // this.
  std::string DigestOfRows(const ExportedSnapshot& snapshot) const {
    snapshot.Enter(*session_);
    std::string digest = session_->QueryRow(
        fmt::format("SELECT concat_ws(' ', count(*), sum(hashtextextended(concat(tableoid, ctid, xmin), 0)), "
                    "(SELECT sum(xmin::text::bigint) FROM pg_enum)) FROM {}",
                    table_->Target()))[0];
    session_->Query("COMMIT");
    return digest;
  }

  const bool is_plan_;
  const Recopy recopy_;
  Reader* const reader_;
  Offset before_;
  bool is_done_ = false;
};

}  // namespace

std::unique_ptr<Source> OpenComparedTable(const std::string& name, OptionReader& options,
                                          const StreamStart& start) {
  return std::make_unique<ComparedTable>(name, options, start);
}

}  // namespace lakefold::postgres
