#pragma once

#include "lakefold/delta/snapshot.h"
#include "lakefold/iceberg/edition.h"

namespace lakefold::iceberg {

// Returns the files of position deletes that together equal the table's deletion vectors. It keeps most of
// `former`, and writes one more for each data file that has new deletions. That file takes in the earlier
// ones which are at most twice as large, so n deleted rows take about log n files.
DeleteFiles UpdateDeletes(const delta::Snapshot& table, DeleteFiles former, FileOrigin snapshot);

std::vector<ManifestEntry> EntriesOf(const delta::Snapshot& table, const DeleteFiles& deletes);

}  // namespace lakefold::iceberg
