#pragma once

#include "lakefold/catalog/workspace.h"
#include "lakefold/graph/input.h"
#include "lakefold/sql/syntax/statement.h"
#include "lakefold/table/table.h"

namespace lakefold {

// Returns what a CREATE statement says of the table `name`, which messages call `label`. Throws if the name
// is a view's, or, unless `may_relocate`, that of a table that lies elsewhere.
TableDefinition DefineTable(const Workspace& workspace, const TableName& name, std::string label,
                            const sql::CreateDataset& syntax, bool may_relocate = false);

// Does the same for a table that has only a path.
TableDefinition DefineTableAt(std::string path, std::string label, const sql::CreateDataset& syntax);

// Returns the property's value as it may be stored, which is without any secret.
std::string StorableProperty(const sql::Option& property);

// Returns a view as the catalog keeps it. `names` is where it was written, and `schema` what it gives.
StoredView DefineView(const sql::CreateDataset& syntax, const Namespace& names, const arrow::Schema& schema);

// Returns the place where a view's query, or a view of the pipeline that it reads, gives a password or
// another secret. Such a view is never stored.
std::optional<Span> CredentialOfView(const LinkedQuery& query);

inline constexpr const char* kCredentialOfViewHelp =
    "to store the view, give the password outside its query: in PGPASSWORD, with passwordEnv, or in a "
    "configFile";

}  // namespace lakefold
