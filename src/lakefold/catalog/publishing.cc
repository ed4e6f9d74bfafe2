#include "lakefold/catalog/publishing.h"

#include "lakefold/external/external_catalogs.h"
#include "lakefold/iceberg/edition.h"

namespace lakefold {
namespace {

ListedPlace PlaceInCatalogs(const TableName& name, const std::string& path) {
  return {name.catalog, name.schema, name.table, iceberg::UrlOf(path)};
}

}  // namespace

std::optional<Error> Publish(const Workspace& workspace, const std::optional<TableName>& name,
                             const delta::Snapshot& table) try {
  if (name && name->table.ends_with(kOutboxSuffix)) return std::nullopt;
  std::optional<iceberg::MetadataFile> metadata;
  if (table.config().wants_iceberg()) metadata = iceberg::Follow(table);
  if (!name || workspace.external == nullptr) return std::nullopt;
  const ListedPlace place = PlaceInCatalogs(*name, table.root());
  workspace.external->Offer(place, ListedTable{place, table.config(), std::move(metadata)});
  return std::nullopt;
} catch (const Error& error) {
  if (error.code() == kInternal) throw;
  return error.While("writing the Iceberg metadata of " + table.root())
      .Note("the rows are committed, but Iceberg's readers see an earlier version until a run succeeds");
}

void Unpublish(const Workspace& workspace, const TableName& name, const std::string& path) {
  if (workspace.external != nullptr) workspace.external->Offer(PlaceInCatalogs(name, path), std::nullopt);
}

std::optional<std::string> FindTableToRead(const Workspace& workspace, const TableName& name) {
  if (workspace.catalog.HasTable(name)) return workspace.catalog.TablePath(name);
  if (workspace.external == nullptr || workspace.catalog.HasLocation(name)) return std::nullopt;
  return workspace.external->unity.Find({name.catalog, name.schema, name.table});
}

}  // namespace lakefold
