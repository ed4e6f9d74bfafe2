#pragma once

#include <vector>

#include "lakefold/graph/pipeline.h"

namespace lakefold {

// A change of key must reach a target as a delete and an upsert, and only a decoder can split it so. This
// follows the keys of each AUTO CDC flow back through its views and the pipeline's streaming tables. It gives
// them to the decoders that it reaches as their option `keys`, and sets Flow::change_needs for each flow on
// the way.
void SupplyChangeKeys(std::vector<Dataset>& datasets);

// Gives a flow without KEYS those of the table that it reads, or throws. `sources` may be null.
void TakeKeysFromSource(Dataset& dataset, Flow& flow, SourceCatalog* sources);

// Whether the input gives the columns of base/decoded_changes.h.
bool IsDecoder(const Input& input);

// Returns what a flow with these clauses needs of the result of its query.
ChangeNeeds NeedsOf(const sql::AutoCdc& clauses);

}  // namespace lakefold
