#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "lakefold/base/arrow.h"
#include "lakefold/catalog/report.h"
#include "lakefold/catalog/workspace.h"

// An event is a JSON object with a random id. A batch's events are committed in its flow's progress, so they
// exist exactly if the batch does. Before they leave the progress, they are stored in the warehouse's
// `.events` folder. The event log is the union of both places, with each id once.
namespace lakefold {

using Events = std::vector<nlohmann::json>;

// Who an event is about. An update's own events have no flow or dataset.
struct Origin {
  std::string pipeline;
  std::string update_id;
  std::string flow;
  std::string dataset;
};

Events BatchEvents(const Origin& origin, int64_t batch_id, int64_t started_us, int64_t time_us,
                   UpdateKind kind, const Metrics& metrics);
// `status` and `state` are words such as "COMPLETED". Only the code and the message of `error` are kept.
nlohmann::json FlowEvent(const Origin& origin, int64_t time_us, std::string_view status,
                         const Error* error = nullptr);
// Says that a flow copies its table again, as it has lost the changes since its batch at `since_us`.
nlohmann::json GapEvent(const Origin& origin, int64_t time_us, int64_t since_us, const Error& cause);
nlohmann::json UpdateEvent(const Origin& origin, int64_t time_us, std::string_view state);

// Stores the events durably, so that they may leave a flow's progress.
void StoreBatchEvents(const Workspace& workspace, const Events& events);
// Stores the events in the progress of all flows of a table that is about to forget them.
void StoreBatchEvents(const Workspace& workspace, const TableName& table);
// Tries to store the events, and ignores a failure: they hold no counts, and no run should fail for them.
void StoreStatusEvents(const Workspace& workspace, const Events& events);

// Removes the pipeline's events that are older than the retention, a few times in each such period. The first
// call only starts the first period. Events that record a gap in a history are kept for ever.
void PruneEvents(const Workspace& workspace, const std::string& pipeline, int64_t retention_us);

// Leaves only the code of each error that the flows of `table` have logged, as a message may quote a row. It
// does the same for flows that failed before their table was made.
void ForgetErrorMessages(const Workspace& workspace, const TableName& table);

// Returns all events of the warehouse, oldest first.
Events ReadAllEvents(const Workspace& workspace);
// Returns the events of the pipelines that have kept the table, oldest first.
BatchPtr ReadEventLog(const Workspace& workspace, const TableName& table);

}  // namespace lakefold
