#pragma once

#include <memory>
#include <string>

#include "lakefold/base/io/context.h"
#include "lakefold/catalog/catalog.h"
#include "lakefold/catalog/mounts.h"
#include "lakefold/sql/engine.h"

namespace lakefold {

class ExternalCatalogs;

// The warehouse, mounts and SQL engine that pipelines and statements work with. The context must outlive it.
struct Workspace {
  Workspace(const Context& context, std::string warehouse, Mounts mounts,
            ExternalCatalogs* external = nullptr)
      : context(context),
        external(external),
        catalog(*context.storage, std::move(warehouse)),
        mounts(std::move(mounts)),
        engine(context) {}

  Storage& storage() const { return *context.storage; }
  std::string LocalPath(std::string_view path, const Span& span) const {
    return mounts.Resolve(storage(), path, span);
  }

  const Context& context;
  ExternalCatalogs* const external;  // It may be null.
  Catalog catalog;
  const Mounts mounts;
  const sql::Engine engine;
  // In a dry run, these are the columns of the tables that Python's set-up code would have made, by their
  // paths.
  std::map<std::string, SchemaPtr> unwritten_tables;
};

}  // namespace lakefold
