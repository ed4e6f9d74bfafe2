#include "lakefold/connect/postgres/offset.h"

#include <nlohmann/json.hpp>

#include "lakefold/connect/source.h"

namespace lakefold::postgres {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnIdentity, number, name, declared_type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LeafTable, name, file, is_empty)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Footprint, horizon, leaves, column_versions, labels, labels_digest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Offset, lsn, timeline, table_id, slot, left_slot, publication,
                                                membership, transactions, columns, files, last_column,
                                                footprint, excluded, stamp, rows_digest, bias, is_abandoned,
                                                needs_copy, has_stored_columns)

Offset Offset::Of(const Position& position) { return ValueOf(position, kKind).get<Offset>(); }

Position Offset::ToPosition() const { return {.kind = kKind, .value = *this}; }

}  // namespace lakefold::postgres
