#pragma once

#include <nlohmann/json_fwd.hpp>

#include <set>
#include <string>
#include <vector>

#include "lakefold/changes/change.h"

namespace lakefold {

// Whether a cell of `before` may stand for a value that was not logged. PostgreSQL's connector then writes
// NULL or, if the column cannot be NULL, its default, 0, false or something empty.
bool MayBePadding(const Change& change, const JsonNode& cell);

// Holds what the old rows of a feed have shown. The names are in lower case.
struct LoggedColumns {
  bool has_deletes = false;
  std::set<std::string> logged;            // The columns that a delete evidently has.
  std::set<std::string> changed_in_place;  // The columns that an update has changed while the key stayed.
  // The digests of the last few rows whose key looks like padding. A delete of just such a row has a whole
  // image.
  std::vector<uint64_t> rows_with_empty_key;
};

// Learns from the events of one file or partition.
class LoggedColumnSurvey {
 public:
  explicit LoggedColumnSurvey(const FeedOptions& options) : options_(options) {}

  void Note(const Change& change);
  // Call this for the surveys of a feed in their order.
  void AddTo(LoggedColumns& columns) const;

 private:
  // Images mostly list their columns alike, so this spares most lookups of a name.
  class NameCollector {
   public:
    bool Has(size_t turn, std::string_view name) const {
      return turn < by_turn_.size() && by_turn_[turn] == name;
    }
    void Add(size_t turn, std::string_view name);

    std::set<std::string> names;

   private:
    std::vector<std::string> by_turn_;
  };

  bool HasEmptyKey(const Change& change, const JsonNode& image) const;
  void NoteOldRow(const Change& change);
  void NoteChangedCells(const Change& change);

  const FeedOptions& options_;
  bool has_deletes_ = false;
  NameCollector logged_;
  NameCollector changed_;
  std::vector<uint64_t> rows_with_empty_key_;
  std::vector<uint64_t> deletes_with_empty_key_;
};

void to_json(nlohmann::json& json, const LoggedColumns& columns);
void from_json(const nlohmann::json& json, LoggedColumns& columns);

}  // namespace lakefold
