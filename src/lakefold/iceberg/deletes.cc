#include "lakefold/iceberg/deletes.h"

#include <arrow/api.h>
#include <parquet/properties.h>

#include "lakefold/base/types.h"
#include "lakefold/delta/data_file_writer.h"
#include "lakefold/delta/protocol/deletion_vector.h"
#include "lakefold/delta/protocol/paths.h"
#include "lakefold/delta/protocol/schema.h"

namespace lakefold::iceberg {
namespace {

constexpr int kFilePathId = 2'147'483'546;
constexpr int kPositionId = 2'147'483'545;

std::string DataUrl(const std::string& root, const std::string& path) {
  return UrlOf(delta::ResolvePath(root, path));
}

SchemaPtr DeletesSchema() {
  const auto field = [](const char* name, const TypePtr& type, int id) {
    return arrow::field(name, type, false,
                        arrow::key_value_metadata({std::string(delta::kFieldIdKey)}, {std::to_string(id)}));
  };
  return arrow::schema(
      {field("file_path", arrow::utf8(), kFilePathId), field("pos", arrow::int64(), kPositionId)});
}

delta::AddFile WritePositions(const delta::Snapshot& table, const std::string& url, const delta::RowSet& rows,
                              int64_t edition) {
  constexpr int64_t kPositionsAtOnce = 1 << 10;
  delta::FileOptions options{.number = static_cast<int>(edition), .statistics = false};
  options.tune = [](parquet::WriterProperties::Builder& builder) {
    builder.enable_dictionary("file_path")->disable_dictionary("pos");
  };
  const SchemaPtr schema = DeletesSchema();
  delta::DataFileWriter writer(table.context(), JoinPath(table.root(), kPartsFolder), schema, options);
  const std::vector<uint32_t> positions = rows.Positions();
  const int64_t count = std::ssize(positions);
  const arrow::Int64Array wide(
      count, arrow::Buffer::FromVector(std::vector<int64_t>(positions.begin(), positions.end())));
  const ArrayPtr urls =
      Unwrap(arrow::MakeArrayFromScalar(arrow::StringScalar(url), std::min(count, kPositionsAtOnce)));
  for (int64_t first = 0; first < count; first += kPositionsAtOnce) {
    const ArrayPtr some = wide.Slice(first, kPositionsAtOnce);
    writer.Write(arrow::RecordBatch::Make(schema, some->length(), {urls->Slice(0, some->length()), some}));
  }
  return writer.Close();
}

// Takes the rows that `files` have out of `rows`. Returns false if the files cannot be built on: a row has
// come back, or their vector has been vacuumed.
bool TakeOutCovered(const delta::Snapshot& table, const std::vector<DeleteFile>& files,
                    delta::RowSet& rows) try {
  delta::RowSet rest = rows;
  rest -= delta::ReadDeletionVector(*table.context().storage, table.root(), files.back().covered);
  if (rest.empty() || rest.size() + files.back().covered.cardinality != rows.size()) return false;
  rows = std::move(rest);
  return true;
} catch (const Error& error) {
  if (error.code() != kFileNotFound) throw;
  return false;
}

void AddDeleteFile(const delta::Snapshot& table, const delta::AddFile& data, FileOrigin snapshot,
                   std::vector<DeleteFile>& files) {
  while (!files.empty() && files.back().rows <= 2 * (data.num_deleted() - files.back().covered.cardinality))
    files.pop_back();
  delta::RowSet rows =
      delta::ReadDeletionVector(*table.context().storage, table.root(), data.deletion_vector);
  if (!files.empty() && !TakeOutCovered(table, files, rows)) files.clear();
  const delta::AddFile written =
      WritePositions(table, DataUrl(table.root(), data.path), rows, snapshot.sequence);
  files.push_back({written.path, rows.size(), written.size_bytes, snapshot, *data.deletion_vector});
}

}  // namespace

DeleteFiles UpdateDeletes(const delta::Snapshot& table, DeleteFiles former, FileOrigin snapshot) {
  DeleteFiles deletes;
  std::vector<const delta::AddFile*> changed;
  for (const delta::AddFile& data : table.files()) {
    if (data.num_deleted() == 0) continue;
    const std::vector<DeleteFile>& files = deletes[data.path] = std::move(former[data.path]);
    if (files.empty() || files.back().covered != data.deletion_vector) changed.push_back(&data);
  }
  table.context().ParallelFor(changed.size(), [&](size_t i) {
    AddDeleteFile(table, *changed[i], snapshot, deletes.at(changed[i]->path));
  });
  return deletes;
}

// Equal bounds on the path tell a reader which data file the deletes are for.
std::vector<ManifestEntry> EntriesOf(const delta::Snapshot& table, const DeleteFiles& deletes) {
  std::vector<ManifestEntry> entries;
  const std::string folder_url = UrlOf(JoinPath(table.root(), kPartsFolder));
  for (const delta::AddFile& data : table.files()) {
    if (data.num_deleted() == 0) continue;
    const std::map<int, std::string> path = {{kFilePathId, DataUrl(table.root(), data.path)}};
    for (const DeleteFile& file : deletes.at(data.path))
      entries.push_back({JoinPath(folder_url, file.name),
                         file.rows,
                         file.size_bytes,
                         file.origin,
                         data.partition_values,
                         {.lower = path, .upper = path},
                         path.begin()->second});
  }
  return entries;
}

}  // namespace lakefold::iceberg
