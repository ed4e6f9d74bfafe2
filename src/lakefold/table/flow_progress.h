#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/io/position.h"
#include "lakefold/table/seen_names.h"

namespace lakefold {

// How far one stream of a flow has been read.
struct SourceProgress {
  std::string key;  // Says what the stream reads.
  std::optional<Position> position;

  bool operator==(const SourceProgress&) const = default;
};

// This folder of a table has a subfolder for each flow, with the input rows that a stateful query retains.
inline constexpr std::string_view kRetainedFolder = "_stream_state";
// Returns a flow's subfolder of kRetainedFolder, from the table's root.
std::string RetainedFolderOf(const std::string& flow);
// This folder of a table has the partial sums of the one flow that replaces its rows.
inline constexpr std::string_view kSumsFolder = "_view_state";
// Parquet files by the input whose rows they hold, oldest first.
using RetainedFiles = std::map<std::string, std::vector<std::string>>;

struct RetainedColumns {
  std::set<std::string> left_out;  // The stream's columns that some rows were retained without.
  // If the query only removes duplicates, this maps each table column to the stream column that it copies.
  std::map<std::string, std::string> shown;

  bool operator==(const RetainedColumns&) const = default;
};

// One input of a flow, as an erasure needs to know it when there is no pipeline to ask.
struct InputLineage {
  std::string key;  // It is the same as SourceProgress::key.
  bool is_lookup = false;
  bool is_shown = true;     // Whether any column of the table may be made from it.
  bool mixes_rows = false;  // Whether a window function may show one row's values in another.
  std::map<std::string, std::string>
      copies;            // By lower-case column of the table, the input's column that it copies.
  nlohmann::json files;  // For files, how they are read; otherwise null.

  bool operator==(const InputLineage&) const = default;
};

// This stands for a flow's definition once its table has changed by another, so that none counts as applied.
inline constexpr const char* kOutdatedDefinition = "outdated";

// What a flow commits together with the rows of each batch. Before its first commit it has the default.
struct FlowProgress {
  // Returns the position of a flow that reads one stream and has committed a batch.
  std::optional<Position> OnlyPosition() const {
    return sources.size() == 1 ? sources.front().position : std::nullopt;
  }
  // Returns the paths of the retained rows, bad events and partial sums of the flow with the key `flow`,
  // within its table's folder.
  std::vector<std::string> RowFiles(const std::string& flow) const;

  bool MayReadOn() const { return !finished || repeats; }

  bool operator==(const FlowProgress&) const = default;

  std::string name;  // The flow's name, if that is not the key under which the manifest has this progress.
  int64_t batches = 0;
  int64_t time_us = 0;    // The last batch's current_timestamp().
  bool finished = false;  // Whether a ONCE flow has read all its input.
  bool repeats = false;   // Whether it last ran under --repeat-once, and so is expected to run again.
  bool replaces_rows = false;
  bool deterministic = true;
  bool has_skipped_rows = false;  // Whether an expectation has ever dropped a row of its snapshots.
  // These two are digests: of the flow's text, and of the inputs that all of the table's rows depend on. An
  // empty digest is unknown, and so differs from every other.
  std::string definition;
  std::string inputs;
  std::string query;  // A digest of the flow's query alone, by which it is known under a new name.
  // This is a digest of the flow that read the last snapshot, if all its folders had a _SUCCESS file.
  std::string success_seen_by;
  std::vector<SourceProgress> sources;  // A stream keeps its place in this list for good.
  std::vector<SeenFile> seen;           // The names that the streams have seen, such as those of files.
  std::optional<std::vector<InputLineage>> lineage;  // There is none before its first batch in format 2.
  FeedFacts feed;  // If the flow appends decoded changes, this is what their readers must know.
  std::map<std::string, std::string> json_schemas;  // What from_json has inferred, by its schemaLocationKey.
  RetainedFiles retained;
  std::map<std::string, RetainedColumns> retained_columns;  // By stream, like `retained`.
  RetainedFiles quarantined;  // By stream, the files of its bad events, which lie beside the retained ones.
  // A flow that replaces its table's rows keeps its inputs' versions at the last refresh, and partial sums.
  std::vector<std::string> versions;
  RetainedFiles sums;
  std::vector<nlohmann::json> events;  // The events of the last batches wait here to go to the event log.
};

void to_json(nlohmann::json& json, const FlowProgress& progress);
void from_json(const nlohmann::json& json, FlowProgress& progress);

}  // namespace lakefold
