#include "lakefold/delta/known_readers.h"

#include <fmt/core.h>
#include <parquet/metadata.h>

#include <atomic>

#include "lakefold/delta/parquet_file.h"
#include "lakefold/delta/protocol/paths.h"

namespace lakefold::delta {
namespace {

constexpr const char* kDeltalake = "deltalake";
constexpr const char* kPyarrowEngine = "deltalake's pyarrow engine";
constexpr const char* kPolars = "Polars";

const std::multimap<std::string, std::string>& ReadersWithout() {
  static const std::multimap<std::string, std::string> by_feature = {{"columnMapping", kPyarrowEngine},
                                                                     {"columnMapping", kPolars},
                                                                     {"deletionVectors", kPyarrowEngine},
                                                                     {"typeWidening", kDeltalake},
                                                                     {"typeWidening", kPyarrowEngine},
                                                                     {"typeWidening", kPolars},
                                                                     {"v2Checkpoint", kPolars}};
  return by_feature;
}

}  // namespace

bool HasLz4(const Context& context, const std::string& root, const AddFile& file) {
  const auto footer = ParquetFile(*context.storage, ResolvePath(root, file.path)).metadata();
  return footer->num_row_groups() > 0 &&
         footer->RowGroup(0)->ColumnChunk(0)->compression() == arrow::Compression::LZ4;
}

StringMap ReadersShutOut(const Snapshot& table) {
  StringMap reasons;
  const Protocol& protocol = table.config().protocol();
  for (const auto& [feature, reader] : ReadersWithout()) {
    const bool is_implied = feature == "columnMapping" && protocol.min_reader_version == 2;
    if (!is_implied && !protocol.reader_features.contains(feature) &&
        !protocol.reader_features.contains(feature + "-preview"))
      continue;
    std::string& text = reasons[reader];
    text += fmt::format("{}it lacks {}, which DROP FEATURE removes", text.empty() ? "" : "; ", feature);
  }
  std::atomic<bool> has_lz4 = false;
  table.context().ParallelFor(table.files().size(), [&](size_t file) {
    if (!has_lz4 && HasLz4(table.context(), table.root(), table.files()[file])) has_lz4 = true;
  });
  if (has_lz4)
    reasons["Trino"] = "it lacks LZ4, which OPTIMIZE replaces unless the table's properties ask for it";
  return reasons;
}

}  // namespace lakefold::delta
