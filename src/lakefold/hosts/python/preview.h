#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "lakefold/hosts/python/drafts.h"
#include "lakefold/query/open_input.h"
#include "lakefold/run/run.h"

namespace lakefold::python {

// Answers what Python asks about a query, which may read datasets that have not been written yet.
//
// Their columns come from planning them, as a dry run does. For their rows, the tables are brought up to date
// at once, ahead of the rest of the run: Python then sees the same rows on a first run as on a later one.
class Preview {
 public:
  // All arguments must outlive the preview.
  Preview(Workspace& workspace, Drafts& drafts, const RunOptions& options, Listener& listener);
  ~Preview();

  SchemaPtr Columns(const GuestQuery& asked);
  // Gives the query's rows to `read`, which must be done with them when it returns. Streams are read whole.
  void Rows(const GuestQuery& asked, const std::function<void(const Stream&)>& read);

  // Forgets all planned columns. Call it after a definition has been added.
  void Forget();
  // From now on the run itself orders the work, and queries see tables as they stand.
  // Returns the reports of the tables that are already up to date.
  EarlyReports StartRun(const Pipeline& pipeline);
  bool is_planning() const { return plans_in_progress_ > 0; }

 private:
  class ColumnOpener;

  bool MayWriteWithAnswer();
  void Plan(const Pipeline& part);
  void ShowWritten(InputOpener& opener) const;
  void Write(const Pipeline& part);
  void Bind(InputOpener& opener, const LinkedQuery& query, const GuestQuery& asked,
            const std::function<void(const Stream&)>& read) const;
  LinkedQuery Link(const Pipeline* part, const sql::QueryPtr& query, const Namespace& names,
                   Streams streams) const;

  Workspace& workspace_;
  Drafts& drafts_;
  const RunOptions& options_;
  Listener& listener_;
  std::unique_ptr<InputOpener> planner_;  // It knows the columns of the tables in `planned_`.
  std::unique_ptr<ColumnOpener> column_opener_;
  std::set<TableName> planned_;
  std::map<std::pair<TableName, size_t>, TableReport> written_;  // By table and how many flows it had then.
  int plans_in_progress_ = 0;
  bool run_has_started_ = false;
};

}  // namespace lakefold::python
