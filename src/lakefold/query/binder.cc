#include "lakefold/query/binder.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "lakefold/base/digest.h"
#include "lakefold/base/stream.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/graph/pipeline.h"
#include "lakefold/graph/short_form.h"
#include "lakefold/query/auto_cdc.h"
#include "lakefold/query/changes/change_states.h"
#include "lakefold/query/stamped_distincts.h"
#include "lakefold/sql/references.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/sql/values/errors.h"

namespace lakefold {
namespace {

// Whether a view is compiled by itself. Any other view's query becomes part of its reader's.
bool IsEvaluatedAlone(const Input& view) {
  return WithoutStampedDistincts(view.view.query) ||
         (view.dataset &&
          !(view.dataset->syntax.expectations.empty() && view.dataset->syntax.columns.empty()));
}

sql::QueryInput AsTable(const BoundQuery& query, bool stream) {
  const auto open = [run = query.run](const std::vector<int>& positions) {
    return SelectColumns(run(), positions);
  };
  const int riders = query.schema->num_fields() - SchemaWithoutRiders(query.schema)->num_fields();
  return {.schema = query.schema, .hidden_columns = riders, .open = open, .stream = stream};
}

sql::QueryInput TableOfJoinedRows(const BoundQuery& query, const JoinedRows& joined) {
  sql::QueryInput table = AsTable(query, true);
  table.hidden_columns = joined.hidden_columns;
  return table;
}

BoundQuery Renamed(BoundQuery query, const std::vector<std::string>& names) {
  query.run = [run = query.run, names] { return Rename(run(), names); };
  query.schema = query.run().schema;
  query.changes.Rename(names);
  return query;
}

sql::QueryPtr FixedQuery(std::string text) {
  return sql::ParseQuery(sql::MakeSource("stream", std::move(text)));
}

BoundQuery AfterStoring(BoundQuery query, RetainedRows& retained) {
  query.run = [schema = query.schema, run = query.run, &retained] {
    return OpenWhenPulled(schema, [run, &retained] {
      retained.Store();
      return run();
    });
  };
  return query;
}

BoundQuery FromCompiled(const sql::CompiledQuery& query, const QueryFacts& facts) {
  return {facts, query.schema(),
          [query] { return OpenWhenPulled(query.schema(), [query] { return query.Run(); }); }};
}

}  // namespace

void QueryFacts::Include(const QueryFacts& other) {
  if (other.state && (!state || state->only_adds_rows)) state = other.state;
  deterministic = deterministic && other.deterministic;
  is_random = is_random || other.is_random;
  reads_time_of_day = reads_time_of_day || other.reads_time_of_day;
}

// The query is first bound as it is written, which tells what it makes of any changes.
BoundQuery Binder::BindFlow(const LinkedQuery& query, const ChangeNeeds& needs, const sql::AutoCdc* clauses) {
  Following& following =
      following_.emplace(Following{.aligns_sent = clauses != nullptr && UpdatesSentCells(*clauses),
                                   .is_for_table = clauses == nullptr,
                                   .has_streams = query.ReadsStream(),
                                   .needs = needs});
  BoundQuery written = Bind(query);
  if (!written.changes.has_changes()) return written;
  const Following before = following;
  ChooseFollowing(written.changes, *written.schema, written.state.has_value(), clauses, following);
  if (written.state) return written;
  BoundQuery followed = Bind(query);
  if (!followed.state) return followed;
  following = before;  // Changes that are read whole have turned out to be combined with each other.
  return written;
}

// The trial has a binder of its own, so that it leaves no counts and no followers in this one.
void Binder::ServeExpectations(const LinkedQuery& query, const sql::CreateDataset& dataset) {
  if (dataset.expectations.empty() || !look_backs_.try_emplace(&query).second) return;
  Binder trial(sources_, evaluator_);
  trial.look_backs_ = look_backs_;
  const SchemaPtr result = trial.Bind(query).schema;
  look_backs_ = std::move(trial.look_backs_);
  look_backs_[&query] = PlanLookBack(query.query, result, dataset, evaluator_);
}

const sql::QueryPtr& Binder::TextOf(const LinkedQuery& query) const {
  const auto plan = look_backs_.find(&query);
  return plan != look_backs_.end() && plan->second ? plan->second->query : query.query;
}

Stream Binder::Checked(const LinkedQuery& query, const Stream& rows, const sql::CreateDataset& dataset,
                       const std::string& name) {
  const bool looks_back = TextOf(query) != query.query;
  const Stream checked =
      expectations_.Check(FitToDeclared(rows, dataset, evaluator_),
                          looks_back ? look_backs_.at(&query)->dataset : dataset, name, evaluator_);
  return looks_back ? Conformed(checked, WithoutLookBack(checked.schema)) : checked;
}

BoundQuery Binder::Bind(const LinkedQuery& query) { return Bind(query, {}); }

BoundQuery Binder::BindAsIfStream(const LinkedQuery& query, const Input& leaf) {
  return Bind(query, {.as_stream = &leaf});
}

BoundQuery Binder::BindOverAll(const LinkedQuery& query, RetainedRows& retained) {
  return AfterStoring(Bind(query, {&retained}), retained);
}

// `text` reads the results with and without the batch, as `later` and `earlier`. Both are worked out now, so
// that they see one time and one lookup. With `numbers_columns`, their columns are called c0, c1 and so on.
BoundQuery Binder::BindOverBoth(const LinkedQuery& query, RetainedRows& retained, const std::string& text,
                                bool numbers_columns) {
  const BoundQuery after = Bind(query, {&retained});
  const BoundQuery before = Bind(query, {&retained, RetainedRows::Rows::kEarlier});
  std::vector<std::string> names = after.schema->field_names();
  std::vector<std::string> inner_names = names;
  for (size_t i = 0; numbers_columns && i < names.size(); ++i) inner_names[i] = fmt::format("c{}", i);
  const auto resolve = [&](const sql::TableReference& reference) {
    return AsTable(Renamed(reference.name.parts.front() == "later" ? after : before, inner_names), false);
  };
  const sql::CompiledQuery both = evaluator_.engine.Compile(FixedQuery(text), resolve, evaluator_.session);
  return AfterStoring(Renamed(FromCompiled(both, after), names), retained);
}

BoundQuery Binder::BindAdded(const LinkedQuery& query, RetainedRows& retained) {
  return BindOverBoth(query, retained, "SELECT * FROM later EXCEPT ALL SELECT * FROM earlier", false);
}

BoundQuery Binder::BindAddedAndGone(const LinkedQuery& query, RetainedRows& retained,
                                    const std::vector<sql::Name>& keys) {
  const SchemaPtr schema = Bind(query).schema;
  std::vector<std::string> columns;
  std::vector<std::string> key_columns;
  for (int i = 0; i < schema->num_fields(); ++i) columns.push_back(fmt::format("c{}", i));
  for (const sql::Name& key : keys) {
    if (const std::optional<int> index = FindField(schema->fields(), key.parts.back()))
      key_columns.push_back(columns[*index]);
  }
  if (key_columns.empty()) return BindAdded(query, retained);
  return BindOverBoth(
      query, retained,
      fmt::format("SELECT {0}, weight < 0 AS {2} FROM (SELECT {0}, sum(sign) AS weight FROM (SELECT *, 1 AS "
                  "sign FROM later "
                  "UNION ALL SELECT *, -1 AS sign FROM earlier) GROUP BY {0}) WHERE weight <> 0 "
                  "QUALIFY weight > 0 OR max(weight) OVER (PARTITION BY {1}) < 0",
                  fmt::join(columns, ", "), fmt::join(key_columns, ", "), kIsGoneColumn),
      true);
}

void Binder::RetainJoinedRows(const LinkedQuery& query) {
  const auto is_stream = std::mem_fn(&Input::stream);
  if (std::ranges::all_of(query.Leaves(), is_stream)) return;
  for (const Input& input : query.inputs) {
    if (input.kind == Input::Kind::kView && input.stream && BindView(input, {}).state)
      RetainJoinedRows(input.view);
  }
  SplitQuery split = SplitOffJoinedRows(
      TextOf(query), [&](const sql::QueryPtr& text) { return Probe(query, text, nullptr); });
  if (split.joins.empty()) return;
  const std::optional<ProbedQuery> rest = Probe(query, split.rest, &split);
  const SchemaPtr schema = Bind(query).schema;
  const auto has_same_type = [](const FieldPtr& a, const FieldPtr& b) {
    return a->type()->Equals(b->type());
  };
  if (!rest || !std::ranges::equal(rest->schema->fields(), schema->fields(), has_same_type)) {
    has_unsplit_join_ = true;
    return;
  }
  const size_t first_number = std::exchange(join_count_, join_count_ + split.joins.size());
  splits_[&query] = {std::move(split), schema->field_names(), first_number};
}

std::optional<ProbedQuery> Binder::Probe(const LinkedQuery& query, const sql::QueryPtr& text,
                                         const SplitQuery* split) try {
  Binder trial(sources_, evaluator_);
  QueryFacts facts;
  bool has_lookup = false;
  const auto resolve = [&](const sql::TableReference& reference) {
    if (const std::optional<size_t> index = split ? JoinedRowsIndex(reference) : std::nullopt)
      return TableOfJoinedRows(trial.Bind(query, {}, split->joins.at(*index).query), split->joins[*index]);
    const Input& input = query.Find(reference);
    has_lookup = has_lookup || !input.stream;
    return trial.Resolve(input, {}, facts);
  };
  const sql::CompiledQuery compiled = evaluator_.engine.Compile(text, resolve, evaluator_.session);
  return ProbedQuery{compiled.schema(),
                     has_lookup && compiled.reads_stream() && !compiled.needs_state() && !facts.state};
} catch (const Error&) {
  return std::nullopt;
}

const sql::QueryPtr& Binder::TextOverRetained(const LinkedQuery& query) const {
  const auto split = splits_.find(&query);
  return split == splits_.end() ? TextOf(query) : split->second.query.rest;
}

// If the flow has kept its streams' rows so far, and not their joins, those rows meet the lookups now, once.
sql::QueryInput Binder::ResolveJoinedRows(const LinkedQuery& query, size_t index, const Scope& scope) {
  const Split& split = splits_.at(&query);
  const JoinedRows& joined = split.query.joins.at(index);
  const std::string name =
      fmt::format("join {} of {} {}", split.first_number + index, sql::TableReferences(*joined.query).size(),
                  Digest(joined.qualified_names));
  if (scope.retained->Lacks(name)) {
    const Input* const known = late_lookup_;
    const BoundQuery earlier = Bind(query, {scope.retained, RetainedRows::Rows::kEarlier}, joined.query);
    late_lookup_ = known;
    scope.retained->Seed(name, earlier.run);
  }
  const BoundQuery rows = Bind(query, {}, joined.query);
  return scope.Watched(scope.Substitute(name, TableOfJoinedRows(rows, joined)), rows);
}

std::optional<BoundQuery> Binder::BindNewKeys(const LinkedQuery& query, RetainedRows& retained) {
  if (following_ && following_->aligns_sent) return std::nullopt;
  ChangeFollower* const follower =
      following_ ? &followers_.emplace_back(*following_, ChangeFollower::Form::kAsWritten, true) : nullptr;
  QueryFacts facts;
  const auto compile = [&](RetainedRows::Rows rows) {
    return evaluator_.engine.Compile(
        TextOf(query), ResolverFor(query, {.retained = &retained, .rows = rows, .follower = follower}, facts),
        evaluator_.session);
  };
  const sql::CompiledQuery batch = compile(RetainedRows::Rows::kBatch);
  const std::optional<sql::CompiledQuery> keys = batch.DistinctKeys();
  // `facts` can only have the state of a view that is evaluated alone.
  if (!keys || facts.state) return std::nullopt;
  facts.Include({batch.needs_state(), batch.deterministic(), batch.is_random(), batch.reads_time_of_day()});
  if (follower != nullptr) facts.changes = follower->Learn(batch, query.query->span);
  retained.NoteUse(batch);
  retained.NoteUse(*keys);
  stream_uses_ = batch.UsesOfLabelledTables();
  const sql::QueryInput repeated =
      retained.RepeatedKeys(*keys, compile(RetainedRows::Rows::kEarlier).DistinctKeys().value());
  return AfterStoring(FromCompiled(batch.WithoutKeys(repeated), facts), retained);
}

sql::Resolver Binder::ResolverFor(const LinkedQuery& query) {
  return ResolverFor(query, {}, statement_facts_);
}

sql::Resolver Binder::ChangeResolverFor(const LinkedQuery& query, RetainedRows& retained,
                                        Describer describe) {
  return ResolverFor(query, {.retained = &retained, .describe = std::move(describe)}, statement_facts_);
}

BoundQuery Binder::Bind(const LinkedQuery& query, Scope scope, sql::QueryPtr text) {
  using Form = ChangeFollower::Form;
  if (!text) text = scope.retained ? TextOverRetained(query) : TextOf(query);
  const Following::Reach reach = following_ ? following_->reach : Following::Reach::kNone;
  if (reach == Following::Reach::kAll)
    return Bind(query, scope, text,
                following_->is_for_table && !scope.is_view ? Form::kColumns : Form::kRiders);
  BoundQuery written = Bind(query, scope, text, Form::kAsWritten);
  if (reach == Following::Reach::kNone || scope.retained || written.state || !HoldsChanges(*written.schema))
    return written;
  scope.is_view = true;
  return Bind(query, scope, text, Form::kColumns);
}

BoundQuery Binder::Bind(const LinkedQuery& query, Scope scope, const sql::QueryPtr& text,
                        ChangeFollower::Form form) {
  if (following_) scope.follower = &followers_.emplace_back(*following_, form, !scope.is_view);
  QueryFacts facts;
  const auto compile = [&](const sql::QueryPtr& version) {
    sql::Session session = evaluator_.session;
    session.is_ansi = scope.is_ansi.value_or(session.is_ansi);
    return evaluator_.engine.Compile(version, ResolverFor(query, scope, facts), session);
  };
  const sql::CompiledQuery compiled = compile(text);
  const sql::QueryPtr rest = compiled.needs_state() ? WithoutStampedDistincts(text) : nullptr;
  facts.Include({(rest ? compile(rest) : compiled).needs_state(), compiled.deterministic(),
                 compiled.is_random(), compiled.reads_time_of_day()});
  if (scope.retained && scope.rows != RetainedRows::Rows::kEarlier) scope.retained->NoteUse(compiled);
  BoundQuery bound = FromCompiled(compiled, facts);
  if (ChangeFollower* const follower = scope.follower) {
    bound.changes = follower->Learn(compiled, query.query->span);
    bound.run = [follower, run = bound.run] { return follower->Finished(run()); };
    bound.schema = bound.run().schema;
  }
  return text != TextOf(query) && text == TextOverRetained(query) ? Renamed(bound, splits_.at(&query).names)
                                                                  : bound;
}

sql::Resolver Binder::ResolverFor(const LinkedQuery& query, const Scope& scope, QueryFacts& facts) {
  return [this, &query, scope, &facts](const sql::TableReference& reference) {
    const std::optional<size_t> joined = splits_.contains(&query) ? JoinedRowsIndex(reference) : std::nullopt;
    return joined ? ResolveJoinedRows(query, *joined, scope) : Resolve(query.Find(reference), scope, facts);
  };
}

sql::QueryInput Binder::ResolveLeaf(const Input& input, const sql::QueryInput& table,
                                    const Scope& scope) const {
  if (scope.follower == nullptr) return table;
  const ChangeShape shape = HoldsChanges(*table.schema)
                                ? ChangeShape::OfInput(*table.schema, sources_.FeedOf(input))
                                : ChangeShape();
  return scope.follower->Watched(table, shape, " " + FeedPlace(input));
}

sql::QueryInput Binder::Guarded(const Input& input, const sql::QueryInput& table) {
  return rescued_
             ? rescued_->Watched(input, table, input.kind != Input::Kind::kView && sources_.IsReplaced(input))
             : table;
}

// Rows are retained as late as possible: a view without state is worked out once, as each row arrives.
sql::QueryInput Binder::Resolve(const Input& input, const Scope& scope, QueryFacts& facts) {
  const bool is_view = input.kind == Input::Kind::kView;
  if (scope.retained && !scope.describe && !input.stream && late_lookup_ == nullptr) late_lookup_ = &input;
  if (scope.retained && input.stream) {
    if (!is_view)
      return ResolveLeaf(
          input, scope.Substitute(sources_.StreamName(input), Guarded(input, sources_.TableFor(input))),
          scope);
    if (const BoundQuery view = BindView(input, {}); !view.state) {
      return scope.Watched(scope.Substitute("view " + input.name->ToString(), AsTable(view, true)), view);
    }
  }
  if (!is_view) {
    sql::QueryInput table = sources_.TableFor(input, reads_rests_);
    table.stream = table.stream || &input == scope.as_stream;
    return ResolveLeaf(input, Guarded(input, scope.describe ? scope.describe(input, table) : table), scope);
  }
  if (!IsEvaluatedAlone(input)) {
    const bool is_split = scope.retained && splits_.contains(&input.view);
    return {.view = is_split ? TextOverRetained(input.view) : input.view.query,
            .view_columns =
                is_split && input.view_columns.empty() ? splits_.at(&input.view).names : input.view_columns,
            .view_resolver = ResolverFor(input.view, scope, facts),
            .view_is_ansi = input.dataset ? std::optional(input.dataset->is_ansi) : std::nullopt};
  }
  if (scope.describe) {
    throw Error(sql::kNotIncremental, "it reads a view with expectations or declared columns")
        .At(input.reference.span);
  }
  const BoundQuery view = BindView(input, scope);
  facts.Include(view);
  return scope.Watched(
      AsTable(view, input.stream || std::ranges::count(input.view.Leaves(), scope.as_stream) > 0), view);
}

BoundQuery Binder::BindView(const Input& input, Scope scope) {
  scope.is_view = true;
  if (input.dataset) scope.is_ansi = input.dataset->is_ansi;
  if (input.dataset) ServeExpectations(input.view, input.dataset->syntax);
  BoundQuery view = Bind(input.view, scope);
  view.run = [this, &input, run = view.run] {
    if (!input.dataset) return Rename(run(), input.view_columns);
    const sql::CreateDataset& syntax = input.dataset->syntax;
    return Checked(input.view, NameAsDeclared(run(), syntax), syntax, input.name->ToString());
  };
  const SchemaPtr given = view.schema;
  view.schema = view.run().schema;
  view.changes.Rename(input.dataset
                          ? NameAsDeclared(StreamOf(given, {}), input.dataset->syntax).schema->field_names()
                          : input.view_columns);
  return view;
}

}  // namespace lakefold
