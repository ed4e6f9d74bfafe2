#pragma once

#include "lakefold/delta/snapshot.h"

namespace lakefold::delta {

// Whether the file is compressed with LZ4, which release 0.1.0 chose for AUTO CDC targets. It reads the
// footer.
bool HasLz4(const Context& context, const std::string& root, const AddFile& file);

// Maps each reader in the table of docs/reference/readers.md that cannot read this table to the reasons, each
// with its cure.
StringMap ReadersShutOut(const Snapshot& table);

}  // namespace lakefold::delta
