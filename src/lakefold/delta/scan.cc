#include "lakefold/delta/scan.h"

#include "lakefold/delta/file_reader.h"

namespace lakefold::delta {

Stream ScanFile(const Context& context, const std::string& root, const TableConfig& config,
                const AddFile& file, const ScanOptions& options) {
  const FileReader reader(context, root, config, options);
  return reader.Read(file, reader.LiveRows(file.deletion_vector));
}

Stream ScanFiles(const Context& context, const std::string& root, const TableConfig& config,
                 const std::vector<AddFile>& files, const ScanOptions& options) {
  const FileReader reader(context, root, config, options);
  std::vector<Piece> pieces;
  for (const AddFile& file : files) {
    if (reader.MayHaveWanted(file)) reader.AddPieces(file, reader.LiveRows(file.deletion_vector), pieces);
  }
  return ReadAhead(reader.schema(), std::move(pieces), context.threads);
}

int64_t LiveRowCount(const std::vector<AddFile>& files) {
  int64_t rows = 0;
  for (const AddFile& file : files)
    rows += file.num_records.value_or(file.num_deleted()) - file.num_deleted();
  return rows;
}

Stream Scan(const Snapshot& snapshot, const ScanOptions& options) {
  return ScanFiles(snapshot.context(), snapshot.root(), snapshot.config(), snapshot.files(), options);
}

}  // namespace lakefold::delta
