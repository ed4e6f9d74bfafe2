#include "lakefold/target/deletions.h"

#include "lakefold/delta/deletion_vector.h"

namespace lakefold::target {

std::map<uint32_t, delta::AddFile> WithRowsDeleted(const Transaction& transaction, const std::string& root,
                                                   const RowsByFile& rows, bool kept,
                                                   const std::function<delta::AddFile(uint32_t)>& file_at) {
  Storage& storage = *transaction.context().storage;
  std::map<uint32_t, delta::AddFile> files;
  std::vector<delta::RowSet> sets;
  for (const auto& [file, more] : rows) {
    files[file] = file_at(file);
    sets.push_back(delta::ReadDeletionVector(storage, root, files[file].deletion_vector) |= more);
  }
  std::vector<delta::DeletionVector> vectors;
  if (kept) {
    vectors = delta::WriteDeletionVectors(storage, root, sets);
  } else {
    vectors = delta::WriteDeletionVectors(storage, root, sets);
  }
  auto vector = vectors.begin();
  for (auto& [position, file] : files) {
    if (file.num_records) file = delta::WithDeletionVector(file, *vector);
    file.deletion_vector = *vector++;
  }
  return files;
}

}  // namespace lakefold::target
