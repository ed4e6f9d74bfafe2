#include "lakefold/query/changes/change_shape.h"

#include <arrow/type.h>

#include <algorithm>
#include <map>

#include "lakefold/base/text.h"

namespace lakefold {

ChangeShape ChangeShape::OfInput(const arrow::Schema& schema, FeedFacts feed) {
  ChangeShape shape{.feed = std::move(feed)};
  for (const std::string& name : schema.field_names()) shape.columns.push_back({ToLower(name)});
  return shape;
}

void ChangeShape::AddInput(const ChangeShape& input, const sql::TableUse& use, const arrow::Schema& result) {
  std::map<std::string_view, const Column*> given;
  for (const Column& column : input.columns) given[column.name] = &column;
  // Returns whether all of `names` are copies.
  const auto add_all = [&](const std::set<std::string>& names, NameSet& inputs) {
    bool are_copies = true;
    for (const std::string& name : names) {
      const auto column = given.find(*inputs.insert(ToLower(name)).first);
      if (column == given.end()) continue;
      inputs.insert(column->second->inputs.begin(), column->second->inputs.end());
      are_copies = are_copies && column->second->is_copy;
    }
    return are_copies;
  };

  columns.resize(result.num_fields());
  for (int i = 0; i < result.num_fields(); ++i) {
    Column& column = columns[i];
    column.name = ToLower(result.field(i)->name());
    column.is_copy =
        add_all(use.outputs[i].inputs, column.inputs) && !use.outputs[i].is_computed && column.is_copy;
    for (const std::string& name : use.outputs[i].inputs) {
      if (input.feed.changed_in_place.contains(ToLower(name))) feed.changed_in_place.insert(column.name);
      if (input.feed.unlogged.contains(ToLower(name))) feed.unlogged.insert(column.name);
    }
  }
  filters.insert(filters.end(), input.filters.begin(), input.filters.end());
  for (const sql::TableUse::Filter& filter : use.filters)
    add_all(filter.inputs, filters.emplace_back(Filter{{}, filter.span}).inputs);
  FeedFacts of_all_columns = input.feed;
  of_all_columns.changed_in_place.clear();
  of_all_columns.unlogged.clear();
  feed.Include(of_all_columns);
}

void ChangeShape::Rename(const std::vector<std::string>& names) {
  const FeedFacts before = feed;
  feed.changed_in_place.clear();
  feed.unlogged.clear();
  for (size_t i = 0; i < columns.size(); ++i) {
    const std::string former = columns[i].name;
    if (i < names.size()) columns[i].name = ToLower(names[i]);
    if (before.changed_in_place.contains(former)) feed.changed_in_place.insert(columns[i].name);
    if (before.unlogged.contains(former)) feed.unlogged.insert(columns[i].name);
  }
}

NameSet ChangeShape::InputsOf(const NameSet& names) const {
  NameSet inputs;
  for (const Column& column : columns) {
    if (names.contains(column.name)) inputs.insert(column.inputs.begin(), column.inputs.end());
  }
  return inputs;
}

const ChangeShape::Filter* ChangeShape::FindFilterOnCells(const NameSet& keys, bool counts_op) const {
  const auto is_other_cell = [&](const std::string& name) {
    return decoded::IsCell(name) && !keys.contains(name);
  };
  const auto found = std::ranges::find_if(filters, [&](const Filter& filter) {
    return std::ranges::any_of(filter.inputs, is_other_cell) &&
           (counts_op || !filter.inputs.contains(std::string(decoded::kOp)));
  });
  return found == filters.end() ? nullptr : &*found;
}

}  // namespace lakefold
