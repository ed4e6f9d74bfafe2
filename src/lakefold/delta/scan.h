#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/row_condition.h"
#include "lakefold/base/stream.h"
#include "lakefold/delta/snapshot.h"

namespace lakefold::delta {

inline constexpr std::string_view kRowPositionColumn = "__lakefold_position";

struct ScanOptions {
  // These name the columns to read, in the order wanted. By default all of the table's are read.
  std::optional<std::vector<std::string>> columns;
  // Adds a last column, kRowPositionColumn: each row's position in its file, as int64.
  bool positions = false;
  // ScanFiles() and Scan() may leave out any rows for which this is not true.
  RowCondition wanted;
};

// Gives the live rows of one file in the table's schema, read on the thread that pulls them.
Stream ScanFile(const Context& context, const std::string& root, const TableConfig& config,
                const AddFile& file, const ScanOptions& options = {});

// Gives the live rows of `files` in order, read ahead on all threads.
Stream ScanFiles(const Context& context, const std::string& root, const TableConfig& config,
                 const std::vector<AddFile>& files, const ScanOptions& options = {});

// Counts the live rows of `files` from the log alone. A file without a record count adds nothing.
int64_t LiveRowCount(const std::vector<AddFile>& files);

// Gives all live rows of the table, in the order in which they were appended.
Stream Scan(const Snapshot& snapshot, const ScanOptions& options = {});

}  // namespace lakefold::delta
