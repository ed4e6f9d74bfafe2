#include "lakefold/graph/column_trail.h"

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/graph/pipeline.h"
#include "lakefold/sql/syntax/walk.h"

namespace lakefold {
namespace {

// Returns the name that a select item gives its column; empty for a star or an expression without an alias.
std::string NameOfItem(const sql::Expr& item) {
  if (item.kind == sql::ExprKind::kAlias) return ToLower(item.names.front().parts.back());
  return item.kind == sql::ExprKind::kColumn ? ToLower(item.name.parts.back()) : "";
}

// A dataset's `listed` columns rename those of its query by position. Adds the query's names to `columns`.
NameSet NamesByPosition(const NameSet& columns, const std::vector<std::string>& listed,
                        const sql::Query& query) {
  const std::vector<sql::ExprPtr>& items = query.select.items;
  NameSet names = columns;
  for (size_t i = 0; i < listed.size() && listed.size() == items.size(); ++i) {
    if (columns.contains(ToLower(listed[i])) && std::ranges::none_of(items, [&](const sql::ExprPtr& item) {
          return NameOfItem(*item) == ToLower(listed[i]);
        })) {
      names.insert(NameOfItem(*items[i]));
    }
  }
  return names;
}

class TrailWalk {
 public:
  explicit TrailWalk(const ColumnTrail& trail) : trail_(trail) {}

  void IntoLinked(const LinkedQuery& linked, const NameSet& columns) {
    if (linked.query) IntoQuery(*linked.query, {linked}, columns);
  }

  NameSet met;

 private:
  struct Place {
    const LinkedQuery& linked;
    std::vector<const sql::CommonTable*> common_tables;
  };

  void IntoQuery(const sql::Query& query, Place place, const NameSet& columns) {
    met.insert(columns.begin(), columns.end());
    if (columns.empty() || !followed_.emplace(&place.linked, &query, columns).second) return;
    for (const sql::CommonTable& table : query.with) place.common_tables.push_back(&table);
    for (const sql::QueryPtr& operand : query.operands) IntoQuery(*operand, place, columns);
    if (query.select.from) IntoFrom(*query.select.from, place, BeforeItems(query.select.items, columns));
  }

  NameSet BeforeItems(const std::vector<sql::ExprPtr>& items, const NameSet& columns) const {
    NameSet passed = columns;
    NameSet operands;
    for (const sql::ExprPtr& item : items) {
      if (item->kind != sql::ExprKind::kAlias || !columns.contains(NameOfItem(*item))) continue;
      passed.erase(NameOfItem(*item));
      operands.merge(trail_.NamesIn(item->args.front()));
    }
    passed.merge(operands);
    return passed;
  }

  void IntoFrom(const sql::From& from, const Place& place, const NameSet& columns) {
    if (from.left) IntoFrom(*from.left, place, columns);
    if (from.right) IntoFrom(*from.right, place, columns);
    if (from.query) IntoQuery(*from.query, place, columns);
    const auto input = std::ranges::find_if(place.linked.inputs, [&](const Input& linked) {
      return linked.reference.span.begin == from.span.begin && linked.reference.name.parts == from.name.parts;
    });
    if (input != place.linked.inputs.end()) return IntoInput(*input, columns);
    for (const sql::CommonTable* table : place.common_tables) {
      if (from.name.parts.size() == 1 && EqualsIgnoreCase(table->name.text, from.name.parts.front()))
        IntoQuery(*table->query, place, columns);
    }
  }

  void IntoInput(const Input& input, NameSet columns) {
    met.insert(columns.begin(), columns.end());
    std::vector<std::string> listed = input.view_columns;
    if (input.dataset) {
      if (!trail_.passes_declared_columns) columns = UndeclaredAmong(columns, input.dataset->syntax);
      for (const sql::ColumnDefinition& column : input.dataset->syntax.columns)
        listed.push_back(column.name.text);
    }
    const auto into = [&](const LinkedQuery& source) {
      if (source.query) IntoLinked(source, NamesByPosition(columns, listed, *source.query));
    };
    if (input.kind == Input::Kind::kView) {
      into(input.view);
    } else if (input.dataset && trail_.enters_tables) {
      for (const Flow& flow : input.dataset->flows) into(flow.source);
    } else if (!columns.empty() && trail_.arrives) {
      trail_.arrives(input, columns);
    }
  }

  const ColumnTrail& trail_;
  // Each query is followed once for the same columns, however many ways lead to it.
  std::set<std::tuple<const LinkedQuery*, const sql::Query*, NameSet>> followed_;
};

}  // namespace

NameSet ColumnTrail::NamesIn(const sql::ExprPtr& expr) const {
  if (!expr) return {};
  if (expr->kind == sql::ExprKind::kColumn) return {ToLower(expr->name.parts.back())};
  if (expr->kind == sql::ExprKind::kField) return {ToLower(expr->text)};
  NameSet names;
  if (expr->kind != sql::ExprKind::kAlias && enters && !enters(*expr)) return names;
  for (const sql::ExprPtr& part : sql::PartsOf(*expr)) names.merge(NamesIn(part));
  return names;
}

NameSet ColumnTrail::Follow(const LinkedQuery& query, const NameSet& columns) const {
  TrailWalk walk(*this);
  walk.IntoLinked(query, columns);
  return std::move(walk.met);
}

NameSet UndeclaredAmong(NameSet columns, const sql::CreateDataset& dataset) {
  for (const sql::ColumnDefinition& column : dataset.columns) {
    if (column.type) columns.erase(ToLower(column.name.text));
  }
  return columns;
}

NameSet KeyNames(const sql::AutoCdc& clauses) {
  NameSet keys;
  for (const sql::Name& key : clauses.keys) keys.insert(ToLower(key.parts.back()));
  return keys;
}

}  // namespace lakefold
