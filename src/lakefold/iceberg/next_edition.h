#pragma once

#include "lakefold/delta/snapshot.h"
#include "lakefold/iceberg/edition.h"

namespace lakefold::iceberg {

// Whether `edition` is of this table, in the place where it now is.
bool IsOfTable(const Edition& edition, const delta::Snapshot& table);

// Writes the parts of a snapshot that equals `table`, and returns the edition after `last` that has it. It
// keeps the latest of the earlier snapshots, unless a column has gone or the table has moved.
Edition NextEdition(const delta::Snapshot& table, Edition last);

// Takes the snapshots out of `metadata` for which `is_kept` is false, and the schemas that only they had.
void KeepSnapshots(nlohmann::json& metadata, const std::function<bool(const nlohmann::json&)>& is_kept);

}  // namespace lakefold::iceberg
