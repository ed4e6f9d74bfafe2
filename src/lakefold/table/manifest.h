#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lakefold/fold/layout.h"
#include "lakefold/fold/origins.h"
#include "lakefold/keyed/keyed_file.h"
#include "lakefold/table/flow_progress.h"
#include "lakefold/table/identity.h"
#include "lakefold/table/owner.h"

// This folder of a table holds its hidden state. docs/reference/format.md describes the files.
namespace lakefold {

inline constexpr std::string_view kStateFolder = "_lakefold";
// The version of this application's `txn` action is the id of the manifest in force.
inline const std::string kManifestAppId = "lakefold";

enum class StoredKind { kUnknown, kAppend, kAutoCdc, kMaterializedView };

// The events that reach every key of a target, whether it has been seen or not.
struct WholeTableEvents {
  // Events before this encoded sequence value are stale. In type 1 it is that of the newest truncate or
  // snapshot. A history has one only if it does not know all that happened before it.
  std::string floor_key;
  bool has_feed_events = false;  // Whether any event has come from a feed, and not from a snapshot.
  ArrayPtr snapshot_version;     // The version of the last snapshot as one value; null before the first.
  ArrayPtr history_truncates;    // A history's truncates, as sorted sequence values; null if it has none.
  fold::Renewals renewals;
};

// The hidden state of an AUTO CDC target.
struct CdcState {
  fold::StoredAs stored_as = fold::StoredAs::kScd1;
  std::vector<std::string> keys;  // The key columns, in the order in which they are encoded.
  std::string key_types;          // The keys' types when the files were indexed.
  TypePtr sequence_type;
  TypePtr system_sequence_type;
  std::map<std::string, bool> is_tracked;  // By lower-case name, for the columns that a flow has sent.
  std::vector<fold::CellPath> cells;
  std::string identity_column;  // The name of the manifest's identity column, or empty.
  WholeTableEvents whole;
  // A history lists the version of each snapshot that it has applied, since an unchanged row gets no event.
  std::vector<SeenFile> snapshot_versions;
  int64_t swept_at_us = 0;  // When expired deletes were last looked for.
  int64_t next_run = 0;
  std::map<std::string, KeyOrder> row_files;  // The order of each data file, by its path in the Delta log.
  std::vector<KeyedFile> marks;
  std::vector<KeyedFile> hidden;
};

// This file of kStateFolder says when a run last vacuumed the table.
inline constexpr std::string_view kLastVacuumFile = "last-vacuum.json";

// Whether lakefold gives such a name to a file of hidden state.
bool IsStateFileName(std::string_view name);

// A table's first commit in format 2. From there on, a version's hidden state outlives the next commit.
struct RetentionStart {
  int64_t version = 0;
  int64_t time_ms = 0;
};

// The state of a table whose rows are a batch on its way to a sink.
struct OutboxState {
  std::string id;          // It is random, and a full refresh draws another.
  int64_t next_batch = 0;  // The number of the batch that the table holds, or will hold next.
};

// A table's hidden state as of one commit.
struct Manifest {
  static constexpr std::string_view kFilePrefix = "manifest-";
  static std::string FileName(int64_t id);
  // Returns nothing unless `name` is that of a manifest's file.
  static std::optional<int64_t> IdOfFile(std::string_view name);
  // Reads any released format. Throws kUnsupported for what only a later lakefold knows.
  static Manifest Parse(int64_t id, std::string_view text);
  // Writes the newest format. The id is not part of the text, as it is in the file's name.
  std::string Format() const;
  // Returns the paths of all files that this state consists of, within the table's folder.
  std::set<std::string> Files() const;

  // Returns the key in `flows` of the flow that has this name now.
  std::optional<std::string> FindFlow(const std::string& name) const;

  std::optional<int64_t> id;                     // There is none until the table has hidden state.
  int64_t table_version = 0;                     // The Delta version that this manifest was committed with.
  std::optional<RetentionStart> retained_since;  // A table of format 1 has none.
  StoredKind kind = StoredKind::kUnknown;
  std::map<std::string, FlowProgress> flows;  // Each key is the name that its flow had at first.
  std::optional<Owner> owner;
  std::optional<Identity> identity;
  std::optional<CdcState> cdc;
  std::optional<OutboxState> outbox;
  // By the lower-case name of each column that has been renamed or dropped, its name now, or an empty text.
  std::map<std::string, std::string> former_columns;
  std::vector<SeenFile> erasures;  // A list that tells replays of erased keys. It outlasts a full refresh.
};

void to_json(nlohmann::json& json, const KeyedFile& keyed);
void from_json(const nlohmann::json& json, KeyedFile& keyed);

}  // namespace lakefold

namespace lakefold::fold {

void to_json(nlohmann::json& json, const Renewals& renewals);
void from_json(const nlohmann::json& json, Renewals& renewals);

}  // namespace lakefold::fold
