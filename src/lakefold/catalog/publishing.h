#pragma once

#include <optional>
#include <string_view>

#include "lakefold/catalog/workspace.h"
#include "lakefold/delta/snapshot.h"

namespace lakefold {

// A sink's flows fill a table of the warehouse, its outbox, from which each batch is then delivered. That
// table has the sink's name and this ending, and is never published.
inline constexpr std::string_view kOutboxSuffix = "$outbox";

// Brings the table's Iceberg metadata up to date, if it has any, and has the external catalogs follow in
// their own time. A table that was given by its path has no `name`. Returns a failure as a warning, since the
// rows stand.
[[nodiscard]] std::optional<Error> Publish(const Workspace& workspace, const std::optional<TableName>& name,
                                           const delta::Snapshot& table);

// Has the external catalogs forget the table that was at `path`.
void Unpublish(const Workspace& workspace, const TableName& name, const std::string& path);

// Returns where a table is that a query reads and no dataset defines: in the warehouse, or else in Unity
// Catalog.
std::optional<std::string> FindTableToRead(const Workspace& workspace, const TableName& name);

}  // namespace lakefold
