#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "lakefold/graph/column_mentions.h"
#include "lakefold/sql/engine.h"

namespace lakefold {

// A reader leaves NULL in place of a value that does not fit, and puts the value in the rescued data column.
// This makes sure that one flow takes no such NULL unseen. The batch fails if:
//
// - the flow uses the value's column, and neither keeps nor reads the rescued data column;
// - the value is a key, a sequence value or an operand of a delete, and its row is not dropped first;
// - a filter would drop the row for that NULL, without asking for it.
//
// It must outlive the flow's rows.
class RescuedValues {
 public:
  // `clauses` is null unless it is an AUTO CDC flow.
  RescuedValues(const LinkedQuery& source, const sql::CreateDataset& target, const sql::AutoCdc* clauses);

  // Returns the names that readers give the rescued data column.
  const NameSet& column_names() const { return columns_; }

  // Each input that the flow's query is compiled against passes through this. `is_replaced` says that its
  // rows have been read beforehand, with all columns.
  sql::QueryInput Watched(const Input& input, sql::QueryInput table, bool is_replaced = false);
  // An AUTO CDC flow's rows pass through this, after its expectations and before COLUMNS.
  Stream Checked(const Stream& events);
  // Call this before any row is read, with the columns that go to the table.
  void NoteKept(const arrow::Schema& columns) { mentions_.AddKept(columns); }

 private:
  // A clause that decides what an event does, with every name that its operands have had.
  struct Clause {
    std::string role;
    sql::ExprPtr expr;
    NameSet names;
  };

  // What it means to the flow that a value at some path was rescued.
  struct Loss {
    const Input* input = nullptr;
    TypePtr type;  // Null if the input has the column under another name.
    const Clause* clause = nullptr;
    bool is_used = false;
    bool is_compared = false;  // Whether a filter's condition is made from it.
  };

  // One rescued value, or with the path kCorruptRecordKey a whole record.
  struct Value {
    std::string path;
    std::string json;
    std::string file;  // Empty if it is not known.
    int64_t row = 0;
    bool has_extra_cells = false;  // Whether its record has more cells than there are columns.
  };

  void AddClause(std::string role, const sql::ExprPtr& expr, const LinkedQuery& source);
  bool IsLookedAt() const;
  // Whether each event carries the rescued data of its own row, so that it can be checked last.
  bool AreEventsChecked() const { return do_events_carry_it_ && inputs_.size() == 1; }
  static void ForEachValue(const arrow::Array& rescued, const std::function<void(const Value&)>& visit);
  Loss Weigh(const Input& input, const arrow::Schema& read, const std::string& path) const;
  void Inspect(const Input& input, const arrow::RecordBatch& rows);
  void CheckEvent(const arrow::RecordBatch& events, const Value& value);
  void CheckNulls(const arrow::RecordBatch& events);
  static Error Refusal(const Loss& loss, const Value& value);

  NameSet columns_;
  ColumnMentions mentions_;
  std::vector<Clause> clauses_;
  std::set<const Input*> inputs_;  // The inputs that have a rescued data column.
  bool do_events_carry_it_ = false;
  std::mutex mutex_;
  std::map<std::string, std::pair<Loss, Value>> met_;  // By path, the first value that matters to the flow.
};

}  // namespace lakefold
