#include "lakefold/connect/mysql/bookmark.h"

#include <algorithm>

namespace lakefold::mysql {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BinlogPlace, file, offset, stamp, gtids)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableId, database, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Column, name, declared_type, is_key, is_excluded)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cascade, parent, follows_deletes, followed_columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DescribedTable, id, columns, cascades)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bookmark, place, table, commit, changed_at_us, needs_copy)

Bookmark Bookmark::Of(const Position& position) {
  const nlohmann::json& value = ValueOf(position, kKind);
  auto bookmark = value.get<Bookmark>();
  if (!value.at("first_prepared").is_null())
    bookmark.first_prepared = value["first_prepared"].get<BinlogPlace>();
  return bookmark;
}

Position Bookmark::ToPosition() const {
  Position position{.kind = kKind, .value = *this};
  position.value["first_prepared"] = first_prepared ? nlohmann::json(*first_prepared) : nlohmann::json();
  return position;
}

BinlogRequest Bookmark::RequestUpTo(const BinlogPlace& end) const {
  BinlogRequest request{place, first_prepared, end, {table.id}};
  for (const Cascade& cascade : table.cascades) request.wanted.insert(cascade.parent);
  return request;
}

bool Bookmark::IsTouchedBy(const BinlogPart& part) const {
  const ReceivedBinlog& log = *part.log;
  const auto is_touched = [&](const TableId& id) {
    const auto names_it = [&](const LoggedStatement& statement) {
      return statement.place >= part.from && statement.Names(id);
    };
    return (log.last_change.contains(id) && log.last_change.at(id) >= part.from) ||
           std::ranges::any_of(log.statements, names_it);
  };
  return log.last_unknown_commit >= part.from || is_touched(table.id) ||
         std::ranges::any_of(table.cascades, is_touched, &Cascade::parent);
}

void Bookmark::MovePast(const BinlogPart& part) {
  place = part.log->end;
  first_prepared = part.log->first_prepared;
}

ChangePosition Bookmark::NextCommit(int64_t time_us) {
  changed_at_us = std::max(changed_at_us, time_us);
  commit = std::max(commit + 1, time_us);
  return {.place = commit, .changed_at_us = changed_at_us};
}

}  // namespace lakefold::mysql
