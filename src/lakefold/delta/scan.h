#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/stream.h"
#include "lakefold/delta/snapshot.h"

namespace lakefold::delta {

inline constexpr std::string_view kRowPositionColumn = "__lakefold_position";

struct ScanOptions {
  // Names in the table's schema, in the order wanted; by default all.
  std::optional<std::vector<std::string>> columns;
  // Adds a last column, kRowPositionColumn: each row's position in its file, as int64.
  bool positions = false;
};

// The live rows of one file in the table's schema, read on the thread that pulls them.
Stream ScanFile(const Context& context, const std::string& root, const TableConfig& config,
                const AddFile& file, const ScanOptions& options = {});

// The live rows of `files` in order, read ahead on all threads.
Stream ScanFiles(const Context& context, const std::string& root, const TableConfig& config,
                 const std::vector<AddFile>& files, const ScanOptions& options = {});

// How many live rows `files` have, as far as the log tells.
int64_t LiveRowCount(const std::vector<AddFile>& files);

// All rows, in the order in which they were appended.
Stream Scan(const Snapshot& snapshot, const ScanOptions& options = {});

}  // namespace lakefold::delta
