#include "lakefold/connect/mysql/table_history.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"

namespace lakefold::mysql {

// If the renames lead elsewhere, another table has taken the name, as in an online change of the schema.
TableHistory::TableHistory(const DescribedTable& before, const TableId& present_name,
                           std::span<const BinlogPart> parts)
    : first_name_(before.id) {
  Follow(before, parts, true);
  if (present_name.name.empty() || NameAt({parts.size(), 0}) == present_name) return;
  steps_.clear();
  Follow(before, parts, false);
  is_altered_ = is_rewritten_ = true;
}

void TableHistory::Follow(const DescribedTable& before, std::span<const BinlogPart> parts,
                          bool follows_renames) {
  using enum LoggedStatement::Kind;
  TableId name = first_name_;
  for (size_t index = 0; index < parts.size(); ++index) {
    const BinlogPart& part = parts[index];
    is_rewritten_ = is_rewritten_ || part.log->last_unknown_commit >= part.from;
    for (const LoggedStatement& statement : part.log->statements) {
      if (statement.place < part.from) continue;
      const auto is_named = [&](const Cascade& cascade) { return statement.Names(cascade.parent); };
      is_altered_ = is_altered_ || std::ranges::any_of(before.cascades, is_named);
      if (!statement.Names(name)) continue;
      // A name in other letters may be this table's or another's, by a setting of the server.
      const bool is_exact = std::ranges::count(statement.tables, name) > 0;
      is_altered_ = is_altered_ || statement.kind == kAlter || statement.kind == kRewrite;
      is_rewritten_ =
          is_rewritten_ || !is_exact || statement.kind == kRewrite || statement.kind == kChangeRows;
      if (follows_renames) name = statement.NameAfter(name);
      if (is_exact) steps_.push_back({{index, statement.number}, &statement, name});
    }
  }
}

const TableId& TableHistory::NameAt(const Moment& moment) const {
  const auto next = std::ranges::upper_bound(steps_, moment, {}, &Step::moment);
  return next == steps_.begin() ? first_name_ : std::prev(next)->name_after;
}

std::optional<std::string> TableHistory::FinalNameOf(std::string column, const Moment& moment) const {
  for (auto step = std::ranges::upper_bound(steps_, moment, {}, &Step::moment); step != steps_.end();
       ++step) {
    const LoggedStatement& statement = *step->statement;
    if (ContainsIgnoreCase(statement.dropped_columns, column)) return std::nullopt;
    const auto renamed = std::ranges::find_if(
        statement.renamed_columns, [&](const auto& names) { return EqualsIgnoreCase(names.first, column); });
    if (renamed != statement.renamed_columns.end()) column = renamed->second;
  }
  return column;
}

}  // namespace lakefold::mysql
