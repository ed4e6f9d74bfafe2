#pragma once

#include "lakefold/connect/function_call.h"
#include "lakefold/connect/waiting_input.h"

namespace lakefold {

std::string KafkaLabel(const FunctionCall& call);

// Opens the messages of Kafka topics, as docs/reference/kafka.md describes. A stream's position has the next
// offset of every partition, and its first batch records those offsets even if it has no rows.
std::unique_ptr<Source> OpenKafka(const Context& context, const FunctionCall& call,
                                  const std::optional<StreamStart>& start);

// The probe connects at its first call, and keeps that connection. The context must outlive it.
ActivityProbe ProbeKafka(const Context& context, const FunctionCall& call);
WaitingInput FindWaitingMessages(const Context& context, const FunctionCall& call,
                                 const std::optional<Position>& committed);

// Names the messages of `past` that have expired, or that a new stream would start after.
std::optional<LostInput> FindLostMessages(const Context& context, const FunctionCall& call,
                                          const PastReading& past);

}  // namespace lakefold
