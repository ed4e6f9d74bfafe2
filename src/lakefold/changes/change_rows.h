#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lakefold/changes/change.h"
#include "lakefold/changes/change_builder.h"
#include "lakefold/changes/feed_state.h"

namespace lakefold {

// Returns the columns that follow a row's own in decoded events.
const arrow::FieldVector& DecodedColumns();

// Collects changes as a batch: a row for each, and two for one that changes a key.
class ChangeRows {
 public:
  // `schema` ends with DecodedColumns().
  ChangeRows(SchemaPtr schema, const FeedOptions& options, const FeedState& state);
  ChangeRows(const ChangeRows&) = delete;
  ChangeRows& operator=(const ChangeRows&) = delete;

  void Add(const Change& change, const RawEvent& message);
  void AddSnapshotEnd(const TableSnapshot& snapshot);
  bool full() const { return builder_.is_full(); }
  // Returns the rows since the last call, or null if there are none.
  BatchPtr Finish();

 private:
  struct Column {
    std::string name;
    TypePtr type;
    bool declared = false;
    bool is_key = false;
    bool is_logged = false;  // Whether the old rows of the feed are known to have it.
    WireType schemaless;
    const WireType* wire = nullptr;  // How the current event writes the column's values.
  };
  // An image's values by column, with null for a column that the image does not have.
  using Cells = std::vector<const JsonNode*>;

  void UseRowType(const std::shared_ptr<const WireType>& row_type);
  void Spread(const Change& change, const JsonNode* image, Cells& cells);
  std::optional<int> FindColumn(std::string_view name, size_t turn);
  bool IsLogged(const Change& change, size_t index) const;
  bool IsKey(const Change& change, const Column& column) const;
  void CheckDeletedKey(const Change& change) const;
  void AddDelete(const Change& change);
  void AddUpsert(const Change& change, const RawEvent& message);
  bool CompleteKey(const Change& change);
  void FillFromBefore(const Change& change);
  bool FollowsDelete(const Change& change, const RawEvent& message) const;
  void AppendRow(const Change& change, std::string_view op, const Cells& cells, bool new_key = false);
  void AppendCell(size_t index, const JsonNode& value);

  const SchemaPtr schema_;
  const FeedOptions& options_;
  const FeedState& state_;
  std::vector<Column> columns_;
  ChangeBuilder builder_;
  std::shared_ptr<const WireType> row_type_;
  // For each place (*turn*) among an image's members, this has the name last seen there and its column.
  std::vector<std::pair<std::string, std::optional<int>>> turns_;
  Cells before_;
  Cells after_;
  std::vector<bool> unsent_;
  std::optional<LogPosition> deleted_at_;  // The position of the latest change, if it was a delete.
  FinalPlace place_;                       // That of the current change.
};

}  // namespace lakefold
