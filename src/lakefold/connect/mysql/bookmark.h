#pragma once

#include <optional>

#include "lakefold/base/io/position.h"
#include "lakefold/connect/mysql/binlog_session.h"
#include "lakefold/connect/mysql/table.h"

namespace lakefold::mysql {

// A Bookmark is the value of a MySQL stream's Position, which is committed with each batch.
struct Bookmark {
  static constexpr const char* kKind = "mysql";

  static Bookmark Of(const Position& position);
  Position ToPosition() const;

  // Asks for the log from here to `end`, with the rows of the table and of those whose changes cascade to it.
  BinlogRequest RequestUpTo(const BinlogPlace& end) const;
  // Whether the part has anything that bears on the table.
  bool IsTouchedBy(const BinlogPart& part) const;
  void MovePast(const BinlogPart& part);

  // Returns the first two fields of `_position` for the table's next transaction or copy. Neither ever goes
  // back.
  ChangePosition NextCommit(int64_t time_us);

  BinlogPlace place;
  std::optional<BinlogPlace> first_prepared;
  DescribedTable table;  // The table as of `place`.
  int64_t commit = 0;
  int64_t changed_at_us = 0;
  bool needs_copy = false;
};

}  // namespace lakefold::mysql
