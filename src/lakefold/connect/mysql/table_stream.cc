#include "lakefold/connect/mysql/table_stream.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/connect/database/database.h"
#include "lakefold/connect/mysql/binlog_decoder.h"
#include "lakefold/connect/mysql/server_setup.h"
#include "lakefold/connect/mysql/table_snapshot.h"

namespace lakefold::mysql {
namespace {

// All work up to the first batch is done at the opening, since only the log tells which columns there are.
class TableStream final : public Source {
 public:
  TableStream(const Context& context, const std::string& name, OptionReader& options,
              const StreamStart& start)
      : context_(context),
        address_(Address::Of(options)),
        options_(options),
        id_(ParseTableId(name, address_)),
        start_(start),
        warnings_(options.Warnings()) {
    if (const std::optional<Position>& known = start.position ? start.position : start.former_position)
      bookmark_ = Bookmark::Of(*known);
    before_ = bookmark_.table;
    if (!start.position) {
      Begin();
    } else if (start.commits) {
      ReadOn();
    } else {
      Plan();
    }
    table_.Apply(options_, ExcludedBefore());
    schema_ = table_.Layout(options_).Schema();
  }

  SchemaPtr schema() const override { return schema_; }
  SchemaPtr hidden_schema() const override { return arrow::schema(arrow::FieldVector()); }
  std::vector<std::string> warnings() const override { return warnings_; }

  FeedFacts feed_facts() const override {
    FeedFacts facts{.tables = {{"", id_.ToString()}}};
    for (const RowLayout::Cell& column : table_.Layout(options_).columns) {
      if (start_.position && !column.is_key) facts.changed_in_place.insert(ToLower(column.name));
    }
    return facts;
  }

  Renamings renamed_columns() const override {
    Renamings renamed;
    for (const Column& column : history_ ? before_.KeptColumns() : std::vector<Column>()) {
      const std::optional<std::string> present = history_->FinalNameOf(column.name, {});
      if (present && *present != column.name) renamed.emplace_back(column.name, *present);
    }
    return renamed;
  }

  std::optional<SourceBatch> Next() override {
    if (std::exchange(has_news_, false))
      return BatchOfRows([schema = schema_] { return StreamOf(schema, {}); }, {});
    if (!parts_.empty()) return FromLog();
    // The log may have shown only now that the table needs a copy, or may have been cut short.
    if (!frozen_ && std::exchange(has_more_, false)) {
      const DescribedTable promised = before_ = table_;
      ReadOn();
      table_.Apply(options_, ExcludedBefore());
      if (table_.columns == promised.columns) return Next();
      table_ = promised;
      parts_.clear();
      frozen_.reset();
      if (start_.reader != nullptr) start_.reader->NoteOvershoot();
    }
    return frozen_ ? std::optional(FromSnapshot()) : std::nullopt;
  }

 private:
  void Begin() {
    if (const auto missing =
            start_.is_mirrored ? std::vector<std::string>() : MissingSetup(address_, {id_.database});
        !missing.empty())
      throw SetupMissing(missing);
    if (start_.commits) {
      Freeze();
    } else {
      Plan();
    }
    if (!start_.is_mirrored && !start_.former_position) options_.CheckNames(ColumnNames(), id_.ToString());
    if (!table_.why_not_logged.empty()) {
      throw Error(kNotReplicable, fmt::format("the log cannot tell the changes of {}, as {}", id_.ToString(),
                                              table_.why_not_logged))
          .Help("read it without STREAM, as in FROM SNAPSHOT");
    }
  }

  // In a dry run, an empty batch stands for whatever a run would find.
  void Plan() {
    Connection session(address_);
    table_ = DescribeTable(session, id_);
    has_news_ = !start_.position || EndOfLog(session).number() != bookmark_.place.number();
  }

  void Freeze() {
    frozen_ = std::make_shared<FrozenTable>(address_, id_, true);
    table_ = frozen_->table();
    if (start_.reader != nullptr) start_.reader->NoteOvershoot();
  }

  // Returns whether the log has been read up to `end`.
  bool ReadUpTo(const BinlogPlace& end, Reader* reader) {
    Bookmark reached = bookmark_;
    if (!parts_.empty()) {
      reached.MovePast(parts_.back());
      reached.table.id = history_->NameAt({parts_.size(), 0});
    }
    if (reached.place.number() != end.number())
      parts_.push_back(ReadBinlog(context_, address_, reached.RequestUpTo(end), reader));
    history_.emplace(before_, TableId(), parts_);
    return parts_.empty() || parts_.back().log->end.number() == end.number();
  }

  void ReadOn() {
    table_ = before_;
    has_more_ = !ReadUpTo(EndOfCut(address_, start_.reader, bookmark_.place), start_.reader);
    const bool may_wait = start_.reader != nullptr && start_.reader->is_catching_up();
    const bool must_copy =
        std::exchange(is_asked_to_copy_, false) || (bookmark_.needs_copy && !may_wait && !has_more_);
    if (!must_copy && !history_->is_altered() && !history_->is_rewritten() && before_.id == id_) return;
    Freeze();
    while (!ReadUpTo(frozen_->place(), nullptr)) {
    }
    has_more_ = false;
    history_.emplace(before_, table_.id, parts_);
    if (before_.id != table_.id && history_->NameAt({parts_.size(), 0}) != table_.id)
      throw Error(kSourceReplaced, fmt::format("{} is not the table that this flow has been reading, {}",
                                               id_.ToString(), before_.id.ToString()));
    bookmark_.needs_copy =
        bookmark_.needs_copy || must_copy || history_->is_rewritten() || HasUnexplainedColumn();
    if (parts_.empty() && !bookmark_.needs_copy) frozen_.reset();
  }

  // A column that was added without values needs no copy. One that has come back, or has another type, does.
  bool HasUnexplainedColumn() const {
    return std::ranges::any_of(table_.columns, [&](const Column& column) {
      const auto becomes_it = [&](const Column& old) {
        return history_->FinalNameOf(old.name, {}) == column.name;
      };
      const auto old = std::ranges::find_if(before_.columns, becomes_it);
      if (old != before_.columns.end()) return old->declared_type != column.declared_type;
      return history_->steps().empty() || std::ranges::count(before_.columns, column.name, &Column::name) > 0;
    });
  }

  std::vector<std::string> ColumnNames() const {
    std::vector<std::string> names;
    for (const Column& column : table_.columns) names.push_back(column.name);
    return names;
  }

  // A column stays excluded under a new name, until the option no longer needs that and the user asks for a
  // copy.
  std::vector<std::string> ExcludedBefore() const {
    const bool excludes_absent = options_.ExcludesAbsent(ColumnNames());
    std::vector<std::string> names;
    for (const Column& column : before_.columns) {
      if (column.is_excluded && (start_.recopy != Recopy::kNow || excludes_absent))
        names.push_back(history_ ? history_->FinalNameOf(column.name, {}).value_or("") : column.name);
    }
    if (!start_.position && excludes_absent) CheckNoneRenamedUnseen(names);
    return names;
  }

  // Without the log, a new column cannot be told from an excluded one that has been renamed.
  void CheckNoneRenamedUnseen(const std::vector<std::string>& excluded) const {
    const std::vector<std::string> present = ColumnNames();
    const auto gone = std::ranges::find_if(
        excluded, [&](const std::string& name) { return !ContainsIgnoreCase(present, name); });
    const auto added = std::ranges::find_if(present, [&](const std::string& name) {
      return !options_.Excludes(name) && std::ranges::count(before_.columns, name, &Column::name) == 0;
    });
    if (gone == excluded.end() || added == present.end()) return;
    throw Error(kInvalidOption, fmt::format("the new column `{}` of {} may be `{}`, which is to be left out",
                                            *added, id_.ToString(), *gone))
        .Help("have excludeColumns name the table's present columns");
  }

  SourceBatch FromLog() {
    const auto server = OncePerCut(start_.reader, "server", [&] {
      Connection session(address_);
      return std::make_shared<const ServerFacts>(ServerFacts::Of(session));
    });
    const std::vector<BinlogPart> parts = std::exchange(parts_, {});
    const DecodedBinlog decoded =
        DecodeBinlog(context_, {*server, *history_, table_, options_}, parts, bookmark_);
    kept_parts_ = parts;
    const bool is_idle =
        decoded.changes == 0 && bookmark_.table.columns == table_.columns && bookmark_.table.id == table_.id;
    bookmark_.table = table_;
    const bool finds_need = decoded.lacks_values || decoded.has_cascaded;
    bookmark_.needs_copy = bookmark_.needs_copy || finds_need;
    has_more_ = has_more_ || (finds_need && !frozen_ && !std::exchange(has_found_need_, true));
    if (!bookmark_.needs_copy) frozen_.reset();
    SourceBatch batch = BatchOfRows(decoded.rows, bookmark_.ToPosition());
    batch.is_idle = is_idle && !bookmark_.needs_copy;
    return batch;
  }

  SourceBatch FromSnapshot() {
    const bool truncates = start_.position || start_.replaces_rows;
    if (!start_.position) bookmark_.first_prepared.reset();
    if (!start_.position) bookmark_.place = frozen_->place();
    bookmark_.table = table_;
    bookmark_.needs_copy = false;
    const ChangePosition position = bookmark_.NextCommit(frozen_->time_us());
    SourceBatch batch = BatchOfRows(std::bind_front(FrozenTable::Rows, std::exchange(frozen_, nullptr),
                                                    table_, table_.Layout(options_), position, truncates),
                                    bookmark_.ToPosition());
    batch.is_copy = true;
    batch.truncates = truncates;
    return batch;
  }

  const Context& context_;
  const Address address_;
  const ColumnOptions options_;
  const TableId id_;
  const StreamStart start_;
  const std::vector<std::string> warnings_;
  Bookmark bookmark_;
  DescribedTable before_;  // The table where `parts_` begin.
  DescribedTable table_;   // The table where they end.
  SchemaPtr schema_;
  std::vector<BinlogPart> parts_;       // The log that has been received and is yet to be given.
  std::vector<BinlogPart> kept_parts_;  // `history_` points into these.
  std::optional<TableHistory> history_;
  std::shared_ptr<FrozenTable> frozen_;
  bool is_asked_to_copy_ = start_.recopy != Recopy::kWhenNeeded;
  bool has_found_need_ = false;
  bool has_more_ = false;
  bool has_news_ = false;
};

}  // namespace

std::unique_ptr<Source> OpenTableStream(const Context& context, const std::string& name,
                                        OptionReader& options, const StreamStart& start) {
  return std::make_unique<TableStream>(context, name, options, start);
}

}  // namespace lakefold::mysql
