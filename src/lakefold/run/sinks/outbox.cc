#include "lakefold/run/sinks/outbox.h"

#include <fmt/core.h>

#include "lakefold/base/uuid.h"
#include "lakefold/delta/protocol/paths.h"
#include "lakefold/table/commit.h"
#include "lakefold/table/plain_files.h"

namespace lakefold {

bool HoldsBatch(const TableState& outbox) { return outbox.schema() && !outbox.snapshot()->files().empty(); }

// The files get no statistics, as those would keep values in the log after the rows have gone.
PreparedWrite PrepareOutbox(const TableState& outbox, const Stream& rows) {
  arrow::FieldVector columns;
  for (const FieldPtr& field : rows.schema->fields())
    columns.push_back(arrow::field(field->name(), field->type()));
  PreparedWrite write(outbox, "STREAMING UPDATE", StoredKind::kAppend, arrow::schema(columns),
                      /*replaces_rows=*/true);
  write.files = WritePlainFiles(write, rows, write.counts.inserted_rows);
  for (delta::AddFile& file : write.files)
    file.stats = fmt::format(R"({{"numRecords":{}}})", file.num_records.value());
  if (!write.manifest.outbox) write.manifest.outbox = {Uuid::Random().ToString()};
  return write;
}

// The turn keeps two runs from delivering at once.
int64_t DeliverOutbox(Table& outbox, Sink& sink) {
  int64_t rows = 0;
  std::vector<delta::AddFile> delivered;
  if (!HoldsBatch(outbox)) return rows;
  RepeatUntilWon(outbox, [&](Turn& turn) {
    if (!HoldsBatch(outbox)) return true;
    sink.Deliver(outbox);
    PreparedWrite write(outbox, "DELETE");
    delivered = std::exchange(write.files, {});
    write.counts.deleted_rows = rows = delta::LiveRowCount(delivered);
    ++write.manifest.outbox->next_batch;
    return turn.Commit(std::move(write));
  });
  for (const delta::AddFile& file : delivered)
    outbox.context().storage->Remove(delta::ResolvePath(outbox.definition().path, file.path));
  return rows;
}

void ResetOutbox(Table& outbox) {
  const SchemaPtr columns = outbox.schema();
  if (!columns) return;
  outbox.BeginFullRefresh();
  RepeatUntilWon(outbox,
                 [&](Turn& turn) { return turn.Commit(PrepareOutbox(outbox, StreamOf(columns, {}))); });
}

}  // namespace lakefold
