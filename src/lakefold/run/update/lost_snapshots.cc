#include "lakefold/run/update/lost_snapshots.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/digest.h"
#include "lakefold/base/json_text.h"
#include "lakefold/base/text.h"
#include "lakefold/delta/scan.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/query/sources.h"
#include "lakefold/run/update/version_query.h"
#include "lakefold/table/errors.h"
#include "lakefold/table/manifest.h"
#include "lakefold/write/cdc/apply_snapshot.h"

namespace lakefold {
namespace {

// The text of each version, by its sort key.
using SnapshotVersions = std::map<std::string, std::string, std::less<>>;

// Returns the versions at which rows start or end. A snapshot that changed nothing is no loss.
SnapshotVersions VersionsInHistory(const Table& table) {
  SnapshotVersions versions;
  const Stream rows =
      delta::Scan(*table.snapshot(), {{{std::string(fold::kStartAt), std::string(fold::kEndAt)}}});
  while (const BatchPtr batch = rows.next()) {
    for (const ArrayPtr& column : batch->columns()) {
      const fold::SortKeys keys(*column);
      for (int32_t row = 0; row < keys.size(); ++row) {
        if (!keys.IsNull(row) && !versions.contains(keys[row]))
          versions.emplace(keys[row], PlainText(*column, row));
      }
    }
  }
  return versions;
}

ArrayPtr VersionAfter(const FlowTask& task, const ArrayPtr& last) {
  if (!task.flow.next_snapshot) {
    const BatchPtr answer = AskVersionQuery(task, last);
    return answer->num_rows() > 0 ? answer->column(0) : nullptr;
  }
  const std::optional<VersionedSnapshot> answer = task.flow.next_snapshot(last);
  if (answer) task.update.StateOf(task.dataset).snapshots_asked.push_back(*answer);
  return answer ? answer->version : nullptr;
}

// Takes out of `needed` the versions that the flow gives. Returns whether it gets as far as the last of them.
bool StrikeGivenVersions(const FlowTask& task, SnapshotVersions& needed) try {
  const std::string goal = needed.rbegin()->first;
  task.update.StateOf(task.dataset).snapshots_asked.clear();
  ArrayPtr version;
  for (std::string reached; reached < goal;) {
    version = VersionAfter(task, version);
    const std::string key = version ? SnapshotSortKey(task.table, version) : "";
    if (key <= reached) return false;
    needed.erase(reached = key);
  }
  return true;
} catch (const Error& error) {
  if (error.code() != kSequenceTypeChanged) throw;
  return false;
}

// A source that is read as it stands has its only snapshot for as long as it does not change.
bool IsAsFirstRead(const FlowTask& task) {
  const std::string& inputs = task.table.Progress(task.key).inputs;
  return !inputs.empty() && inputs == Digest(Sources(task.opener, task.flow.source).Fingerprint());
}

}  // namespace

std::optional<LostInput> FindLostSnapshots(Update& update, InputOpener& opener, const Dataset& dataset,
                                           Table& table) {
  const ArrayPtr last = LastSnapshotVersion(table);
  SnapshotVersions needed = table.manifest().cdc->stored_as == fold::StoredAs::kScd1
                                ? SnapshotVersions{{SnapshotSortKey(table, last), PlainText(*last, 0)}}
                                : VersionsInHistory(table);
  if (needed.empty()) return std::nullopt;
  bool has_whole_state = false;
  if (const auto flow = std::ranges::find_if(dataset.flows, &Flow::is_snapshot);
      flow != dataset.flows.end()) {
    TableReport unused;
    const FlowTask task{
        update, opener, dataset, *flow, table.manifest().FindFlow(flow->name.table).value_or(""),
        table,  unused};
    const bool is_asked = flow->next_snapshot || flow->version.query;
    has_whole_state = !is_asked || StrikeGivenVersions(task, needed);
    if (needed.empty() || (!is_asked && needed.size() == 1 && IsAsFirstRead(task))) return std::nullopt;
  }
  const std::string others =
      needed.size() > 1 ? fmt::format(", nor {}", CountOf(std::ssize(needed) - 1, "later one")) : "";
  return LostInput{
      fmt::format("its source no longer gives the snapshot at version {}{}", needed.begin()->second, others),
      has_whole_state};
}

std::optional<VersionedSnapshot> AskSnapshotFunction(const FlowTask& task, const ArrayPtr& last) {
  std::optional<VersionedSnapshot> given = task.flow.next_snapshot(last);
  std::deque<VersionedSnapshot>& asked = task.update.StateOf(task.dataset).snapshots_asked;
  if (asked.empty()) return given;
  VersionedSnapshot first = std::move(asked.front());
  asked.pop_front();
  if (given && given->version->Equals(first.version)) return given;
  if (given) asked.push_back(std::move(*given));
  return first;
}

}  // namespace lakefold
