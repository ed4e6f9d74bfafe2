// This file runs ALTER TABLE and RESTORE, each of which is one commit.

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/catalog/credentials.h"
#include "lakefold/catalog/event_log.h"
#include "lakefold/catalog/originals.h"
#include "lakefold/delta/history.h"
#include "lakefold/delta/protocol/errors.h"
#include "lakefold/delta/protocol/properties.h"
#include "lakefold/query/table_definition.h"
#include "lakefold/sql/references.h"
#include "lakefold/statements/statements.h"
#include "lakefold/table/commit.h"
#include "lakefold/table/errors.h"
#include "lakefold/table/properties.h"
#include "lakefold/write/repair/alter_columns.h"
#include "lakefold/write/repair/drop_feature.h"
#include "lakefold/write/repair/restore.h"
#include "lakefold/write/slices/rewriting.h"

namespace lakefold {
namespace {

int IndexOfColumn(const TableState& table, const sql::Identifier& name) {
  const std::optional<int> index = FindField(table.schema()->fields(), name.text);
  if (!index)
    throw UnknownColumn(name.text, name.span, *table.schema(), fmt::format("`{}`", table.definition().name));
  return *index;
}

void CheckNewName(const TableState& table, const sql::Identifier& name) {
  CheckColumnNames(arrow::Schema({arrow::field(name.text, arrow::null())}), name.span);
  const bool is_reserved =
      table.manifest().cdc &&
      FindField(fold::IntervalFields(fold::StoredAs::kBitemporal, arrow::null(), arrow::null()), name.text);
  if (!is_reserved && !FindField(table.schema()->fields(), name.text)) return;
  throw Error(kCannotAlter, fmt::format("`{}` already {} a column `{}`", table.definition().name,
                                        is_reserved ? "reserves" : "has", name.text))
      .At(name.span);
}

ColumnChanges ChangesOf(const TableState& table, const sql::AlterTable& alter) {
  ColumnChanges changes;
  const auto stored_name = [&](const sql::Identifier& name) {
    return table.schema()->field(IndexOfColumn(table, name))->name();
  };
  if (alter.renamed_column) {
    const auto& [former, present] = *alter.renamed_column;
    changes[stored_name(former)] = present.text;
    if (!EqualsIgnoreCase(former.text, present.text)) CheckNewName(table, present);
  }
  for (const sql::Identifier& column : alter.dropped_columns) {
    if (!alter.if_exists || FindField(table.schema()->fields(), column.text))
      changes[stored_name(column)] = "";
  }
  return changes;
}

FieldPtr WithComment(const FieldPtr& column, const std::string& comment) {
  return column->WithMergedMetadata(
      arrow::key_value_metadata({std::string(delta::kCommentKey)}, {StorableText(comment)}));
}

// A new column goes before a history's intervals, as one that a flow adds does.
void AddColumn(const TableState& table, const sql::ColumnDefinition& added, arrow::FieldVector& columns) {
  CheckNewName(table, added.name);
  if (!added.type || added.not_null || added.default_value || added.generated || added.identity) {
    throw Error(kCannotAlter,
                "a new column is NULL in all rows, so it needs a type and may have only a comment besides")
        .At(added.name.span);
  }
  const FieldPtr column = arrow::field(added.name.text, added.type);
  const auto place = table.manifest().cdc ? FindField(columns, fold::kStartAt) : std::nullopt;
  columns.insert(place ? columns.begin() + *place : columns.end(),
                 added.comment ? WithComment(column, *added.comment) : column);
}

void UnsetProperties(const sql::AlterTable& alter, delta::StringMap& properties) {
  for (const sql::Option& unset : alter.unset_properties) {
    if (ToLower(unset.key).starts_with("delta.columnmapping."))
      throw Error(kCannotAlter, "the table's files depend on its column mapping").At(unset.span);
    if (std::erase_if(properties,
                      [&](const auto& property) {
                        return EqualsIgnoreCase(property.first, delta::StoredKey(unset.key));
                      }) == 0 &&
        !alter.if_exists)
      throw Error(delta::kInvalidProperty, fmt::format("the table has no property {}", unset.key))
          .At(unset.span);
  }
}

std::string_view OperationOf(const sql::AlterTable& alter) {
  if (!alter.added_columns.empty()) return "ADD COLUMNS";
  if (alter.commented_column) return "CHANGE COLUMN";
  return alter.unset_properties.empty() ? "SET TBLPROPERTIES" : "UNSET TBLPROPERTIES";
}

PreparedWrite PrepareMetadataChange(const TableState& table, const sql::AlterTable& alter) {
  PreparedWrite write(table, OperationOf(alter));
  delta::Metadata metadata = write.config().metadata();
  delta::TableSpec spec{.partition_columns = metadata.partition_columns};
  UnsetProperties(alter, metadata.configuration);
  for (const sql::Option& property : alter.properties) {
    const std::string key = CheckProperty(property.key, property.value);
    std::erase_if(metadata.configuration, [&](const auto& stored) {
      return stored.first != key && EqualsIgnoreCase(stored.first, key);
    });
    spec.properties[key] = StorableProperty(property);
  }
  arrow::FieldVector columns = table.schema()->fields();
  if (alter.commented_column) {
    FieldPtr& column = columns[IndexOfColumn(table, *alter.commented_column)];
    column = WithComment(column, *alter.comment);
  } else if (alter.comment) {
    metadata.description = StorableText(*alter.comment);
  }
  for (const sql::ColumnDefinition& added : alter.added_columns) {
    AddColumn(table, added, columns);
    write.manifest.former_columns.erase(ToLower(added.name.text));
  }
  spec.schema = arrow::schema(columns);
  const delta::TableConfig current(write.config().protocol(), std::move(metadata));
  ReconfigureWithFiles(write, delta::Configure(&current, spec, write.context().now_ms()));
  delta::ChosenCodec(write.config());
  return write;
}

PreparedWrite PrepareDropQuarantine(const TableState& table) {
  PreparedWrite write(table, "DROP QUARANTINE");
  for (auto& [flow, progress] : write.manifest.flows) progress.quarantined.clear();
  return write;
}

}  // namespace

void Execute(StatementSession& session, const sql::AlterTable& alter) {
  const std::shared_ptr<Table> table = session.OpenToWrite(alter.table);
  RepeatUntilWon(*table, [&](Turn& turn) {
    if (alter.drops_quarantine) return turn.Commit(PrepareDropQuarantine(*table));
    if (alter.dropped_feature) return turn.Commit(PrepareDropFeature(*table, alter.dropped_feature->text));
    const ColumnChanges changes = ChangesOf(*table, alter);
    if (table->manifest().kind == StoredKind::kMaterializedView &&
        (!changes.empty() || !alter.added_columns.empty())) {
      throw Error(kCannotAlter, fmt::format("`{}` has the columns of its query", table->definition().name))
          .Help("edit the query, and run the pipeline");
    }
    return changes.empty() ? turn.Commit(PrepareMetadataChange(*table, alter))
                           : turn.Commit(PrepareColumnChanges(*table, changes, Depth::kRows));
  });
}

void Execute(StatementSession& session, const sql::Restore& restore) {
  const std::shared_ptr<Table> table = session.OpenToWrite(restore.table);
  const sql::TableReference earlier =
      sql::TableReferences(*restore.earlier, session.workspace.context.now_us()).front();
  const int64_t version = earlier.version
                              ? *earlier.version
                              : delta::VersionAsOf(*table->snapshot(), earlier.timestamp_us.value());
  if (!session.IsPath(restore.table) && ManifestIfSound(*table))
    StoreBatchEvents(session.workspace, session.Qualify(restore.table));
  fold::Counts counts;
  RepeatUntilWon(*table, [&](Turn& turn) {
    table->ForgetUnusableState();
    PreparedWrite write = PrepareRestore(*table, version);
    counts = write.counts;
    return turn.Commit(std::move(write));
  });
  session.Print(
      "restored_version BIGINT, num_updated_rows BIGINT, num_deleted_rows BIGINT, num_inserted_rows BIGINT",
      nlohmann::json::array({{version, counts.updated_rows, counts.deleted_rows, counts.inserted_rows}}));
}

}  // namespace lakefold
