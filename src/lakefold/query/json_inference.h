#pragma once

#include <map>
#include <string>

#include "lakefold/query/columns.h"
#include "lakefold/query/sources.h"

namespace lakefold {

// from_json(text, NULL, map('schemaLocationKey', key)) infers its struct from the texts that it is given. A
// flow keeps each such schema, as SQL text under its key, and adds the fields that later batches bring.
using JsonSchemas = std::map<std::string, std::string>;

// Whether the query, or a view that it reads, has such a call.
bool InfersJson(const LinkedQuery& query);

// Reads the texts of those calls in the current batch of `sources`, and returns `evaluator` with their types.
Evaluator WithInferredJson(Evaluator evaluator, const Sources& sources, const LinkedQuery& query,
                           const JsonSchemas& known = {});
JsonSchemas JsonSchemasOf(const sql::Session& session);

}  // namespace lakefold
