#include "lakefold/write/append.h"

#include <arrow/type.h>

#include "lakefold/base/types.h"
#include "lakefold/table/plain_files.h"
#include "lakefold/table/schema_plan.h"

namespace lakefold {

namespace {

Stream Numbered(PreparedWrite& write, const Stream& rows) {
  if (!write.manifest.identity) return rows;
  const SchemaPtr schema = write.config().schema();
  return Transform(rows, schema, [&identity = *write.manifest.identity, schema](const BatchPtr& batch) {
    return identity.Number(Conform(batch, schema));
  });
}

PreparedWrite Appending(const TableState& table, const Stream& rows, StoredKind kind,
                        std::string_view operation) {
  PreparedWrite write(table, operation, kind, PlanAppend(table, rows.schema));
  std::ranges::move(WritePlainFiles(write, Numbered(write, rows), write.counts.inserted_rows),
                    std::back_inserter(write.files));
  return write;
}

}  // namespace

SchemaPtr PlanAppend(const TableState& table, const SchemaPtr& incoming) {
  CheckKind(table, StoredKind::kAppend);
  return arrow::schema(EvolveColumns(table, incoming->fields()));
}

PreparedWrite PrepareAppend(const TableState& table, const Stream& rows, StoredKind kind) {
  return Appending(table, rows, kind, kind == StoredKind::kAppend ? "STREAMING UPDATE" : "CREATE TABLE");
}

PreparedWrite PrepareDelivery(const TableState& table, const Stream& rows) {
  return Appending(table, rows, table.manifest().kind, "STREAMING UPDATE");
}

}  // namespace lakefold
