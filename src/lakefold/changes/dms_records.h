#pragma once

#include <memory>

#include "lakefold/changes/feed_options.h"
#include "lakefold/formats/format.h"
#include "lakefold/formats/text_input.h"

namespace lakefold {

// These name the two cells that DMS puts before a row's own, unless a header or the options name the second.
inline constexpr std::string_view kDmsOpColumn = "Op";
inline constexpr std::string_view kDmsTimeColumn = "__lakefold_dms_time";

// Gives each record of a file of DMS's as an object of named cells.
class DmsRecords {
 public:
  virtual ~DmsRecords() = default;

  // Moves to the next record, or returns false at the end.
  virtual bool Next() = 0;
  // Returns the record, which is valid until Next(). Throws kMalformedRecord, without a place.
  virtual const JsonNode& Read() = 0;
  // Returns a number that grows from each record to the next, and is the same whenever the record is read.
  virtual int64_t number() const = 0;
  virtual FilePlace place() = 0;
  // Returns the types of the file's columns, or null if it has none.
  virtual std::shared_ptr<const WireType> row_type() const { return nullptr; }
};

// `is_load` says that the file is of the full load, whose rows need not start with their operation.
std::unique_ptr<DmsRecords> OpenDmsCsv(const FileTask& task, const FeedOptions& options, bool is_load);
std::unique_ptr<DmsRecords> OpenDmsParquet(const FileTask& task, const FeedOptions& options);

}  // namespace lakefold
