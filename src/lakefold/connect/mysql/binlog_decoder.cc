#include "lakefold/connect/mysql/binlog_decoder.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lakefold/base/text.h"
#include "lakefold/connect/database/row_changes.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::mysql {
namespace {

// The log has MariaDB's addresses and UUIDs as bytes.
std::string TextOfBytes(std::string_view bytes, const std::string& type) {
  if (bytes.size() != (type == "inet4" ? 4 : 16)) Malformed(fmt::format("a value that is no {}", type));
  if (type == "uuid") {
    std::string text = ToLower(sql::ToHex(bytes));
    for (const size_t at : {20, 16, 12, 8}) text.insert(at, "-");
    return text;
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(type == "inet4" ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size());
}

bool IsHiddenByServer(const std::string& column) {
  return column.starts_with("DB_ROW_HASH_") || column.starts_with("!hidden!");
}

TableMap NamedMap(const RoutedMessage& message, const ServerFacts& server, const TableId& table) {
  TableMap map = TableMap::Parse(message.value, server.is_mariadb);
  if (map.has_names) return map;
  throw Error(kDataLoss, fmt::format("the binary log has changes of {} without the names of their columns",
                                     table.ToString()))
      .Note("the server needs binlog_row_metadata = FULL");
}

bool IsNew(const RoutedMessage& message, const BinlogPart& part) {
  return message.place >= part.from && !part.log->IsRolledBack(message.number);
}

bool HasCascaded(const Cascade& cascade, const BinlogPart& part, const ServerFacts& server) {
  std::optional<RowImages> images;
  bool has_cascaded = false;
  const auto note = [&](const WireRow* before, const WireRow* after) {
    has_cascaded = has_cascaded || (after == nullptr ? cascade.follows_deletes : *before != *after);
  };
  for (const auto next = part.log->rows.Read({ReceivedBinlog::RouteOf(cascade.parent)});
       const RoutedMessage* message = has_cascaded ? nullptr : next();) {
    const char key = message->key.front();
    if (key == ReceivedBinlog::kTableMap) {
      TableMap map = NamedMap(*message, server, cascade.parent);
      std::vector<int> places;
      for (const StoredColumn& column : map.columns)
        places.push_back(
            ContainsIgnoreCase(cascade.followed_columns, column.name) ? static_cast<int>(places.size()) : -1);
      images.emplace(std::move(map), places, places.size(), server.character_sets);
    } else if (static_cast<RowsKind>(key) != RowsKind::kInsert && IsNew(*message, part)) {
      images.value().Read(static_cast<RowsKind>(key), message->value, note);
    }
  }
  return has_cascaded;
}

class TableDecoder {
 public:
  TableDecoder(const Context& context, const BinlogDecoding& decoding, Bookmark& bookmark)
      : decoding_(decoding),
        bookmark_(bookmark),
        columns_(decoding.table.KeptColumns()),
        rows_(decoding.table.Layout(decoding.options)),
        changes_(rows_, decoding.options.is_bag()),
        batches_(std::make_shared<Shelf>(std::make_shared<ShelfRoom>(context), rows_.layout().Schema())),
        texts_(2 * columns_.size()) {
    if (decoding.history.is_rewritten()) rows_.PassOverMisfits();
    for (size_t i = 0; i < columns_.size(); ++i)
      may_share_keys_ = may_share_keys_ || (rows_.layout().columns[i].is_key && !columns_[i].is_key);
  }

  void Decode(size_t index, const BinlogPart& part) {
    std::set<std::string> routes{ReceivedBinlog::RouteOf(decoding_.history.NameAt({index, 0}))};
    for (const TableHistory::Step& step : decoding_.history.steps())
      routes.insert(ReceivedBinlog::RouteOf(step.name_after));
    transaction_.reset();
    std::map<std::string, std::string, std::less<>> maps;
    for (const auto next = part.log->rows.Read({routes.begin(), routes.end()});
         const RoutedMessage* message = next();) {
      if (message->key.front() == ReceivedBinlog::kTableMap) {
        maps[std::string(message->headers)] = message->value;
        images_.reset();
      } else if (IsNew(*message, part)) {
        const TableHistory::Moment moment{index, message->number};
        TakeStepsBefore(moment);
        if (!images_ && !StartImages(maps, *message, moment)) continue;
        if (message->headers == route_) TakeRows(*message);
      }
    }
    TakeStepsBefore({index + 1, 0});
    images_.reset();
  }

  DecodedBinlog Finish() {
    batches_->Put(rows_.Flush());
    return {.changes = changes_.count(),
            .lacks_values = lacks_values_,
            .rows = std::bind_front(Shelf::Rows, batches_)};
  }

 private:
  void TakeStepsBefore(const TableHistory::Moment& moment) {
    const std::vector<TableHistory::Step>& steps = decoding_.history.steps();
    for (; next_step_ < steps.size() && steps[next_step_].moment < moment; ++next_step_) {
      const LoggedStatement& statement = *steps[next_step_].statement;
      images_.reset();
      if (statement.kind == LoggedStatement::Kind::kChangeRows) {
        throw Error(kDataLoss,
                    fmt::format("the binary log has a statement in place of the rows that it changed in {}",
                                rows_.layout().table))
            .Note("a session has used another binlog_format than ROW");
      }
      if (statement.kind != LoggedStatement::Kind::kTruncate) continue;
      Begin(statement.place, statement.time_us);
      changes_.Truncate();
    }
  }

  // Returns false if the message is about another table, which had one of this table's names at the time.
  bool StartImages(const std::map<std::string, std::string, std::less<>>& maps, const RoutedMessage& message,
                   const TableHistory::Moment& moment) {
    route_ = ReceivedBinlog::RouteOf(decoding_.history.NameAt(moment));
    if (message.headers != route_) return false;
    TableMap map = NamedMap({.value = maps.at(route_)}, decoding_.server, decoding_.table.id);
    std::vector<int> places;
    as_bytes_.clear();
    for (const StoredColumn& stored : map.columns) {
      const std::optional<std::string> name = decoding_.history.FinalNameOf(stored.name, moment);
      const auto is_called = [&](const Column& column) {
        return name && EqualsIgnoreCase(column.name, *name);
      };
      const auto column = std::ranges::find_if(columns_, is_called);
      places.push_back(column == columns_.end() ? -1 : static_cast<int>(column - columns_.begin()));
      if (name && !IsHiddenByServer(*name) && std::ranges::none_of(decoding_.table.columns, is_called))
        lacks_values_ = true;
      if (column != columns_.end() && stored.type == StoredType::kChar &&
          sql::IsOneOf(column->base_type(), "uuid inet4 inet6"))
        as_bytes_.push_back(places.back());
    }
    images_.emplace(std::move(map), std::move(places), columns_.size(), decoding_.server.character_sets);
    return true;
  }

  void Begin(int64_t place, int64_t time_us) {
    if (std::exchange(transaction_, place) == place) return;
    const ChangePosition position = bookmark_.NextCommit(time_us);
    changes_.Begin(position.place, position.changed_at_us);
  }

  void TakeRows(const RoutedMessage& message) {
    Begin(message.place, message.time);
    images_->Read(static_cast<RowsKind>(message.key.front()), message.value,
                  [&](const WireRow* before, WireRow* after) {
                    if (!as_bytes_.empty()) SpellBytes(before, after);
                    if (before != nullptr) CheckNamesRow(*before);
                    if (before == nullptr)
                      changes_.Insert(*after);
                    else if (after == nullptr)
                      changes_.Delete(*before);
                    else
                      changes_.Update(before, *after, may_share_keys_);
                    if (rows_.is_full()) batches_->Put(rows_.Flush());
                  });
    lacks_values_ = lacks_values_ || images_->lacks_values();
  }

  void SpellBytes(const WireRow*& before, WireRow* after) {
    const auto spell = [&](WireRow& row, size_t first_text) {
      for (const int place : as_bytes_) {
        if (row[place].kind == WireCell::Kind::kText)
          row[place].text = texts_[first_text + place] =
              TextOfBytes(row[place].text, columns_[place].base_type());
      }
    };
    if (after != nullptr) spell(*after, 0);
    if (before == nullptr) return;
    spell(spelt_before_ = *before, columns_.size());
    before = &spelt_before_;
  }

  void CheckNamesRow(const WireRow& before) const {
    for (size_t i = 0; i < before.size(); ++i) {
      if (before[i].kind != WireCell::Kind::kNotSent ||
          !(decoding_.options.is_bag() || rows_.layout().columns[i].is_key))
        continue;
      throw Error(kDataLoss, fmt::format("the binary log has a change of {} without the old value of `{}`",
                                         rows_.layout().table, columns_[i].name))
          .Note("a session has used another binlog_row_image than FULL");
    }
  }

  const BinlogDecoding& decoding_;
  Bookmark& bookmark_;
  const std::vector<Column> columns_;
  LoggedRows rows_;
  RowChanges changes_;
  const std::shared_ptr<Shelf> batches_;
  bool may_share_keys_ = false;  // Whether the flow's key has a column that is not in the primary key.
  bool lacks_values_ = false;
  size_t next_step_ = 0;
  std::optional<int64_t> transaction_;
  std::string route_;
  std::optional<RowImages> images_;
  std::vector<int> as_bytes_;  // The columns whose values TextOfBytes() must spell.
  std::vector<std::string> texts_;
  WireRow spelt_before_;
};

}  // namespace

DecodedBinlog DecodeBinlog(const Context& context, const BinlogDecoding& decoding,
                           std::span<const BinlogPart> parts, Bookmark& bookmark) {
  TableDecoder decoder(context, decoding, bookmark);
  bool has_cascaded = false;
  for (size_t index = 0; index < parts.size(); ++index) {
    decoder.Decode(index, parts[index]);
    for (const Cascade& cascade : bookmark.table.cascades)
      has_cascaded = has_cascaded || HasCascaded(cascade, parts[index], decoding.server);
    bookmark.MovePast(parts[index]);
  }
  DecodedBinlog decoded = decoder.Finish();
  decoded.has_cascaded = has_cascaded;
  return decoded;
}

}  // namespace lakefold::mysql
