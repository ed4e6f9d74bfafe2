#pragma once

#include <string>
#include <vector>

#include "lakefold/connect/mysql/binlog_session.h"
#include "lakefold/connect/mysql/table.h"

namespace lakefold::mysql {

// Follows one table through the statements of some parts of the log, which are counted from 0.
class TableHistory {
 public:
  // The table is `before` at the start of the first part, and is read under `present_name`, unless that is
  // empty.
  TableHistory(const DescribedTable& before, const TableId& present_name, std::span<const BinlogPart> parts);

  // A Moment is the index of a part and the number of a message in it.
  using Moment = std::pair<size_t, int64_t>;
  struct Step {
    Moment moment;
    const LoggedStatement* statement = nullptr;
    TableId name_after;
  };

  // Returns the statements that name the table, in order.
  const std::vector<Step>& steps() const { return steps_; }
  // Whether the table may have other columns or foreign keys afterwards.
  bool is_altered() const { return is_altered_; }
  // Whether its rows may have changed in ways that the log does not show.
  bool is_rewritten() const { return is_rewritten_; }

  const TableId& NameAt(const Moment& moment) const;
  // Returns what a column that had this name at that moment is called at the end, or nothing if it is
  // dropped.
  std::optional<std::string> FinalNameOf(std::string column, const Moment& moment) const;

 private:
  void Follow(const DescribedTable& before, std::span<const BinlogPart> parts, bool follows_renames);

  TableId first_name_;
  std::vector<Step> steps_;
  bool is_altered_ = false;
  bool is_rewritten_ = false;
};

}  // namespace lakefold::mysql
