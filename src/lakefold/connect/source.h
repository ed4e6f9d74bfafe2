#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/io/position.h"
#include "lakefold/base/row_condition.h"
#include "lakefold/base/stream.h"
#include "lakefold/changes/keys_by_table.h"
#include "lakefold/formats/option_reader.h"

namespace lakefold {

// Maps a path that an option gives to its place in storage.
using PathResolver = std::function<std::string(std::string_view)>;

class Reader;
class SlotMember;

// Says when the stream of a database's table copies that table again.
enum class Recopy {
  kWhenNeeded,
  kNow,        // It does so once it has read the log up to the present.
  kToCompare,  // The same, but the copy will not be committed.
};

// A StreamStart says where a stream starts, and what it shares with other streams.
struct StreamStart {
  std::optional<Position> position;  // Where the last committed batch ended; nothing before the first.
  std::function<std::vector<std::string>()> seen;  // Loads the `seen` names of all committed batches.
  // A cluster's task sets this to a result of SourceBatch::share_out, which is then the only batch.
  std::optional<std::string> share;
  // This is false if nothing will be committed, as in a dry run. The source must then leave no trace where it
  // reads, and its batches may lack their rows.
  bool commits = false;
  // If the stream starts anew, as in a full refresh, this is the position that the same stream had before.
  std::optional<Position> former_position;
  // Whether the stream starts anew into rows that only it has brought, which its first copy must then
  // replace.
  bool replaces_rows = false;
  Reader* reader = nullptr;           // Null unless other streams of the run read the same source.
  std::shared_ptr<SlotMember> slots;  // Set only if the stream commits.
  Recopy recopy = Recopy::kWhenNeeded;
  // Whether the stream is part of a mirror, which makes good a lost log by a new copy, and itself lets the
  // log go.
  bool is_mirrored = false;
};

// Returns the value of a stored position. Throws if it is of another kind of source, or of a later lakefold.
const nlohmann::json& ValueOf(const Position& position, std::string_view kind);

// Makes an `end` for a batch outside a stream: a digest of `text`, which must differ whenever the rows may.
Position Fingerprint(const std::string& text);

// A LateFile came or changed after a series of snapshots had applied its version, or a later one.
struct LateFile {
  std::string path;
  bool is_superseded = false;               // Whether there is a later snapshot, applied or not.
  std::optional<std::string> missing_part;  // A file of the same snapshot that was read, and is gone.
};

// Reads the named columns of a batch, hidden ones too, in that order. Each call gives the same rows again.
using ColumnReader = RowOpener<std::vector<std::string>>;

// Says that a batch's rows are to be taken back: each was read from the end of a file that was not whole yet.
struct TakenBack {
  std::string path;         // The first such file.
  int64_t modified_us = 0;  // Its time when it was read.
  ColumnReader open_rest;   // Reads the whole records in their place, and all that follow them.
};

// A SourceBatch has rows that are committed together. It may outlive its source.
struct SourceBatch {
  ColumnReader open;
  // Tells how much the latest stream from `open` has read, from 0 to 1. Any thread may ask.
  std::function<double()> fraction_read;
  // Gives warnings, such as of rescued values. They are complete once a stream from `open` has ended.
  std::function<std::vector<std::string>()> warnings;

  Position end;  // Where the stream stands after this batch. Outside a stream, it changes if the rows may.
  std::vector<std::string> seen;
  std::function<void()> committed;  // If set, called once the batch is durable, barring a crash.

  bool is_idle = false;    // Whether it has no rows, and only moves the position past other tables' changes.
  bool is_copy = false;    // Whether it has all rows of a table, at one position.
  bool truncates = false;  // Whether such a copy starts with a truncate.

  int64_t new_files = 0;      // For the run's summary. It is 0 for a table.
  ArrayPtr snapshot_version;  // In a series of snapshots, an array that holds this snapshot's version.
  // If set, this cuts the rows into successive shares, for a cluster that runs `slots` tasks at once.
  std::function<std::vector<std::string>(int slots)> share_out;
  std::optional<LateFile> late_file;
  std::optional<TakenBack> taken_back;
  // If set, it is called once the rows have been read, and throws kStillWritten if they may be a mixture.
  std::function<void()> check_unchanged;
};

// Has `batch` end with `rows`, which may be null. Columns that they lack are NULL. It can then no longer be
// shared out.
void AddLastRows(SourceBatch& batch, const BatchPtr& rows);

// Makes a batch of the rows that `rows` gives anew at each call.
SourceBatch BatchOfRows(std::function<Stream()> rows, Position end);

// Each entry is a former name and the present one.
using Renamings = std::vector<std::pair<std::string, std::string>>;
// A Source gives what had arrived after a position when it was opened. To see later arrivals, or to go on
// after a batch that was not committed, open it again. A source that is not a stream has exactly one batch.
class Source {
 public:
  virtual ~Source() = default;

  // Returns the columns that `*` selects, which are the same for every batch.
  virtual SchemaPtr schema() const = 0;
  // Returns the columns that are selected only by name, such as `_metadata`.
  virtual SchemaPtr hidden_schema() const = 0;
  // Returns the warnings that belong to no batch, such as of a misspelt option.
  virtual std::vector<std::string> warnings() const = 0;
  // Describes the changes that the source decodes, if it does. The caller fills in the place of each table's
  // feed.
  virtual FeedFacts feed_facts() const { return {}; }
  // Returns the columns that the source's table has renamed since the stream's position.
  virtual Renamings renamed_columns() const { return {}; }
  // Returns the tables of a feed whose unread events the option `table` passes over.
  virtual KeysByTable other_tables() const { return {}; }

  // Says why some of what has arrived is left for a later run, if any is.
  virtual std::optional<std::string> reason_to_wait() const { return std::nullopt; }

  // Returns nothing once all is read. A batch may have no rows and still move the position.
  virtual std::optional<SourceBatch> Next() = 0;
};

}  // namespace lakefold
