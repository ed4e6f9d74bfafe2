#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lakefold/query/changes/change_effects.h"
#include "lakefold/query/changes/change_shape.h"
#include "lakefold/query/columns.h"
#include "lakefold/query/expectations.h"
#include "lakefold/query/rescued_values.h"
#include "lakefold/write/slices/cdc_flow.h"

namespace lakefold {

// A source may end with this boolean column, which is true for a row that has left its query's result.
inline constexpr std::string_view kIsGoneColumn = "__lakefold_is_gone";

struct BoundCdc {
  CdcFlow flow;
  Stream events;
};

// Describes the decoded changes in a flow's source, if they keep their meaning there.
struct SourceChanges {
  const ChangeShape& shape;
  FlowPlace place;
};

// Checks each clause against the columns of `source`, and makes events of its rows for `table`.
BoundCdc BindCdc(const Stream& source, const sql::AutoCdc& clauses, const sql::CreateDataset& table,
                 const std::string& name, const Evaluator& evaluator, Expectations& expectations,
                 RescuedValues& rescued, const std::optional<SourceChanges>& changes);

}  // namespace lakefold
