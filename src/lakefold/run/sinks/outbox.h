#pragma once

#include "lakefold/run/sinks/sink.h"
#include "lakefold/table/prepared_write.h"
#include "lakefold/table/table.h"

namespace lakefold {

// An outbox holds at most one batch. A flow commits the batch to it together with its own progress. The batch
// is then delivered, and a second commit empties the outbox and counts on. So whatever is killed, a batch
// keeps its rows and its number until the sink has had it.

bool HoldsBatch(const TableState& outbox);
// Prepares the write that puts `rows` into an empty outbox. Each batch has its own columns.
PreparedWrite PrepareOutbox(const TableState& outbox, const Stream& rows);
// Delivers the batch that the outbox holds, if any, and returns the number of its rows.
int64_t DeliverOutbox(Table& outbox, Sink& sink);
// Forgets the flows' progress, the count of batches and any batch that waits. The sink stays as it is.
void ResetOutbox(Table& outbox);

}  // namespace lakefold
