#include "lakefold/write/slices/rewriting.h"

#include <arrow/type.h>

#include "lakefold/delta/scan.h"
#include "lakefold/table/plain_files.h"
#include "lakefold/write/slices/compaction.h"

namespace lakefold {

bool RewriteFiles(PreparedWrite& write, const delta::TableConfig& former, const FileChoice& is_chosen) {
  std::vector<delta::AddFile> chosen;
  std::ranges::copy_if(write.files, std::back_inserter(chosen), is_chosen);
  if (chosen.empty()) return false;
  // A target's files are read under the write's own names when they are put in order.
  if (!write.manifest.cdc ||
      (former.column_mapping() != "none" && write.config().column_mapping() == "none")) {
    RewritePlain(write, chosen, delta::ScanFiles(write.context(), write.root(), former, chosen));
    return true;
  }
  for (const delta::AddFile& file : chosen) write.manifest.cdc->row_files.erase(file.path);
  return OrderAllFiles(write);
}

void ReconfigureWithFiles(PreparedWrite& write, delta::TableConfig config) {
  const delta::TableConfig former = write.config();
  write.Reconfigure(std::move(config));
  if (delta::NeedsNewFiles(former, write.config()))
    RewriteFiles(write, former, [](const auto&) { return true; });
}

WriteChain PrepareWidening(const TableState& table, StoredKind kind, const SchemaPtr& schema) {
  WriteChain chain(table);
  if (!table.schema() || table.schema()->Equals(schema)) return chain;
  PreparedWrite write(table, kOptimizeOperation, kind, schema);
  const delta::TableConfig& former = table.snapshot()->config();
  if (delta::NeedsNewFiles(former, write.config()) &&
      RewriteFiles(write, former, [](const auto&) { return true; }))
    chain.Add(std::move(write));
  return chain;
}

}  // namespace lakefold
