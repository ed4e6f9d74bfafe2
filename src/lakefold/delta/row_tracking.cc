#include "lakefold/delta/row_tracking.h"

#include <nlohmann/json.hpp>

#include <unordered_map>

#include "lakefold/delta/parquet_file.h"
#include "lakefold/delta/protocol/features.h"
#include "lakefold/delta/protocol/paths.h"

namespace lakefold::delta {

void AssignRowIds(const Snapshot& table, const TableConfig& config, Actions& actions) {
  constexpr const char* kDomain = "delta.rowTracking";
  constexpr const char* kMarkKey = "rowIdHighWaterMark";
  if (!HasFeature(config.protocol(), "rowTracking") || config.IsEnabled("delta.rowTrackingSuspended")) return;
  const auto domain = table.domains().find(kDomain);
  const int64_t stored_mark =
      domain == table.domains().end()
          ? -1
          : nlohmann::json::parse(domain->second.configuration).at(kMarkKey).get<int64_t>();
  std::unordered_map<std::string_view, std::optional<RowIds>> known;
  for (const AddFile& file : table.files()) known[file.path] = file.row_ids;

  int64_t mark = stored_mark;
  for (AddFile& file : actions.adds) {
    if (!file.row_ids) file.row_ids = known[file.path];
    if (file.row_ids) continue;
    file.row_ids = {mark + 1, table.version() + 1};
    mark += file.num_records
                ? *file.num_records
                : ParquetFile(*table.context().storage, ResolvePath(table.root(), file.path)).rows();
  }
  if (mark != stored_mark) actions.domains.push_back({kDomain, nlohmann::json{{kMarkKey, mark}}.dump()});
  actions.info.tags["delta.rowTracking.preserved"] = actions.removes.empty() ? "true" : "false";
}

}  // namespace lakefold::delta
